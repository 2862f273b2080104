//! Instructions that move values between lanes, or between a lane and a scalar register.

use super::dense::merge;
use super::{Detail, Flow, Op, Wave, row, row_mut};
use crate::integer::{bit, field, join, set_bits};
use crate::{WAVE_SIZE, WaveSize};

/// The second source, modulo the size of the wave.
#[inline(always)]
fn named_lane(wave: &Wave, op: &Op) -> usize {
    op.sources[1].narrow(wave.registers, 0) as usize & (wave.size.lanes() - 1)
}

pub fn read_lane(wave: &mut Wave, op: &Op) -> Flow {
    let lane = named_lane(wave, op);
    wave.registers[usize::from(op.dest)] = op.sources[0].narrow(wave.registers, lane);
    Flow::Next
}

/// With no lane active it reads lane 0.
pub fn read_first_lane(wave: &mut Wave, op: &Op) -> Flow {
    let lane = wave.exec().trailing_zeros() as usize % WAVE_SIZE;
    wave.registers[usize::from(op.dest)] = op.sources[0].narrow(wave.registers, lane);
    Flow::Next
}

pub fn write_lane(wave: &mut Wave, op: &Op) -> Flow {
    let lane = named_lane(wave, op);
    wave.registers[usize::from(op.dest) + lane] = op.sources[0].narrow(wave.registers, 0);
    Flow::Next
}

pub fn swap(wave: &mut Wave, op: &Op) -> Flow {
    for lane in set_bits(wave.exec()) {
        wave.registers
            .swap(usize::from(op.dest) + lane, op.sources[0].index() + lane);
    }
    Flow::Next
}

/// `v_permlane64_b32`, which does nothing in a wave of 32.
pub fn swap_halves(wave: &mut Wave, op: &Op) -> Flow {
    if wave.size == WaveSize::Wave64 {
        let (mut data, exec) = (*row(wave.registers, op.sources[0].index()), wave.exec());
        data.rotate_left(WAVE_SIZE / 2);
        merge(row_mut(wave.registers, op.dest.into()), &data, exec);
    }
    Flow::Next
}

/// `v_permlane16_b32`: two scalars name the column that each lane reads in its own row, or with
/// `OTHER_ROW` 16 in the neighbouring one.
pub fn permute_rows<const OTHER_ROW: usize>(wave: &mut Wave, op: &Op) -> Flow {
    let Some(&Detail::LaneControl(control)) = op.detail.as_deref() else {
        unreachable!("lowering gives this instruction its control bits");
    };
    let (fetches_inactive, bound_control) = (control & 1 != 0, control & 2 != 0);
    let [low, high] = [1, 2].map(|position| op.sources[position].narrow(wave.registers, 0));
    let (exec, data) = (wave.exec(), *row(wave.registers, op.sources[0].index()));
    for lane in set_bits(exec) {
        let column = (join(low, high) >> (4 * (lane & 15))) as usize & 15;
        let from = (lane & !15 ^ OTHER_ROW) + column;
        let dest = &mut wave.registers[usize::from(op.dest) + lane];
        if fetches_inactive || exec >> from & 1 != 0 {
            *dest = data[from];
        } else if bound_control {
            *dest = 0;
        }
    }
    Flow::Next
}

/// `ds_bpermute_b32`: each lane names the lane that it reads.
pub fn pull(wave: &mut Wave, op: &Op) -> Flow {
    gather(wave, op, op.memory.data[0].into(), |wave, lane| {
        addressed_lane(wave, op, lane)
    })
}

/// `ds_permute_b32`: each lane names the lane that it writes, and the highest writer wins.
pub fn push(wave: &mut Wave, op: &Op) -> Flow {
    let (exec, mut received) = (wave.exec(), [0; WAVE_SIZE]);
    for lane in set_bits(exec) {
        received[addressed_lane(wave, op, lane)] =
            wave.registers[usize::from(op.memory.data[0]) + lane];
    }
    merge(row_mut(wave.registers, op.dest.into()), &received, exec);
    Flow::Next
}

/// `ds_swizzle_b32`: the offset holds a permutation of each quad, or masks for the lane number.
pub fn swizzle(wave: &mut Wave, op: &Op) -> Flow {
    let pattern = op.memory.offset as u32;
    gather(wave, op, op.sources[0].index(), |_, lane| {
        let lane = lane as u32;
        let source = if bit(pattern, 15) {
            lane & !3 | field(pattern, 2 * (lane & 3), 2)
        } else {
            lane & 32 | (lane & field(pattern, 0, 5) | field(pattern, 5, 5)) ^ field(pattern, 10, 5)
        };
        source as usize
    })
}

/// On RDNA, each half of a wave of 64 can reach only itself.
fn addressed_lane(wave: &Wave, op: &Op, lane: usize) -> usize {
    let reach = if wave.features.is_rdna() {
        32
    } else {
        WAVE_SIZE
    };
    let address = op.sources[0].narrow(wave.registers, lane);
    lane / reach * reach + address.wrapping_add_signed(op.memory.offset) as usize / 4 % reach
}

/// An inactive lane reads as zero.
fn gather(wave: &mut Wave, op: &Op, data: usize, source: impl Fn(&Wave, usize) -> usize) -> Flow {
    let (exec, data) = (wave.exec(), *row(wave.registers, data));
    for lane in set_bits(exec) {
        let from = source(wave, lane);
        wave.registers[usize::from(op.dest) + lane] =
            if exec >> from & 1 != 0 { data[from] } else { 0 };
    }
    Flow::Next
}
