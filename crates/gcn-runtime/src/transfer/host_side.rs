//! The host side of a transfer.
//!
//! The program's buffers are not Rust slices: they may be uninitialised, and its other threads
//! may be using them.

use std::marker::PhantomData;
use std::ops::Range;

use parking_lot::Mutex;

use crate::PAGE;

/// Host bytes that a transfer reads.
#[derive(Clone, Copy, Debug)]
pub struct HostSource<'a> {
    pub(super) start: *const u8,
    pub(super) size: usize,
    lifetime: PhantomData<&'a [u8]>,
}

/// Host bytes that a transfer writes.
#[derive(Clone, Copy, Debug)]
pub struct HostTarget<'a> {
    pub(super) start: *mut u8,
    pub(super) size: usize,
    lifetime: PhantomData<&'a mut [u8]>,
}

// SAFETY: whoever makes one promises that the bytes are valid for its lifetime, on any thread.
unsafe impl Send for HostSource<'_> {}
// SAFETY: as above.
unsafe impl Send for HostTarget<'_> {}

impl HostSource<'_> {
    /// # Safety
    /// `size` bytes at `start` are readable whenever the result is used.
    pub unsafe fn from_raw(start: *const u8, size: usize) -> Self {
        let lifetime = PhantomData;
        Self {
            start,
            size,
            lifetime,
        }
    }

    /// A copy of the bytes as they are now.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size];
        // SAFETY: the source is readable, and the vector is as long.
        unsafe { libc::memcpy(bytes.as_mut_ptr().cast(), self.start.cast(), self.size) };
        bytes
    }

    pub fn address(&self) -> usize {
        self.start.addr()
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl HostTarget<'_> {
    /// # Safety
    /// `size` bytes at `start` are writable whenever the result is used.
    pub unsafe fn from_raw(start: *mut u8, size: usize) -> Self {
        let lifetime = PhantomData;
        Self {
            start,
            size,
            lifetime,
        }
    }

    pub fn address(&self) -> usize {
        self.start.addr()
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl<'a> From<&'a [u8]> for HostSource<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        // SAFETY: the slice is borrowed for as long.
        unsafe { Self::from_raw(bytes.as_ptr(), bytes.len()) }
    }
}

impl<'a> From<&'a mut [u8]> for HostTarget<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the slice is borrowed for as long.
        unsafe { Self::from_raw(bytes.as_mut_ptr(), bytes.len()) }
    }
}

/// Host pages that the runtime is pinning, for any GPU.
static CLAIMED: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

/// The sole right to have some host pages pinned. ROCr can abort when two copies pin one page.
pub struct PageClaim(Range<usize>);

impl PageClaim {
    pub fn try_new(start: *const u8, size: usize) -> Option<Self> {
        let pages = start.addr() / PAGE..start.addr().saturating_add(size).div_ceil(PAGE);
        let mut claimed = CLAIMED.lock();
        if claimed
            .iter()
            .any(|other| other.start < pages.end && pages.start < other.end)
        {
            return None;
        }
        claimed.push(pages.clone());
        Some(Self(pages))
    }
}

impl Drop for PageClaim {
    fn drop(&mut self) {
        CLAIMED.lock().retain(|pages| *pages != self.0);
    }
}

/// Whether the range starts or ends in a read-only page, which the driver would refuse to pin.
///
/// Asking first spares the user an error message from ROCr. Before Linux 5.14 the answer is always
/// no, and the failed copy is repeated through a staging buffer instead.
pub fn is_read_only(start: *const u8, size: usize) -> bool {
    [start, start.wrapping_add(size - 1)]
        .into_iter()
        .any(|byte| {
            let page = byte
                .map_addr(|address| address / PAGE * PAGE)
                .cast_mut()
                .cast();
            // SAFETY: populating a page does not change its contents.
            let populate = |advice| unsafe { libc::madvise(page, PAGE, advice) } == 0;
            !populate(libc::MADV_POPULATE_WRITE) && populate(libc::MADV_POPULATE_READ)
        })
}

#[cfg(test)]
mod tests {
    use std::ptr::without_provenance;

    use super::*;

    #[test]
    fn ranges_that_share_a_page_exclude_each_other() {
        let claim = |start, size| PageClaim::try_new(without_provenance(start), size);
        let first = claim(10 * PAGE, PAGE + 1).unwrap();
        assert!(claim(12 * PAGE - 1, 100).is_none());
        assert!(claim(12 * PAGE, 100).is_some());
        drop(first);
        assert!(claim(12 * PAGE - 1, 100).is_some());
    }
}
