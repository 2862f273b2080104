//! The accesses of one work-group, during one burst of instructions.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;

use gcn_interp::{Fault, Memory, Origin};
use rangemap::RangeSet;

use super::caches::Hazard;
use super::watch::{Use, Watch};
use crate::memory::{Bus, Grain};

/// The most buffers whose grain is remembered.
const KNOWN_BUFFERS: usize = 8;

/// Ranges in the order of their use. Most follow the one before, and cost no more than that.
#[derive(Default)]
struct RangeList(Vec<Range<u64>>);

impl RangeList {
    fn add(&mut self, range: Range<u64>) {
        match self.0.last_mut() {
            Some(last) if (last.start..=last.end).contains(&range.start) => {
                last.end = last.end.max(range.end);
            }
            _ if range.is_empty() => {}
            _ => self.0.push(range),
        }
    }

    fn take(&mut self) -> RangeSet<u64> {
        self.0.sort_unstable_by_key(|range| range.start);
        let mut merged = Self::default();
        self.0.drain(..).for_each(|range| merged.add(range));
        merged.0.into_iter().collect()
    }
}

pub struct Watched<'a> {
    watch: &'a Watch,
    bus: Bus<'a>,
    memory: &'a mut dyn Memory,
    /// The instruction whose accesses are being made.
    origin: Option<Origin>,
    buffers: Vec<(Range<u64>, Grain)>,
    read: RangeList,
    written: RangeList,
    // As they were when the caches were last consulted.
    hazards: Vec<Hazard>,
    generation: u64,
    releases: u64,
}

impl<'a> Watched<'a> {
    pub fn new(watch: &'a Watch, bus: Bus<'a>, memory: &'a mut dyn Memory) -> Self {
        let mut watched = Self {
            watch,
            bus,
            memory,
            origin: None,
            buffers: Vec::new(),
            read: RangeList::default(),
            written: RangeList::default(),
            hazards: Vec::new(),
            generation: 0,
            releases: 0,
        };
        watched.consult();
        watched
    }

    /// Tells the caches what has been written, and learns what others have.
    fn consult(&mut self) {
        let (strict, party) = (self.watch.strict, &self.watch.party);
        let written = self.written.take();
        let mut caches = strict.caches.lock();
        let releases = caches.releases(party.gpu);
        if releases != self.releases {
            // Any of these writes may have come before that release.
            written.iter().for_each(|range| caches.forget(range));
        } else if !written.is_empty() {
            caches.record(party, written);
            strict.generation.fetch_add(1, SeqCst);
        }
        self.hazards = caches.hazards(party);
        (self.generation, self.releases) = (strict.generation.load(SeqCst), releases);
    }

    fn grain_at(&mut self, address: u64) -> Grain {
        if let Some((_, grain)) = self.buffers.iter().find(|it| it.0.contains(&address)) {
            return *grain;
        }
        self.buffers.truncate(KNOWN_BUFFERS - 1);
        self.buffers.insert(0, self.bus.grain_at(address));
        self.buffers[0].1
    }

    fn judge(&mut self, usage: Use, range: &Range<u64>) {
        let is_outdated = self.generation != self.watch.strict.generation.load(SeqCst);
        // A fence, or a write of the kernel's own, may have ended a hazard since.
        if is_outdated || self.hazards.iter().any(|it| it.endangers(usage, range)) {
            self.consult();
            self.watch.judge(&self.hazards, usage, range, self.origin);
        }
    }

    fn note_read(&mut self, range: Range<u64>) {
        let grain = self.grain_at(range.start);
        if grain != Grain::Fine {
            self.judge(Use::Read, &range);
        }
        if matches!(grain, Grain::CoarseInBar | Grain::CoarseInHost) {
            self.read.add(range);
        }
    }

    fn note_write(&mut self, range: Range<u64>) {
        if self.watch.argument_extent.contains(&range.start) {
            self.watch.arguments.lock().note_write(&range);
        }
        if self.grain_at(range.start) != Grain::Fine {
            self.judge(Use::Write, &range);
            self.written.add(range);
        } else if !self.written.0.is_empty() {
            // This write may tell the host or a peer to go ahead.
            self.consult();
        }
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        if !self.written.0.is_empty() {
            self.consult();
        }
        if !self.read.0.is_empty() {
            self.watch.read.lock().extend(self.read.take());
        }
    }
}

fn extent(address: u64, length: usize) -> Range<u64> {
    address..address.saturating_add(length as u64)
}

impl Memory for Watched<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        self.memory.read(address, bytes)?;
        self.note_read(extent(address, bytes.len()));
        let is_cached = |origin: Origin| origin.lane.is_none() && !origin.cache.glc;
        if self.watch.argument_extent.contains(&address) && self.origin.is_some_and(is_cached) {
            (self.watch.arguments.lock()).note_read(&self.watch.party, address, bytes);
        }
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.note_write(extent(address, bytes.len()));
        self.memory.write(address, bytes)
    }

    fn compare_exchange_u32(&mut self, address: u64, old: u32, new: u32) -> Result<u32, Fault> {
        self.note_read(extent(address, 4));
        self.note_write(extent(address, 4));
        self.memory.compare_exchange_u32(address, old, new)
    }

    fn compare_exchange_u64(&mut self, address: u64, old: u64, new: u64) -> Result<u64, Fault> {
        self.note_read(extent(address, 8));
        self.note_write(extent(address, 8));
        self.memory.compare_exchange_u64(address, old, new)
    }

    fn fetch(&mut self, address: u64) -> Result<u32, Fault> {
        self.memory.fetch(address)
    }

    fn clock(&mut self) -> u64 {
        self.memory.clock()
    }

    fn interrupt(&mut self, event: u32) {
        self.memory.interrupt(event);
    }

    fn announce(&mut self, origin: Origin) {
        self.origin = Some(origin);
    }
}
