//! Keeps apart the kernels of one image that have different numbers of teams.
//!
//! libgomp's device code has one variable for that number, which every `teams` construct stores
//! and every `distribute` reads. Two kernels that disagree about it lose or repeat iterations.

use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::complain;

/// `nowait` regions take turns for as long as it takes, as they do under GCC's plugin. But there a
/// synchronous region never waits, so the kernel that it waits for here may be waiting for it.
const SYNCHRONOUS_LIMIT: Duration = Duration::from_secs(5);

/// All that decides the number which a kernel stores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TeamCount {
    /// Zero if the region has no clause.
    pub asked: u32,
    pub granted: u32,
    /// If fewer are granted, a lower bound in the code counts too, so this tells kernels apart.
    pub kernel: usize,
}

#[derive(Default)]
pub struct TeamCountGate {
    /// Never held during a call.
    state: Mutex<State>,
    emptied: Condvar,
}

#[derive(Default)]
struct State {
    /// `None` for a kernel that works its number out on the device.
    count: Option<TeamCount>,
    inside: usize,
    nowait_inside: usize,
    /// A wait for those inside has run out.
    is_overtaken: bool,
    /// Another launch is waiting for those inside.
    is_wanted: bool,
}

/// One launch's turn at the gate, which lasts until it is dropped.
pub struct TeamCountTurn {
    gate: Arc<TeamCountGate>,
    count: Option<TeamCount>,
    is_nowait: bool,
    waiting_since: Option<Instant>,
    is_inside: bool,
}

impl TeamCountTurn {
    pub fn new(gate: &Arc<TeamCountGate>, count: Option<TeamCount>, is_nowait: bool) -> Self {
        Self {
            gate: Arc::clone(gate),
            count,
            is_nowait,
            waiting_since: None,
            is_inside: false,
        }
    }

    pub fn enter(&mut self) {
        while !self.enter_within(SYNCHRONOUS_LIMIT / 8) {}
    }

    /// For a launch that starts when `previous` ends. It must not close a gate that would be open
    /// until then, and it lets others go first.
    pub fn enter_behind(&mut self, previous: &Self) -> bool {
        let is_wanted = self.gate.state.lock().is_wanted;
        let agrees = Arc::ptr_eq(&self.gate, &previous.gate)
            && self.count.is_some_and(|it| previous.count == Some(it));
        agrees && !is_wanted && self.enter_within(Duration::ZERO)
    }

    pub fn leave(&mut self) {
        self.waiting_since = None;
        if std::mem::take(&mut self.is_inside) {
            let mut state = self.gate.state.lock();
            state.inside -= 1;
            state.nowait_inside -= usize::from(self.is_nowait);
            if state.inside == 0 {
                (state.is_overtaken, state.is_wanted) = (false, false);
                self.gate.emptied.notify_all();
            }
        }
    }

    /// Returns whether the launch may start.
    pub fn enter_within(&mut self, limit: Duration) -> bool {
        if self.is_inside {
            return true;
        }
        let mut state = self.gate.state.lock();
        let agrees =
            |state: &State| state.inside == 0 || self.count.is_some() && state.count == self.count;
        if !agrees(&state) {
            state.is_wanted = true;
            let since = *self.waiting_since.get_or_insert_with(Instant::now);
            let may_overtake = |state: &State| {
                (!self.is_nowait || state.nowait_inside == 0)
                    && (state.is_overtaken || since.elapsed() >= SYNCHRONOUS_LIMIT)
            };
            let must_wait = |state: &mut State| !agrees(state) && !may_overtake(state);
            if self
                .gate
                .emptied
                .wait_while_for(&mut state, must_wait, limit)
                .timed_out()
            {
                return false;
            }
        }
        let overtakes = !agrees(&state);
        if !overtakes {
            state.count = self.count;
        }
        state.is_overtaken |= overtakes;
        state.inside += 1;
        state.nowait_inside += usize::from(self.is_nowait);
        self.is_inside = true;
        drop(state);
        if overtakes {
            warn_of_overtaking();
        }
        true
    }
}

fn warn_of_overtaking() {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        complain(format_args!(
            "after waiting {} s, a region starts beside one with another number of teams; GCC's \
             device code keeps only one such number, so their loops may be divided wrongly; give \
             regions that run together the same num_teams",
            SYNCHRONOUS_LIMIT.as_secs()
        ));
    });
}

impl Drop for TeamCountTurn {
    fn drop(&mut self) {
        self.leave();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_kernels_that_are_known_to_agree_are_inside_together() {
        let gate = Arc::default();
        let enter = |teams: Option<u32>| {
            let count = teams.map(|asked| TeamCount {
                asked,
                granted: asked,
                kernel: 0,
            });
            let mut turn = TeamCountTurn::new(&gate, count, true);
            turn.enter_within(Duration::ZERO).then_some(turn)
        };
        let both = [enter(Some(2)).unwrap(), enter(Some(2)).unwrap()];
        assert!(enter(Some(3)).is_none() && enter(None).is_none());
        drop(both);
        let _unknown = enter(None).unwrap();
        assert!(enter(None).is_none() && enter(Some(2)).is_none());
    }
}
