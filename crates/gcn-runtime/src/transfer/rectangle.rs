//! Transfers of rows that lie apart.
//!
//! The DMA engine moves many rows in one command. Rows that it cannot take go one by one.

use std::ptr;

use hsa::{Direction, Rows, Signal};

use super::{STAGING_SIZE, Span, access};
use crate::{DeviceAddress, Error, Gpu, HostSource, HostTarget, PAGE, Result};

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

#[derive(Clone, Copy)]
struct HostRows {
    span: Span,
    pitch: usize,
    shape: Shape,
}

impl HostRows {
    fn new(span: Span, pitch: usize, shape: Shape) -> Self {
        assert_eq!(span.size, shape.span(pitch));
        Self { span, pitch, shape }
    }

    fn row(self, row: usize) -> Span {
        self.span.part(row * self.pitch, self.shape.width)
    }

    /// Whether the host can copy them itself. Pages that lie between rows are not touched.
    fn are_open(self) -> bool {
        match self.pitch - self.shape.width.min(self.pitch) {
            ..PAGE => self.span.is_open(),
            _ => {
                self.span.is_ordinary()
                    || access::seems_to_allow(&self.span.range(), self.span.access)
            }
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
        let host = HostRows::new(from.start.span, from.pitch, shape);
        if shape.is_contiguous([to.pitch, from.pitch]) {
            return self.upload(to.start, from.start);
        }
        let done = self.in_staged_batches(host, to, |staged, first, batch| {
            // SAFETY: the host's rows are open, and the batch fits the buffer, which is pinned.
            unsafe {
                for row in 0..batch.rows {
                    let packed = staged.start.add(row * staged.pitch);
                    ptr::copy_nonoverlapping(host.row(first + row).start, packed, shape.width);
                }
                self.run_engine(Direction::HostToDevice, to.rows_from(first), staged, batch)
            }
        })?;
        (done..shape.rows).try_for_each(|row| self.upload_span(to.row(row), host.row(row)))
    }

    /// # Panics
    /// If the target does not cover the rows.
    pub fn download_rows(
        &self,
        to: Strided<HostTarget<'_>>,
        from: Strided<DeviceAddress>,
        shape: Shape,
    ) -> Result<()> {
        let host = HostRows::new(to.start.span, to.pitch, shape);
        if shape.is_contiguous([to.pitch, from.pitch]) {
            return self.download(to.start, from.start);
        }
        let done = self.in_staged_batches(host, from, |staged, first, batch| {
            // SAFETY: the host's rows are open, and the batch fits the buffer, which is pinned.
            unsafe {
                let moved = self.run_engine(
                    Direction::DeviceToHost,
                    staged,
                    from.rows_from(first),
                    batch,
                )?;
                for row in (0..batch.rows).filter(|_| moved) {
                    let packed = staged.start.add(row * staged.pitch);
                    host.row(first + row).store_changes(packed);
                }
                Ok(moved)
            }
        })?;
        (done..shape.rows).try_for_each(|row| self.download_span(host.row(row), from.row(row)))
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
        self.await_uploads()?;
        self.memory
            .check_range(side.start, shape.span(side.pitch))?;
        Ok(shape.rows >= FEWEST_ROWS
            && (1..=side.pitch).contains(&shape.width)
            && side.pitch <= LARGEST_PITCH
            && (side.start.0 | side.pitch).is_multiple_of(4)
            && self.live_block_at(side.start).is_some())
    }

    /// Calls `batch` with a staging buffer, the first row and the shape of each batch, for as long
    /// as it returns true. Gives the number of rows that were dealt with, which is none unless
    /// the host's rows are open.
    fn in_staged_batches(
        &self,
        host: HostRows,
        device: Strided<DeviceAddress>,
        mut batch: impl FnMut(Rows, usize, Shape) -> Result<bool>,
    ) -> Result<usize> {
        let shape = host.shape;
        let (pitch, most_rows) = shape.staged();
        if !self.suits_engine(device, shape)? || most_rows < FEWEST_ROWS || !host.are_open() {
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
        let Some(_turn) = self.engine_turn() else {
            return Ok(false);
        };
        let done = Signal::new(self.agent().runtime())?;
        let is_download = direction == Direction::DeviceToHost;
        let on_device = DeviceAddress::from_ptr(if is_download { from.start } else { to.start });
        self.fence_running_kernels(on_device)?;
        // SAFETY: this function's contract lets the GPU reach both sides, and we wait for the end.
        if let Err(error) = unsafe {
            self.agent()
                .start_rectangle_copy(direction, to, from, [width, rows], &done)
        } {
            log::debug!("copying {rows} rows one by one: {error}");
            return Ok(false);
        }
        self.traffic.add(shape.width * shape.rows);
        if !done.wait() {
            let device = self.info().ordinal;
            return Err(Error::CopyFailed { device });
        }
        if !is_download {
            self.fence_running_kernels(on_device)?;
        }
        Ok(true)
    }
}
