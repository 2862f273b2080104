//! The host memory that queued copies, on any device, have yet to write.
//!
//! GCC maps some scalars to and from a compute construct through a temporary, or through a
//! variable that the program is free to change as soon as the construct is queued. So a small
//! copy back is *conditional*: it is made only if the device changed the bytes and the host did
//! not. No valid program can tell, since it leaves the target of a queued copy alone. Every other
//! write is *certain*.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::memory::HostBytes;

/// A conditional write is never larger, so a search for one need not go further back.
pub const LARGEST_CONDITIONAL: usize = 4096;

/// Locked before any [`Target`].
static PENDING: Mutex<Pending> = Mutex::new(Pending::new());

/// The order in which writes were queued.
type Serial = u64;

struct Pending {
    last: Serial,
    /// Ranges that do not overlap, by their starts, each with its end and its last certain write.
    certain: BTreeMap<usize, (usize, Serial)>,
    /// Targets that the host has left alone so far, by their starts and ends.
    conditional: BTreeMap<(usize, usize), Arc<Target>>,
    /// No target in `conditional` is longer.
    longest: usize,
}

/// The bytes that some conditional writes are all for.
struct Target {
    bytes: HostBytes,
    state: Mutex<TargetState>,
}

struct TargetState {
    /// What the host holds, unless something other than a queued copy has written it.
    expected: Vec<u8>,
    /// Something has.
    is_overwritten: bool,
    /// How many of the writes have changed it.
    changes: u64,
    /// The last write to do so. If that overtook earlier copies, it was for a new variable in the
    /// place of theirs, since a valid program orders the copies of one variable.
    changed_by: Serial,
    unfinished: usize,
    last: Serial,
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// The indices of the addresses `part` in bytes that lie at `whole`.
fn within(part: &Range<usize>, whole: &Range<usize>) -> Range<usize> {
    part.start - whole.start..part.end - whole.start
}

impl Pending {
    const fn new() -> Self {
        Self {
            last: 0,
            certain: BTreeMap::new(),
            conditional: BTreeMap::new(),
            longest: 0,
        }
    }

    /// The whole of each certain range that overlaps `range`, highest first.
    fn certain_over(&self, range: &Range<usize>) -> Vec<(Range<usize>, Serial)> {
        let below = self.certain.range(..range.end).rev();
        below
            .map(|(&start, &(end, serial))| (start..end, serial))
            .take_while(|(found, _)| found.end > range.start)
            .collect()
    }

    fn add_certain(&mut self, range: &Range<usize>) -> Serial {
        self.last += 1;
        for (old, serial) in self.certain_over(range) {
            self.certain.remove(&old.start);
            for rest in [old.start..range.start, range.end..old.end] {
                if !rest.is_empty() {
                    self.certain.insert(rest.start, (rest.end, serial));
                }
            }
        }
        self.certain.insert(range.start, (range.end, self.last));
        self.last
    }

    fn conditional_over(&self, range: &Range<usize>) -> Vec<Arc<Target>> {
        let earliest = range.start.saturating_sub(self.longest);
        let candidates = self.conditional.range((earliest, 0)..(range.end, 0));
        let overlapping = candidates.filter(|((_, end), _)| *end > range.start);
        overlapping.map(|(_, target)| Arc::clone(target)).collect()
    }

    /// The targets that overlap `bytes`, less those that the host is now seen to have written.
    fn intact_over(&mut self, bytes: HostBytes) -> Vec<Arc<Target>> {
        let mut targets = self.conditional_over(&bytes.range());
        targets.retain(|target| {
            let common = overlap(&bytes.range(), &target.bytes.range());
            let mut state = target.state.lock();
            let expected = &state.expected[within(&common, &target.bytes.range())];
            state.is_overwritten = bytes.part(common).read().as_deref() != Some(expected);
            if state.is_overwritten {
                self.forget(target);
            }
            !state.is_overwritten
        });
        targets
    }

    fn forget(&mut self, target: &Target) {
        let Range { start, end } = target.bytes.range();
        self.conditional.remove(&(start, end));
        if self.conditional.is_empty() {
            self.longest = 0;
        }
    }
}

/// A write that is pending until this is dropped.
pub struct CertainWrite {
    range: Range<usize>,
    serial: Serial,
}

impl CertainWrite {
    pub fn new(range: Range<usize>) -> Self {
        let serial = match range.is_empty() {
            true => 0,
            false => PENDING.lock().add_certain(&range),
        };
        Self { range, serial }
    }
}

impl Drop for CertainWrite {
    fn drop(&mut self) {
        let mut pending = PENDING.lock();
        for (found, serial) in pending.certain_over(&self.range) {
            if serial == self.serial {
                pending.certain.remove(&found.start);
            }
        }
    }
}

/// A write that is pending until this is dropped.
pub struct ConditionalWrite {
    target: Arc<Target>,
    serial: Serial,
}

impl ConditionalWrite {
    /// Notes what `bytes` hold now. `None` if a certain write is to come first: they are then no
    /// temporary, and what they hold now means nothing.
    pub fn new(bytes: HostBytes) -> Option<Self> {
        let (mut pending, range) = (PENDING.lock(), bytes.range());
        if !pending.certain_over(&range).is_empty() {
            return None;
        }
        pending.intact_over(bytes);
        let expected = bytes.read()?;
        pending.last += 1;
        pending.longest = pending.longest.max(range.len());
        let serial = pending.last;
        let target = pending.conditional.entry((range.start, range.end));
        let target = Arc::clone(target.or_insert_with(|| {
            let state = Mutex::new(TargetState {
                expected,
                is_overwritten: false,
                changes: 0,
                changed_by: 0,
                unfinished: 0,
                last: serial,
            });
            Arc::new(Target { bytes, state })
        }));
        let mut state = target.state.lock();
        (state.unfinished, state.last) = (state.unfinished + 1, serial);
        drop(state);
        Some(Self { target, serial })
    }

    /// Whether the target is known to hold `value`, or to have been given up, without a look.
    pub fn is_needless(&self, value: &[u8]) -> bool {
        let state = self.target.state.lock();
        state.is_overwritten || state.changed_by > self.serial || state.expected == value
    }

    /// Stores `value` and returns true, unless something else has written the target.
    pub fn store(&self, value: &[u8]) -> bool {
        let (mut pending, bytes) = (PENDING.lock(), self.target.bytes);
        let mut state = self.target.state.lock();
        if state.is_overwritten || state.changed_by > self.serial {
            return false;
        }
        if !bytes.is_writable() || !bytes.compare_and_swap(&state.expected, value) {
            state.is_overwritten = true;
            pending.forget(&self.target);
            return false;
        }
        if state.expected == value {
            return true;
        }
        (state.changes, state.changed_by) = (state.changes + 1, self.serial);
        state.expected.copy_from_slice(value);
        drop(state);
        // Writes of another shape that are queued behind this one must expect its result.
        for other in pending.conditional_over(&bytes.range()) {
            let common = overlap(&bytes.range(), &other.bytes.range());
            let mut state = other.state.lock();
            if state.last > self.serial {
                state.changed_by = state.changed_by.max(self.serial);
                state.expected[within(&common, &other.bytes.range())]
                    .copy_from_slice(&value[within(&common, &bytes.range())]);
            }
        }
        true
    }
}

impl Drop for ConditionalWrite {
    fn drop(&mut self) {
        let mut pending = PENDING.lock();
        let mut state = self.target.state.lock();
        state.unfinished -= 1;
        if state.unfinished == 0 && !state.is_overwritten {
            pending.forget(&self.target);
        }
    }
}

/// The writes to some bytes that were pending at one moment.
pub struct EarlierWrites {
    last: Serial,
    certain: Vec<Range<usize>>,
    /// Each target with its count of changes at that moment.
    conditional: Vec<(Arc<Target>, u64)>,
}

impl EarlierWrites {
    pub fn to(bytes: HostBytes) -> Self {
        let mut pending = PENDING.lock();
        let certain = pending.certain_over(&bytes.range());
        let with_changes = |target: Arc<Target>| {
            let changes = target.state.lock().changes;
            (target, changes)
        };
        Self {
            last: pending.last,
            certain: certain.into_iter().map(|(range, _)| range).collect(),
            conditional: Vec::from_iter(pending.intact_over(bytes).into_iter().map(with_changes)),
        }
    }

    /// Whether one write is certain to replace all of `range`.
    pub fn replace(&self, range: &Range<usize>) -> bool {
        matches!(&self.certain[..], [only] if overlap(only, range) == *range)
    }

    /// The host memory that this takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.certain[..]) + size_of_val(&self.conditional[..])
    }

    /// Brings what those writes have changed into `snapshot`, which was taken of `bytes` just
    /// after that moment.
    pub fn apply(&self, bytes: HostBytes, snapshot: &mut [u8]) {
        let changed = self.conditional.iter().filter(|(target, changes)| {
            let state = target.state.lock();
            state.changes != *changes && state.changed_by <= self.last
        });
        let changed = changed.map(|(target, _)| target.bytes.range());
        for range in self.certain.iter().cloned().chain(changed) {
            let common = overlap(&range, &bytes.range());
            if let Some(now) = bytes.part(common.clone()).read() {
                snapshot[within(&common, &bytes.range())].copy_from_slice(&now);
            }
        }
    }
}

#[cfg(test)]
mod tests;
