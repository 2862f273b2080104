//! Whether host memory can change without a store to its own address.

use gcn_runtime::is_file_or_shared;

use super::HostBytes;
use crate::device::{self, Device};

/// Whether `bytes` start in shared, managed or pinned memory, so that a kernel or a write through
/// another mapping could change them. In doubt, they do. This takes several system calls.
pub fn has_other_writers(bytes: HostBytes) -> bool {
    let start = bytes.range().start;
    let first = bytes.part(start..bytes.range().end.min(start + 1));
    let is_open_to = |device: &Device| {
        let is_known = device.gpu().agent().runtime().allocation_at(start);
        !matches!(is_known, Ok(None))
            || super::MANAGED.of(device).lock().covers(&first.range())
            // Under XNACK, the driver would say this of all memory.
            || !device.reaches_all_memory()
                && super::can_reach(device, first.range()).unwrap_or(true)
    };
    // Asking whether a shared page is readable also brings it in, so that the kernel can tell.
    first.is_readable()
        && (is_file_or_shared(start).unwrap_or(true) || device::all().iter().any(is_open_to))
}
