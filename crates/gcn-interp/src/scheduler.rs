//! Whose turn it is among the waves of a work-group.

use fastrand::Rng;

use crate::integer::{ones, set_bits};

/// How the waves of a work-group take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Instructions in a turn, after which a wave is preempted at its next jump.
    pub quantum: u32,
    /// With a seed, the order and lengths of turns are pseudo-random, and differ between
    /// groups. Without one, waves take equal turns in order.
    pub seed: Option<u64>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            quantum: 2000,
            seed: None,
        }
    }
}

/// The waves' states, as masks with one bit per wave.
pub struct Scheduler {
    unfinished: u64,
    at_barrier: u64,
    /// Waves that have slept since any wave last did something else.
    sleepers: u64,
    /// Waves that let the others go first, and for how many more turns at most.
    yielders: u64,
    turns_yielded: u32,
    next: u32,
    quantum: u64,
    random: Option<Rng>,
}

impl Scheduler {
    pub fn new(schedule: Schedule, group: [u32; 3], waves: usize) -> Self {
        let random = schedule.seed.map(|seed| {
            let reseed = |mut random: Rng, id| Rng::with_seed(random.u64(..) ^ u64::from(id));
            group.into_iter().fold(Rng::with_seed(seed), reseed)
        });
        Self {
            unfinished: ones(waves as u32),
            at_barrier: 0,
            sleepers: 0,
            yielders: 0,
            turns_yielded: 0,
            next: 0,
            quantum: schedule.quantum.max(1).into(),
            random,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.unfinished == 0
    }

    /// Picks a wave, and how many instructions it gets. Some wave must be unfinished.
    pub fn next_turn(&mut self) -> (usize, u64) {
        if self.turns_yielded == 0 || self.runnable() & !self.yielders == 0 {
            self.yielders = 0;
        }
        self.turns_yielded = self.turns_yielded.saturating_sub(1);
        let runnable = self.runnable() & !self.yielders;
        if let Some(random) = &mut self.random {
            let choice = random.u32(..runnable.count_ones());
            let wave = set_bits(runnable).nth(choice as usize).unwrap_or_default();
            return (wave, random.u64(1..=2 * self.quantum));
        }
        let later = runnable & !ones(self.next);
        let wave = if later != 0 { later } else { runnable }.trailing_zeros();
        self.next = wave + 1;
        (wave as usize, self.quantum)
    }

    pub fn preempt(&mut self) {
        self.sleepers = 0;
    }

    /// Holds a wave back until the others have yielded too, or have had a few turns each.
    pub fn yield_to_others(&mut self, wave: usize) {
        self.preempt();
        self.yielders |= 1 << wave;
        self.turns_yielded = 4 * self.unfinished.count_ones();
    }

    /// Returns whether every runnable wave has now slept, and if so starts counting again.
    pub fn sleep(&mut self, wave: usize) -> bool {
        self.sleepers |= 1 << wave;
        let all_slept = self.sleepers == self.runnable();
        if all_slept {
            self.sleepers = 0;
        }
        all_slept
    }

    /// Returns whether the barrier has opened.
    pub fn wait_at_barrier(&mut self, wave: usize) -> bool {
        self.at_barrier |= 1 << wave;
        self.open_barrier_if_complete()
    }

    /// Returns whether that has opened a barrier.
    pub fn finish(&mut self, wave: usize) -> bool {
        self.unfinished &= !(1 << wave);
        self.open_barrier_if_complete()
    }

    /// A barrier does not wait for waves that have ended.
    fn open_barrier_if_complete(&mut self) -> bool {
        self.sleepers = 0;
        self.runnable() == 0 && std::mem::take(&mut self.at_barrier) != 0
    }

    fn runnable(&self) -> u64 {
        self.unfinished & !self.at_barrier
    }
}
