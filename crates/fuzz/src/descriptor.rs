//! The descriptor that `mkoffload` puts beside an image.
//!
//! It is made of pointers, which the plugin has to trust, so the input decides all else: the
//! version, the counts, the names, and which pointers are null. The layout is written out here a
//! second time, as words, and what the plugin reads is compared with what went in.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::ptr;

use arbitrary::Unstructured;

use crate::plugin_image::ImageDescription;

const GCC_12: u32 = 0x1_0002;
const GCC_13: u32 = 0x2_0003;
const GCC_14: u32 = 0x3_0003;

struct Kernel {
    name: Option<CString>,
    dimensions: [u32; 2],
}

pub fn check(input: &[u8]) {
    // Running out of input only ends the case early.
    let _ = try_check(&mut Unstructured::new(input));
}

fn try_check(input: &mut Unstructured<'_>) -> arbitrary::Result<()> {
    let any_version = input.arbitrary()?;
    let version = *input.choose(&[GCC_12, GCC_13, GCC_14, any_version])?;
    let counts: [u32; 2] = input.arbitrary()?;
    let nulls: [bool; 4] = input.arbitrary()?;
    let mut kernels = Vec::new();
    for _ in 0..input.int_in_range(0..=8_u8)? {
        let any_name = input.arbitrary()?;
        let housekeeping = |name: &std::ffi::CStr| Some(name.to_owned());
        let names = [
            any_name,
            housekeeping(c"_init_array"),
            housekeeping(c"_fini_array"),
        ];
        kernels.push(Kernel {
            name: input.choose(&names)?.clone(),
            dimensions: input.arbitrary()?,
        });
    }
    let elf = input.bytes(input.len())?;

    let pair = |[low, high]: [u32; 2]| low as usize | (high as usize) << 32;
    let address = |pointer: *const usize, is_null| match is_null {
        true => 0,
        false => pointer.expose_provenance(),
    };
    let entry = |kernel: &Kernel| {
        let name = kernel.name.as_deref().map_or(ptr::null(), |it| it.as_ptr());
        [name.expose_provenance(), pair(kernel.dimensions), 0, 0]
    };
    let table: Vec<usize> = kernels.iter().flat_map(entry).collect();
    let code = [elf.len(), address(elf.as_ptr().cast(), nulls[0])];
    let words = [
        address(code.as_ptr(), nulls[1]),
        kernels.len(),
        address(table.as_ptr(), nulls[2]),
        pair(counts),
    ];
    let descriptor = ptr::with_exposed_provenance(address(words.as_ptr(), nulls[3]));

    // SAFETY: each pointer is null or leads to as much as its count says, all of which outlives
    // `read`.
    let read = unsafe { ImageDescription::read(version, descriptor) };
    let is_sound = [GCC_12, GCC_13, GCC_14].contains(&version)
        && !nulls.contains(&true)
        && kernels.iter().all(|kernel| kernel.name.is_some());
    assert_eq!(read.is_ok(), is_sound);
    if let Ok(image) = read {
        assert_eq!(image.elf, elf);
        let expected = match version {
            GCC_14 => counts,
            _ => [0, counts[0]],
        };
        let counts = [image.indirect_functions, image.variables];
        assert_eq!(counts, expected.map(|count| count as usize));
        compare_regions(&image, &kernels);
    }
    Ok(())
}

fn compare_regions(image: &ImageDescription, kernels: &[Kernel]) {
    let expected = kernels
        .iter()
        .filter_map(|kernel| Some((kernel.name.as_deref()?, kernel.dimensions)))
        .filter(|(name, _)| ![c"_init_array", c"_fini_array"].contains(name));
    let regions = image.regions.iter();
    let found = regions.map(|it| (it.name.as_c_str(), it.acc_dims.map(i32::cast_unsigned)));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
}
