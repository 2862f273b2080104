//! The table through which `libgomp-gcn-ext.so` calls the plugin. Device numbers in it are OpenMP's.
//!
//! These types are part of `include/libgomp-plugin.h`, and so have C's names.

#![allow(non_camel_case_types)]

use std::ffi::{c_int, c_uint, c_void};

/// The version of [`gcn_ext_table`].
pub const TABLE_VERSION: c_uint = 2;

/// Stands for every device of the plugin's.
pub const ALL_DEVICES: c_int = -1;

/// A region's key is below this, so that the extension library can keep one in an `int` beside a
/// mark.
pub const KEY_LIMIT: u32 = 1 << 28;

/// What the program is doing on some thread, or in the task that the thread is running.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct gcn_ext_context {
    /// The return address of the OpenMP routine that is being called, or zero.
    pub caller: usize,
    /// The key of the region that is being executed, or zero.
    pub region: u32,
}

/// One side of a copy. Both lists have an entry for each dimension.
#[repr(C)]
pub struct gcn_ext_array {
    pub device: c_int,
    pub base: *const c_void,
    pub offsets: *const usize,
    pub dimensions: *const usize,
}

/// The arguments of `omp_target_memcpy_rect`, and a way to the devices of other plugins.
#[repr(C)]
pub struct gcn_ext_copy {
    pub to: gcn_ext_array,
    pub from: gcn_ext_array,
    pub element_size: usize,
    pub rank: usize,
    pub volume: *const usize,
    pub initial_device: c_int,
    /// libgomp's own `omp_target_memcpy`.
    pub libgomp_memcpy: unsafe extern "C" fn(
        *mut c_void,
        *const c_void,
        usize,
        usize,
        usize,
        c_int,
        c_int,
    ) -> c_int,
}

/// The interface between the plugin and its extension library. Later versions only add members.
#[repr(C)]
pub struct gcn_ext_table {
    /// Whether a device is the plugin's, and has been initialised.
    pub has_device: extern "C" fn(device: c_int) -> bool,
    /// Copies between two devices, of which one at least is the plugin's.
    pub copy: unsafe extern "C" fn(copy: *const gcn_ext_copy) -> bool,
    /// Starts the OMPT tool, and returns whether there is one. The plugin calls `context` on the
    /// thread that asks for an operation.
    pub start_tool:
        extern "C" fn(initial_device: c_int, context: extern "C" fn() -> gcn_ext_context) -> bool,
    /// Returns a key below 2^28 for a region of an `ompt_target_t` kind, or zero if no tool
    /// listens. Unless it begins now, it does with its first operation.
    pub open_region:
        extern "C" fn(device: c_int, kind: c_uint, caller: usize, begins_now: bool) -> u32,
    pub close_region: extern "C" fn(device: c_int, key: u32),
    /// Reports `omp_target_associate_ptr`, or with a null `address` its opposite.
    pub report_association:
        extern "C" fn(device: c_int, host: *const c_void, address: *const c_void, size: usize),
    /// From version 2 on. Gives back the memory that a device, or with -1 each, keeps for reuse.
    pub pause: extern "C" fn(device: c_int),
}
