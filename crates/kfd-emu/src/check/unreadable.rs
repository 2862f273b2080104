//! The pages that the checker has made unreadable, for callers that must take no lock.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use gcn_check::{MOST_GUARDS, Protection};

/// A slot is free while its end is zero.
static SLOTS: [Range<AtomicU64>; MOST_GUARDS] =
    [const { AtomicU64::new(0)..AtomicU64::new(0) }; MOST_GUARDS];

/// The checker's lock keeps callers apart.
pub fn note(pages: &Range<u64>, protection: Protection) {
    if protection != Protection::All {
        let own = SLOTS
            .iter()
            .filter(|it| it.start.load(SeqCst) == pages.start);
        own.for_each(|slot| slot.end.store(0, SeqCst));
    } else if let Some(slot) = SLOTS.iter().find(|it| it.end.load(SeqCst) == 0) {
        slot.start.store(pages.start, SeqCst);
        slot.end.store(pages.end, SeqCst);
    }
}

pub fn any() -> bool {
    SLOTS.iter().any(|it| it.end.load(SeqCst) != 0)
}

/// An address in each run of pages where a read of `buffer` would fault.
pub fn faults_in(buffer: Range<u64>) -> impl Iterator<Item = u64> {
    SLOTS.iter().filter_map(move |slot| {
        let end = slot.end.load(SeqCst).min(buffer.end);
        Some(slot.start.load(SeqCst).max(buffer.start)).filter(|&first| first < end)
    })
}
