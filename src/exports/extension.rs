//! What `libgomp-gcn-ext.so` calls. Device numbers here are OpenMP's, not the plugin's ordinals.

use std::ffi::{c_int, c_uint, c_void};
use std::{ptr, slice};

use gcn_runtime::DeviceAddress;
use gomp_abi::extension::{
    ALL_DEVICES, TABLE_VERSION, gcn_ext_call, gcn_ext_context, gcn_ext_copy, gcn_ext_table,
};

use crate::copy::{Array, OtherDevices, PeerCopy, Rectangle, Transfer};
use crate::device::{self, Device};
use crate::error::Error;
use crate::mapping::{self, current};
use crate::process::{boundary, exit};
use crate::tools::ompt::{Ompt, Tool};
use crate::tools::{checker, mappings};
use crate::{fallback, memory};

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
        pause,
        enter_call,
        leave_call,
    };
    if (1..=TABLE_VERSION).contains(&version) {
        &raw const TABLE
    } else {
        ptr::null()
    }
}

/// Says why a region runs on the host, once, or ends the process if the user forbids that. `device`
/// is one that has no code for the region, or -1 if there are no devices.
#[unsafe(no_mangle)]
pub extern "C" fn gcn_ext_explain_fallback(device: c_int) {
    // libgomp leaves a finalised device to the host, and a child of `fork` has none.
    if !exit::is_exiting() && !exit::is_forked_child() {
        boundary::or_exit(|| fallback::explain_region(device >= 0));
    }
}

fn numbered(number: c_int) -> Option<&'static Device> {
    device::numbered(number.try_into().ok()?)
}

extern "C" fn has_device(device: c_int) -> bool {
    numbered(device).is_some()
}

extern "C" fn start_tool(
    initial_device: c_int,
    context: extern "C" fn() -> gcn_ext_context,
) -> bool {
    let mut has_tool = false;
    boundary::release(|| {
        current::connect_extension(context);
        has_tool = Tool::start(|| initial_device).is_some() || mapping::is_followed();
        Ok(())
    });
    has_tool
}

/// Does `work` if a tool listens to `device`. A child of `fork` reports nothing.
fn with_ompt(device: c_int, work: impl FnOnce(&'static Ompt)) {
    boundary::release(|| {
        if Tool::active().is_some()
            && let Some(ompt) = numbered(device).and_then(Device::observer)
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
    boundary::release(|| {
        key = current::defer(key);
        Ok(())
    });
    key
}

extern "C" fn close_region(device: c_int, key: u32) {
    boundary::release(|| {
        current::close(key).iter().for_each(mappings::end_call);
        Ok(())
    });
    with_ompt(device, |ompt| ompt.close_region(key));
}

/// # Safety
/// `call` and its lists are valid, and stay in place until this thread leaves it.
unsafe extern "C" fn enter_call(call: *mut gcn_ext_call) {
    // SAFETY: the contract keeps the record and its lists in place until this thread leaves it.
    unsafe { current::enter(call) };
    if mapping::is_followed() {
        boundary::release(|| {
            let followed = current::follow();
            followed.iter().for_each(mappings::begin_call);
            if let Some(kinds) = checker::enter(followed.as_deref()) {
                // SAFETY: the record is valid. It keeps the call, and so the list, until libgomp
                // has returned.
                unsafe { (*call).kinds = kinds.as_ptr().cast() };
            }
            Ok(())
        });
    }
}

/// # Safety
/// `call` is the innermost that this thread has entered.
unsafe extern "C" fn leave_call(call: *mut gcn_ext_call) {
    // SAFETY: the contract makes this the thread's innermost call.
    if let Some(call) = unsafe { current::leave(call) } {
        boundary::release(|| {
            mappings::end_call(&call);
            Ok(())
        });
    }
    checker::leave();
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

extern "C" fn pause(number: c_int) {
    boundary::release(|| {
        if number == ALL_DEVICES {
            device::all().iter().for_each(memory::release_idle);
        } else if let Some(device) = numbered(number) {
            memory::release_idle(device);
        }
        Ok(())
    });
}

/// # Safety
/// `copy` and its lists are valid.
unsafe extern "C" fn copy(copy: *const gcn_ext_copy) -> bool {
    boundary::report(|| {
        // SAFETY: this function's contract makes `copy` valid for the call.
        let copy = unsafe { &*copy };
        // SAFETY: the closure is given only the copy's five lists, each of which has `rank`
        // entries.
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
        let device = copy.observed_device()?;
        Transfer::Peer(copy).run(device)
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
