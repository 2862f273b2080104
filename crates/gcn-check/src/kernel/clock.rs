//! Vector clocks, by which atomic operations order the threads of a launch.
//!
//! GCC gives a relaxed atomic operation the same instruction as a sequentially consistent one. So
//! each acquires, releases or both. Where a table would grow too large, entries are shared. All
//! that only adds order, and so can hide a race but never make one up.

use rustc_hash::FxHashMap;

/// Threads beyond this many share entries.
const MOST_THREADS: usize = 1024;
/// Locations beyond this many share one of a few clocks.
const MOST_LOCATIONS: usize = 1024;
const SHARED_LOCATIONS: u64 = 61;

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

    pub fn raise(&mut self, threads: std::ops::Range<u32>, time: u32) {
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
