//! How far a stream has come, and waiting for that.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use gcn_runtime::Backoff;
use parking_lot::{Condvar, Mutex};

/// Counts of steps.
pub struct Progress {
    queued: AtomicU64,
    completed: AtomicU64,
    /// The lowest count of completed steps that someone is asleep for.
    awaited: AtomicU64,
    /// The highest count that someone has wanted to be reached.
    wanted: AtomicU64,
    /// Held to go to sleep and to wake the sleepers, and for nothing else.
    sleepers: Mutex<()>,
    advanced: Condvar,
}

/// All the steps that a stream had been given at some moment. It outlives the stream.
pub struct Mark {
    progress: Arc<Progress>,
    count: u64,
}

/// Watches for `condition` briefly, since going to sleep and waking cost more than a short step.
pub fn spin_until(condition: impl Fn() -> bool) {
    let mut backoff = Backoff::default();
    while !condition() && backoff.spin() {}
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            queued: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            awaited: AtomicU64::new(u64::MAX),
            wanted: AtomicU64::new(0),
            sleepers: Mutex::new(()),
            advanced: Condvar::new(),
        }
    }
}

impl Progress {
    pub fn queued(&self) -> u64 {
        self.queued.load(Relaxed)
    }

    pub fn completed(&self) -> u64 {
        self.completed.load(SeqCst)
    }

    /// Gives the new count.
    pub fn count_queued(&self) -> u64 {
        self.queued.fetch_add(1, Relaxed) + 1
    }

    pub fn count_completed(&self) {
        if self.completed.fetch_add(1, SeqCst) + 1 >= self.awaited.load(SeqCst) {
            let _sleepers = self.sleepers.lock();
            self.awaited.store(u64::MAX, SeqCst);
            self.advanced.notify_all();
        }
    }

    /// Whether someone waits for a step that is not complete.
    pub fn is_wanted(&self) -> bool {
        self.wanted.load(Relaxed) > self.completed()
    }

    /// Returns whether `count` steps were completed before `limit` ran out.
    pub fn wait_for(&self, count: u64, limit: Option<Duration>) -> bool {
        let reached = || self.completed() >= count;
        self.wanted.fetch_max(count, Relaxed);
        spin_until(reached);
        if reached() {
            return true;
        }
        let mut sleepers = self.sleepers.lock();
        let must_sleep = |(): &mut ()| {
            self.awaited.fetch_min(count, SeqCst);
            !reached()
        };
        match limit {
            None => self.advanced.wait_while(&mut sleepers, must_sleep),
            Some(limit) => _ = (self.advanced).wait_while_for(&mut sleepers, must_sleep, limit),
        }
        reached()
    }

    pub fn mark(self: &Arc<Self>) -> Mark {
        let (progress, count) = (Arc::clone(self), self.queued());
        Mark { progress, count }
    }
}

impl Mark {
    pub fn is_reached(&self) -> bool {
        self.progress.completed() >= self.count
    }

    pub fn wait(&self) {
        self.progress.wait_for(self.count, None);
    }
}
