//! Instructions that move values between lanes, or between a lane and a scalar register.

use super::dense::merge;
use super::{Flow, Op, Wave, row, row_mut};
use crate::WAVE_SIZE;
use crate::integer::{bit, field, set_bits};

pub fn read_lane(wave: &mut Wave, op: &Op) -> Flow {
    let lane = op.sources[1].narrow(wave.registers, 0) as usize % WAVE_SIZE;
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
    let lane = op.sources[1].narrow(wave.registers, 0) as usize % WAVE_SIZE;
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

fn addressed_lane(wave: &Wave, op: &Op, lane: usize) -> usize {
    op.sources[0]
        .narrow(wave.registers, lane)
        .wrapping_add_signed(op.memory.offset) as usize
        / 4
        % WAVE_SIZE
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
