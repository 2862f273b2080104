//! Shared virtual memory: host pages that GPUs reach at the host's own addresses.
//!
//! Pages never migrate here, so most attributes are only stored and given back.

use std::ops::Range;

use rangemap::RangeMap;

use crate::gpu::{Gpu, GpuSet};

const LOCATION_UNDEFINED: u32 = u32::MAX;

const FLAG_HOST_ACCESS: u32 = 1;
const FLAG_COHERENT: u32 = 2;
const FLAG_GPU_READ_ONLY: u32 = 8;

/// Whether a GPU can access a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It can, and the page may migrate.
    Migrating,
    /// It can, and the page stays where it is.
    InPlace,
    None,
}

/// One property of a range of pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    PreferredLocation(u32),
    PrefetchLocation(u32),
    Access(Gpu, Reach),
    FlagsSet(u32),
    FlagsClear(u32),
    Granularity(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Attributes {
    preferred_location: u32,
    prefetch_location: u32,
    accessible: GpuSet,
    in_place: GpuSet,
    flags: u32,
    granularity: u32,
}

impl Attributes {
    fn apply(&mut self, attribute: Attribute) {
        match attribute {
            Attribute::PreferredLocation(location) => self.preferred_location = location,
            Attribute::PrefetchLocation(location) => self.prefetch_location = location,
            Attribute::Access(gpu, reach) => {
                self.accessible.set(gpu, reach != Reach::None);
                self.in_place.set(gpu, reach == Reach::InPlace);
            }
            Attribute::FlagsSet(flags) => self.flags |= flags,
            Attribute::FlagsClear(flags) => self.flags &= !flags,
            Attribute::Granularity(log2_pages) => self.granularity = log2_pages.min(63),
        }
    }

    fn reach(&self, gpu: Gpu) -> Reach {
        match (self.accessible.contains(gpu), self.in_place.contains(gpu)) {
            (false, _) => Reach::None,
            (true, false) => Reach::Migrating,
            (true, true) => Reach::InPlace,
        }
    }
}

/// What a GPU may do with a run of host pages.
pub struct Permission {
    pub end: u64,
    pub writable: bool,
}

/// The attributes of all host pages.
#[derive(Default)]
pub struct Svm {
    ranges: RangeMap<u64, Attributes>,
    /// With XNACK a GPU retries after a page fault, so it reaches pages that nobody registered.
    pub xnack: bool,
}

impl Svm {
    pub fn set(&mut self, range: Range<u64>, changes: &[Attribute]) {
        for (part, mut attributes) in self.parts(range) {
            changes.iter().for_each(|&change| attributes.apply(change));
            self.ranges.insert(part, attributes);
        }
    }

    /// What holds for every page of `range`, about the property that `question` is an example of.
    pub fn get(&self, range: Range<u64>, question: Attribute) -> Attribute {
        fn common<T: PartialEq>(mut values: impl Iterator<Item = T>, otherwise: T) -> T {
            let first = values.next();
            first
                .filter(|first| values.all(|value| value == *first))
                .unwrap_or(otherwise)
        }
        let parts = self.parts(range).into_iter().map(|(_, part)| part);
        match question {
            Attribute::PreferredLocation(_) => Attribute::PreferredLocation(common(
                parts.map(|part| part.preferred_location),
                LOCATION_UNDEFINED,
            )),
            Attribute::PrefetchLocation(_) => Attribute::PrefetchLocation(common(
                parts.map(|part| part.prefetch_location),
                LOCATION_UNDEFINED,
            )),
            Attribute::Access(gpu, _) => {
                Attribute::Access(gpu, common(parts.map(|part| part.reach(gpu)), Reach::None))
            }
            Attribute::FlagsSet(_) => {
                Attribute::FlagsSet(parts.fold(!0, |set, part| set & part.flags))
            }
            Attribute::FlagsClear(_) => {
                Attribute::FlagsClear(parts.fold(!0, |clear, part| clear & !part.flags))
            }
            Attribute::Granularity(_) => {
                Attribute::Granularity(parts.map(|part| part.granularity).min().unwrap_or(0))
            }
        }
    }

    pub fn forget(&mut self, range: Range<u64>) {
        self.ranges.remove(range);
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.ranges.overlaps(range)
    }

    /// Whether any GPU has been given the page at `address`.
    pub fn is_registered(&self, address: u64) -> bool {
        let attributes = self.ranges.get(&address);
        attributes.is_some_and(|attributes| !attributes.accessible.is_empty())
    }

    /// What `gpu` may do with the first pages of `range`, if anything.
    pub fn permission(&self, gpu: Gpu, range: &Range<u64>) -> Option<Permission> {
        let (end, attributes) = self.first_part(range);
        attributes.accessible.contains(gpu).then_some(Permission {
            end,
            writable: attributes.flags & FLAG_GPU_READ_ONLY == 0,
        })
    }

    /// Cuts `range` where its attributes change.
    fn parts(&self, mut range: Range<u64>) -> Vec<(Range<u64>, Attributes)> {
        let mut parts = Vec::new();
        while !range.is_empty() {
            let (end, attributes) = self.first_part(&range);
            parts.push((range.start..end, attributes));
            range.start = end;
        }
        parts
    }

    /// The attributes at the start of `range`, and how far they go.
    fn first_part(&self, range: &Range<u64>) -> (u64, Attributes) {
        match self.ranges.overlapping(range).next() {
            Some((known, attributes)) if known.start <= range.start => {
                (known.end.min(range.end), *attributes)
            }
            Some((known, _)) => (known.start, self.defaults()),
            None => (range.end, self.defaults()),
        }
    }

    fn defaults(&self) -> Attributes {
        Attributes {
            preferred_location: LOCATION_UNDEFINED,
            prefetch_location: LOCATION_UNDEFINED,
            accessible: match self.xnack {
                true => GpuSet::ALL,
                false => GpuSet::default(),
            },
            in_place: GpuSet::default(),
            flags: FLAG_HOST_ACCESS | FLAG_COHERENT,
            granularity: 9,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu() -> Gpu {
        Gpu::first(1).next().unwrap()
    }

    #[test]
    fn a_query_reports_what_every_page_shares() {
        let mut svm = Svm::default();
        let access = Attribute::Access(gpu(), Reach::InPlace);
        svm.set(0x1000..0x4000, &[access, Attribute::PreferredLocation(7)]);
        svm.set(0x2000..0x3000, &[Attribute::FlagsClear(FLAG_COHERENT)]);

        assert_eq!(svm.get(0x1000..0x4000, access), access);
        let no_access = Attribute::Access(gpu(), Reach::None);
        assert_eq!(svm.get(0x1000..0x5000, access), no_access);

        let location = |range| svm.get(range, Attribute::PreferredLocation(0));
        assert_eq!(location(0x1000..0x4000), Attribute::PreferredLocation(7));
        assert_eq!(location(0..0x4000), Attribute::PreferredLocation(u32::MAX));

        let flags = |range| svm.get(range, Attribute::FlagsSet(0));
        assert_eq!(flags(0x1000..0x2000), Attribute::FlagsSet(3));
        assert_eq!(flags(0x1000..0x4000), Attribute::FlagsSet(1));
    }

    #[test]
    fn xnack_opens_all_pages_but_those_that_are_denied() {
        let mut svm = Svm::default();
        assert!(svm.permission(gpu(), &(0..0x9000)).is_none());
        svm.xnack = true;
        svm.set(0x2000..0x3000, &[Attribute::Access(gpu(), Reach::None)]);
        assert_eq!(svm.permission(gpu(), &(0..0x9000)).unwrap().end, 0x2000);
        assert!(svm.permission(gpu(), &(0x2000..0x9000)).is_none());
        svm.forget(0x2000..0x3000);
        assert_eq!(svm.permission(gpu(), &(0..0x9000)).unwrap().end, 0x9000);
    }
}
