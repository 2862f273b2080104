//! The pages that the checker has protected, for callers that must take no lock.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use gcn_check::{MOST_GUARDS, Protection};

/// A slot is free while its end is zero.
struct Slot {
    start: AtomicU64,
    /// Up to where a write faults, and up to where a read does.
    ends: [AtomicU64; 2],
}

static SLOTS: [Slot; MOST_GUARDS] = [const {
    Slot {
        start: AtomicU64::new(0),
        ends: [const { AtomicU64::new(0) }; 2],
    }
}; MOST_GUARDS];

/// The checker's lock keeps callers apart.
pub fn note(pages: &Range<u64>, protection: Protection) {
    let is_free = |it: &&Slot| it.ends[0].load(SeqCst) == 0;
    let is_own = |it: &&Slot| !is_free(it) && it.start.load(SeqCst) == pages.start;
    if let Some(slot) = SLOTS.iter().find(is_own).or(SLOTS.iter().find(is_free)) {
        slot.start.store(pages.start, SeqCst);
        let faults = [
            protection != Protection::None,
            protection == Protection::All,
        ];
        for (end, faults) in slot.ends.iter().zip(faults) {
            end.store(if faults { pages.end } else { 0 }, SeqCst);
        }
    }
}

pub fn any() -> bool {
    SLOTS.iter().any(|it| it.ends[0].load(SeqCst) != 0)
}

/// An address in each run of pages where an access to `buffer` would fault.
pub fn faults_in(buffer: Range<u64>, is_write: bool) -> impl Iterator<Item = u64> {
    SLOTS.iter().filter_map(move |slot| {
        let end = slot.ends[usize::from(!is_write)].load(SeqCst);
        let first = slot.start.load(SeqCst).max(buffer.start);
        (first < end.min(buffer.end)).then_some(first)
    })
}
