//! What `libgomp-gcn-ext.so` calls. Device numbers here are OpenMP's, not the plugin's ordinals.

use std::ffi::{c_int, c_uint, c_void};
use std::{ptr, slice};

use gcn_runtime::DeviceAddress;

use crate::copy::{Array, OtherDevices, PeerCopy, Rectangle, Transfer};
use crate::device;
use crate::error::Error;
use crate::process::boundary;
use crate::tools::ompt::{self, Ompt, Tool, gcn_ext_context};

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

/// Version 1 of the interface between the plugin and its extension library.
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
}

/// Returns that `version` of the table for `libgomp-gcn-ext.so`, or null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn gcn_ext_get_table(version: c_uint) -> *const gcn_ext_table {
    static TABLE: gcn_ext_table = gcn_ext_table {
        has_device,
        copy,
        start_tool,
        open_region,
        close_region,
        report_association,
    };
    if version == 1 {
        &raw const TABLE
    } else {
        ptr::null()
    }
}

extern "C" fn has_device(device: c_int) -> bool {
    device.try_into().ok().and_then(device::numbered).is_some()
}

extern "C" fn start_tool(
    initial_device: c_int,
    context: extern "C" fn() -> gcn_ext_context,
) -> bool {
    let mut has_tool = false;
    boundary::release(|| {
        ompt::connect_extension(context);
        has_tool = Tool::start(|| initial_device).is_some();
        Ok(())
    });
    has_tool
}

/// Does `work` if a tool listens to `device`. A child of `fork` reports nothing.
fn with_ompt(device: c_int, work: impl FnOnce(&'static Ompt)) {
    boundary::release(|| {
        let device = device.try_into().ok().and_then(device::numbered);
        if let Some(ompt) = Tool::active()
            .and(device)
            .and_then(|device| device.observer())
        {
            work(ompt);
        }
        Ok(())
    });
}

extern "C" fn open_region(device: c_int, kind: c_uint, caller: usize, begins_now: bool) -> u32 {
    let mut key = 0;
    with_ompt(device, |ompt| {
        key = ompt.open_region(kind, caller, begins_now)
    });
    key
}

extern "C" fn close_region(device: c_int, key: u32) {
    with_ompt(device, |ompt| ompt.close_region(key));
}

extern "C" fn report_association(
    device: c_int,
    host: *const c_void,
    address: *const c_void,
    size: usize,
) {
    let address = (!address.is_null()).then(|| address.expose_provenance());
    with_ompt(device, |ompt| {
        ompt.report_association(host.expose_provenance(), address, size)
    });
}

/// # Safety
/// `copy` and its lists are valid.
unsafe extern "C" fn copy(copy: *const gcn_ext_copy) -> bool {
    boundary::report(|| {
        // SAFETY: as the caller promises.
        let copy = unsafe { &*copy };
        // SAFETY: as the caller promises.
        let list = |start| unsafe { slice::from_raw_parts(start, copy.rank) };
        let [to, from] = [&copy.to, &copy.from].map(|side| Array {
            base: side.base.expose_provenance(),
            offsets: list(side.offsets),
            dimensions: list(side.dimensions),
        });
        let rectangle = Rectangle::new(&to, &from, copy.element_size, list(copy.volume));
        let rectangle = rectangle.ok_or(Error::RectangleTooLarge)?;
        let number = |device| usize::try_from(device).map_err(|_| Error::NoSuchDevice(device));
        let copy = PeerCopy {
            to: number(copy.to.device)?,
            from: number(copy.from.device)?,
            rectangle: &rectangle,
            others: copy,
        };
        let witness = copy.witness()?;
        Transfer::Peer(copy).run(witness)
    })
}

impl OtherDevices for gcn_ext_copy {
    fn read(&self, device: usize, to: &mut [u8], from: DeviceAddress) -> bool {
        let (host, size) = (to.as_mut_ptr().cast(), to.len());
        // SAFETY: the host side is the slice.
        device.try_into().is_ok_and(|device| unsafe {
            (self.libgomp_memcpy)(host, from.as_ptr(), size, 0, 0, self.initial_device, device) == 0
        })
    }

    fn write(&self, device: usize, to: DeviceAddress, from: &[u8]) -> bool {
        let (host, size) = (from.as_ptr().cast(), from.len());
        // SAFETY: the host side is the slice.
        device.try_into().is_ok_and(|device| unsafe {
            (self.libgomp_memcpy)(to.as_ptr(), host, size, 0, 0, device, self.initial_device) == 0
        })
    }
}
