//! One kernel or copy, from its start to its completion.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use gcn_interp::{Memory, Origin};
use parking_lot::Mutex;
use rangemap::RangeSet;

use super::arguments::{self, Arguments};
use super::caches::Hazard;
use super::party::Party;
use super::watched::Watched;
use super::{Strict, violation};
use crate::device::packet::{PACKET_SIZE, Scope};
use crate::device::transfer::Transfer;
use crate::memory::{Bus, Grain};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
}

impl Hazard {
    pub fn endangers(&self, usage: Use, range: &Range<u64>) -> bool {
        // A line that another GPU's cache has yet to write back could undo a write.
        let is_at_risk = usage == Use::Read || self.is_unreleased && self.scope == Scope::System;
        is_at_risk && self.ranges.overlaps(range)
    }
}

pub struct Watch {
    pub(super) strict: &'static Strict,
    pub(super) party: Arc<Party>,
    pub(super) argument_extent: Range<u64>,
    pub(super) arguments: Mutex<Arguments>,
    /// What a kernel has read of the coarse-grained memory that the host can write.
    pub(super) read: Mutex<RangeSet<u64>>,
    /// What a copy writes. A kernel's writes are recorded as it goes.
    copied: RangeSet<u64>,
}

impl Watch {
    /// Starts to follow a party whose acquire, if any, has been made.
    pub(super) fn new(
        strict: &'static Strict,
        bus: Bus<'_>,
        party: Party,
        arguments: Option<u64>,
    ) -> Self {
        let argument_extent = arguments.map_or(0..0, arguments::extent);
        let mut caches = strict.caches.lock();
        if party.is_kernel() {
            caches.find_host_writes(bus, party.gpu);
        }
        caches.running += 1;
        let cached = &caches.held[party.gpu.index()].arguments;
        Self {
            strict,
            arguments: Mutex::new(Arguments::new(&argument_extent, cached)),
            party: Arc::new(party),
            argument_extent,
            read: Mutex::default(),
            copied: RangeSet::new(),
        }
    }

    /// Follows a whole copy or fill.
    pub fn over(mut self, bus: Bus<'_>, transfer: &Transfer) -> Self {
        let hazards = self.strict.caches.lock().hazards(&self.party);
        for (source, target) in transfer.rows().filter(|(_, target)| !target.is_empty()) {
            if let Some(source) = source {
                self.judge(&hazards, Use::Read, &source, None);
            }
            self.judge(&hazards, Use::Write, &target, None);
            if bus.grain_at(target.start).1 != Grain::Fine {
                self.copied.insert(target);
            }
        }
        self
    }

    /// Follows a kernel's accesses to `memory`, which it must announce, until the result is dropped.
    pub fn around<'a>(&'a self, bus: Bus<'a>, memory: &'a mut dyn Memory) -> impl Memory {
        Watched::new(self, bus, memory)
    }

    /// Checks that a kernel's slot still holds its packet, apart from the header that freed it.
    pub fn check_slot(&self, bus: Bus<'_>, slot: u64, packet: &[u8; PACKET_SIZE]) {
        if !(bus.read::<PACKET_SIZE>(slot)).is_ok_and(|now| now[2..] == packet[2..]) {
            let kernel = &self.party;
            violation(format_args!(
                "the packet at {slot:#x}, of {kernel}, was changed while it ran"
            ));
        }
    }

    /// Ends the watch, before the party's release.
    pub fn complete(&self, bus: Bus<'_>) {
        let arguments = self.arguments.lock().check(&self.party, bus);
        let read = mem::take(&mut *self.read.lock());
        let mut caches = self.strict.caches.lock();
        caches.record(&self.party, self.copied.clone());
        self.strict.generation.fetch_add(1, SeqCst);
        caches.running -= 1;
        let held = &mut caches.held[self.party.gpu.index()];
        held.arguments.extend(arguments);
        read.iter().for_each(|range| held.data.take(bus, range));
    }

    /// Ends the process if an access meets one of `hazards`.
    pub(super) fn judge(
        &self,
        hazards: &[Hazard],
        usage: Use,
        range: &Range<u64>,
        origin: Option<Origin>,
    ) {
        let Some(hazard) = hazards.iter().find(|it| it.endangers(usage, range)) else {
            return;
        };
        let hidden = hazard.ranges.overlapping(range).next();
        let address = hidden.map_or(range.start, |hidden| hidden.start.max(range.start));
        let place = origin.map_or(String::new(), |origin| {
            let lane = (origin.lane).map_or(String::new(), |lane| format!(", lane {lane}"));
            format!(" (pc {:#x}, wave {}{lane})", origin.pc, origin.wave)
        });
        let verb = match usage {
            Use::Read => "reads",
            Use::Write => "overwrites",
        };
        let fence = match hazard.is_unreleased {
            true => "release",
            false => "acquire",
        };
        let scope = match hazard.scope {
            Scope::Agent => "agent",
            _ => "system",
        };
        violation(format_args!(
            "{} {verb} {address:#x}{place}, which {} wrote, with no {fence} of {scope} scope since",
            self.party, hazard.writer
        ))
    }
}
