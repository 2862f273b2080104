//! Bytes that nothing has written, and that a copy puts in place of the host's.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use check_findings::Kind;

use crate::checker::Checker;
use crate::journal::{Report, warning};
use crate::machine::JUNK;
use crate::operation::Operation;
use crate::shadow::{Object, Page, words};
use crate::wording::{Lineage, bytes};

/// The words of four bytes that have no value, in one copy.
#[derive(Default)]
pub struct Holes {
    /// How many bytes have been looked at.
    seen: usize,
    count: usize,
    /// How far the first lies into them.
    first: usize,
    /// Whether two fill eight aligned bytes, as padding seldom does.
    has_pair: bool,
    /// Whether they fill 64 aligned bytes, as padding hardly ever does.
    has_line: bool,
}

impl Holes {
    pub fn add(&mut self, page: &Page, part: &Range<usize>) {
        for (word, bits) in words(part) {
            let lacking = bits & !page.flags[word].initialised;
            let pairs = lacking & lacking >> 1;
            let holes = pairs & pairs >> 2 & 0x1111_1111_1111_1111;
            if self.count == 0 && holes != 0 {
                self.first = self.seen + 64 * word + holes.trailing_zeros() as usize - part.start;
            }
            self.count += holes.count_ones() as usize;
            self.has_pair |= holes & holes >> 4 & 0x0101_0101_0101_0101 != 0;
            self.has_line |= lacking == u64::MAX;
        }
        self.seen += part.len();
    }

    /// Padding never comes first, and a wide one comes again with every element of an array.
    fn may_be_padding(&self) -> bool {
        const LARGEST_ELEMENT: usize = 256;
        let is_regular = self.count * LARGEST_ELEMENT >= self.seen;
        self.first > 0 && !self.has_line && (is_regular || !self.has_pair)
    }
}

impl Checker {
    /// `download` has copied `addresses` over the host's data that they stand for.
    pub(super) fn check_holes(
        &self,
        download: &Operation,
        object: &Object,
        addresses: &Range<u64>,
        holes: &Holes,
    ) {
        let source = object.junk_source.get();
        let is_known = object.is_lack_reported.load(Relaxed);
        if holes.count == 0 || holes.may_be_padding() || is_known {
            return;
        }
        // Other software, such as HIP or MPI, writes device memory behind the runtime's back.
        let first = addresses.start.max(object.start()) + holes.first as u64;
        let found = &mut [0; 4];
        let host = object.on_host(first);
        if !self.host.read(host, found) || *found != [JUNK; 4] {
            return;
        }
        let identity = (&download.call.place, Lineage(object));
        self.journal
            .note(warning(Kind::Uninitialised), identity, || {
                let (dialect, size) = (object.dialect(), bytes(4 * holes.count as u64));
                Report {
                    message: format!(
                        "{size} that nothing has written, from {} on, replace the host's",
                        object.byte(first)
                    ),
                    access: download.party(),
                    other: source.map(|it| it.load.clone()),
                    object: object.describe(first),
                    fix: match source {
                        Some(it) => format!("they are copied from {}, so {}", it.noun, it.fix),
                        None => format!(
                            "map it with {}, or copy back only the section that is written",
                            dialect.both
                        ),
                    },
                }
            });
    }
}
