//! Asks libgomp where host data lies on a device.

use std::ffi::{c_int, c_void};
use std::ptr;

use gcn_runtime::DeviceAddress;

use super::object::LoadedObject;

type BeginData = unsafe extern "C" fn(c_int, usize, *mut *const c_void, *const usize, *const u16);

pub struct MappedData {
    is_present: unsafe extern "C" fn(*const c_void, c_int) -> c_int,
    /// libgomp 12 lacks it.
    mapped_pointer: Option<unsafe extern "C" fn(*const c_void, c_int) -> *const c_void>,
    begin_data: BeginData,
    end_data: unsafe extern "C" fn(),
}

impl MappedData {
    pub(super) fn find(object: &LoadedObject) -> Option<Self> {
        // SAFETY: libgomp gives these functions these signatures.
        unsafe {
            Some(Self {
                is_present: object.function(c"omp_target_is_present")?,
                mapped_pointer: object.function(c"omp_get_mapped_ptr"),
                begin_data: object.function(c"GOMP_target_data_ext")?,
                end_data: object.function(c"GOMP_target_end_data")?,
            })
        }
    }

    /// `device` is OpenMP's number, which serves OpenACC's data too. It must be initialised, and
    /// this thread must not hold its lock.
    pub fn address_of(&self, host: usize, device: usize) -> Option<DeviceAddress> {
        const USE_DEVICE_POINTER_IF_PRESENT: u16 = 0x10;
        let (mut address, device) = (ptr::without_provenance(host), device.try_into().ok()?);
        // SAFETY: the address is only looked up. The construct has one entry in each list, maps
        // nothing, and ends before any other begins.
        unsafe {
            if let Some(mapped_pointer) = self.mapped_pointer {
                address = mapped_pointer(address, device);
            } else if (self.is_present)(address, device) != 0 {
                (self.begin_data)(device, 1, &mut address, &0, &USE_DEVICE_POINTER_IF_PRESENT);
                (self.end_data)();
            } else {
                return None;
            }
        }
        (!address.is_null()).then(|| DeviceAddress(address.addr()))
    }
}
