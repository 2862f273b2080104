//! Contiguous transfers by the copy engines, which work beside kernels and beside each other.
//!
//! An engine checks no address, so it gets only our own blocks and the runtime's host memory. It
//! takes its copies in order, so one that waits for a kernel holds up all later ones.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use hsa::Signal;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::staging::{STAGING_SIZE, StagingBuffer};
use super::{HostSource, Span};
use crate::settings::CopyMode;
use crate::{DeviceAddress, Error, Gpu, Result};

/// The host fills or empties one buffer while the engine works on the others.
const PIECES_IN_FLIGHT: usize = 4;
/// A barrier packet waits for this many signals.
const MOST_AWAITED: usize = 5;
/// Each holds a staging buffer. This is enough for a whole chain of kernels.
const MOST_UNFINISHED: usize = 40;

#[derive(Default)]
pub struct Engines {
    unfinished: Mutex<Uploads>,
    /// Write-locked by a download that waits for a kernel. Only ever tried, never waited for.
    turn: RwLock<()>,
    changes: AtomicU64,
}

/// Uploads that were only started, oldest first.
#[derive(Default)]
pub struct Uploads {
    /// Each with its number.
    copies: Vec<(u64, Arc<EngineCopy>)>,
    /// The number of the last that was ever started.
    last: u64,
}

impl Uploads {
    pub fn signals(&self) -> impl ExactSizeIterator<Item = &Signal> {
        self.copies.iter().map(|(_, copy)| copy.done())
    }
}

/// A copy that an engine has been given. Dropping it waits for its end.
pub struct EngineCopy {
    buffer: StagingBuffer,
    device: usize,
}

/// The two ends of a copy.
#[derive(Clone, Copy)]
enum Way {
    Up(DeviceAddress),
    Down(DeviceAddress),
}

impl EngineCopy {
    pub fn done(&self) -> &Signal {
        self.buffer.done()
    }

    fn wait(&self) -> Result<()> {
        let device = self.device;
        self.done()
            .wait()
            .then_some(())
            .ok_or(Error::CopyFailed { device })
    }

    /// The first `size` bytes that a download through a buffer has brought.
    pub fn into_bytes(self, size: usize) -> Result<Vec<u8>> {
        assert!(size <= STAGING_SIZE);
        self.wait()?;
        // SAFETY: the buffer is that long, and the engine has finished with it.
        Ok(unsafe { std::slice::from_raw_parts(self.buffer.as_ptr(), size) }.to_vec())
    }
}

impl Drop for EngineCopy {
    fn drop(&mut self) {
        // Whoever cared for the result has asked.
        let _ = self.wait();
    }
}

impl Gpu {
    /// Whether transfers to and from `address` are the engines' work.
    pub(super) fn is_for_engines(&self, address: DeviceAddress) -> bool {
        self.settings.copy == CopyMode::Engines && self.live_block_at(address).is_some()
    }

    /// `None` while a download waits for a kernel, which may in turn be waiting for the caller.
    pub(super) fn engine_turn(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.engines.turn.try_read()
    }

    /// # Safety
    /// The host's side is the buffer, or is memory of the runtime's that this GPU can reach. Both
    /// sides, and `after`, stay valid until the result is dropped.
    unsafe fn start_copy(
        &self,
        way: Way,
        (host, buffer): (*mut u8, StagingBuffer),
        size: usize,
        after: Option<&Signal>,
    ) -> Result<EngineCopy> {
        let done = buffer.done();
        let (gpu, cpu) = (self.agent(), self.nearest_cpu());
        // SAFETY: the contract keeps both sides and `after`, and the result keeps `done`.
        let started = unsafe {
            match way {
                Way::Up(to) => cpu.start_copy_to(gpu, to.as_ptr(), host, size, after, done),
                Way::Down(from) => gpu.start_copy_to(cpu, host, from.as_ptr(), size, after, done),
            }
        };
        started?;
        self.traffic.add(size);
        let device = self.info().ordinal;
        Ok(EngineCopy { buffer, device })
    }

    /// `to` lies in one of our blocks, and `from` fits a staging buffer.
    fn start_upload(&self, to: DeviceAddress, from: Span) -> Result<EngineCopy> {
        assert!(from.size <= STAGING_SIZE);
        let buffer = self.staging_buffer()?;
        // SAFETY: the bytes fit the buffer, which is ours and pinned, and goes with the copy.
        unsafe {
            self.read_host(buffer.as_ptr(), from)?;
            self.start_copy(Way::Up(to), (buffer.as_ptr(), buffer), from.size, None)
        }
    }

    /// # Safety
    /// `after` stays alive, and is not armed again, until the result is dropped.
    unsafe fn start_download(
        &self,
        from: DeviceAddress,
        size: usize,
        after: Option<&Signal>,
    ) -> Result<EngineCopy> {
        assert!(size <= STAGING_SIZE);
        let buffer = self.staging_buffer()?;
        // SAFETY: the bytes fit the buffer, which goes with the copy, and the caller keeps `after`.
        unsafe { self.start_copy(Way::Down(from), (buffer.as_ptr(), buffer), size, after) }
    }

    /// Copies from or to pinned memory without a buffer. Returns false for any other.
    fn try_unstaged(&self, way: Way, host: Span) -> Result<bool> {
        let (range, runtime) = (host.range(), self.agent().runtime());
        let is_pinned = host.size > STAGING_SIZE
            && runtime.allocation_at(range.start)?.is_some_and(|it| {
                it.range.contains(&range.start)
                    && range.end <= it.range.end
                    && it.accessible_to.contains(&self.agent().id())
                    && self.is_cpu(it.owner)
            });
        if is_pinned {
            // SAFETY: the memory was just found to be the runtime's and within reach, and we wait.
            unsafe { self.start_copy(way, (host.start, self.staging_buffer()?), host.size, None) }?
                .wait()?;
        }
        Ok(is_pinned)
    }

    pub(super) fn upload_by_engine(&self, to: DeviceAddress, from: Span) -> Result<()> {
        if self.try_unstaged(Way::Up(to), from)? {
            return Ok(());
        }
        let mut in_flight = VecDeque::<EngineCopy>::new();
        for (offset, piece) in pieces(from) {
            if in_flight.len() == PIECES_IN_FLIGHT {
                in_flight
                    .pop_front()
                    .iter()
                    .try_for_each(EngineCopy::wait)?;
            }
            in_flight.push_back(self.start_upload(to.offset(offset), piece)?);
        }
        in_flight.iter().try_for_each(EngineCopy::wait)
    }

    pub(super) fn download_by_engine(&self, to: Span, from: DeviceAddress) -> Result<()> {
        if self.try_unstaged(Way::Down(from), to)? {
            return Ok(());
        }
        let (mut pieces, mut in_flight) = (pieces(to), VecDeque::new());
        loop {
            for (offset, piece) in pieces.by_ref().take(PIECES_IN_FLIGHT - in_flight.len()) {
                // SAFETY: the copy waits for no signal.
                let copy = unsafe { self.start_download(from.offset(offset), piece.size, None) }?;
                in_flight.push_back((copy, piece));
            }
            let Some((copy, piece)) = in_flight.pop_front() else {
                return Ok(());
            };
            copy.wait()?;
            // SAFETY: the piece is a target's, and the engine has left its bytes in our buffer.
            unsafe { self.write_host(piece, copy.buffer.as_ptr()) }?;
        }
    }

    /// As [`Self::upload`], but a small copy by an engine is only started. All later launches and
    /// transfers of ours wait for it, and other users of the GPU do not.
    pub fn upload_soon(&self, to: DeviceAddress, from: HostSource<'_>) -> Result<()> {
        if !(1..=STAGING_SIZE).contains(&from.size()) || !self.is_for_engines(to) {
            return self.upload(to, from);
        }
        self.memory.check_range(to, from.size())?;
        let copy = Arc::new(self.start_upload(to, from.span)?);
        let Uploads { copies, last } = &mut *self.engines.unfinished.lock();
        *last += 1;
        copies.push((*last, copy));
        if copies.len() > MOST_UNFINISHED {
            // The lock is kept, so that no launch goes ahead of it.
            copies[0].1.wait()?;
            copies.remove(0);
        }
        Ok(())
    }

    /// The uploads that a kernel has to wait for, if one before it waits for those `covered`. There
    /// are few enough for one packet.
    pub(crate) fn unfinished_uploads(&self, covered: &Uploads) -> Result<Uploads> {
        if self.settings.copy != CopyMode::Engines {
            return Ok(Uploads::default());
        }
        let mut all = self.engines.unfinished.lock();
        let is_over = |(_, copy): &&(u64, Arc<EngineCopy>)| copy.done().is_complete();
        let over = all.copies.iter().take_while(is_over).count();
        let mut awaited = Vec::from_iter(all.copies.drain(..over));
        let new = all
            .copies
            .iter()
            .filter(|(number, _)| *number > covered.last);
        let (mut copies, last) = (Vec::from_iter(new.cloned()), all.last);
        drop(all);
        awaited.extend(copies.drain(..copies.len().saturating_sub(MOST_AWAITED)));
        awaited.iter().try_for_each(|(_, copy)| copy.wait())?;
        Ok(Uploads { copies, last })
    }

    pub(crate) fn await_uploads(&self) -> Result<()> {
        let unfinished = self.unfinished_uploads(&Uploads::default())?;
        unfinished.copies.iter().try_for_each(|(_, it)| it.wait())
    }

    /// Starts a download that waits for `kernel`, unless the engine is wanted for others.
    ///
    /// # Safety
    /// `kernel` stays alive, and is not armed again, until the copy is dropped.
    pub(crate) unsafe fn start_download_after(
        &self,
        kernel: &Signal,
        from: DeviceAddress,
        size: usize,
    ) -> Result<Option<(EngineCopy, RwLockWriteGuard<'_, ()>)>> {
        let is_possible = (1..=STAGING_SIZE).contains(&size) && self.is_for_engines(from);
        let Some(turn) = is_possible.then(|| self.engines.turn.try_write()).flatten() else {
            return Ok(None);
        };
        self.memory.check_range(from, size)?;
        // SAFETY: this function's contract keeps the signal.
        let copy = unsafe { self.start_download(from, size, Some(kernel)) }?;
        Ok(Some((copy, turn)))
    }

    /// To be called after each kernel or copy that may have changed the program's data.
    pub fn note_change(&self) {
        self.engines.changes.fetch_add(1, SeqCst);
    }

    /// How often [`Self::note_change`] has been called.
    pub fn changes(&self) -> u64 {
        self.engines.changes.load(SeqCst)
    }
}

fn pieces(whole: Span) -> impl Iterator<Item = (usize, Span)> {
    let piece = move |offset| {
        (
            offset,
            whole.part(offset, STAGING_SIZE.min(whole.size - offset)),
        )
    };
    (0..whole.size).step_by(STAGING_SIZE).map(piece)
}
