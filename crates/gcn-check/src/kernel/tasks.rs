//! The order among a team's explicit tasks, as OpenMP gives it.
//!
//! libgomp wakes threads with a hardware barrier and hands tasks out under one lock, which would
//! order nearly all of them. So a deferred task starts with only what its creator knew, and what the
//! tasks that it depends on knew. The tasks of one construct are not told apart there, which only
//! adds order.

use gcn_interp::WaveState;
use rustc_hash::FxHashMap;

use super::abi;
use super::clock::Past;
use crate::machine::Gpu;

/// The flag of `GOMP_task` that says that it has dependences.
const HAS_DEPENDENCES: u32 = 1 << 3;
/// A construct with more items than this is taken to depend on all that have any.
const MOST_ITEMS: usize = 16;
/// Stands for the tasks whose events have been fulfilled. No function has this address.
const EVENTS: u64 = 0;

/// One variable in a `depend` clause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Item {
    address: u64,
    is_input: bool,
}

pub enum Dependences {
    On(Vec<Item>),
    Unknown,
}

impl Default for Dependences {
    fn default() -> Self {
        Self::On(Vec::new())
    }
}

impl Dependences {
    /// Those that a call of `GOMP_task` is about to be given.
    pub fn of_call(gpu: &dyn Gpu, wave: WaveState<'_>) -> Self {
        match abi::stack_argument(gpu, wave, 3) {
            Some(flags) if flags as u32 & HAS_DEPENDENCES == 0 => Self::default(),
            _ => Self::read(gpu, wave).map_or(Self::Unknown, Self::On),
        }
    }

    /// The list starts with its count, or with zero if it has more than inputs and outputs.
    fn read(gpu: &dyn Gpu, wave: WaveState<'_>) -> Option<Vec<Item>> {
        let list = abi::stack_argument(gpu, wave, 4)?;
        let word = |index: u64| {
            gpu.load(list.wrapping_add(8 * index))
                .map(u64::from_le_bytes)
        };
        let count = word(0).filter(|it| (1..=MOST_ITEMS as u64).contains(it))?;
        let outputs = word(1)?;
        let item = |index| {
            // Null is `omp_all_memory`.
            let address = word(2 + index).filter(|&it| it != 0)?;
            let is_input = index >= outputs;
            Some(Item { address, is_input })
        };
        (0..count).map(item).collect()
    }

    fn add(&mut self, more: Self) {
        match (&mut *self, more) {
            (Self::On(items), Self::On(more)) if items.len() <= MOST_ITEMS => {
                for item in more {
                    if !items.contains(&item) {
                        items.push(item);
                    }
                }
            }
            _ => *self = Self::Unknown,
        }
    }

    fn may_order(&self, other: &Self) -> bool {
        let orders = |a: &Item, b: &Item| a.address == b.address && !(a.is_input && b.is_input);
        match (self, other) {
            (Self::On(own), Self::On(other)) => {
                own.iter().any(|a| other.iter().any(|b| orders(a, b)))
            }
            (Self::On(items), _) | (_, Self::On(items)) => !items.is_empty(),
            _ => true,
        }
    }
}

#[derive(Default)]
struct Construct {
    dependences: Dependences,
    /// What comes before the creation of any of its tasks, and before the end of any.
    created: Past,
    ended: Past,
}

/// The constructs, by the address of their function.
#[derive(Default)]
pub struct Tasks(FxHashMap<u64, Construct>);

impl Tasks {
    pub fn create(&mut self, function: u64, dependences: Dependences, past: &Past) {
        let construct = self.0.entry(function).or_default();
        construct.dependences.add(dependences);
        construct.created.join(past);
    }

    /// What a task starts with, if `function` is a task's.
    pub fn start(&self, function: u64) -> Option<Past> {
        let construct = self.0.get(&function)?;
        let mut past = construct.created.clone();
        for other in self.0.values() {
            if other.dependences.may_order(&construct.dependences) {
                past.join(&other.ended);
            }
        }
        Some(past)
    }

    pub fn end(&mut self, function: u64, past: &Past) {
        self.0.entry(function).or_default().ended.join(past);
    }

    /// A detached task is complete only when its event is fulfilled.
    pub fn fulfil(&mut self, past: &Past) {
        self.create(EVENTS, Dependences::Unknown, past);
        self.end(EVENTS, past);
    }

    /// Makes the tasks so far that have dependences come before any later one that has some.
    pub fn link_all(&mut self) {
        let all = self.0.values_mut().map(|it| &mut it.dependences);
        for dependences in all.filter(|it| it.may_order(&Dependences::Unknown)) {
            *dependences = Dependences::Unknown;
        }
    }

    /// What any wait for tasks may have waited for.
    pub fn ended(&self) -> impl Iterator<Item = &Past> {
        self.0.values().map(|it| &it.ended)
    }
}
