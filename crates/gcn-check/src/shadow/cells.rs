//! A launch's latest accesses to each word of a page.
//!
//! They take no lock, which for scattered lanes would cost more than all else. So two accesses that
//! are made within nanoseconds of each other may miss each other.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::cell::Cell;
use super::flags::Flags;
use super::summary::{Mark, Summary};
use super::table::Table;

/// The cells for the bytes of one [`Flags`].
const PER_FLAGS: usize = 16;

/// Leads to one launch's cells for an object, with no lock.
pub type CellTable = Table<Arc<Cells>>;

/// A cell for every word, once the first is set.
pub struct List {
    length: usize,
    cells: OnceLock<Box<[AtomicU64]>>,
}

impl List {
    #[inline]
    pub fn get(&self, index: usize) -> Cell {
        Cell(self.cells.get().map_or(0, |it| it[index].load(Relaxed)))
    }

    #[inline]
    pub fn set(&self, index: usize, cell: Cell) {
        let zeros = || bytemuck::zeroed_slice_box(self.length);
        self.cells.get_or_init(zeros)[index].store(cell.0, Relaxed);
    }

    fn iter(&self) -> impl Iterator<Item = Cell> {
        let cells = self.cells.get().into_iter().flatten();
        cells.map(|it| Cell(it.load(Relaxed)))
    }

    /// A bit for each byte that has been touched, among those of one [`Flags`].
    fn bits(&self, word: usize) -> u64 {
        self.cells.get().map_or(0, |all| {
            let cells = all.as_chunks::<PER_FLAGS>().0[word].iter().rev();
            cells.fold(0, |bits, it| bits << 4 | Cell(it.load(Relaxed)).bytes())
        })
    }
}

pub struct Cells {
    /// The address of the page.
    pub start: u64,
    pub writes: List,
    /// A write takes its bytes out of the reads that it follows.
    pub reads: List,
    /// Reads that have no order with those in `reads`.
    pub other_reads: List,
    /// Whether every byte is known to have a value, and a current one.
    pub is_sound: AtomicBool,
}

impl Cells {
    pub fn new(start: u64, page_length: usize, summary: &Summary) -> Self {
        let list = || List {
            length: page_length.div_ceil(64) * PER_FLAGS,
            cells: OnceLock::new(),
        };
        let cells = Self {
            start,
            writes: list(),
            reads: list(),
            other_reads: list(),
            is_sound: false.into(),
        };
        summary.0.iter().for_each(|mark| cells.add(mark));
        cells
    }

    fn add(&self, mark: &Mark) {
        for index in 0..self.writes.length {
            let bytes = mark.bytes[index / PER_FLAGS] >> (index % PER_FLAGS * 4) & Cell::WHOLE;
            if bytes == 0 {
                continue;
            }
            let read = self.reads.get(index);
            let list = match mark.writes {
                true => &self.writes,
                false if read.0 == 0 || read.thread() == mark.cell.thread() => &self.reads,
                false => &self.other_reads,
            };
            let cell = mark.cell.with_bytes(bytes);
            list.set(index, cell.with_bytes_of(list.get(index)));
        }
    }

    /// Brings a word's cells into the processor's cache.
    #[inline]
    pub fn fetch(&self, index: usize) {
        std::hint::black_box(self.writes.get(index).0 | self.reads.get(index).0);
    }

    /// Brings the flags of `bytes` up to date with the accesses that were made without them.
    pub fn settle(&self, flags: &mut [Flags], bytes: &Range<usize>) {
        let words = bytes.start / 64..bytes.end.div_ceil(64).min(flags.len());
        for (word, flags) in words.clone().zip(&mut flags[words]) {
            flags.note_write(self.writes.bits(word), true);
            if flags.unread != 0 {
                flags.unread &= !(self.reads.bits(word) | self.other_reads.bits(word));
            }
        }
    }

    pub fn first_write(&self) -> Option<Cell> {
        self.writes.iter().find(|it| it.0 != 0)
    }

    /// One mark for each instruction, whichever threads ran it.
    pub fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::<Mark>::new();
        for (list, writes) in [(&self.writes, true), (&self.reads, false)] {
            for (index, cell) in list.iter().enumerate() {
                if cell.bytes() == 0 || cell.epoch() == Cell::HARMLESS.epoch() {
                    continue;
                }
                let is_own = |it: &Mark| (it.cell.site(), it.writes) == (cell.site(), writes);
                let position = marks.iter().position(is_own).unwrap_or_else(|| {
                    marks.push(Mark::new(cell, writes, 4 * list.length));
                    marks.len() - 1
                });
                marks[position].bytes[index / PER_FLAGS] |= cell.bytes() << (index % PER_FLAGS * 4);
            }
        }
        marks
    }
}
