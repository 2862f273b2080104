//! Takes from the host the pages of a large BAR that hold unreleased writes, so that it faults.
//!
//! The GPUs have a mapping of their own, and are not affected.

#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr;

use rangemap::RangeSet;

use super::party::Party;
use crate::memory::{Bus, Grain};
use crate::os::{PAGE, to_usize};
use crate::signals;

#[derive(Default)]
pub struct Protection {
    protected: RangeSet<u64>,
    /// All that was ever protected and is not freed: a fault may be handled after its cause is gone.
    covered: RangeSet<u64>,
}

impl Protection {
    /// Protects just the pages that hold `hidden` writes.
    pub fn cover<'a>(
        &mut self,
        bus: Bus<'_>,
        hidden: impl Iterator<Item = (&'a Party, &'a RangeSet<u64>)>,
    ) {
        let mut wanted = RangeSet::new();
        for mut range in hidden.flat_map(|(_, ranges)| ranges.iter().cloned()) {
            while !range.is_empty() {
                let (buffer, grain) = bus.grain_at(range.start);
                if grain == Grain::CoarseInBar {
                    let end = range.end.min(buffer.end).next_multiple_of(PAGE);
                    wanted.insert(range.start / PAGE * PAGE..end);
                }
                range.start = buffer.end;
            }
        }
        for pages in self.protected.iter().flat_map(|pages| wanted.gaps(pages)) {
            set_access(&pages, libc::PROT_READ | libc::PROT_WRITE);
        }
        for pages in wanted.iter().flat_map(|pages| self.protected.gaps(pages)) {
            signals::intercept(libc::SIGSEGV);
            set_access(&pages, libc::PROT_NONE);
            self.covered.insert(pages);
        }
        self.protected = wanted;
    }

    pub fn has_covered(&self, address: u64) -> bool {
        self.covered.contains(&address)
    }

    /// Gives the host the page that holds `address`, until the next packet completes.
    pub fn lift(&mut self, address: u64) {
        let start = address / PAGE * PAGE;
        if self.has_covered(address) {
            set_access(&(start..start + PAGE), libc::PROT_READ | libc::PROT_WRITE);
            self.protected.remove(start..start + PAGE);
        }
    }

    /// ROCr replaces the host's mapping of a buffer after it has freed that.
    pub fn forget(&mut self, freed: &Range<u64>) {
        self.protected.remove(freed.clone());
        self.covered.remove(freed.clone());
    }
}

fn set_access(pages: &Range<u64>, access: i32) {
    let start = ptr::without_provenance_mut(to_usize(pages.start));
    // SAFETY: these pages are the program's mapping of a live VRAM buffer, which holds no object of
    // ours. If they are protected, our handler makes them accessible again or ends the process.
    unsafe { libc::mprotect(start, to_usize(pages.end - pages.start), access) };
}
