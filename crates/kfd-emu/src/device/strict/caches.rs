//! Which writes to coarse-grained memory the fences of packets have made visible, and to whom.
//!
//! A kernel's write reaches a reader once a release on the writer's GPU and then an acquire on the
//! reader's have had a scope that holds both. A copy engine has no cache, so it needs neither of
//! its own. Caches belong to a GPU, so the fences of all its queues count.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeSet;

use crate::device::packet::Scope;
use crate::gpu::{Gpu, GpuSet, MAX_GPUS};

/// The most writers that are remembered. A peer that never acquires would keep them all.
const MAX_WRITES: usize = 256;

/// One that accesses memory.
#[derive(Debug)]
pub struct Party {
    pub gpu: Gpu,
    pub queue: u32,
    /// The kernel's name, or `None` for a copy engine.
    pub kernel: Option<String>,
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kernel {
            Some(name) => write!(f, "kernel {name:.100}"),
            None => f.write_str("a copy engine"),
        }?;
        write!(f, " ({}, queue {})", self.gpu, self.queue)
    }
}

/// All that a party wrote before it completed.
struct Write {
    by: Arc<Party>,
    ranges: RangeSet<u64>,
    released: Scope,
    /// The GPUs that have acquired it since it was released to them.
    acquired: GpuSet,
}

impl Write {
    /// The scope that holds both the writer and a kernel on `gpu`.
    fn scope_with(&self, gpu: Gpu) -> Scope {
        match self.by.kernel.is_some() && self.by.gpu == gpu {
            true => Scope::Agent,
            false => Scope::System,
        }
    }
}

/// Writes that a party cannot count on seeing.
pub struct Hazard {
    pub writer: Arc<Party>,
    pub ranges: RangeSet<u64>,
    /// The scope that the missing fence needs.
    pub scope: Scope,
    /// Whether that is the release. Otherwise it is the acquire.
    pub is_unreleased: bool,
}

#[derive(Default)]
pub struct Caches {
    /// Oldest first.
    writes: VecDeque<Write>,
    /// The words of kernel arguments that each GPU has read since its last acquire.
    arguments: [BTreeMap<u64, u32>; MAX_GPUS],
}

impl Caches {
    /// `readers` are the GPUs that may come to read what any GPU writes.
    pub fn acquire(&mut self, gpu: Gpu, scope: Scope, readers: impl Iterator<Item = Gpu> + Clone) {
        if scope == Scope::None {
            return;
        }
        self.arguments[gpu.index()].clear();
        self.writes.retain_mut(|write| {
            if scope.min(write.released) >= write.scope_with(gpu) {
                write.acquired.set(gpu, true);
            }
            let mut readers = readers.clone().chain([write.by.gpu]);
            write.released < Scope::System || readers.any(|it| !write.acquired.contains(it))
        });
    }

    pub fn release(&mut self, gpu: Gpu, scope: Scope) {
        for write in self.writes.iter_mut().filter(|write| write.by.gpu == gpu) {
            write.released = write.released.max(scope);
        }
    }

    /// Notes the writes and the arguments of a party that has completed, before its release.
    pub fn record(&mut self, by: &Arc<Party>, ranges: RangeSet<u64>, arguments: HashMap<u64, u32>) {
        self.arguments[by.gpu.index()].extend(arguments);
        if ranges.is_empty() {
            return;
        }
        self.writes.retain_mut(|write| {
            ranges
                .iter()
                .for_each(|range| write.ranges.remove(range.clone()));
            !write.ranges.is_empty()
        });
        if self.writes.len() == MAX_WRITES {
            self.writes.pop_front();
        }
        self.writes.push_back(Write {
            by: Arc::clone(by),
            ranges,
            released: if by.kernel.is_some() {
                Scope::None
            } else {
                Scope::System
            },
            acquired: GpuSet::default(),
        });
    }

    /// What is hidden from a party that starts now, after its acquire.
    pub fn hazards(&self, party: &Party) -> Vec<Hazard> {
        let hazard = |write: &Write| {
            let (scope, is_seen) = match party.kernel {
                Some(_) => (
                    write.scope_with(party.gpu),
                    write.acquired.contains(party.gpu),
                ),
                None => (Scope::System, write.released == Scope::System),
            };
            (!is_seen).then(|| Hazard {
                writer: Arc::clone(&write.by),
                ranges: write.ranges.clone(),
                scope,
                is_unreleased: write.released < scope,
            })
        };
        self.writes.iter().filter_map(hazard).collect()
    }

    /// The words of kernel arguments in `range` that a GPU's scalar cache may hold.
    pub fn arguments(&self, gpu: Gpu, range: &Range<u64>) -> HashMap<u64, u32> {
        let words = self.arguments[gpu.index()].range(range.clone());
        words.map(|(&address, &word)| (address, word)).collect()
    }
}
