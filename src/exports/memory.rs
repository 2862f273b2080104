//! Memory and contiguous transfers.

use std::ffi::{c_int, c_void};
use std::ptr;

use gcn_runtime::{DeviceAddress, HostSource, HostTarget};

use super::resolved_by;
use crate::copy::{Transfer, read_ahead};
use crate::process::boundary;
use crate::queue::{construct, fill, nowait, unfilled};
use crate::{device, fallback, memory};

fn host_pointer(address: Option<usize>) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address.unwrap_or(0))
}

/// Allocates device memory, or returns null. Even an empty block has an address of its own.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_alloc(device: c_int, size: usize) -> *mut c_void {
    boundary::report_or(ptr::null_mut(), || {
        fallback::check_for_gcn_images()?;
        let block = device::get(device)?.allocate(size)?;
        construct::note_allocation(block, size);
        Ok(block.as_ptr())
    })
}

/// Releases a block obtained from `GOMP_OFFLOAD_alloc`. No queued work may still use it.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_free(device: c_int, block: *mut c_void) -> bool {
    construct::note_free();
    read_ahead::forget();
    let free = || {
        unfilled::forget(DeviceAddress::from_ptr(block));
        device::get(device)?.free(DeviceAddress::from_ptr(block))
    };
    block.is_null() || boundary::release(free)
}

/// # Safety
/// `size` bytes at `from` are readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_host2dev(
    device: c_int,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
) -> bool {
    // SAFETY: the contract makes the bytes readable, and the copy ends before we return.
    let from = unsafe { HostSource::from_raw(from.cast(), size) };
    let to = DeviceAddress::from_ptr(to);
    boundary::report(|| {
        let device = device::get(device)?;
        if fill::try_copy(device, to, from)? {
            return Ok(());
        }
        nowait::await_ordered_before_upload(device, to);
        Transfer::ToDevice { to, from }.run(device)
    })
}

/// # Safety
/// `size` bytes at `to` are writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_dev2host(
    device: c_int,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
) -> bool {
    // SAFETY: the contract makes the bytes writable, and the copy ends before we return.
    let to = unsafe { HostTarget::from_raw(to.cast(), size) };
    let (from, depth) = (DeviceAddress::from_ptr(from), (&raw const to).addr());
    boundary::report(|| {
        let device = device::get(device)?;
        nowait::await_ordered(device);
        unfilled::before_use(device.gpu(), [from])?;
        read_ahead::download(device, to, from, depth)
    })
}

/// Copies within one device.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_dev2dev(
    device: c_int,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
) -> bool {
    let (to, from) = (DeviceAddress::from_ptr(to), DeviceAddress::from_ptr(from));
    boundary::report(|| Transfer::Within { to, from, size }.run(device::get(device)?))
}

/// Sets device memory to the low byte of `value`.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_memset(
    device: c_int,
    start: *mut c_void,
    value: c_int,
    size: usize,
) -> bool {
    let (start, value) = (DeviceAddress::from_ptr(start), value.to_le_bytes()[0]);
    boundary::report(|| Transfer::Fill { start, value, size }.run(device::get(device)?))
}

/// Allocates memory that the host and `device` both use at one address, or returns null.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_managed_alloc(device: c_int, size: usize) -> *mut c_void {
    boundary::report_or(ptr::null_mut(), || {
        memory::allocate_managed(device::get(device)?, size).map(host_pointer)
    })
}

/// # Safety
/// Nothing uses `block` any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_managed_free(_device: c_int, block: *mut c_void) -> bool {
    boundary::release(|| memory::free_managed(block.addr()))
}

/// Returns 1 if kernels on `device` can use the whole range without mapping it, else 0.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_is_accessible_ptr(
    device: c_int,
    start: *const c_void,
    size: usize,
) -> c_int {
    boundary::report_or(0, || {
        let range = start.addr()..start.addr().saturating_add(size.max(1));
        Ok(memory::can_reach(device::get(device)?, range)?.into())
    })
}

/// Stores the address of new page-locked memory in `*block`, or null if there is no more.
///
/// libgomp refuses to choose between two plugins that offer this, so it is hidden on a machine
/// that has NVIDIA's driver.
///
/// # Safety
/// `block` is valid for writing.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_page_locked_host_alloc(
    block: *mut *mut c_void,
    size: usize,
) -> bool {
    resolved_by!(GOMP_OFFLOAD_page_locked_host_alloc, find_page_locked_alloc)
}

extern "C" fn find_page_locked_alloc()
-> Option<unsafe extern "C" fn(*mut *mut c_void, usize) -> bool> {
    unsafe extern "C" fn allocate(block: *mut *mut c_void, size: usize) -> bool {
        boundary::report(|| {
            let address = memory::allocate_page_locked(size)?;
            // SAFETY: the export's contract makes `block` valid for writing.
            unsafe { *block = host_pointer(address) };
            Ok(())
        })
    }
    (!std::path::Path::new("/dev/nvidiactl").exists()).then_some(allocate)
}

/// # Safety
/// Nothing uses `block` any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_page_locked_host_free(block: *mut c_void) -> bool {
    boundary::release(|| memory::free_page_locked(block.addr()))
}
