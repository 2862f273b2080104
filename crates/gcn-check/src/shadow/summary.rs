//! A launch's accesses to a page, for as long as they are of few kinds and none races.
//!
//! That holds for most pages of most programs. A vector access then costs a few bit operations.

use std::ops::Range;

use super::cell::Cell;
use super::flags::words;

/// With more marks, [cells](super::Cells) take no more memory.
const MOST_MARKS: usize = 16;

/// The bytes that one instruction or line of one thread has touched, with no synchronisation between.
pub struct Mark {
    pub cell: Cell,
    pub writes: bool,
    /// A bit for each byte of the page.
    pub bytes: Box<[u64]>,
}

impl Mark {
    pub fn new(cell: Cell, writes: bool, page_length: usize) -> Self {
        let bytes = vec![0; page_length.div_ceil(64)].into();
        Self {
            cell,
            writes,
            bytes,
        }
    }

    #[inline]
    pub fn overlaps(&self, bytes: &Range<usize>) -> bool {
        words(bytes).any(|(word, bits)| self.bytes[word] & bits != 0)
    }

    /// Whether all that races with `earlier` races with this too.
    fn supersedes(&self, earlier: &Self) -> bool {
        let kind = |it: &Self| (it.cell.thread(), it.cell.is_atomic(), it.writes);
        let mut pairs = self.bytes.iter().zip(&earlier.bytes);
        kind(self) == kind(earlier) && pairs.all(|(own, earlier)| earlier & !own == 0)
    }
}

/// The oldest mark comes first.
#[derive(Default)]
pub struct Summary(pub Vec<Mark>);

impl Summary {
    /// Adds an access, unless it `races` with one to the same bytes or there is no room.
    #[inline]
    pub fn add(
        &mut self,
        (cell, writes): (Cell, bool),
        (bytes, page_length): (&Range<usize>, usize),
        races: impl Fn(Cell) -> bool,
    ) -> bool {
        let mut own = None;
        for (position, mark) in self.0.iter().enumerate() {
            if mark.cell == cell && mark.writes == writes {
                own = Some(position);
            } else if (writes || mark.writes) && races(mark.cell) && mark.overlaps(bytes) {
                return false;
            }
        }
        let Some(own) = own.or_else(|| self.push(Mark::new(cell, writes, page_length))) else {
            return false;
        };
        let marked = &mut self.0[own].bytes;
        words(bytes).for_each(|(word, bits)| marked[word] |= bits);
        true
    }

    /// Returns the mark's position.
    fn push(&mut self, mark: Mark) -> Option<usize> {
        // A loop with a barrier in it marks the same bytes again on each trip.
        if self.0.len() == MOST_MARKS {
            let is_superseded = |&position: &usize| {
                let later = &self.0[position + 1..];
                later.iter().any(|it| it.supersedes(&self.0[position]))
            };
            self.0.remove((0..MOST_MARKS).find(is_superseded)?);
        }
        self.0.push(mark);
        Some(self.0.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(summary: &mut Summary, (wave, time): (usize, u32), bytes: Range<usize>) -> bool {
        let cell = Cell::new(0, wave, time, 0, false);
        summary.add((cell, true), (&bytes, 4096), |it| {
            it.thread() != cell.thread()
        })
    }

    #[test]
    fn threads_may_share_a_word_but_no_byte() {
        let summary = &mut Summary::default();
        assert!(write(summary, (0, 1), 0..65) && write(summary, (1, 1), 65..70));
        assert!(!write(summary, (1, 1), 64..65));
    }

    #[test]
    fn only_marks_that_say_nothing_new_make_room() {
        let (same, other) = (&mut Summary::default(), &mut Summary::default());
        assert!((1..100).all(|time| write(same, (0, time), 8..16)));
        let fits = |&byte: &usize| write(other, (0, 1 + byte as u32), byte..byte + 1);
        assert_eq!((0..100).take_while(fits).count(), MOST_MARKS);
    }
}
