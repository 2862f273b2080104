//! The threads that serve all queues.
//!
//! A step may block until another queue has moved on, so there is a thread for each queue. But any
//! thread serves any queue, and most of them sleep: waking a queue's own thread for each launch
//! would cost more than the launch.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::stream::{Shared, spin_until};
use crate::error::Result;
use crate::process::worker;

pub static POOL: ThreadPool = ThreadPool {
    state: Mutex::new(State {
        ready: VecDeque::new(),
        has_watcher: false,
        surplus: 0,
    }),
    has_ready: AtomicBool::new(false),
    wake: Condvar::new(),
};

pub struct ThreadPool {
    state: Mutex<State>,
    /// Whether `ready` holds anything, for the watcher to watch without the lock.
    has_ready: AtomicBool,
    wake: Condvar,
}

struct State {
    /// Queues that have steps and no thread.
    ready: VecDeque<Arc<Shared>>,
    /// An idle thread is awake or waking, and will look at `ready` before it sleeps.
    has_watcher: bool,
    /// Threads that are to end, as their queues have.
    surplus: usize,
}

impl ThreadPool {
    /// To be called for each new queue.
    pub fn grow(&'static self) -> Result<()> {
        let serve = || {
            while let Some(queue) = self.next_queue() {
                queue.serve()?;
            }
            Ok(())
        };
        worker::spawn(c"gcn-async", serve)
    }

    /// To be called for each queue that is gone.
    pub fn shrink(&self) {
        let mut state = self.state.lock();
        state.surplus += 1;
        self.wake_watcher(&mut state);
    }

    pub(super) fn schedule(&self, queue: Arc<Shared>) {
        let mut state = self.state.lock();
        state.ready.push_back(queue);
        self.has_ready.store(true, Relaxed);
        self.wake_watcher(&mut state);
    }

    /// If no thread sleeps, one is on its way to [`Self::next_queue`] for each ready queue.
    fn wake_watcher(&self, state: &mut State) {
        state.has_watcher = state.has_watcher || self.wake.notify_one();
    }

    /// Gives `None` if this thread is to end.
    fn next_queue(&self) -> Option<Arc<Shared>> {
        let mut state = self.state.lock();
        while state.ready.is_empty() && state.surplus == 0 {
            if !state.has_watcher {
                state.has_watcher = true;
                MutexGuard::unlocked(&mut state, || spin_until(|| self.has_ready.load(Relaxed)));
                state.has_watcher = false;
                if !state.ready.is_empty() || state.surplus > 0 {
                    break;
                }
            }
            // This wakes only for `wake_watcher`, which made this thread the watcher.
            self.wake.wait(&mut state);
            state.has_watcher = false;
        }
        let queue = state.ready.pop_front();
        state.surplus -= usize::from(queue.is_none());
        self.has_ready.store(!state.ready.is_empty(), Relaxed);
        if !state.ready.is_empty() || state.surplus > 0 {
            self.wake_watcher(&mut state);
        }
        queue
    }
}
