//! The accesses of one kernel or copy, from its start to its completion.

use std::collections::HashMap;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use gcn_interp::{Fault, Memory, Origin};
use rangemap::RangeSet;

use super::caches::Hazard;
use super::{Party, Strict, violation};
use crate::device::packet::Scope;
use crate::device::transfer::Transfer;
use crate::memory::Bus;

/// The most bytes that a kernel's arguments can have.
const ARGUMENTS_SIZE: u64 = 4096;

pub struct Watch {
    strict: &'static Strict,
    party: Arc<Party>,
    hazards: Vec<Hazard>,
    written: RangeSet<u64>,
    /// Where a kernel's arguments lie, and the words of them that it has read.
    arguments: Range<u64>,
    arguments_read: HashMap<u64, u32>,
    /// What the scalar cache may have held there at its start.
    arguments_cached: HashMap<u64, u32>,
    /// The instruction whose accesses are being made.
    origin: Option<Origin>,
}

impl Watch {
    /// Starts to follow a party whose acquire, if any, has been made.
    pub fn new(strict: &'static Strict, party: Party, arguments: Option<u64>) -> Self {
        let arguments = arguments.map_or(0..0, |start| start..start.saturating_add(ARGUMENTS_SIZE));
        let caches = strict.caches.lock();
        Self {
            strict,
            hazards: caches.hazards(&party),
            arguments_cached: caches.arguments(party.gpu, &arguments),
            party: Arc::new(party),
            written: RangeSet::new(),
            arguments,
            arguments_read: HashMap::new(),
            origin: None,
        }
    }

    /// Follows a whole copy or fill.
    pub fn over(mut self, transfer: &Transfer) -> Self {
        for (source, target) in transfer.rows() {
            source.into_iter().for_each(|source| self.read(source));
            self.write(target);
        }
        self
    }

    /// Follows a kernel's accesses to `memory`, which the kernel must announce.
    pub fn around<'a>(&'a mut self, memory: &'a mut dyn Memory) -> impl Memory {
        Watched {
            watch: self,
            memory,
        }
    }

    /// Ends the watch, before the party's release.
    pub fn complete(&mut self, bus: Bus<'_>) {
        for (&address, &word) in &self.arguments_read {
            if bus.read_u32(address) != Ok(word) && !self.written.contains(&address) {
                violation(format_args!(
                    "the arguments of {} were changed or freed at {address:#x} while it ran",
                    self.party
                ));
            }
        }
        let written = mem::take(&mut self.written).into_iter();
        let coarse = written.filter(|range| bus.is_coarse_grained(range.start));
        let arguments = mem::take(&mut self.arguments_read);
        (self.strict.caches.lock()).record(&self.party, coarse.collect(), arguments);
    }

    fn read(&self, range: Range<u64>) {
        // What a party has written itself, it sees.
        let is_exposed = |hazard: &&Hazard| {
            (self.written.gaps(&range)).any(|others| hazard.ranges.overlaps(&others))
        };
        if let Some(hazard) = self.hazards.iter().find(is_exposed) {
            self.report("reads", &range, hazard);
        }
    }

    fn write(&mut self, range: Range<u64>) {
        // A line that another cache has yet to write back could undo this write.
        let is_exposed = |hazard: &&Hazard| {
            hazard.is_unreleased && hazard.scope == Scope::System && hazard.ranges.overlaps(&range)
        };
        if let Some(hazard) = self.hazards.iter().find(is_exposed) {
            self.report("overwrites", &range, hazard);
        }
        if !range.is_empty() {
            self.written.insert(range);
        }
    }

    /// Notes words that came through the scalar cache.
    fn read_arguments(&mut self, address: u64, bytes: &[u8]) {
        for (address, &word) in (address..).step_by(4).zip(bytes.as_chunks().0) {
            let word = u32::from_le_bytes(word);
            if self.arguments_read.contains_key(&address) {
                continue;
            }
            if (self.arguments_cached.get(&address)).is_some_and(|&cached| cached != word) {
                violation(format_args!(
                    "{} reads its arguments at {address:#x}, but without an acquire the scalar \
                     cache may hold an earlier kernel's",
                    self.party
                ));
            }
            self.arguments_read.insert(address, word);
        }
    }

    fn report(&self, verb: &str, range: &Range<u64>, hazard: &Hazard) -> ! {
        let hidden = hazard.ranges.overlapping(range).next();
        let address = hidden.map_or(range.start, |hidden| hidden.start.max(range.start));
        let place = self.origin.map_or(String::new(), |origin| {
            let lane = origin
                .lane
                .map_or(String::new(), |lane| format!(", lane {lane}"));
            format!(" (pc {:#x}, wave {}{lane})", origin.pc, origin.wave)
        });
        let fence = if hazard.is_unreleased {
            "release"
        } else {
            "acquire"
        };
        let scope = if hazard.scope == Scope::Agent {
            "agent"
        } else {
            "system"
        };
        violation(format_args!(
            "{} {verb} {address:#x}{place}, which {} wrote, with no {fence} of {scope} scope since",
            self.party, hazard.writer
        ))
    }
}

struct Watched<'a> {
    watch: &'a mut Watch,
    memory: &'a mut dyn Memory,
}

fn extent(address: u64, length: usize) -> Range<u64> {
    address..address.saturating_add(length as u64)
}

impl Memory for Watched<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        self.memory.read(address, bytes)?;
        self.watch.read(extent(address, bytes.len()));
        let is_cached = |origin: Origin| origin.lane.is_none() && !origin.cache.glc;
        if self.watch.arguments.contains(&address) && self.watch.origin.is_some_and(is_cached) {
            self.watch.read_arguments(address, bytes);
        }
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.watch.write(extent(address, bytes.len()));
        self.memory.write(address, bytes)
    }

    fn compare_exchange_u32(&mut self, address: u64, old: u32, new: u32) -> Result<u32, Fault> {
        self.watch.read(extent(address, 4));
        self.watch.write(extent(address, 4));
        self.memory.compare_exchange_u32(address, old, new)
    }

    fn compare_exchange_u64(&mut self, address: u64, old: u64, new: u64) -> Result<u64, Fault> {
        self.watch.read(extent(address, 8));
        self.watch.write(extent(address, 8));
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
        self.watch.origin = Some(origin);
    }
}
