//! What the executable and libraries that are loaded ask of libgomp.

use std::ffi::CStr;
use std::{ptr, slice};

use gcn_runtime::{Isa, code_objects};
use goblin::elf64::dynamic::{DT_NULL, DT_STRSZ, DT_STRTAB, Dyn};
use memchr::memmem;

use crate::loader::{Description, for_each_object};

/// The calls that some object imports. A libgomp that is linked statically hides its callers'.
#[derive(Default)]
pub struct Imports {
    pub starts_regions: bool,
    /// Of any kind of device.
    pub registers_images: bool,
}

/// What the AMD GPU code is for in the objects that register images, before any has been loaded.
pub fn offload_isas() -> Vec<Isa> {
    let mut isas = Vec::new();
    for_each_object(|object| {
        let mut imports = Imports::default();
        imports.add(object);
        if !imports.registers_images {
            return;
        }
        // `mkoffload` does not declare the code constant.
        let is_data = |it: &&libc::Elf64_Phdr| {
            it.p_type == libc::PT_LOAD && it.p_flags & (libc::PF_R | libc::PF_X) == libc::PF_R
        };
        for segment in object.headers.iter().filter(is_data) {
            let start = object.bias.wrapping_add(segment.p_vaddr);
            // SAFETY: the segment is readable while the object is loaded. The program's threads may
            // be writing other variables in it, of which we use no more than a comparison.
            let bytes = unsafe { at(start, segment.p_filesz) }.unwrap_or_default();
            isas.extend(code_objects(bytes).filter_map(Isa::of_code));
        }
    });
    isas
}

impl Imports {
    pub fn of_process() -> Self {
        let mut imports = Self::default();
        for_each_object(|object| imports.add(object));
        imports
    }

    fn add(&mut self, object: &Description<'_>) {
        // SAFETY: only `for_each_object` hands out descriptions, of objects that stay loaded.
        let names = unsafe { dynamic_names(object) }.unwrap_or_default();
        let is_executable = object.path.is_empty();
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
unsafe fn dynamic_names<'a>(object: &Description<'a>) -> Option<&'a [u8]> {
    let (base, headers) = (object.bias, object.headers);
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
