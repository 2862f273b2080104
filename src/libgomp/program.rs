//! What the executable and libraries that are loaded ask of libgomp.

use std::ffi::{CStr, c_int, c_void};
use std::{ptr, slice};

use goblin::elf64::dynamic::{DT_NULL, DT_STRSZ, DT_STRTAB, Dyn};
use memchr::memmem;

/// The calls that some object imports. A libgomp that is linked statically hides its callers'.
#[derive(Default)]
pub struct Imports {
    pub starts_regions: bool,
    /// Of any kind of device.
    pub registers_images: bool,
}

impl Imports {
    pub fn of_process() -> Self {
        unsafe extern "C" fn visit(
            info: *mut libc::dl_phdr_info,
            _: usize,
            imports: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader describes an object, with its name, that stays loaded during this
            // call. `imports` is the variable below.
            unsafe {
                let is_executable = CStr::from_ptr((*info).dlpi_name).is_empty();
                let names = dynamic_names(&*info).unwrap_or_default();
                (*imports.cast::<Imports>()).add(names, is_executable);
            }
            0
        }
        let mut imports = Self::default();
        // SAFETY: `visit` expects this variable.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut imports).cast()) };
        imports
    }

    fn add(&mut self, names: &[u8], is_executable: bool) {
        let mentions = |name: &CStr| memmem::find(names, name.to_bytes_with_nul()).is_some();
        // libgomp and the extension library mention these functions too. Only libgomp has routines
        // for plugins, and the extension library names no version.
        let calls = |function, version| {
            mentions(function)
                && (is_executable || mentions(version))
                && !mentions(c"GOMP_PLUGIN_fatal")
        };
        self.starts_regions |= calls(c"GOMP_target_ext", c"GOMP_4.5")
            || calls(c"GOACC_parallel_keyed", c"GOACC_2.0.1");
        self.registers_images |= calls(c"GOMP_offload_register_ver", c"GOMP_4.5");
    }
}

/// The strings of an object's dynamic symbols, and of their versions.
///
/// # Safety
/// `object` is the loader's description of an object that stays loaded.
unsafe fn dynamic_names(object: &libc::dl_phdr_info) -> Option<&[u8]> {
    let base = object.dlpi_addr;
    // SAFETY: the description holds this many headers.
    let headers = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let dynamic = headers.iter().find(|it| it.p_type == libc::PT_DYNAMIC)?;
    // SAFETY: the dynamic section lies in a readable segment, and holds such entries.
    let entries: &[Dyn] = unsafe { at(base.wrapping_add(dynamic.p_vaddr), dynamic.p_memsz)? };
    let entry = |tag| {
        let mut entries = entries.iter().take_while(|entry| entry.d_tag != DT_NULL);
        Some(entries.find(|entry| entry.d_tag == tag)?.d_val)
    };
    // The loader has relocated the address, unless the section is read-only.
    let table = entry(DT_STRTAB)?;
    let table = if table < base { base + table } else { table };
    // SAFETY: this is the table in which the loader itself reads the object's names.
    unsafe { at(table, entry(DT_STRSZ)?) }
}

/// # Safety
/// `size` bytes at `address` hold values of `T`, and do not change or go away for `'a`.
unsafe fn at<'a, T>(address: u64, size: u64) -> Option<&'a [T]> {
    let start = ptr::with_exposed_provenance(address.try_into().ok()?);
    let length = usize::try_from(size).ok()? / size_of::<T>();
    // SAFETY: by this function's contract, these are `length` values that last.
    Some(unsafe { slice::from_raw_parts(start, length) })
}
