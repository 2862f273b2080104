//! The pages behind a VRAM buffer.
//!
//! Hardware does not promise that new VRAM is zero, so here it reads as junk. The junk is written
//! when a page is first used, since programs allocate far more heap and stack than they touch.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;

use parking_lot::Mutex;

use super::span::Span;
use crate::os::{self, Errno, Mapping, to_usize};

/// Huge as an integer or a floating-point number, and invalid as a pointer.
pub const JUNK: [u8; 4] = [0xcd; 4];

const PAGE: usize = to_usize(os::PAGE);

const UNTOUCHED: u8 = 0;
const FILLING: u8 = 1;
const IN_USE: u8 = 2;

/// Device memory. The program has no pointer to these pages, except through a large BAR.
pub struct Vram {
    pages: Mapping,
    length: usize,
    /// The state of each page, or nothing if new pages are simply zero.
    states: Box<[AtomicU8]>,
    /// Pages that were found in use, as they will stay. Each search among them goes on from their
    /// ends, so that a few searches cover an array of any size. No other lock is taken under this.
    longest_run: Mutex<Range<usize>>,
}

impl Vram {
    /// `length` is a whole number of pages.
    pub fn new(length: u64, zeroed: bool) -> Result<Self, Errno> {
        let pages = Mapping::anonymous(length)?;
        let length = to_usize(length);
        let tracked = if zeroed { 0 } else { length / PAGE };
        // SAFETY: zero is a valid `AtomicU8`, namely `UNTOUCHED`.
        let states = unsafe { Box::new_zeroed_slice(tracked).assume_init() };
        Ok(Self {
            pages,
            length,
            states,
            longest_run: Mutex::default(),
        })
    }

    /// Memory that the host maps too. It starts as zeros, since the host's first use goes unseen.
    pub fn public(pages: Mapping, length: u64) -> Self {
        Self {
            pages,
            length: to_usize(length),
            states: Box::default(),
            longest_run: Mutex::default(),
        }
    }

    pub fn is_public(&self) -> bool {
        self.pages.is_shared()
    }

    /// The bytes in `range`, ready for use. If the caller will `overwrite` them all, pages that
    /// lie wholly inside need no junk.
    pub fn span(&self, range: Range<usize>, overwrite: bool) -> Span<'_> {
        // SAFETY: the mapping is readable and writable, and lives as long as `self`.
        let whole = unsafe { Span::new(self.pages.address(), self.length) };
        for (page, state) in self.states_of(&range) {
            while state.load(Acquire) != IN_USE {
                let claim = state.compare_exchange(UNTOUCHED, FILLING, Acquire, Acquire);
                if claim.is_err() {
                    thread::yield_now();
                    continue;
                }
                if !(overwrite && range.start <= page && page + PAGE <= range.end) {
                    whole.part(page, PAGE).fill(JUNK);
                }
                state.store(IN_USE, Release);
            }
        }
        whole.part(range.start, range.len())
    }

    /// The page that starts at `offset`, ready for use, unless that is beyond the end.
    pub fn page(&self, offset: u64) -> Option<Span<'_>> {
        let start = to_usize(offset);
        (start < self.length).then(|| self.span(start..start + PAGE, false))
    }

    /// The offset and the bytes of a run of pages around `offset` that are all ready for use.
    pub fn ready_around(&self, offset: usize) -> (usize, Span<'_>) {
        /// Bounds the time spent looking, in pages to each side.
        const REACH: usize = 2048;
        let mut range = 0..self.length;
        if !self.states.is_empty() {
            let (page, longest) = (offset / PAGE, self.longest_run.lock().clone());
            let known = if longest.contains(&page) {
                longest.clone()
            } else {
                page..page
            };
            let is_ready = |state: &&AtomicU8| state.load(Acquire) == IN_USE;
            let (before, after) = (&self.states[..known.start], &self.states[known.end..]);
            let below = before.iter().rev().take(REACH).take_while(is_ready).count();
            let above = after.iter().take(REACH).take_while(is_ready).count();
            let run = known.start - below..known.end + above;
            range = run.start * PAGE..run.end * PAGE;
            if run.len() > longest.len() {
                *self.longest_run.lock() = run;
            }
        }
        // SAFETY: the mapping is readable and writable, and lives as long as `self`.
        let whole = unsafe { Span::new(self.pages.address(), self.length) };
        (range.start, whole.part(range.start, range.len()))
    }

    /// Fills the pages that have been used, among those wholly in `range`, with junk again.
    pub fn spoil(&self, range: Range<usize>) {
        let pages = range.start.next_multiple_of(PAGE)..range.end / PAGE * PAGE;
        for (page, _) in self
            .states_of(&pages)
            .filter(|it| it.1.load(Acquire) == IN_USE)
        {
            self.span(page..page + PAGE, true).fill(JUNK);
        }
    }

    /// Whether `range` is known to hold only junk, without touching it.
    pub fn is_untouched(&self, range: &Range<usize>) -> bool {
        let untouched = |(_, state): (_, &AtomicU8)| state.load(Acquire) == UNTOUCHED;
        !self.states.is_empty() && self.states_of(range).all(untouched)
    }

    /// The offset and state of each page that `range` touches.
    fn states_of(&self, range: &Range<usize>) -> impl Iterator<Item = (usize, &AtomicU8)> {
        let pages = range.start / PAGE..range.end.div_ceil(PAGE);
        let states = self.states.get(pages.clone()).unwrap_or_default();
        pages.map(|page| page * PAGE).zip(states)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn searches_come_to_cover_a_long_run_and_no_page_beyond() {
        let vram = Vram::new(10_000 * os::PAGE, false).unwrap();
        let (long, short) = (3 * PAGE..9000 * PAGE, 9001 * PAGE..9005 * PAGE);
        for run in [&long, &short] {
            vram.span(run.clone(), true);
        }
        let around = |offset| {
            let (start, span) = vram.ready_around(offset);
            start..start + span.len()
        };
        assert_eq!(
            (0..5).map(|_| around(long.start)).max_by_key(Range::len),
            Some(long.clone())
        );
        assert_eq!(around(short.start + 5), short);
        assert_eq!(around(long.end - 1), long);
        assert!(!around(long.end).contains(&long.end));
    }
}
