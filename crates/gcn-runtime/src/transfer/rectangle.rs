//! Transfers of rows that lie apart.
//!
//! The DMA engine moves many rows in one command. Rows that it cannot take go one by one.

use std::ptr;

use hsa::{Direction, Rows, Signal};

use super::STAGING_SIZE;
use crate::{DeviceAddress, Error, Gpu, HostSource, HostTarget, Result};

/// The engine counts a pitch in 19 bits.
const LARGEST_PITCH: usize = 1 << 19;
/// Fewer rows than this do not repay the engine's latency.
const FEWEST_ROWS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Bytes in each row.
    pub width: usize,
    pub rows: usize,
}

impl Shape {
    /// The bytes from the start of the first row to the end of the last.
    pub fn span(self, pitch: usize) -> usize {
        match self.rows.checked_sub(1) {
            Some(steps) => steps.saturating_mul(pitch).saturating_add(self.width),
            None => 0,
        }
    }

    pub(super) fn is_contiguous(self, pitches: [usize; 2]) -> bool {
        self.rows <= 1 || pitches == [self.width; 2]
    }

    /// The pitch of rows packed in a staging buffer, and how many fit.
    fn staged(self) -> (usize, usize) {
        let pitch = self.width.max(1).next_multiple_of(4);
        (pitch, STAGING_SIZE / pitch)
    }
}

/// Rows that begin `pitch` bytes apart. A host side covers their whole [span](Shape::span).
#[derive(Clone, Copy, Debug)]
pub struct Strided<T> {
    pub start: T,
    pub pitch: usize,
}

impl Strided<DeviceAddress> {
    pub fn row(self, row: usize) -> DeviceAddress {
        self.start.offset(row * self.pitch)
    }

    fn rows_from(self, row: usize) -> Rows {
        Rows {
            start: self.row(row).as_ptr(),
            pitch: self.pitch,
        }
    }
}

impl Gpu {
    /// # Panics
    /// If the source does not cover the rows.
    pub fn upload_rows(
        &self,
        to: Strided<DeviceAddress>,
        from: Strided<HostSource<'_>>,
        shape: Shape,
    ) -> Result<()> {
        assert_eq!(from.start.size, shape.span(from.pitch));
        if shape.is_contiguous([to.pitch, from.pitch]) {
            return self.upload(to.start, from.start);
        }
        let host_row = |row: usize| from.start.start.wrapping_add(row * from.pitch);
        let done = self.in_staged_batches(to, shape, |staged, first, batch| {
            // SAFETY: each row lies in the source, and the batch fits the buffer, which is pinned.
            unsafe {
                for row in 0..batch.rows {
                    let packed = staged.start.add(row * staged.pitch);
                    ptr::copy_nonoverlapping(host_row(first + row), packed, shape.width);
                }
                self.run_engine(Direction::HostToDevice, to.rows_from(first), staged, batch)
            }
        })?;
        (done..shape.rows).try_for_each(|row| {
            // SAFETY: the row lies in the source.
            self.upload(to.row(row), unsafe {
                HostSource::from_raw(host_row(row), shape.width)
            })
        })
    }

    /// # Panics
    /// If the target does not cover the rows.
    pub fn download_rows(
        &self,
        to: Strided<HostTarget<'_>>,
        from: Strided<DeviceAddress>,
        shape: Shape,
    ) -> Result<()> {
        assert_eq!(to.start.size, shape.span(to.pitch));
        if shape.is_contiguous([to.pitch, from.pitch]) {
            return self.download(to.start, from.start);
        }
        let host_row = |row: usize| to.start.start.wrapping_add(row * to.pitch);
        let done = self.in_staged_batches(from, shape, |staged, first, batch| {
            // SAFETY: each row lies in the target, and the batch fits the buffer, which is pinned.
            unsafe {
                let moved = self.run_engine(
                    Direction::DeviceToHost,
                    staged,
                    from.rows_from(first),
                    batch,
                )?;
                for row in (0..batch.rows).filter(|_| moved) {
                    let packed = staged.start.add(row * staged.pitch);
                    ptr::copy_nonoverlapping(packed, host_row(first + row), shape.width);
                }
                Ok(moved)
            }
        })?;
        (done..shape.rows).try_for_each(|row| {
            // SAFETY: the row lies in the target.
            self.download(
                unsafe { HostTarget::from_raw(host_row(row), shape.width) },
                from.row(row),
            )
        })
    }

    pub fn copy_rows(
        &self,
        to: Strided<DeviceAddress>,
        from: Strided<DeviceAddress>,
        shape: Shape,
    ) -> Result<()> {
        if shape.is_contiguous([to.pitch, from.pitch]) {
            return self.copy(to.start, from.start, shape.span(to.pitch));
        }
        if self.suits_engine(to, shape)? && self.suits_engine(from, shape)? {
            let (to, from) = (to.rows_from(0), from.rows_from(0));
            // SAFETY: both sides lie in our blocks.
            if unsafe { self.run_engine(Direction::WithinDevice, to, from, shape) }? {
                return Ok(());
            }
        }
        (0..shape.rows).try_for_each(|row| self.copy(to.row(row), from.row(row), shape.width))
    }

    /// The engine checks no address, so it gets only rows in our own blocks.
    fn suits_engine(&self, side: Strided<DeviceAddress>, shape: Shape) -> Result<bool> {
        self.memory
            .check_range(side.start, shape.span(side.pitch))?;
        Ok(shape.rows >= FEWEST_ROWS
            && (1..=side.pitch).contains(&shape.width)
            && side.pitch <= LARGEST_PITCH
            && (side.start.0 | side.pitch).is_multiple_of(4)
            && self.live_block_at(side.start).is_some())
    }

    /// Calls `batch` with a staging buffer, the first row and the shape of each batch, for as long
    /// as it returns true. Gives the number of rows that were dealt with.
    fn in_staged_batches(
        &self,
        device: Strided<DeviceAddress>,
        shape: Shape,
        mut batch: impl FnMut(Rows, usize, Shape) -> Result<bool>,
    ) -> Result<usize> {
        let (pitch, most_rows) = shape.staged();
        if !self.suits_engine(device, shape)? || most_rows < FEWEST_ROWS {
            return Ok(0);
        }
        let buffer = self.staging_buffer()?;
        let start = buffer.as_ptr();
        for first in (0..shape.rows).step_by(most_rows) {
            let rows = most_rows.min(shape.rows - first);
            if !batch(Rows { start, pitch }, first, Shape { rows, ..shape })? {
                return Ok(first);
            }
        }
        Ok(shape.rows)
    }

    /// Returns false if the engine declines, as it does under `HSA_ENABLE_SDMA=0`.
    ///
    /// # Safety
    /// This GPU can reach both sides.
    unsafe fn run_engine(
        &self,
        direction: Direction,
        to: Rows,
        from: Rows,
        shape: Shape,
    ) -> Result<bool> {
        let (Ok(width), Ok(rows)) = (shape.width.try_into(), shape.rows.try_into()) else {
            return Ok(false);
        };
        let done = Signal::new(self.agent().runtime())?;
        // SAFETY: as the caller promises, and we wait for the end.
        if let Err(error) = unsafe {
            self.agent()
                .start_rectangle_copy(direction, to, from, [width, rows], &done)
        } {
            log::debug!("copying {rows} rows one by one: {error}");
            return Ok(false);
        }
        let device = self.info().ordinal;
        done.wait()
            .then_some(true)
            .ok_or(Error::CopyFailed { device })
    }
}
