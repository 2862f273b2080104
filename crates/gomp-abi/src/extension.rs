//! The table through which `libgomp-gcn-ext.so` calls the plugin. Device numbers in it are OpenMP's.
//!
//! These types are part of `include/libgomp-plugin.h`, and so have C's names.

#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_uint, c_void};

/// The version of [`gcn_ext_table`].
pub const TABLE_VERSION: c_uint = 3;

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

/// What a construct or routine does with data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum gcn_ext_action {
    /// Maps its clauses, launches a kernel, and unmaps them.
    gcn_ext_compute,
    /// Maps its clauses until the matching `gcn_ext_end_data` on this thread.
    gcn_ext_begin_data,
    /// It has no clauses of its own.
    gcn_ext_end_data,
    gcn_ext_enter_data,
    gcn_ext_exit_data,
    gcn_ext_update,
    /// Maps its one clause to device memory that the program has allocated.
    gcn_ext_associate,
    /// Allocates, frees, copies or fills memory that need not be mapped.
    gcn_ext_raw,
}

/// A call that the program is making to libgomp. Its three lists have `count` entries.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct gcn_ext_call {
    pub action: gcn_ext_action,
    /// As the program spells it: `target update`, `acc data` or `acc_copyin`, say. It is never freed.
    pub name: *const c_char,
    pub is_nowait: bool,
    /// The return address.
    pub caller: usize,
    pub count: usize,
    pub addresses: *const usize,
    pub sizes: *const usize,
    /// The plugin may put another list here when the call is entered, which libgomp is to get.
    pub kinds: *const u16,
    /// libgomp's list of dependences, or null.
    pub depend: *const usize,
    /// These two start as null, and are the plugin's.
    pub outer: *mut gcn_ext_call,
    pub state: *const c_void,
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
    /// Starts the OMPT tool, and returns whether that or a tool of the plugin's follows regions.
    /// The plugin calls `context` on the thread that asks for an operation.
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
    /// From version 3 on. What this thread asks for is for `call`, which stays in place, until that
    /// is left. A `nowait` call that opens a region lasts until the region is closed.
    pub enter_call: unsafe extern "C" fn(call: *mut gcn_ext_call),
    /// `call` is the innermost that this thread has entered.
    pub leave_call: unsafe extern "C" fn(call: *mut gcn_ext_call),
}
