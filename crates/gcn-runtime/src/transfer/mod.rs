//! Contiguous transfers, all made with `hsa_memory_copy`.
//!
//! The runtime pins pageable memory for each copy, which costs four driver calls. So small
//! transfers pass through a buffer that is pinned already. Large ones go directly where they can,
//! and through that buffer, piece by piece, where they cannot.

#![allow(unsafe_code)]

mod host_side;
mod peer;
mod rectangle;
mod staging;

use std::ptr;

pub use host_side::{HostSource, HostTarget};
use host_side::{PageClaim, is_read_only};
pub use rectangle::{Shape, Strided};
use staging::STAGING_SIZE;
pub(crate) use staging::StagingPool;

use crate::address::host_size;
use crate::{DeviceAddress, Gpu, Result};

impl Gpu {
    /// Copies from the host to the device.
    pub fn upload<'a>(&self, to: DeviceAddress, from: impl Into<HostSource<'a>>) -> Result<()> {
        let HostSource { start, size, .. } = from.into();
        self.memory.check_range(to, size)?;
        if size > STAGING_SIZE && !is_read_only(start, size) {
            // SAFETY: a `HostSource` is readable.
            if unsafe { self.try_direct(to.as_ptr(), start, start, size) } {
                return Ok(());
            }
        }
        self.in_staged_pieces(size, |buffer, offset, length| {
            // SAFETY: the piece lies in the source and fits the buffer, which is ours and pinned.
            unsafe {
                ptr::copy_nonoverlapping(start.add(offset), buffer, length);
                self.agent()
                    .runtime()
                    .copy(to.offset(offset).as_ptr(), buffer, length)
            }
        })
    }

    /// Copies from the device to the host.
    pub fn download<'a>(&self, to: impl Into<HostTarget<'a>>, from: DeviceAddress) -> Result<()> {
        let HostTarget { start, size, .. } = to.into();
        self.memory.check_range(from, size)?;
        // SAFETY: a `HostTarget` is writable.
        if size > STAGING_SIZE && unsafe { self.try_direct(start, from.as_ptr(), start, size) } {
            return Ok(());
        }
        self.in_staged_pieces(size, |buffer, offset, length| {
            // SAFETY: the piece lies in the target and fits the buffer, which is ours and pinned.
            unsafe {
                self.agent()
                    .runtime()
                    .copy(buffer, from.offset(offset).as_ptr(), length)?;
                ptr::copy_nonoverlapping(buffer, start.add(offset), length);
            }
            Ok(())
        })
    }

    /// Copies within this device.
    pub fn copy(&self, to: DeviceAddress, from: DeviceAddress, size: usize) -> Result<()> {
        self.memory.check_range(to, size)?;
        self.memory.check_range(from, size)?;
        if size > 0 {
            // SAFETY: both sides are device memory.
            unsafe {
                self.agent()
                    .runtime()
                    .copy(to.as_ptr(), from.as_ptr(), size)
            }?;
        }
        Ok(())
    }

    /// Sets `size` bytes to `value`.
    pub fn fill(&self, start: DeviceAddress, value: u8, size: usize) -> Result<()> {
        self.memory.check_range(start, size)?;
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
                self.agent()
                    .runtime()
                    .copy(start.offset(offset).as_ptr(), buffer, length)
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

    /// Lets the runtime pin the pages at `host`, unless another copy is doing so. Returns whether
    /// the copy was made.
    ///
    /// # Safety
    /// `host` is `to` or `from`, and valid for that use. The other is device memory.
    unsafe fn try_direct(
        &self,
        to: *mut u8,
        from: *const u8,
        host: *const u8,
        size: usize,
    ) -> bool {
        let Some(_claim) = PageClaim::try_new(host, size) else {
            return false;
        };
        // SAFETY: as the caller promises, and the claim keeps other copies off these pages.
        let result = unsafe { self.agent().runtime().copy(to, from, size) };
        result
            .inspect_err(|error| log::debug!("staging a copy of {size} bytes: {error}"))
            .is_ok()
    }

    /// Calls `step` with a staging buffer, and the offset and length of each piece.
    fn in_staged_pieces(
        &self,
        size: usize,
        mut step: impl FnMut(*mut u8, usize, usize) -> hsa::Result<()>,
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
