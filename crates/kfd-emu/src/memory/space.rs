//! The page table: buffers, their addresses, and the GPUs that they are mapped to.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ops::Range;

use rangemap::RangeMap;

use super::span::Span;
use super::svm::Svm;
use super::{PageFault, Place, Vram, host};
use crate::counters::COUNTERS;
use crate::gpu::{Gpu, GpuSet, MAX_GPUS};
use crate::os::{Errno, Mapping, PAGE, to_usize};

/// The end of the addresses that a process can use, on the host or on a GPU.
const ADDRESS_LIMIT: u64 = 1 << 47;

/// The pages from `address`, which must start one, to at least `length` bytes further.
pub fn page_range(address: u64, length: u64) -> Option<Range<u64>> {
    let end = address.checked_add(length.checked_next_multiple_of(PAGE)?)?;
    (address.is_multiple_of(PAGE) && address < end && end <= ADDRESS_LIMIT).then_some(address..end)
}

/// What ROCr calls a buffer by. Never reused.
pub type Handle = u64;

/// The memory behind a buffer.
pub enum Backing {
    Vram(Vram),
    /// Host memory that the driver provides, and that the program maps through a device file.
    Shared(Mapping),
    /// The program's own pages, from this host address on.
    User(u64),
    /// The doorbell page. Only the host rings doorbells here.
    Doorbells,
}

/// One allocation.
pub struct Buffer {
    /// Its GPU address, or 0 if it has none.
    pub address: u64,
    /// A whole number of pages.
    pub size: u64,
    pub owner: Gpu,
    pub writable: bool,
    pub fine_grained: bool,
    pub mapped: GpuSet,
    pub backing: Backing,
}

impl Buffer {
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    pub fn place(&self) -> Place {
        match self.backing {
            Backing::Vram(_) => Place::Vram(self.owner),
            _ => Place::Host,
        }
    }
}

/// Where a run of GPU addresses leads.
pub enum Extent<'a> {
    Host(Span<'a>),
    Vram(Gpu, &'a Vram, Range<usize>),
}

impl<'a> Extent<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Host(span) => span.len(),
            Self::Vram(_, _, range) => range.len(),
        }
    }

    pub fn place(&self) -> Place {
        match *self {
            Self::Host(_) => Place::Host,
            Self::Vram(gpu, ..) => Place::Vram(gpu),
        }
    }

    /// The bytes, for reading and writing.
    pub fn span(&self) -> Span<'a> {
        match self {
            Self::Host(span) => *span,
            Self::Vram(_, vram, range) => vram.span(range.clone(), false),
        }
    }

    /// The bytes, all of which the caller will write.
    pub fn overwrite(&self) -> Span<'a> {
        match self {
            Self::Host(span) => *span,
            Self::Vram(_, vram, range) => vram.span(range.clone(), true),
        }
    }

    /// Whether this is VRAM that has never been used.
    pub fn is_untouched(&self) -> bool {
        matches!(self, Self::Vram(_, vram, range) if vram.is_untouched(range))
    }
}

/// Everything that the GPUs of a process can address.
#[derive(Default)]
pub struct AddressSpace {
    buffers: HashMap<Handle, Buffer>,
    addresses: RangeMap<u64, Handle>,
    last_handle: Handle,
    vram_used: [u64; MAX_GPUS],
    pub svm: Svm,
}

impl AddressSpace {
    pub fn insert(&mut self, buffer: Buffer) -> Result<Handle, Errno> {
        let handle = self.last_handle + 1;
        if buffer.address != 0 {
            let range = page_range(buffer.address, buffer.size).ok_or(Errno::INVALID)?;
            if self.addresses.overlaps(&range) {
                return Err(Errno(libc::EADDRINUSE));
            }
            // Whatever the host had here is gone, though we may not have seen it go.
            self.svm.forget(range.clone());
            self.addresses.insert(range, handle);
        }
        if let Place::Vram(gpu) = buffer.place() {
            self.vram_used[gpu.index()] += buffer.size;
            COUNTERS.vram_bytes.add(buffer.size);
            COUNTERS.vram_allocations.add(1);
        }
        COUNTERS.live_buffers.add(1);
        self.buffers.insert(handle, buffer);
        self.last_handle = handle;
        Ok(handle)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<Buffer, Errno> {
        let buffer = self.buffers.remove(&handle).ok_or(Errno::INVALID)?;
        if buffer.address != 0 {
            self.addresses.remove(buffer.addresses());
        }
        if let Place::Vram(gpu) = buffer.place() {
            self.vram_used[gpu.index()] -= buffer.size;
            COUNTERS.vram_bytes.subtract(buffer.size);
        }
        COUNTERS.live_buffers.subtract(1);
        Ok(buffer)
    }

    pub fn buffer_mut(&mut self, handle: Handle) -> Result<&mut Buffer, Errno> {
        self.buffers.get_mut(&handle).ok_or(Errno::INVALID)
    }

    pub fn vram_used(&self, gpu: Gpu) -> u64 {
        self.vram_used[gpu.index()]
    }

    /// The host pages that an SVM request names, if they can be shared.
    pub fn svm_range(&self, address: u64, length: u64) -> Result<Range<u64>, Errno> {
        let range = page_range(address, length).ok_or(Errno::INVALID)?;
        if !host::is_mapped(address, length) {
            return Err(Errno::BAD_ADDRESS);
        }
        let is_drivers = |(_, handle)| !matches!(self.buffers[handle].backing, Backing::User(_));
        match self.addresses.overlapping(&range).any(is_drivers) {
            true => Err(Errno::BAD_ADDRESS),
            false => Ok(range),
        }
    }

    /// Whether a wave might be using host pages in `range` without their being a buffer.
    pub(super) fn may_reach_host_pages(&self, range: &Range<u64>) -> bool {
        self.svm.xnack || self.svm.overlaps(range)
    }

    /// The memory at `address`, if it is VRAM or has been mapped to some GPU.
    pub fn place_of(&self, address: u64) -> Option<Place> {
        match self.buffer_at(address) {
            Some(buffer) if buffer.place() == Place::Host && buffer.mapped.is_empty() => None,
            Some(buffer) => Some(buffer.place()),
            None => self.svm.is_registered(address).then_some(Place::Host),
        }
    }

    /// Makes the VRAM at these addresses read as it did when it was new.
    pub fn spoil(&self, addresses: &Range<u64>) {
        if let Some(buffer) = self.buffer_at(addresses.start)
            && let Backing::Vram(vram) = &buffer.backing
        {
            let end = buffer.size.min(addresses.end - buffer.address);
            vram.spoil(to_usize(addresses.start - buffer.address)..to_usize(end));
        }
    }

    /// Whether a GPU has a way to any of these host pages.
    pub(super) fn shares(&self, pages: &Range<u64>) -> bool {
        self.may_reach_host_pages(pages) || self.addresses.overlaps(pages)
    }

    pub(super) fn buffer_at(&self, address: u64) -> Option<&Buffer> {
        self.buffers.get(self.addresses.get(&address)?)
    }

    /// Translates as many of the `length` bytes at `address` as lie together: at least one.
    pub(super) fn translate(
        &self,
        gpu: Gpu,
        address: u64,
        length: u64,
        write: bool,
    ) -> Result<Extent<'_>, PageFault> {
        let absent = PageFault::not_present(address);
        let Some(buffer) = self.buffer_at(address) else {
            return self.translate_svm(gpu, address, length, write);
        };
        if !buffer.mapped.contains(gpu) {
            return Err(absent);
        }
        if write && !buffer.writable {
            return Err(PageFault::read_only(address));
        }
        let offset = address - buffer.address;
        let length = length.min(buffer.size - offset);
        let range = to_usize(offset)..to_usize(offset + length);
        let host_address = match &buffer.backing {
            Backing::Vram(vram) => return Ok(Extent::Vram(buffer.owner, vram, range)),
            Backing::Doorbells => return Err(absent),
            Backing::Shared(mapping) => mapping.address(),
            // ROCr's own allocations are the ones whose two addresses agree.
            Backing::User(start) if *start == buffer.address => to_usize(*start),
            Backing::User(start) => {
                return Self::host_pages(start + offset, length, write)
                    .map_err(|fault| PageFault { address, ..fault });
            }
        };
        // SAFETY: the range is within the buffer, which cannot be freed while `self` is borrowed.
        // We own a shared mapping. ROCr's pages were writable when they were pinned, and it unmaps
        // them only after freeing their buffer.
        let span = unsafe { Span::new(host_address + range.start, range.len()) };
        Ok(Extent::Host(span))
    }

    fn translate_svm(
        &self,
        gpu: Gpu,
        address: u64,
        length: u64,
        write: bool,
    ) -> Result<Extent<'_>, PageFault> {
        let absent = PageFault::not_present(address);
        let mut range = address..address.saturating_add(length).min(ADDRESS_LIMIT);
        if range.is_empty() {
            return Err(absent);
        }
        if let Some((next_buffer, _)) = self.addresses.overlapping(&range).next() {
            range.end = next_buffer.start;
        }
        let permission = self.svm.permission(gpu, &range).ok_or(absent)?;
        if write && !permission.writable {
            return Err(PageFault::read_only(address));
        }
        Self::host_pages(address, permission.end - address, write)
    }

    /// Pages that the program may have unmapped or protected since it gave them to a GPU.
    fn host_pages<'a>(address: u64, length: u64, write: bool) -> Result<Extent<'a>, PageFault> {
        let length = host::accessible(address, length, write)?;
        // SAFETY: the pages allowed this kind of access just now, and a translation is used for
        // no stronger kind, and for one time slice at most. A program that takes them away within
        // it has a data race of its own, and gets a segmentation fault for it.
        let span = unsafe { Span::new(to_usize(address), to_usize(length)) };
        Ok(Extent::Host(span))
    }
}
