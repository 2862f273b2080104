//! An ordered queue of steps, which another thread takes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use gcn_runtime::Backoff;
use parking_lot::{Condvar, Mutex};

use super::thread_pool::POOL;
use crate::error::Result;

/// A program that never waits is held this many steps ahead of the device, to bound our memory.
const DEEPEST_BACKLOG: u64 = 8192;

/// A step that fails ends the process.
type Step = Box<dyn FnOnce() -> Result<()> + Send>;

pub struct Stream {
    shared: Arc<Shared>,
}

#[derive(Default)]
pub(super) struct Shared {
    state: Mutex<State>,
    /// Counts of steps. They change under the lock, and are watched without it.
    submitted: AtomicU64,
    completed: AtomicU64,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    /// The pool is serving this queue, or has been asked to.
    scheduled: bool,
    /// The lowest count of completed steps that someone is asleep for.
    awaited: Option<u64>,
}

/// All the steps that a queue held at some moment. It stays valid after the queue is gone.
struct Mark {
    queue: Arc<Shared>,
    count: u64,
}

impl Stream {
    pub fn new() -> Result<Self> {
        POOL.grow()?;
        let shared = Arc::default();
        Ok(Self { shared })
    }

    pub fn push(&self, step: impl FnOnce() -> Result<()> + Send + 'static) {
        let step = Box::new(step);
        let mut state = self.shared.state.lock();
        state.steps.push_back(step);
        self.shared.submitted.fetch_add(1, Relaxed);
        if !std::mem::replace(&mut state.scheduled, true) {
            drop(state);
            POOL.schedule(Arc::clone(&self.shared));
        }
    }

    /// Waits while the queue is very long. No lock may be held that its steps need.
    pub fn limit_backlog(&self) {
        let submitted = self.shared.submitted.load(Relaxed);
        if submitted.saturating_sub(self.shared.completed.load(Relaxed)) > DEEPEST_BACKLOG {
            self.shared.wait_for(submitted - DEEPEST_BACKLOG / 2, None);
        }
    }

    pub fn is_idle(&self) -> bool {
        self.mark().is_reached()
    }

    /// Waits for the steps that were pushed before this call.
    pub fn synchronize(&self) {
        self.mark().wait();
    }

    /// Makes later steps wait for those that `other` holds now. `other` may be this queue.
    pub fn wait_for(&self, other: &Self) {
        let mark = other.mark();
        if !mark.is_reached() {
            self.push(move || {
                mark.wait();
                Ok(())
            });
        }
    }

    /// As [`Self::synchronize`], but gives up if one step takes longer than `limit`.
    pub fn drain(&self, limit: Option<Duration>) -> bool {
        let (first, last) = (
            self.shared.completed.load(Acquire),
            self.shared.submitted.load(Relaxed),
        );
        (first..=last).all(|count| self.shared.wait_for(count, limit))
    }

    /// Finishes all steps, and lets a thread go.
    pub fn close(self) {
        self.synchronize();
        POOL.shrink();
    }

    fn mark(&self) -> Mark {
        let count = self.shared.submitted.load(Relaxed);
        Mark {
            queue: Arc::clone(&self.shared),
            count,
        }
    }
}

impl Mark {
    fn is_reached(&self) -> bool {
        self.queue.completed.load(Acquire) >= self.count
    }

    fn wait(&self) {
        self.queue.wait_for(self.count, None);
    }
}

/// Watches for `condition` briefly, since going to sleep and waking cost more than a short step.
pub(super) fn spin_until(condition: impl Fn() -> bool) {
    let mut backoff = Backoff::default();
    while !condition() && backoff.spin() {}
}

impl Shared {
    /// Takes steps until there are none.
    pub(super) fn serve(&self) -> Result<()> {
        while let Some(step) = self.next_step() {
            step()?;
            let mut state = self.state.lock();
            let completed = self.completed.fetch_add(1, Release) + 1;
            if state
                .awaited
                .take_if(|awaited| *awaited <= completed)
                .is_some()
            {
                drop(state);
                self.progress.notify_all();
            }
        }
        Ok(())
    }

    fn next_step(&self) -> Option<Step> {
        let mut state = self.state.lock();
        let step = state.steps.pop_front();
        state.scheduled = step.is_some();
        step
    }

    /// Returns whether `count` steps were completed before `limit` ran out.
    fn wait_for(&self, count: u64, limit: Option<Duration>) -> bool {
        let reached = || self.completed.load(Acquire) >= count;
        spin_until(reached);
        let mut state = self.state.lock();
        while !reached() {
            state.awaited = Some(state.awaited.map_or(count, |awaited| awaited.min(count)));
            match limit {
                None => self.progress.wait(&mut state),
                Some(limit) if self.progress.wait_for(&mut state, limit).timed_out() => break,
                Some(_) => {}
            }
        }
        reached()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use proptest::prelude::*;

    use super::*;

    const QUEUES: usize = 4;

    #[derive(Clone, Debug)]
    enum Action {
        Step(usize),
        Wait { queue: usize, on: usize },
        Synchronize(usize),
    }

    fn action() -> impl Strategy<Value = Action> {
        prop_oneof![
            4 => (0..QUEUES).prop_map(Action::Step),
            2 => (0..QUEUES, 0..QUEUES).prop_map(|(queue, on)| Action::Wait { queue, on }),
            1 => (0..QUEUES).prop_map(Action::Synchronize),
        ]
    }

    #[test]
    fn a_stuck_step_keeps_the_queue_busy_and_can_be_left_behind() {
        let (queue, (release, gate)) = (Stream::new().unwrap(), mpsc::channel::<()>());
        assert!(queue.is_idle());
        queue.push(move || {
            gate.recv().unwrap();
            Ok(())
        });
        assert!(!queue.is_idle());
        assert!(!queue.drain(Some(Duration::from_millis(1))));
        release.send(()).unwrap();
        assert!(queue.drain(None));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        /// The model is a vector clock: how many steps of each queue must precede a new one.
        #[test]
        fn steps_follow_all_that_a_sequential_model_puts_first(actions in prop::collection::vec(action(), 0..100)) {
            let queues = [(); QUEUES].map(|()| Stream::new().unwrap());
            let done = Arc::new(Mutex::new(([0; QUEUES], true)));
            let covers = |done: [u32; QUEUES], clock: [u32; QUEUES]| (0..QUEUES).all(|q| done[q] >= clock[q]);
            let mut clocks = [[0; QUEUES]; QUEUES];
            for action in actions {
                match action {
                    Action::Step(queue) => {
                        let (before, done) = (clocks[queue], Arc::clone(&done));
                        clocks[queue][queue] += 1;
                        queues[queue].push(move || {
                            std::thread::yield_now();
                            let (counts, in_order) = &mut *done.lock();
                            *in_order &= covers(*counts, before) && counts[queue] == before[queue];
                            counts[queue] += 1;
                            Ok(())
                        });
                    }
                    Action::Wait { queue, on } => {
                        queues[queue].wait_for(&queues[on]);
                        clocks[queue] = std::array::from_fn(|q| clocks[queue][q].max(clocks[on][q]));
                    }
                    Action::Synchronize(queue) => {
                        queues[queue].synchronize();
                        prop_assert!(queues[queue].is_idle() && covers(done.lock().0, clocks[queue]));
                    }
                }
            }
            queues.into_iter().for_each(Stream::close);
            prop_assert_eq!(*done.lock(), (std::array::from_fn(|q| clocks[q][q]), true));
        }
    }
}
