//! The descriptor that `mkoffload` links into a program beside its GCN code.
//!
//! Its layout follows the compiler's version, which may be older than libgomp's.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::mem::offset_of;

use crate::error::{Error, Result};

#[repr(C)]
struct RawDescriptor {
    code: *const RawCode,
    kernel_count: c_uint,
    kernels: *const RawKernel,
    /// Before GCC 14: variables, then padding. Since: indirect functions, then variables.
    counts: [c_uint; 2],
}

#[repr(C)]
struct RawCode {
    size: usize,
    elf: *const u8,
}

#[repr(C)]
struct RawKernel {
    name: *const c_char,
    acc_dims: [c_int; 3],
    _registers: [c_int; 2],
}

const _: () = {
    assert!(offset_of!(RawDescriptor, counts) == 24 && size_of::<RawDescriptor>() == 32);
    assert!(size_of::<RawCode>() == 16 && size_of::<RawKernel>() == 32);
};

pub struct ImageDescription<'a> {
    /// The address of the descriptor.
    pub key: usize,
    pub elf: &'a [u8],
    /// In the order in which libgomp expects them.
    pub regions: Vec<KernelDescription>,
    pub variables: usize,
    pub indirect_functions: usize,
    pub gets_two_teams_per_unit: bool,
}

pub struct KernelDescription {
    pub name: CString,
    /// Gangs and workers.
    pub acc_dims: [i32; 2],
}

impl ImageDescription<'_> {
    /// # Safety
    /// `descriptor` is null, or what `mkoffload` made for an image of this `version`. It outlives
    /// the result.
    pub unsafe fn read(version: c_uint, descriptor: *const c_void) -> Result<Self> {
        const GCC_12: c_uint = 0x1_0002;
        const GCC_13: c_uint = 0x2_0003;
        const GCC_14_TO_16: c_uint = 0x3_0003;
        const GCC_17: c_uint = 0x4_0003;
        if ![GCC_12, GCC_13, GCC_14_TO_16, GCC_17].contains(&version) {
            return Err(Error::UnknownImageVersion(version));
        }
        let lacks = Error::DamagedDescriptor;
        // SAFETY: by this function's contract a descriptor that is not null is `mkoffload`'s, and
        // every version accepted above has this layout.
        let raw = unsafe { descriptor.cast::<RawDescriptor>().as_ref() }
            .ok_or(lacks("it has no descriptor"))?;
        // SAFETY: `mkoffload` points `code` at constant data in the object that holds the
        // descriptor.
        let code = unsafe { raw.code.as_ref() }
            .filter(|code| !code.elf.is_null())
            .ok_or(lacks("it has no code"))?;
        if raw.kernels.is_null() {
            return Err(lacks("it has no list of kernels"));
        }
        let mut regions = Vec::new();
        // SAFETY: the list has this many entries.
        for kernel in unsafe { std::slice::from_raw_parts(raw.kernels, raw.kernel_count as usize) }
        {
            // SAFETY: a name is a C string.
            let name = (!kernel.name.is_null()).then(|| unsafe { CStr::from_ptr(kernel.name) });
            let name = name.ok_or(lacks("a kernel has no name"))?;
            if name != c"_init_array" && name != c"_fini_array" {
                let [gangs, workers, _] = kernel.acc_dims;
                regions.push(KernelDescription {
                    name: name.to_owned(),
                    acc_dims: [gangs, workers],
                });
            }
        }
        let [indirect_functions, variables] = if version >= GCC_14_TO_16 {
            raw.counts
        } else {
            [0, raw.counts[0]]
        };
        Ok(Self {
            key: descriptor.addr(),
            // SAFETY: the code is constant data of the object that registered the image.
            elf: unsafe { std::slice::from_raw_parts(code.elf, code.size) },
            regions,
            variables: variables as usize,
            indirect_functions: indirect_functions as usize,
            gets_two_teams_per_unit: version != GCC_12,
        })
    }
}
