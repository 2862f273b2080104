//! Lets a GCC 12 kernel run on stacks that the host can inspect.
//!
//! GCC 12 keeps its stacks in scratch memory, which the runtime manages and hides, so no guard can
//! be put between them. For the few kernels whose stack use depends on data we append a second
//! descriptor and a short entry routine to the image. The routine points the scratch registers at
//! stacks from the kernel arguments, as GCC 13 and later do, and jumps to the unchanged kernel.

use std::collections::HashMap;

use goblin::elf::program_header::program_header64::SIZEOF_PHDR;
use goblin::elf::program_header::{PF_R, PF_X, PT_GNU_STACK, PT_LOAD};

use super::{File, KernelCode};
use crate::PAGE;
use crate::address::host_size;

/// Entry points are aligned to this. Each addition is a descriptor and a routine, one step each.
const STEP: usize = 256;

/// gfx900, gfx906 and gfx908, the processors of GCC 12 that this routine is encoded for.
const MACHINES: [u32; 3] = [0x2c, 0x2f, 0x30];

/// Where `s_getpc_b64` leaves the program counter, in bytes from the routine's start.
const JUMP_BASE: usize = 48;

/// The entry routine, for a kernel that starts `back` bytes before [`JUMP_BASE`].
fn routine(back: u32) -> [u32; 16] {
    #[rustfmt::skip]
    let words = [
        0xc002_0082, 0x14,    // s_load_dword s2, s[4:5], 0x14        threads per team
        0xc002_00c4, 0x34,    // s_load_dword s3, s[8:9], 0x34        stack bytes per thread
        0xc006_0004, 0x28,    // s_load_dwordx2 s[0:1], s[8:9], 0x28  the stacks
        0x7e16_0502,          // v_readfirstlane_b32 s11, v2          this thread
        0xbf8c_c07f,          // s_waitcnt lgkmcnt(0)
        0x9202_0a02,          // s_mul_i32 s2, s2, s10
        0x800b_020b,          // s_add_u32 s11, s11, s2
        0x920b_030b,          // s_mul_i32 s11, s11, s3               its stack's offset
        0xbe82_1c00,          // s_getpc_b64 s[2:3]
        0x8082_ff02, back,    // s_sub_u32 s2, s2, BACK
        0x8283_8003,          // s_subb_u32 s3, s3, 0
        0xbe80_1d02,          // s_setpc_b64 s[2:3]
    ];
    words
}

/// Gives the new memory size and file, if any kernel needs an entry, and notes it in `kernels`.
pub fn add_entries(
    file: &File<'_>,
    kernels: &mut HashMap<Box<str>, KernelCode>,
) -> Option<(usize, Vec<u8>)> {
    let mut needy: Vec<_> = kernels
        .values_mut()
        .filter(|kernel| {
            kernel.profile.unbounded_stack && kernel.descriptor.has_gcc_12_entry_registers()
        })
        .collect();
    if needy.is_empty() || !MACHINES.contains(&(file.elf.header.e_flags & 0xff)) {
        return None;
    }
    // The loader ignores PT_GNU_STACK, so that header can describe the new segment.
    let headers = &file.elf.program_headers;
    let spare = headers
        .iter()
        .rposition(|header| matches!(header.p_type, PT_GNU_STACK | PT_LOAD));
    let spare = spare.filter(|&index| headers[index].p_type == PT_GNU_STACK)?;

    needy.sort_by_key(|kernel| kernel.descriptor_offset);
    let address = file.memory_size().next_multiple_of(PAGE);
    let mut segment = vec![0; needy.len() * 2 * STEP];
    for (index, (kernel, place)) in needy
        .into_iter()
        .zip(segment.chunks_exact_mut(2 * STEP))
        .enumerate()
    {
        let start = address + index * 2 * STEP;
        let back = (start + STEP + JUMP_BASE)
            .wrapping_sub(kernel.descriptor.entry(kernel.descriptor_offset));
        let Ok(back) = u32::try_from(back) else {
            continue;
        };
        let (descriptor, code) = (
            kernel.descriptor.with_entry_after(STEP),
            routine(back).map(u32::to_le_bytes),
        );
        place[..descriptor.len()].copy_from_slice(&descriptor);
        place[STEP..][..size_of_val(&code)].copy_from_slice(code.as_flattened());
        kernel.own_stack_descriptor_offset = Some(start);
    }

    let mut extended = file.bytes.to_vec();
    let (offset, size) = (extended.len().next_multiple_of(PAGE), segment.len());
    extended.resize(offset, 0);
    extended.append(&mut segment);
    let kind = [PT_LOAD, PF_R | PF_X].map(u32::to_le_bytes);
    let extent = [offset, address, address, size, size, PAGE].map(usize::to_le_bytes);
    let header = host_size(file.elf.header.e_phoff) + spare * SIZEOF_PHDR;
    extended[header..][..SIZEOF_PHDR]
        .copy_from_slice(&[kind.as_flattened(), extent.as_flattened()].concat());
    Some((address + size, extended))
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::Command;

    use super::*;

    #[test]
    fn the_routine_is_what_its_comments_say() {
        let mut input = tempfile::NamedTempFile::new().unwrap();
        for byte in routine(0x12345).map(u32::to_le_bytes).as_flattened() {
            write!(input, "{byte:#x} ").unwrap();
        }
        let expected = "s_load_dword s2, s[4:5], 0x14; s_load_dword s3, s[8:9], 0x34; \
            s_load_dwordx2 s[0:1], s[8:9], 0x28; v_readfirstlane_b32 s11, v2; \
            s_waitcnt lgkmcnt(0); s_mul_i32 s2, s2, s10; s_add_u32 s11, s11, s2; \
            s_mul_i32 s11, s11, s3; s_getpc_b64 s[2:3]; s_sub_u32 s2, s2, 0x12345; \
            s_subb_u32 s3, s3, 0; s_setpc_b64 s[2:3]";
        for processor in ["gfx900", "gfx906", "gfx908"] {
            let output = Command::new("llvm-mc-19")
                .args(["--disassemble", "--arch=amdgcn", "--mcpu", processor])
                .arg(input.path())
                .output()
                .expect("llvm-mc-19 is needed: run `cargo xtask test`");
            let text = String::from_utf8(output.stdout).unwrap();
            let lines: Vec<_> = text
                .lines()
                .map(str::trim)
                .filter(|line| *line != ".text")
                .collect();
            assert_eq!(lines.join("; "), expected);
        }
    }
}
