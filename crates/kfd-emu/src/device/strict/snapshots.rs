//! Copies of data that kernels have read and that the host can write, to show when it has.

use std::ops::Range;

use rangemap::{RangeMap, RangeSet};

use crate::memory::Bus;
use crate::os::to_usize;

#[derive(Default)]
pub struct Snapshots {
    /// Each with its first address.
    copies: Vec<(u64, Vec<u8>)>,
    /// Which copy holds each byte that has not been forgotten.
    index: RangeMap<u64, usize>,
}

impl Snapshots {
    /// Copies what is not held yet of `range`.
    pub fn take(&mut self, bus: Bus<'_>, range: &Range<u64>) {
        for gap in Vec::from_iter(self.index.gaps(range)) {
            if let Some(bytes) = contents(bus, &gap) {
                self.index.insert(gap.clone(), self.copies.len());
                self.copies.push((gap.start, bytes));
            }
        }
    }

    pub fn forget(&mut self, range: &Range<u64>) {
        if self.index.overlaps(range) {
            self.index.remove(range.clone());
            // Kernels that never acquire could otherwise leave ever more dead copies.
            if self.copies.len() > 2 * self.index.len() {
                self.compact();
            }
        }
    }

    /// The bytes that differ from their copies.
    pub fn changes(&self, bus: Bus<'_>) -> RangeSet<u64> {
        let mut changes = RangeSet::new();
        for (range, old) in self.live() {
            if let Some(new) = contents(bus, range).filter(|new| new != old) {
                let bytes = range.clone().zip(old.iter().zip(&new));
                let changed = bytes.filter(|(_, (old, new))| old != new);
                changes.extend(changed.map(|(address, _)| address..address + 1));
            }
        }
        changes
    }

    fn live(&self) -> impl Iterator<Item = (&Range<u64>, &[u8])> {
        self.index.iter().map(|(range, &copy)| {
            let (start, bytes) = &self.copies[copy];
            let part = to_usize(range.start - start)..to_usize(range.end - start);
            (range, &bytes[part])
        })
    }

    fn compact(&mut self) {
        let copies = self
            .live()
            .map(|(range, bytes)| (range.start, bytes.into()));
        self.copies = copies.collect();
        let ranges = self.index.iter().map(|(range, _)| range.clone());
        self.index = ranges.zip(0..).collect();
    }
}

/// `None` if the memory has gone.
fn contents(bus: Bus<'_>, range: &Range<u64>) -> Option<Vec<u8>> {
    let mut bytes = vec![0; to_usize(range.end - range.start)];
    bus.read_into(range.start, &mut bytes).ok()?;
    Some(bytes)
}
