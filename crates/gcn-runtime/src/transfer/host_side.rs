//! The host side of a transfer.
//!
//! The program's buffers are not Rust slices: they may be uninitialised, and its other threads
//! may be using them. They may also be read-only, or device memory, or not there at all.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

use super::access::{self, Access};
use super::ordinary;
use crate::{DeviceAddress, Error, Gpu, PAGE, Result};

/// Host bytes that a transfer reads.
#[derive(Clone, Copy, Debug)]
pub struct HostSource<'a> {
    pub(super) span: Span,
    lifetime: PhantomData<&'a [u8]>,
}

/// Host bytes that a transfer writes.
#[derive(Clone, Copy, Debug)]
pub struct HostTarget<'a> {
    pub(super) span: Span,
    lifetime: PhantomData<&'a mut [u8]>,
}

/// The bytes of a source or of a target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub start: *mut u8,
    pub size: usize,
    pub access: Access,
    /// It is a slice of ours, and needs no checking.
    is_slice: bool,
}

// SAFETY: a span only names bytes, and `from_raw`'s contract for them holds on every thread.
unsafe impl Send for Span {}

impl HostSource<'_> {
    /// # Safety
    /// Those of the `size` bytes at `start` that exist may be read whenever the result is used, on
    /// any thread, and are not unmapped or protected while it is in use.
    pub unsafe fn from_raw(start: *const u8, size: usize) -> Self {
        let span = Span::new(start.cast_mut(), size, Access::Read);
        let lifetime = PhantomData;
        Self { span, lifetime }
    }

    /// At most `size` bytes from its start.
    #[must_use]
    pub fn first(self, size: usize) -> Self {
        let span = self.span.part(0, size.min(self.span.size));
        Self { span, ..self }
    }

    /// A copy of the bytes as they are now, or `None` if the host cannot read them.
    pub fn to_vec(&self) -> Option<Vec<u8>> {
        if !self.is_readable() {
            return None;
        }
        let Span { start, size, .. } = self.span;
        let mut bytes = vec![0; size];
        // SAFETY: the source was just found readable, and the vector is as long.
        unsafe { libc::memcpy(bytes.as_mut_ptr().cast(), start.cast(), size) };
        Some(bytes)
    }

    /// Whether the host can read all of it. If not, a transfer gives the result or the error.
    pub fn is_readable(&self) -> bool {
        self.span.is_open()
    }

    pub fn address(&self) -> usize {
        self.span.start.addr()
    }

    pub fn size(&self) -> usize {
        self.span.size
    }
}

impl HostTarget<'_> {
    /// # Safety
    /// Those of the `size` bytes at `start` that exist may be written whenever the result is used,
    /// on any thread, and are not unmapped or protected while it is in use.
    pub unsafe fn from_raw(start: *mut u8, size: usize) -> Self {
        let span = Span::new(start, size, Access::Write);
        let lifetime = PhantomData;
        Self { span, lifetime }
    }

    /// Whether the host can write all of it. If not, a transfer gives the result or the error.
    pub fn is_writable(&self) -> bool {
        self.span.is_open()
    }

    pub fn address(&self) -> usize {
        self.span.start.addr()
    }

    pub fn size(&self) -> usize {
        self.span.size
    }
}

impl<'a> From<&'a [u8]> for HostSource<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        // SAFETY: the slice is borrowed for as long.
        let mut source = unsafe { Self::from_raw(bytes.as_ptr(), bytes.len()) };
        source.span.is_slice = true;
        source
    }
}

impl<'a> From<&'a mut [u8]> for HostTarget<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the slice is borrowed for as long.
        let mut target = unsafe { Self::from_raw(bytes.as_mut_ptr(), bytes.len()) };
        target.span.is_slice = true;
        target
    }
}

impl Span {
    fn new(start: *mut u8, size: usize, access: Access) -> Self {
        Self {
            start,
            size,
            access,
            is_slice: false,
        }
    }

    /// # Panics
    /// If the part does not lie within the span.
    pub fn part(self, offset: usize, size: usize) -> Self {
        assert!(offset <= self.size && size <= self.size - offset);
        let start = self.start.wrapping_add(offset);
        Self {
            start,
            size,
            ..self
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start.addr()..self.start.addr().saturating_add(self.size)
    }

    /// Whether it is known to exist without a system call.
    pub fn is_ordinary(self) -> bool {
        self.is_slice || self.size == 0 || ordinary::contains(&self.range(), self.access)
    }

    /// Whether every byte allows the access.
    pub fn is_open(self) -> bool {
        // For a page or two, asking about each costs less.
        self.is_ordinary()
            || self.size > PAGE && access::populate(&self.range(), self.access)
            || access::first_refusal(self.range(), self.access).is_none()
    }

    /// Whether the driver can pin it, and harm nothing. It pins pages for writing, whichever way
    /// the copy goes: that fails for read-only ones, and dirties or duplicates those of a file.
    pub fn suits_pinning(self) -> bool {
        let range = self.range();
        let is_private = |address| {
            access::allows(address, Access::Read)
                && !access::is_file_or_shared(address).unwrap_or(false)
        };
        let may_be_dirtied = || {
            self.access == Access::Write
                || ordinary::contains(&range, Access::Write)
                || is_private(range.start) && is_private(range.end - 1)
        };
        self.is_slice || may_be_dirtied() && access::seems_to_allow(&range, Access::Write)
    }

    fn pages(self) -> impl Iterator<Item = (usize, Self)> {
        access::by_page(self.range()).map(move |page| {
            let offset = page.start - self.start.addr();
            (offset, self.part(offset, page.len()))
        })
    }

    /// # Safety
    /// The span is readable, and so are as many bytes at `other`.
    unsafe fn equals(self, other: *const u8) -> bool {
        // SAFETY: both sides are readable for this length, by this function's contract.
        unsafe { libc::memcmp(self.start.cast(), other.cast(), self.size) == 0 }
    }

    /// Copies from `from`, but writes to no page that holds its bytes already. So a copy that
    /// changes nothing succeeds even where the program has protected ordinary memory.
    ///
    /// # Safety
    /// The span is an open target's, and as many bytes at `from` are readable and lie elsewhere.
    pub unsafe fn store_changes(self, from: *const u8) {
        for (offset, page) in self.pages() {
            // SAFETY: the page lies in the span, and its offset is within the bytes at `from`.
            unsafe {
                if !page.equals(from.add(offset)) {
                    ptr::copy_nonoverlapping(from.add(offset), page.start, page.size);
                }
            }
        }
    }
}

impl Gpu {
    /// Whether the runtime allocated `range`, on any device or on the host, and so can copy it.
    pub(super) fn is_runtime_memory(&self, range: Range<usize>) -> Result<bool> {
        self.memory
            .check_range(DeviceAddress(range.start), range.len())?;
        let allocation = self.agent().runtime().allocation_at(range.start)?;
        Ok(allocation.is_some_and(|it| it.range.start <= range.start && range.end <= it.range.end))
    }

    /// Copies a source's bytes to a staging buffer.
    ///
    /// # Safety
    /// `buffer` is pinned, has room for them, and is the caller's alone.
    pub(super) unsafe fn read_host(&self, buffer: *mut u8, from: Span) -> Result<()> {
        if !from.is_ordinary() && !access::populate(&from.range(), Access::Read) {
            if self.is_runtime_memory(from.range())? {
                // SAFETY: both sides are the runtime's, so nothing is pinned for the copy.
                return Ok(unsafe { self.runtime_copy(buffer, from.start, from.size) }?);
            }
            if let Some(address) = access::first_refusal(from.range(), Access::Read) {
                return Err(Error::BadHostAddress { address });
            }
        }
        // SAFETY: the bytes were just found readable, and the buffer is as long.
        unsafe { ptr::copy_nonoverlapping(from.start, buffer, from.size) };
        Ok(())
    }

    /// Copies from a staging buffer to a target's bytes.
    ///
    /// # Safety
    /// `to` is a target's. `buffer` is pinned, holds as many bytes, and is the caller's alone.
    pub(super) unsafe fn write_host(&self, to: Span, buffer: *const u8) -> Result<()> {
        // SAFETY: each branch first finds out that the target allows what it does there, and no
        // page's offset and size reach past the buffer.
        unsafe {
            if to.is_ordinary() && !to.is_slice {
                to.store_changes(buffer);
            } else if to.is_slice || access::populate(&to.range(), Access::Write) {
                ptr::copy_nonoverlapping(buffer, to.start, to.size);
            } else if self.is_runtime_memory(to.range())? {
                self.runtime_copy(to.start, buffer, to.size)?;
            } else {
                for (offset, page) in to.pages() {
                    let (address, value) = (page.start.addr(), buffer.add(offset));
                    if access::allows(address, Access::Write) {
                        ptr::copy_nonoverlapping(value, page.start, page.size);
                    } else if !access::allows(address, Access::Read) {
                        return Err(Error::BadHostAddress { address });
                    } else if !page.equals(value) {
                        let device = self.info().ordinal;
                        return Err(Error::ReadOnlyHost { device, address });
                    }
                }
            }
        }
        Ok(())
    }
}
