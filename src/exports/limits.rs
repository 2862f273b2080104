//! What libgomp 17 asks about a device: where it is, and how large a launch can be.
//!
//! Launches have one dimension, so all others have the size 1.

use std::ffi::c_int;

use gcn_runtime::{MOST_THREADS, topology};

use crate::device;
use crate::process::boundary;

/// Returns the NUMA node that `device` is attached to, or -1 if the system does not say.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_get_numa_node(device: c_int) -> c_int {
    boundary::report_or(-1, || {
        let address = device::get(device)?.gpu().agent().pci_address();
        let node = address.ok().and_then(topology::numa_node);
        Ok(node.map_or(-1, c_int::from))
    })
}

/// Returns an upper bound on a region's teams in dimension `dim`, or -1 for no such device.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_supported_teams_dim(device: c_int, dim: c_int) -> c_int {
    // Teams for which the GPU has no room take turns.
    bound(device, dim, c_int::MAX)
}

/// Returns an upper bound on a team's threads in dimension `dim`, or -1 for no such device.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_supported_threads_dim(device: c_int, dim: c_int) -> c_int {
    bound(device, dim, MOST_THREADS.cast_signed())
}

fn bound(device: c_int, dim: c_int, in_first_dimension: c_int) -> c_int {
    boundary::report_or(-1, || {
        device::get(device)?;
        Ok(if dim == 0 { in_first_dimension } else { 1 })
    })
}
