//! Vector clocks, by which atomic operations order the threads of a launch.
//!
//! GCC gives a relaxed atomic operation the same instruction as a sequentially consistent one. So
//! each acquires, releases or both. Where a table would grow too large, entries are shared. All
//! that only adds order, and so can hide a race but never make one up.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::shadow::Cell;

/// Threads beyond this many share entries.
const MOST_THREADS: usize = 1024;
/// Locations beyond this many share one of a few clocks.
const MOST_LOCATIONS: usize = 1024;
const SHARED_LOCATIONS: u64 = 61;
/// A task beyond this many stands for all that its wave has done before, too.
const MOST_TASKS: usize = 8;

/// For each thread, the time up to which its accesses are known to be over.
#[derive(Clone, Default)]
pub struct Clock(Vec<u32>);

impl Clock {
    #[inline]
    pub fn of(&self, thread: u32) -> u32 {
        self.0
            .get(thread as usize % MOST_THREADS)
            .copied()
            .unwrap_or(0)
    }

    pub fn raise(&mut self, threads: Range<u32>, time: u32) {
        let first = threads.start as usize % MOST_THREADS;
        let end = first + threads.len();
        self.0.resize(self.0.len().max(end), 0);
        self.0[first..end]
            .iter_mut()
            .for_each(|it| *it = time.max(*it));
    }

    pub fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        (self.0.iter_mut().zip(&other.0)).for_each(|(own, other)| *own = (*other).max(*own));
    }
}

/// All that is known to come before a thread's or a task's next access.
#[derive(Clone, Default)]
pub struct Past {
    pub clock: Clock,
    /// Every access of the team's up to this time is over.
    pub barrier_time: u32,
    /// The time at which its task started. The wave's earlier accesses were not the task's.
    pub since: u32,
    /// Tasks that are over. What their waves did before them need not be.
    tasks: Vec<Stretch>,
}

/// The times at which a wave ran one task.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stretch {
    thread: u32,
    first: u32,
    last: u32,
}

impl Past {
    #[inline]
    pub fn includes(&self, earlier: Cell, own: Cell) -> bool {
        let (thread, time) = (earlier.thread(), earlier.time());
        own.thread() == thread && time >= self.since
            || own.team() == earlier.team() && time <= self.barrier_time
            || time <= self.clock.of(thread)
            || time == Cell::END_OF_TIME
            || (self.tasks.iter())
                .any(|it| it.thread == thread && (it.first..=it.last).contains(&time))
    }

    /// Takes in its own task's accesses up to `time`.
    pub fn add_own(&mut self, thread: u32, time: u32) {
        let (first, last) = (self.since, time);
        self.add(Stretch {
            thread,
            first,
            last,
        });
    }

    fn add(&mut self, new: Stretch) {
        let is_start = |it: &Stretch| (it.thread, it.first) == (new.thread, new.first);
        if new.last <= self.barrier_time.max(self.clock.of(new.thread)) {
            return;
        }
        match self.tasks.iter().position(is_start) {
            Some(known) => self.tasks[known].last = new.last.max(self.tasks[known].last),
            None if new.first > 0 && self.tasks.len() < MOST_TASKS => self.tasks.push(new),
            None => self.clock.raise(new.thread..new.thread + 1, new.last),
        }
    }

    /// Makes `clock` include all of this, given the threads of its team.
    pub fn raise(&self, clock: &mut Clock, team: Range<u32>) {
        clock.join(&self.clock);
        clock.raise(team, self.barrier_time);
        (self.tasks.iter()).for_each(|it| clock.raise(it.thread..it.thread + 1, it.last));
    }

    /// Takes in another of the same team.
    pub fn join(&mut self, other: &Self) {
        self.clock.join(&other.clock);
        self.barrier_time = self.barrier_time.max(other.barrier_time);
        self.tasks.retain(|it| it.last > self.barrier_time);
        other.tasks.iter().for_each(|&it| self.add(it));
    }
}

/// What has been released at each location.
#[derive(Default)]
pub struct Releases {
    clocks: FxHashMap<u64, Release>,
    count: u64,
}

#[derive(Default)]
pub struct Release {
    pub clock: Clock,
    /// It changes whenever the clock may have.
    pub version: u64,
}

impl Releases {
    fn key(&self, address: u64) -> u64 {
        // An atomic operation on a byte works on its whole word.
        let word = address & !3;
        match self.clocks.len() < MOST_LOCATIONS || self.clocks.contains_key(&word) {
            true => word,
            false => 4 * (word % SHARED_LOCATIONS) + 1,
        }
    }

    pub fn at(&self, address: u64) -> Option<&Release> {
        self.clocks.get(&self.key(address))
    }

    pub fn renew(&mut self, address: u64) -> &mut Release {
        self.count += 1;
        let release = self.clocks.entry(self.key(address)).or_default();
        release.version = self.count;
        release
    }
}
