//! Recognising ROCr's own copy and fill kernels, whose work is then done natively.
//!
//! Three things must agree: the descriptor is the bare one that ROCr builds in host memory, the
//! code starts by loading one of the known argument blocks, and those arguments describe a single
//! range that is divided among the grid. Any other kernel is interpreted.

use gcn_interp::KernelDescriptor;

use super::bytes::{u32_at, u64_at};
use super::packet::DispatchPacket;
use super::transfer::Transfer;
use crate::memory::{Bus, Place};

const ENTRY_OFFSET: i64 = 256;
const ONLY_KERNARG_POINTER: u16 = 1 << 3;

/// The top six bits of a scalar load on gfx9, and from gfx10 on.
const SCALAR_LOADS: [u32; 2] = [0x30, 0x3d];

/// The work of the dispatch, if it is a blit.
pub fn recognise(
    bus: Bus<'_>,
    packet: &DispatchPacket,
    descriptor: &KernelDescriptor,
) -> Option<Transfer> {
    if descriptor.entry_offset != ENTRY_OFFSET
        || descriptor.properties != ONLY_KERNARG_POINTER
        || packet.workgroup_size != [64, 1, 1]
        || bus.place_of(packet.kernel_object) != Some(Place::Host)
    {
        return None;
    }
    let entry = packet.kernel_object.wrapping_add_signed(ENTRY_OFFSET);
    let (arguments, items) = (packet.kernarg_address, packet.grid_size[0]);
    match argument_loads(&bus.read::<56>(entry).ok()?) {
        6 => copy(&bus.read::<84>(arguments).ok()?, items),
        4 => copy(&bus.read::<52>(arguments).ok()?, items),
        2 => fill(&bus.read(arguments).ok()?, items),
        _ => None,
    }
}

/// How many scalar loads from s\[0:1\], at offsets 16 bytes apart, the code starts with.
fn argument_loads(code: &[u8]) -> usize {
    let is_load = |(instruction, offset): &(&[u8], u32)| {
        let (opcode, operands) = (u32_at(instruction, 0), u32_at(instruction, 4));
        SCALAR_LOADS.contains(&(opcode >> 26)) && opcode & 63 == 0 && operands & 0xf_ffff == *offset
    };
    let offsets = (0..).step_by(16);
    code.chunks_exact(8)
        .zip(offsets)
        .take_while(is_load)
        .count()
}

/// The arguments are a source and a target address for the start of each phase and for the end,
/// then the number of work-items.
fn copy(arguments: &[u8], items: u32) -> Option<Transfer> {
    let (marks, count) = arguments.split_at(arguments.len() - 4);
    let (source, target) = (u64_at(marks, 0), u64_at(marks, 8));
    let mut length = 0;
    for mark in marks.chunks_exact(16) {
        let offset = u64_at(mark, 0).checked_sub(source)?;
        if offset < length || u64_at(mark, 8).checked_sub(target) != Some(offset) {
            return None;
        }
        length = offset;
    }
    (u32_at(count, 0) == items).then(|| Transfer::copy(target, source, length))
}

/// The arguments are the start of each of two phases, the end, the value and the work-items.
fn fill(arguments: &[u8; 32], items: u32) -> Option<Transfer> {
    let marks @ [start, _, end] = [0, 8, 16].map(|offset| u64_at(arguments, offset));
    let is_fill = marks.is_sorted() && (start | end) & 3 == 0 && u32_at(arguments, 28) == items;
    is_fill.then(|| Transfer::fill(start, u32_at(arguments, 24), end - start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(marks: &[u64], items: u32) -> Vec<u8> {
        let marks = marks.iter().flat_map(|mark| mark.to_le_bytes());
        marks.chain(items.to_le_bytes()).collect()
    }

    #[test]
    fn only_one_unbroken_range_counts_as_a_copy() {
        let is_copy = |marks: [u64; 6], items| copy(&arguments(&marks, 256), items).is_some();
        assert!(is_copy([100, 501, 100, 501, 107, 508], 256));
        assert!(!is_copy([100, 501, 100, 501, 107, 508], 64), "another grid");
        assert!(!is_copy([100, 501, 104, 509, 107, 508], 256), "a gap");
        assert!(!is_copy([100, 501, 108, 509, 107, 508], 256), "backwards");
    }
}
