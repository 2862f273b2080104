//! Host memory that GPUs can reach: managed, page-locked, or all of it.

#![allow(unsafe_code)]

mod chunked_heap;
mod frames;
mod host_bytes;
mod writers;

use std::ops::Range;
use std::ptr;
use std::sync::LazyLock;

use gcn_runtime::hsa::{self, HostAllocation, Status};
use gcn_runtime::{DeviceAddress, PAGE, is_mapped};
use parking_lot::Mutex;

use crate::device::{self, Device, PerDevice};
use crate::error::{Error, Result};
use chunked_heap::ChunkedHeap;
pub use frames::{Backtrace, FrameMark};
pub use host_bytes::HostBytes;
pub use writers::{has_other_writers, is_ordinary};

/// Without XNACK the driver makes a whole chunk resident, so it is kept modest.
const MANAGED_CHUNK: usize = 64 << 20;

/// Memory that has one address on the host and on one device, and migrates between them.
static MANAGED: PerDevice<Mutex<ChunkedHeap<AnonymousPages>>> = PerDevice::new();

struct AnonymousPages(Range<usize>);

impl AnonymousPages {
    fn new(size: usize) -> Result<Self> {
        let (access, kind) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
        );
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, access, kind, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Error::CannotMap {
                size,
                cause: std::io::Error::last_os_error(),
            });
        }
        Ok(Self(start.expose_provenance()..start.addr() + size))
    }
}

impl Drop for AnonymousPages {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and the heap drops a chunk only when all of it is free.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.0.start), self.0.len()) };
    }
}

pub fn allocate_managed(device: &Device, size: usize) -> Result<Option<usize>> {
    let agent = device.gpu().agent();
    MANAGED.of(device).lock().allocate(size, |size| {
        if !agent.runtime().supports_svm() {
            return Err(Error::NoManagedMemory);
        }
        let pages = AnonymousPages::new(size.max(MANAGED_CHUNK).next_multiple_of(PAGE))?;
        agent.share(pages.0.clone())?;
        Ok(Some((pages.0.clone(), pages)))
    })
}

/// Whether the device's kernels can use all of `range` as it is.
pub fn can_reach(device: &Device, range: Range<usize>) -> Result<bool> {
    let agent = device.gpu().agent();
    let runtime = agent.runtime();
    if MANAGED.of(device).lock().covers(&range) {
        return Ok(true);
    }
    // Memory that is merely pinned has another address on the device, and is passed over here.
    if let Some(known) = runtime
        .allocation_at(range.start)?
        .filter(|known| known.range.contains(&range.start))
    {
        let is_open = known.owner == agent.id() || known.accessible_to.contains(&agent.id());
        return Ok(is_open && range.end <= known.range.end);
    }
    Ok(is_mapped(&range)
        && (runtime.shares_all_memory()
            || runtime.supports_svm() && agent.is_shared(pages_of(&range)).unwrap_or(false)))
}

pub fn pages_of(range: &Range<usize>) -> Range<usize> {
    range.start / PAGE * PAGE..range.end.div_ceil(PAGE).saturating_mul(PAGE)
}

/// libgomp names whichever device is the default now, so each is asked.
pub fn free_managed(start: usize) -> Result<()> {
    let freed = MANAGED.iter().any(|heap| heap.lock().free(start));
    freed.then_some(()).ok_or(Error::NotAllocated {
        address: DeviceAddress(start),
        kind: "managed",
    })
}

/// Copies to and from this memory need no pinning by the driver.
static PAGE_LOCKED: LazyLock<Mutex<ChunkedHeap<HostAllocation>>> = LazyLock::new(Mutex::default);

/// `None` means that memory, or the limit on locked memory, has run out.
pub fn allocate_page_locked(size: usize) -> Result<Option<usize>> {
    let gpu = device::get(0)?.gpu();
    PAGE_LOCKED.lock().allocate(size, |size| {
        let size = size.next_multiple_of(PAGE);
        let chunk = match gpu.allocate_pinned(size) {
            Err(gcn_runtime::Error::Hsa(hsa::Error::Call {
                status: Status::Exhausted,
                ..
            })) => return Ok(None),
            result => result?,
        };
        // The driver lets its pages move. OpenMP's `pinned` trait promises that they stay.
        // SAFETY: the range is the chunk's, and locking does not change its contents.
        let locked = unsafe { libc::mlock(chunk.as_ptr().cast(), size) } == 0;
        let start = chunk.as_ptr().expose_provenance();
        Ok(locked.then_some((start..start + size, chunk)))
    })
}

pub fn free_page_locked(start: usize) -> Result<()> {
    let freed = PAGE_LOCKED.lock().free(start);
    freed.then_some(()).ok_or(Error::NotAllocated {
        address: DeviceAddress(start),
        kind: "page-locked",
    })
}

/// Gives back what is kept for reuse on `device`, and the page-locked memory that is.
pub fn release_idle(device: &Device) {
    MANAGED.of(device).lock().release_spare();
    PAGE_LOCKED.lock().release_spare();
    device.gpu().release_resources();
}

/// Whether the program holds managed or page-locked memory, which kernels can use unmapped.
pub fn any_is_allocated() -> bool {
    !PAGE_LOCKED.lock().is_empty() || MANAGED.iter().any(|heap| !heap.lock().is_empty())
}
