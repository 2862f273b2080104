//! The plugin's table, as `include/libgomp-plugin.h` declares it.

use std::ffi::{c_int, c_uint};
use std::num::NonZeroU32;

use crate::caller::Caller;
use crate::libgomp::{self, Memcpy, Pointer, Sizes};

const TABLE_VERSION: c_uint = 1;

/// Below 2^28.
pub type RegionKey = NonZeroU32;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Context {
    pub caller: Caller,
    pub region: Option<RegionKey>,
}

#[repr(C)]
pub struct Array {
    pub device: c_int,
    pub base: Pointer,
    pub offsets: Sizes,
    pub dimensions: Sizes,
}

#[repr(C)]
pub struct PeerCopy {
    pub to: Array,
    pub from: Array,
    pub element_size: usize,
    pub rank: usize,
    pub volume: Sizes,
    pub initial_device: c_int,
    pub libgomp_memcpy: Memcpy,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Plugin {
    pub has_device: extern "C" fn(device: c_int) -> bool,
    pub copy: unsafe extern "C" fn(copy: &PeerCopy) -> bool,
    pub start_tool:
        extern "C" fn(initial_device: c_int, context: extern "C" fn() -> Context) -> bool,
    pub open_region: extern "C" fn(
        device: c_int,
        kind: c_uint,
        caller: Caller,
        begins_now: bool,
    ) -> Option<RegionKey>,
    pub close_region: extern "C" fn(device: c_int, key: RegionKey),
    pub report_association:
        extern "C" fn(device: c_int, host: Pointer, address: Pointer, size: usize),
}

impl Plugin {
    /// `None` if no GCN plugin is loaded, or it is GCC's.
    pub fn find() -> Option<Self> {
        type GetTable = extern "C" fn(c_uint) -> Option<&'static Plugin>;
        let library = libgomp::loaded(c"libgomp-plugin-gcn.so.1")?;
        // SAFETY: the handle is open, and that is the function's type.
        let get_table = unsafe { libgomp::function::<GetTable>(library, c"gcn_ext_get_table") }?;
        get_table(TABLE_VERSION).copied()
    }
}
