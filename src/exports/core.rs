//! Identity, devices and images.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;

use crate::device::{self, LoadedImage, Text};
use crate::error::Error;
use crate::libgomp::{ImageDescription, Libgomp};
use crate::process::{boundary, exit, guest};
use crate::{fallback, plugin};

/// A range of device addresses.
#[repr(C)]
pub struct addr_pair {
    pub start: usize,
    pub end: usize,
}

/// Returns the `GOMP_VERSION` of the libgomp that calls it, or 0 to one that we do not know.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_version() -> c_uint {
    guest::find_leak_checker();
    boundary::report_or(0, || {
        let libgomp = Libgomp::meet().inspect_err(|_| fallback::note_explained());
        Ok(libgomp
            .map_err(Error::UnknownInterface)?
            .version()
            .interface())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_get_name() -> *const c_char {
    crate::NAME.as_ptr()
}

/// Returns `OFFLOAD_TARGET_TYPE_GCN`.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_get_type() -> c_int {
    8
}

/// Claims OpenMP and OpenACC, and under libgomp 17 what `requires` can ask of any GPU.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_get_caps() -> c_uint {
    const OPENMP_AND_OPENACC: c_uint = 4 | 8;
    const UNIFIED_ADDRESS_AND_REVERSE_OFFLOAD: c_uint = 0x60;
    boundary::report_or(0, || {
        let libgomp = Libgomp::caller();
        Ok(
            match libgomp.version().has_sessions() && libgomp.can_reverse_offload() {
                true => OPENMP_AND_OPENACC | UNIFIED_ADDRESS_AND_REVERSE_OFFLOAD,
                false => OPENMP_AND_OPENACC,
            },
        )
    })
}

/// Counts the GPUs. Returns -1 if there are some, but they cannot meet `requires_mask`.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_get_num_devices(requires_mask: c_uint) -> c_int {
    let count = if exit::is_forked_child() {
        // Using one is an error, but it must not look as if they had gone.
        Some(device::all().len())
    } else {
        boundary::or_exit(|| {
            let libgomp = Libgomp::caller();
            plugin::count_devices(libgomp, libgomp.requirements(requires_mask))
        })
    };
    count.and_then(|count| count.try_into().ok()).unwrap_or(-1)
}

/// Returns a name for `device` that is the same in every process. It is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_get_uid(device: c_int) -> *const c_char {
    boundary::report_or(ptr::null(), || {
        Ok(device::get(device)?.text(Text::Uid)?.as_ptr())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_init_device(device: c_int) -> bool {
    boundary::report(|| plugin::init_device(device::get(device)?, Libgomp::caller()))
}

/// Runs the device destructors and frees what we cache. The device can be initialised again.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_fini_device(device: c_int) -> bool {
    boundary::release(|| plugin::fini_device(device::get(device)?))
}

/// Loads an image, and runs its constructors. Returns the length of `*table`, or -1.
///
/// `*table` comes from `malloc`, and lists the regions, the variables and one empty entry.
/// `*reverse_table` stays ours.
///
/// # Safety
/// `descriptor` is an image of that `version`. The table pointers are null or valid, as far as the
/// calling libgomp passes them at all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_load_image(
    device: c_int,
    version: c_uint,
    descriptor: *const c_void,
    table: *mut *mut addr_pair,
    reverse_table: *mut *mut u64,
    host_indirect_table: *mut u64,
) -> c_int {
    boundary::report_or(-1, || {
        fallback::note_image();
        let libgomp = Libgomp::caller();
        // SAFETY: libgomp passes the descriptor and version with which the image was registered,
        // and the object that holds it stays loaded until the image is unloaded.
        let description = unsafe { ImageDescription::read(version, descriptor) }?;
        let wants_reverse = libgomp.version().passes_reverse_table() && !reverse_table.is_null();
        let mut indirect: &[usize] = &[];
        if libgomp.version().passes_indirect_table() && !host_indirect_table.is_null() {
            // SAFETY: the host has one entry for each of the image's indirect functions.
            indirect = unsafe {
                std::slice::from_raw_parts(
                    host_indirect_table.cast(),
                    description.indirect_functions,
                )
            };
        }
        let image =
            device::get(device)?.load_image(libgomp, description, indirect, wants_reverse)?;

        let entries = table_entries(&image);
        // SAFETY: the new array has room for the entries, and the results go where the caller says.
        unsafe {
            *table = libc::malloc(size_of_val(&entries[..])).cast();
            assert!(!(*table).is_null(), "out of host memory");
            (*table).copy_from_nonoverlapping(entries.as_ptr(), entries.len());
            if wants_reverse {
                *reverse_table = image
                    .functions
                    .as_ref()
                    .map_or(ptr::null(), Vec::as_ptr)
                    .cast_mut()
                    .cast();
            }
        }
        Ok(entries.len().try_into().unwrap_or(-1))
    })
}

/// A region's handle is its address. The last entry is for the ICVs, which we manage ourselves.
fn table_entries(image: &LoadedImage) -> Vec<addr_pair> {
    let handles = image
        .regions
        .iter()
        .map(|region| ptr::from_ref(region).expose_provenance());
    let ranges = handles
        .map(|handle| handle..handle + 1)
        .chain(image.variables.iter().cloned());
    let pairs = ranges.map(|range| addr_pair {
        start: range.start,
        end: range.end,
    });
    pairs.chain([addr_pair { start: 0, end: 0 }]).collect()
}

/// Runs an image's destructors, and unloads it.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_unload_image(
    device: c_int,
    _version: c_uint,
    descriptor: *const c_void,
) -> bool {
    boundary::release(|| device::get(device)?.unload_image(descriptor.addr()))
}
