//! Whether host memory can change without a store to its own address.

use gcn_runtime::{DeviceAddress, PAGE, is_being_copied, is_file_or_shared, is_mapped};

use super::HostBytes;
use crate::device::{self, Device};
use crate::libgomp;

/// Whether `bytes` start in shared, managed or pinned memory, so that a kernel or a write through
/// another mapping could change them. In doubt, they do. This takes several system calls.
pub fn has_other_writers(bytes: HostBytes) -> bool {
    let start = bytes.range().start;
    let first = bytes.part(start..bytes.range().end.min(start + 1));
    let is_open_to = |device: &Device| {
        super::MANAGED.of(device).lock().covers(&first.range())
            || is_pinned(device, start)
            || may_be_managed_by_hip(device, first)
    };
    // Asking whether a shared page is readable also brings it in, so that the kernel can tell.
    first.is_readable()
        && (is_file_or_shared(start).unwrap_or(true) || device::all().iter().any(is_open_to))
}

/// Whether `word` is the address of host memory that ROCr knows nothing of.
pub fn is_ordinary(device: &Device, word: usize) -> bool {
    (PAGE..usize::MAX).contains(&word)
        && device.gpu().live_block_at(DeviceAddress(word)).is_none()
        && is_mapped(&(word..word + 1))
        && !is_pinned(device, word)
}

/// A large copy of ours pins pages too, for as long as it lasts, but shows them to no kernel.
fn is_pinned(device: &Device, address: usize) -> bool {
    let runtime = device.gpu().agent().runtime();
    !is_being_copied(address)
        && !matches!(runtime.allocation_at(address), Ok(None))
        && !is_being_copied(address)
}

/// The driver says the same of pages that a large copy once pinned, and under XNACK of all memory.
/// So its word counts only where HIP could have allocated them.
fn may_be_managed_by_hip(device: &Device, bytes: HostBytes) -> bool {
    !device.reaches_all_memory()
        && super::can_reach(device, bytes.range()).unwrap_or(true)
        && libgomp::file_named("libamdhip64").is_some()
        && libgomp::file_at(bytes.range().start).is_none()
}
