//! The threads that serve all streams.
//!
//! A step may block until another stream has moved on, so there is a thread for each stream. But
//! any thread serves any stream, and most of them sleep: waking a stream's own thread for each
//! launch would cost more than the launch.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::progress::spin_until;
use crate::error::Result;
use crate::process::worker;

pub trait Job: Send + Sync + 'static {
    /// A failure ends the process.
    fn run(&self) -> Result<()>;
}

pub struct ThreadPool<J> {
    state: Mutex<State<J>>,
    /// Whether `ready` holds anything, for the watcher to watch without the lock.
    has_ready: AtomicBool,
    wake: Condvar,
}

struct State<J> {
    /// Jobs that have no thread.
    ready: VecDeque<Arc<J>>,
    /// An idle thread is awake or waking, and will look at `ready` before it sleeps.
    has_watcher: bool,
    /// Threads that are to end, as their streams have.
    surplus: usize,
}

impl<J: Job> ThreadPool<J> {
    pub const fn new() -> Self {
        Self {
            state: Mutex::new(State {
                ready: VecDeque::new(),
                has_watcher: false,
                surplus: 0,
            }),
            has_ready: AtomicBool::new(false),
            wake: Condvar::new(),
        }
    }

    /// To be called for each new stream.
    pub fn grow(&'static self) -> Result<()> {
        let serve = || {
            while let Some(job) = self.next_job() {
                job.run()?;
            }
            Ok(())
        };
        worker::spawn(c"gcn-async", serve)
    }

    /// To be called for each stream that is gone.
    pub fn shrink(&self) {
        let mut state = self.state.lock();
        state.surplus += 1;
        self.wake_watcher(&mut state);
    }

    pub fn schedule(&self, job: Arc<J>) {
        let mut state = self.state.lock();
        state.ready.push_back(job);
        self.has_ready.store(true, Relaxed);
        self.wake_watcher(&mut state);
    }

    /// If no thread sleeps, one is on its way to [`Self::next_job`] for each ready job.
    fn wake_watcher(&self, state: &mut State<J>) {
        state.has_watcher = state.has_watcher || self.wake.notify_one();
    }

    /// Gives `None` if this thread is to end.
    fn next_job(&self) -> Option<Arc<J>> {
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
        let job = state.ready.pop_front();
        state.surplus -= usize::from(job.is_none());
        self.has_ready.store(!state.ready.is_empty(), Relaxed);
        if !state.ready.is_empty() || state.surplus > 0 {
            self.wake_watcher(&mut state);
        }
        job
    }
}
