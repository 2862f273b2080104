//! Which writes to coarse-grained memory the fences of packets have made visible, and to whom.
//!
//! A kernel's write reaches a reader once a release on the writer's GPU and then an acquire on the
//! reader's have had a scope that holds both. A copy engine and the host have no part in those
//! caches, so they need neither of their own. Caches belong to a GPU, so the fences of all its
//! queues count.
//!
//! Kernels that run together on one GPU can order their accesses by instructions, so they are not
//! judged against each other. No instruction makes coarse-grained memory coherent beyond the GPU.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeSet;

use super::party::{Actor, Party};
use super::snapshots::Snapshots;
use crate::device::packet::Scope;
use crate::gpu::{Gpu, GpuSet, MAX_GPUS};
use crate::memory::Bus;

/// The most writers that are remembered. A peer that never acquires would keep them all.
const MAX_WRITES: usize = 256;

/// What a party wrote between two releases.
struct Write {
    by: Arc<Party>,
    ranges: Arc<RangeSet<u64>>,
    released: Scope,
    /// The GPUs that have acquired it since it was released to them.
    acquired: GpuSet,
}

impl Write {
    /// The scope that holds both the writer and a kernel on `gpu`.
    fn scope_with(&self, gpu: Gpu) -> Scope {
        match self.by.is_kernel() && self.by.gpu == gpu {
            true => Scope::Agent,
            false => Scope::System,
        }
    }
}

/// Writes that a party cannot count on seeing.
pub struct Hazard {
    pub writer: Arc<Party>,
    pub ranges: Arc<RangeSet<u64>>,
    /// The scope that the missing fence needs.
    pub scope: Scope,
    /// Whether that is the release. Otherwise it is the acquire.
    pub is_unreleased: bool,
}

/// What one GPU's caches may hold of memory that the host writes.
#[derive(Default)]
pub struct Held {
    /// The words of kernel arguments that it has read since its last acquire.
    pub arguments: BTreeMap<u64, u32>,
    /// The data that it has read since its last acquire of system scope.
    pub data: Snapshots,
}

#[derive(Default)]
pub struct Caches {
    /// Oldest first.
    writes: VecDeque<Write>,
    pub held: [Held; MAX_GPUS],
    /// How many releases of system scope each GPU has made.
    releases: [u64; MAX_GPUS],
    /// The kernels and copies that are running.
    pub running: usize,
}

impl Caches {
    /// `readers` are the GPUs that may come to read what any GPU writes.
    pub fn acquire(&mut self, gpu: Gpu, scope: Scope, readers: impl Iterator<Item = Gpu> + Clone) {
        let held = &mut self.held[gpu.index()];
        match scope {
            Scope::None => return,
            Scope::Agent => held.arguments.clear(),
            Scope::System => *held = Held::default(),
        }
        self.writes.retain_mut(|write| {
            if scope.min(write.released) >= write.scope_with(gpu) {
                write.acquired.set(gpu, true);
            }
            let mut readers = readers.clone().chain([write.by.gpu]);
            write.released < Scope::System || readers.any(|it| !write.acquired.contains(it))
        });
    }

    pub fn release(&mut self, gpu: Gpu, scope: Scope) {
        self.releases[gpu.index()] += u64::from(scope == Scope::System);
        for write in self.writes.iter_mut().filter(|write| write.by.gpu == gpu) {
            write.released = write.released.max(scope);
        }
    }

    pub fn releases(&self, gpu: Gpu) -> u64 {
        self.releases[gpu.index()]
    }

    /// Notes what a party has written, in place of earlier writes to the same bytes.
    pub fn record(&mut self, by: &Arc<Party>, ranges: RangeSet<u64>) {
        ranges.iter().for_each(|range| self.forget(range));
        let released = match by.is_kernel() {
            true => Scope::None,
            false => Scope::System,
        };
        let is_open = |write: &&mut Write| Arc::ptr_eq(&write.by, by) && write.released == released;
        if let Some(write) = self.writes.iter_mut().rfind(is_open) {
            Arc::make_mut(&mut write.ranges).extend(ranges);
        } else if !ranges.is_empty() {
            if self.writes.len() == MAX_WRITES {
                self.writes.pop_front();
            }
            self.writes.push_back(Write {
                by: Arc::clone(by),
                ranges: Arc::new(ranges),
                released,
                acquired: GpuSet::default(),
            });
        }
    }

    /// Forgets all about bytes that have been overwritten or freed.
    pub fn forget(&mut self, range: &Range<u64>) {
        self.writes.retain_mut(|write| {
            if write.ranges.overlaps(range) {
                Arc::make_mut(&mut write.ranges).remove(range.clone());
            }
            !write.ranges.is_empty()
        });
        for held in &mut self.held {
            held.data.forget(range);
        }
    }

    /// Notes what the host has written over data that `gpu` still holds.
    pub fn find_host_writes(&mut self, bus: Bus<'_>, gpu: Gpu) {
        // We have yet to hear of some writes of those that run, and would blame the host for them.
        if self.running == 0 {
            let changed = self.held[gpu.index()].data.changes(bus);
            self.record(&Arc::new(Party::start(Actor::Host, gpu, 0)), changed);
        }
    }

    /// What is hidden from a party now.
    pub fn hazards(&self, party: &Party) -> Vec<Hazard> {
        let hazard = |write: &Write| {
            let scope = match party.is_kernel() {
                true => write.scope_with(party.gpu),
                false => Scope::System,
            };
            let is_seen = match party.actor {
                Actor::Kernel(_) if scope == Scope::Agent && !write.by.ended_before(party) => true,
                // Another GPU may have made its acquire before we noticed the host's write.
                Actor::Kernel(_) if write.by.actor == Actor::Host && write.by.gpu != party.gpu => {
                    true
                }
                Actor::Kernel(_) => write.acquired.contains(party.gpu),
                Actor::Engine | Actor::Host => write.released == Scope::System,
            };
            (!is_seen).then(|| Hazard {
                writer: Arc::clone(&write.by),
                ranges: Arc::clone(&write.ranges),
                scope,
                is_unreleased: write.released < scope,
            })
        };
        self.writes.iter().filter_map(hazard).collect()
    }

    /// The writes of completed kernels that have not been released to the host.
    pub fn hidden_from_host(&self) -> impl Iterator<Item = (&Party, &RangeSet<u64>)> {
        let is_hidden = |write: &&Write| write.released < Scope::System && write.by.has_ended();
        (self.writes.iter().filter(is_hidden)).map(|write| (&*write.by, &*write.ranges))
    }
}
