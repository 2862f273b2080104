//! Contiguous transfers, made with `hsa_memory_copy` unless the user asks for the engines.
//!
//! The runtime pins pageable memory for each copy, which costs four driver calls. So small
//! transfers pass through a buffer that is pinned already. Large ones go directly where they can,
//! and through that buffer, piece by piece, where they cannot.

#![allow(unsafe_code)]

mod access;
mod claim;
mod engines;
mod fence;
mod host_side;
mod ordinary;
mod peer;
mod rectangle;
mod staging;
mod traffic;

use std::sync::atomic::Ordering::Relaxed;

use access::Access;
pub use access::{is_file_or_shared, is_mapped};
use claim::PageClaim;
pub use claim::is_being_copied;
pub(crate) use engines::{EngineCopy, Engines, Uploads};
pub(crate) use fence::FenceQueue;
use fence::LARGEST_MESSAGE;
use host_side::Span;
pub use host_side::{HostSource, HostTarget};
pub use ordinary::live_stack;
pub use rectangle::{Shape, Strided};
use staging::STAGING_SIZE;
pub(crate) use staging::StagingPool;
pub use traffic::Traffic;

use crate::address::host_size;
use crate::{DeviceAddress, Error, Gpu, Result};

impl Gpu {
    /// Stages large copies too from now on. Kernels can go on reaching pages that were once pinned.
    pub fn stop_pinning(&self) {
        self.pins_pageable_memory.store(false, Relaxed);
    }

    /// Copies from the host to the device.
    pub fn upload<'a>(&self, to: DeviceAddress, from: impl Into<HostSource<'a>>) -> Result<()> {
        self.upload_span(to, from.into().span)
    }

    /// Copies from the device to the host. A read-only target must hold the device's bytes already.
    pub fn download<'a>(&self, to: impl Into<HostTarget<'a>>, from: DeviceAddress) -> Result<()> {
        self.download_span(to.into().span, from)
    }

    /// Ends a download whose bytes have come with another's.
    pub fn deliver(&self, to: HostTarget<'_>, bytes: &[u8]) -> Result<()> {
        assert_eq!(to.size(), bytes.len());
        self.in_staged_pieces(bytes.len(), |buffer, offset, length| {
            // SAFETY: the piece is a target's and fits the buffer, which is ours and pinned.
            unsafe {
                buffer.copy_from_nonoverlapping(bytes[offset..].as_ptr(), length);
                self.write_host(to.span.part(offset, length), buffer)
            }
        })
    }

    fn upload_span(&self, to: DeviceAddress, from: Span) -> Result<()> {
        self.check_device_side(to, from.size, Access::Write)?;
        if from.size > LARGEST_MESSAGE && self.is_for_engines(to) {
            self.fence_running_kernels(to)?;
            self.upload_by_engine(to, from)?;
            return self.fence_running_kernels(to);
        }
        if self.try_direct(from, to)? {
            return Ok(());
        }
        self.in_staged_pieces(from.size, |buffer, offset, length| {
            // SAFETY: the piece fits the buffer, which is ours and pinned.
            unsafe {
                self.read_host(buffer, from.part(offset, length))?;
                Ok(self.runtime_copy(to.offset(offset).as_ptr(), buffer, length)?)
            }
        })
    }

    fn download_span(&self, to: Span, from: DeviceAddress) -> Result<()> {
        self.check_device_side(from, to.size, Access::Read)?;
        if to.size > LARGEST_MESSAGE
            && self.is_for_engines(from)
            && let Some(_turn) = self.engine_turn()
        {
            self.fence_running_kernels(from)?;
            return self.download_by_engine(to, from);
        }
        if self.try_direct(to, from)? {
            return Ok(());
        }
        self.in_staged_pieces(to.size, |buffer, offset, length| {
            // SAFETY: the piece is a target's and fits the buffer, which is ours and pinned.
            unsafe {
                self.runtime_copy(buffer, from.offset(offset).as_ptr(), length)?;
                self.write_host(to.part(offset, length), buffer)
            }
        })
    }

    /// The runtime takes an address that it does not know for the host's, and checks nothing.
    /// Every transfer comes by here, so this is also where it waits for earlier uploads.
    fn check_device_side(&self, start: DeviceAddress, size: usize, access: Access) -> Result<()> {
        self.await_uploads()?;
        let range = start.0..start.0.saturating_add(size);
        if range.is_empty()
            || self.memory.check_range(start, size)?
            || self.agent().runtime().allocation_at(start.0)?.is_some()
            || access::seems_to_allow(&range, access)
        {
            return Ok(());
        }
        Err(Error::BadDeviceAddress {
            device: self.info().ordinal,
            address: start,
            size,
        })
    }

    /// Copies within this device.
    pub fn copy(&self, to: DeviceAddress, from: DeviceAddress, size: usize) -> Result<()> {
        self.check_device_side(to, size, Access::Write)?;
        self.check_device_side(from, size, Access::Read)?;
        if size > 0 {
            // SAFETY: both sides are device memory.
            unsafe { self.runtime_copy(to.as_ptr(), from.as_ptr(), size) }?;
        }
        Ok(())
    }

    /// Sets `size` bytes to `value`.
    pub fn fill(&self, start: DeviceAddress, value: u8, size: usize) -> Result<()> {
        self.check_device_side(start, size, Access::Write)?;
        // The runtime fills whole words, and only in its own allocations.
        if size <= STAGING_SIZE || self.live_block_at(start).is_none() {
            return self.fill_by_copying(start, value, size);
        }
        let head = start.0.next_multiple_of(4) - start.0;
        let (words, tail) = ((size - head) / 4, (size - head) % 4);
        self.fill_by_copying(start, value, head)?;
        self.fill_by_copying(start.offset(size - tail), value, tail)?;
        let word = u32::from_ne_bytes([value; 4]);
        // SAFETY: the words are aligned, and lie in one of our blocks.
        Ok(unsafe {
            self.agent()
                .runtime()
                .fill(start.offset(head).as_ptr(), word, words)
        }?)
    }

    fn fill_by_copying(&self, start: DeviceAddress, value: u8, size: usize) -> Result<()> {
        self.in_staged_pieces(size, |buffer, offset, length| {
            // SAFETY: the piece fits the buffer, which is ours and pinned.
            unsafe {
                buffer.write_bytes(value, length);
                Ok(self.runtime_copy(start.offset(offset).as_ptr(), buffer, length)?)
            }
        })
    }

    /// Reads `count` 64-bit words, such as a table of addresses.
    pub fn read_words(&self, from: DeviceAddress, count: usize) -> Result<Vec<usize>> {
        let mut bytes = vec![0; count * 8];
        self.download(&mut bytes[..], from)?;
        let words = bytes.as_chunks().0.iter();
        Ok(words
            .map(|&word| host_size(u64::from_le_bytes(word)))
            .collect())
    }

    pub fn write_words(&self, to: DeviceAddress, words: &[usize]) -> Result<()> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.upload(to, &bytes[..])
    }

    /// Gives a large copy to the runtime whole, unless that cannot pin the host's pages or another
    /// copy is doing so. Returns whether the copy was made.
    fn try_direct(&self, host: Span, device: DeviceAddress) -> Result<bool> {
        let Span { start, size, .. } = host;
        let may_pin = || self.pins_pageable_memory.load(Relaxed) && host.suits_pinning();
        if size <= STAGING_SIZE || !(self.is_runtime_memory(host.range())? || may_pin()) {
            return Ok(false);
        }
        let Some(_claim) = PageClaim::try_new(start, size) else {
            return Ok(false);
        };
        let (to, from) = match host.access {
            Access::Read => (device.as_ptr(), start),
            Access::Write => (start, device.as_ptr()),
        };
        // SAFETY: the span's maker allows this access, the driver checks the pages as it pins them,
        // and the claim keeps other copies off them.
        let result = unsafe { self.runtime_copy(to, from, size) };
        Ok(result
            .inspect_err(|error| log::debug!("staging a copy of {size} bytes: {error}"))
            .is_ok())
    }

    /// Calls `step` with a staging buffer, and the offset and length of each piece.
    fn in_staged_pieces(
        &self,
        size: usize,
        mut step: impl FnMut(*mut u8, usize, usize) -> Result<()>,
    ) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let buffer = self.staging_buffer()?;
        for offset in (0..size).step_by(STAGING_SIZE) {
            step(buffer.as_ptr(), offset, STAGING_SIZE.min(size - offset))?;
        }
        Ok(())
    }
}
