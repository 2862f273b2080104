//! The host threads that run work-groups.
//!
//! Every resident group of every queue gets slices in turn, because one may be spinning on a lock
//! that another holds. Threads are started when there is work for them.

use std::collections::VecDeque;
use std::num::NonZero;
use std::thread;
use std::time::Instant;

use fastrand::Rng;
use parking_lot::{Condvar, Mutex};

use super::Device;
use super::group::{Group, InstructionCache, Next};
use crate::config::Config;
use crate::os;

/// Instructions in a time slice: under a millisecond's worth.
const SLICE: u64 = 32 * 1024;
const SHORTEST_SEEDED_SLICE: u64 = 64;

/// A group whose waves sleep. Its nap may end early, so that one wake-up serves many groups.
struct Napping {
    group: Group,
    earliest: Instant,
    latest: Instant,
}

struct State {
    ready: VecDeque<Group>,
    napping: Vec<Napping>,
    threads: usize,
    /// Varies the order and the lengths of slices under `--seed`.
    random: Option<Rng>,
}

impl State {
    /// The group to run next, and for how many instructions.
    fn pick(&mut self) -> Option<(Group, u64)> {
        if !self.napping.is_empty() {
            let now = Instant::now();
            let rested = self.napping.extract_if(.., |it| it.earliest <= now);
            self.ready.extend(rested.map(|it| it.group));
        }
        match &mut self.random {
            Some(random) if !self.ready.is_empty() => {
                let position = random.usize(..self.ready.len());
                let longest = SLICE >> random.u32(..8);
                let budget = random.u64(SHORTEST_SEEDED_SLICE..=longest);
                Some((self.ready.swap_remove_back(position)?, budget))
            }
            _ => Some((self.ready.pop_front()?, SLICE)),
        }
    }
}

pub struct Workers {
    state: Mutex<State>,
    work_arrived: Condvar,
    max_threads: usize,
}

impl Workers {
    pub fn new(config: &Config) -> Self {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let state = State {
            ready: VecDeque::new(),
            napping: Vec::new(),
            threads: 0,
            random: config.seed.map(Rng::with_seed),
        };
        Self {
            state: Mutex::new(state),
            work_arrived: Condvar::new(),
            max_threads: config.host_threads.unwrap_or_else(cores),
        }
    }

    pub fn submit(&self, device: &'static Device, group: Group) {
        let mut state = self.state.lock();
        state.ready.push_back(group);
        if self.work_arrived.notify_one() || state.threads == self.max_threads {
            return;
        }
        match os::spawn("gcn-emu-worker", move || device.workers.work(device)) {
            Ok(_) => state.threads += 1,
            Err(_) if state.threads > 0 => {}
            Err(error) => os::fatal(format_args!("cannot start a thread for kernels: {error}")),
        }
    }

    fn work(&self, device: &'static Device) {
        let mut cache = InstructionCache::default();
        loop {
            let (mut group, budget) = self.take();
            match group.run(device, &mut cache, budget) {
                Next::Soon => self.state.lock().ready.push_back(group),
                Next::After(nap) => {
                    let now = Instant::now();
                    let (earliest, latest) = (now + nap / 2, now + nap);
                    self.state.lock().napping.push(Napping {
                        group,
                        earliest,
                        latest,
                    });
                }
                Next::Never => {}
            }
        }
    }

    fn take(&self) -> (Group, u64) {
        let mut state = self.state.lock();
        loop {
            if let Some(turn) = state.pick() {
                if !state.ready.is_empty() {
                    self.work_arrived.notify_one();
                }
                return turn;
            }
            match state.napping.iter().map(|it| it.latest).min() {
                Some(until) => drop(self.work_arrived.wait_until(&mut state, until)),
                None => self.work_arrived.wait(&mut state),
            }
        }
    }
}
