//! Gives a recorded kernel the device to itself.
//!
//! Kernels may wait for each other, or for a copy, so no wait for a kernel is without a limit.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

pub struct Gate {
    state: Mutex<State>,
    changed: Condvar,
    wait_limit: Duration,
}

#[derive(Default)]
struct State {
    phase: Phase,
    /// How many claims have been made. The last of them is the one that `phase` is about.
    claims: u64,
    /// The passes that are out.
    kernels: usize,
    transfers: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Open,
    /// Earlier kernels are ending. Transfers still pass, as those kernels may need them.
    Draining,
    /// Memory is being read, which always comes to an end.
    Saving,
    Running,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Kernel,
    /// A copy, a fill or a free.
    Transfer,
}

/// Leave to work on the device, until it is dropped.
pub struct Pass {
    gate: Arc<Gate>,
    work: Work,
    claim: Option<u64>,
}

impl State {
    fn count(&mut self, work: Work) -> &mut usize {
        match work {
            Work::Kernel => &mut self.kernels,
            Work::Transfer => &mut self.transfers,
        }
    }
}

impl Gate {
    pub fn new(wait_limit: Duration) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            changed: Condvar::new(),
            wait_limit,
        })
    }

    pub fn enter(self: &Arc<Self>, work: Work) -> Pass {
        self.admit(&mut self.await_turn(work), work, None)
    }

    /// Enters with a kernel, and tries to be alone. [`Pass::is_alone`] says whether that worked.
    pub fn claim(self: &Arc<Self>) -> Pass {
        let mut state = self.await_turn(Work::Kernel);
        state.claims += 1;
        state.phase = Phase::Draining;
        let is_busy = |state: &mut State| state.kernels > 0;
        self.changed
            .wait_while_for(&mut state, is_busy, self.wait_limit);
        if is_busy(&mut state) {
            self.set(&mut state, Phase::Open);
            return self.admit(&mut state, Work::Kernel, None);
        }
        state.phase = Phase::Saving;
        self.changed
            .wait_while(&mut state, |state| state.transfers > 0);
        let claim = state.claims;
        self.admit(&mut state, Work::Kernel, Some(claim))
    }

    fn await_turn(&self, work: Work) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        loop {
            match (state.phase, work) {
                (Phase::Open, _) | (Phase::Draining, Work::Transfer) => return state,
                (Phase::Draining | Phase::Saving, _) => self.changed.wait(&mut state),
                (Phase::Running, _) => {
                    let claim = state.claims;
                    let goes_on =
                        |state: &mut State| state.claims == claim && state.phase == Phase::Running;
                    self.changed
                        .wait_while_for(&mut state, goes_on, self.wait_limit);
                    if goes_on(&mut state) {
                        self.set(&mut state, Phase::Open);
                    }
                }
            }
        }
    }

    fn admit(self: &Arc<Self>, state: &mut State, work: Work, claim: Option<u64>) -> Pass {
        *state.count(work) += 1;
        let gate = Arc::clone(self);
        Pass { gate, work, claim }
    }

    fn set(&self, state: &mut State, phase: Phase) {
        state.phase = phase;
        self.changed.notify_all();
    }
}

impl Pass {
    /// Whether nothing else has used the device since this pass was given.
    pub fn is_alone(&self) -> bool {
        self.holds(&self.gate.state.lock())
    }

    /// The kernel is starting. Those who wait for it may now give up.
    pub fn begin_running(&self) {
        self.advance(Phase::Running);
    }

    /// The kernel has ended. Returns whether it was alone, and so stays until this is dropped.
    pub fn begin_saving(&self) -> bool {
        self.advance(Phase::Saving)
    }

    /// Lets everyone in.
    pub fn give_way(&self) {
        self.advance(Phase::Open);
    }

    fn holds(&self, state: &State) -> bool {
        self.claim == Some(state.claims) && state.phase != Phase::Open
    }

    fn advance(&self, phase: Phase) -> bool {
        let mut state = self.gate.state.lock();
        let holds = self.holds(&state);
        if holds {
            self.gate.set(&mut state, phase);
        }
        holds
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let mut state = self.gate.state.lock();
        *state.count(self.work) -= 1;
        if self.holds(&state) {
            state.phase = Phase::Open;
        }
        self.gate.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::*;

    #[test]
    fn a_claimant_is_alone_among_busy_threads() {
        let (gate, inside) = (Gate::new(Duration::MAX), AtomicUsize::new(0));
        let work = |work| {
            for _ in 0..500 {
                let _pass = gate.enter(work);
                inside.fetch_add(1, SeqCst);
                thread::yield_now();
                inside.fetch_sub(1, SeqCst);
            }
        };
        let claim = || {
            for _ in 0..200 {
                let pass = gate.claim();
                assert_eq!(inside.fetch_add(1, SeqCst), 0);
                pass.begin_running();
                thread::yield_now();
                assert!(pass.begin_saving());
                assert_eq!(inside.fetch_sub(1, SeqCst), 1);
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| work(Work::Kernel));
            scope.spawn(|| work(Work::Transfer));
            scope.spawn(claim);
            claim();
        });
    }

    #[test]
    fn a_kernel_that_does_not_end_defeats_a_claim() {
        let gate = Gate::new(Duration::from_millis(1));
        let endless = gate.enter(Work::Kernel);
        assert!(!gate.claim().is_alone());
        drop(endless);
        assert!(gate.claim().is_alone());
    }

    #[test]
    fn a_claimant_learns_that_someone_stopped_waiting() {
        let gate = Gate::new(Duration::from_millis(1));
        let pass = gate.claim();
        pass.begin_running();
        drop(gate.enter(Work::Transfer));
        assert!(!pass.begin_saving());
    }
}
