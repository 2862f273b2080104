//! The host memory that queued copies, on any device, have yet to write.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;

static PENDING: Mutex<Pending> = Mutex::new(Pending {
    copies: BTreeMap::new(),
    longest: 0,
});

struct Pending {
    /// How many copies will write each range, by its start and end.
    copies: BTreeMap<(usize, usize), usize>,
    /// No range is longer, so a search need not go further back.
    longest: usize,
}

/// Marks a range as pending until it is dropped.
pub struct PendingWrite((usize, usize));

impl PendingWrite {
    pub fn new(start: usize, size: usize) -> Self {
        let range = (start, start.saturating_add(size));
        let mut pending = PENDING.lock();
        *pending.copies.entry(range).or_default() += 1;
        pending.longest = pending.longest.max(size);
        Self(range)
    }

    pub fn touches(range: &Range<usize>) -> bool {
        let pending = PENDING.lock();
        let earliest = range.start.saturating_sub(pending.longest);
        let mut candidates = pending.copies.range((earliest, 0)..(range.end, 0));
        candidates.any(|(&(_, end), _)| end > range.start)
    }
}

impl Drop for PendingWrite {
    fn drop(&mut self) {
        let mut pending = PENDING.lock();
        match pending.copies.get_mut(&self.0) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(pending.copies.remove(&self.0)),
        }
        if pending.copies.is_empty() {
            pending.longest = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_pending_until_its_last_copy_is_done() {
        let [first, second] = [(); 2].map(|()| PendingWrite::new(100, 50));
        let _shorter = PendingWrite::new(110, 2);
        let touched = [90..100, 90..101, 149..153, 150..154];
        let touched = touched.map(|range| PendingWrite::touches(&range));
        assert_eq!(touched, [false, true, true, false]);
        drop(first);
        assert!(PendingWrite::touches(&(120..121)));
        drop(second);
        assert!(!PendingWrite::touches(&(120..121)));
    }
}
