//! `omp_pause_resource`, which in libgomp does nothing for a device.

use std::ffi::c_int;

use gomp_abi::extension::ALL_DEVICES;

use crate::caller::{Caller, export};
use crate::libgomp::Libgomp;
use crate::plugin;

fn pause_one(caller: Caller, kind: c_int, device: c_int) -> c_int {
    let libgomp = Libgomp::of(caller);
    // SAFETY: libgomp checks both numbers.
    let status = unsafe { libgomp.omp_pause_resource(kind, device) };
    if status == 0
        && libgomp.is_gnu()
        && let Some(plugin) = plugin::find()
        && let Some(device) = libgomp.resolve(device)
    {
        (plugin.pause)(device);
    }
    status
}

/// Programs call this before `fork`, so it must not make libgomp load its plugins.
fn pause_all(caller: Caller, kind: c_int) -> c_int {
    // SAFETY: libgomp takes any kind.
    let status = unsafe { Libgomp::of(caller).omp_pause_resource_all(kind) };
    if status == 0
        && let Some(plugin) = plugin::find()
    {
        (plugin.pause)(ALL_DEVICES);
    }
    status
}

export! {
    fn omp_pause_resource(caller; kind: c_int, device: c_int) -> c_int {
        pause_one(caller, kind, device)
    }
}

export! {
    fn omp_pause_resource_all(caller; kind: c_int) -> c_int {
        pause_all(caller, kind)
    }
}

// libgomp's Fortran routines call its C ones directly, and not through us.

export! {
    fn omp_pause_resource_(caller; kind: &c_int, device: &c_int) -> c_int {
        pause_one(caller, *kind, *device)
    }
}

export! {
    fn omp_pause_resource_all_(caller; kind: &c_int) -> c_int {
        pause_all(caller, *kind)
    }
}
