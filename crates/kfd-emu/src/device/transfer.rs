//! Copies and fills, done a piece at a time so that they hold nothing up.

use std::ops::Range;

use crate::memory::{Bus, PageFault};

/// The bytes moved in one step: some tens of microseconds' worth.
const STEP_BYTES: u64 = 256 * 1024;

/// Where the rows of one side of a copy lie.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rows {
    pub start: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Rows {
    fn single(start: u64) -> Self {
        Self {
            start,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Memory(Rows),
    Constant(u32),
}

/// A copy or fill of a box of bytes. Most are one row long.
#[derive(Debug)]
pub struct Transfer {
    target: Rows,
    source: Source,
    /// Bytes in a row, rows in a slice, and slices.
    size: [u64; 3],
    rows_done: u64,
    bytes_done: u64,
}

impl Transfer {
    pub fn copy(target: u64, source: u64, length: u64) -> Self {
        Self::copy_box(Rows::single(target), Rows::single(source), [length, 1, 1])
    }

    pub fn copy_box(target: Rows, source: Rows, size: [u64; 3]) -> Self {
        Self::new(target, Source::Memory(source), size)
    }

    /// `target` and `length` are multiples of 4.
    pub fn fill(target: u64, value: u32, length: u64) -> Self {
        Self::new(
            Rows::single(target),
            Source::Constant(value),
            [length, 1, 1],
        )
    }

    fn new(target: Rows, source: Source, size: [u64; 3]) -> Self {
        Self {
            target,
            source,
            size,
            rows_done: 0,
            bytes_done: 0,
        }
    }

    /// Does some more, and returns whether that was all.
    pub fn step(&mut self, bus: Bus<'_>) -> Result<bool, PageFault> {
        let [width, height, depth] = self.size;
        let mut budget = STEP_BYTES;
        while self.rows_done < height * depth {
            if self.bytes_done == width {
                (self.rows_done, self.bytes_done) = (self.rows_done + 1, 0);
                continue;
            }
            if budget == 0 {
                return Ok(false);
            }
            let (target, length) = (self.position(self.target), width - self.bytes_done);
            let length = length.min(budget);
            let moved = match self.source {
                Source::Memory(source) => bus.copy_some(target, self.position(source), length)?,
                Source::Constant(value) => bus.fill_some(target, value, length)?,
            };
            self.bytes_done += moved;
            budget -= moved;
        }
        Ok(true)
    }

    /// What each row reads, if anything, and what it writes.
    pub fn rows(&self) -> impl Iterator<Item = (Option<Range<u64>>, Range<u64>)> {
        let [width, height, depth] = self.size;
        (0..height * depth).map(move |row| {
            let extent = |rows| {
                let start = self.row_start(rows, row);
                start..start.saturating_add(width)
            };
            let source = match self.source {
                Source::Memory(rows) => Some(extent(rows)),
                Source::Constant(_) => None,
            };
            (source, extent(self.target))
        })
    }

    fn position(&self, rows: Rows) -> u64 {
        (self.row_start(rows, self.rows_done)).wrapping_add(self.bytes_done)
    }

    fn row_start(&self, rows: Rows, index: u64) -> u64 {
        let (slice, row) = (index / self.size[1], index % self.size[1]);
        (rows.start).wrapping_add(slice * rows.slice_pitch + row * rows.row_pitch)
    }
}
