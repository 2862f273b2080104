//! The ops that tell an [`Inspector`](crate::Inspector) of an instruction.

use bytemuck::cast_slice;
use multiversion::multiversion;

use super::address::Mode;
use super::location::Location;
use super::{Detail, Flow, Op, Wave, row};
use crate::integer::set_bits;
use crate::registers::{EXEC, Row};
use crate::table::{Part, Transfer};
use crate::{Addresses, Effect, VectorAccess, WAVE_SIZE, WaveState};

/// Stands in for the handlers in the op's [`Detail::Inspected`].
pub fn access<M: Mode>(wave: &mut Wave, op: &Op) -> Flow {
    let Some(Detail::Inspected(handlers)) = op.detail.as_deref() else {
        unreachable!("an inspected op keeps its own handlers");
    };
    let (effect, size) = match *op.memory.transfer {
        Transfer::Load { bytes, .. } => (Effect::Load, bytes),
        Transfer::Store { bytes, .. } => (Effect::Store, bytes),
        Transfer::Atomic { bytes, .. } => (Effect::Update, bytes),
        _ => unreachable!("no other transfer is inspected"),
    };
    let lanes = wave.exec();
    let run = match lanes {
        u64::MAX => handlers.dense,
        _ => handlers.general,
    };
    if lanes == 0 {
        return run(wave, op);
    }
    let (start, is_in_lds) = match M::locate(wave, op, lanes.trailing_zeros() as usize) {
        Location::Global(address) => (address, false),
        Location::Lds(offset) => (offset.into(), true),
        _ => return run(wave, op),
    };
    let synchronises = effect == Effect::Update || op.memory.cache.glc;
    if is_in_lds && !synchronises {
        return run(wave, op);
    }
    let each;
    let addresses = if lanes.is_power_of_two() || is_array::<M>(wave, op, size) {
        let before = u64::from(lanes.trailing_zeros()) * u64::from(size);
        Addresses::Array(start.wrapping_sub(before))
    } else {
        each = scattered::<M>(wave, op, start);
        Addresses::Each(&each)
    };
    let access = VectorAccess {
        effect,
        size,
        synchronises,
        is_in_lds,
        lanes,
        addresses,
        data: &[],
    };
    let left_out = announce(wave, op, access);
    let flow = match left_out {
        0 => run(wave, op),
        _ => without(wave, op, left_out, size, handlers.general),
    };
    if synchronises && let Some(inspector) = &mut wave.inspector {
        inspector.synchronised(state(wave.index, wave.registers, op), &access);
    }
    flow
}

#[inline(always)]
fn announce(wave: &mut Wave, op: &Op, access: VectorAccess<'_>) -> u64 {
    let Some(inspector) = &mut wave.inspector else {
        return 0;
    };
    let first = usize::from(op.memory.data[0]);
    let shifted;
    let data = match *op.memory.transfer {
        Transfer::Store {
            part: Part::High, ..
        } => {
            shifted = [row(wave.registers, first).map(|word| word >> 16)];
            &shifted[..]
        }
        Transfer::Store { bytes, .. } => {
            cast_slice(&wave.registers[first..][..usize::from(bytes).div_ceil(4) * WAVE_SIZE])
        }
        _ => &[],
    };
    let access = VectorAccess { data, ..access };
    inspector.access(state(wave.index, wave.registers, op), &access) & access.lanes
}

#[cold]
fn without(wave: &mut Wave, op: &Op, left_out: u64, size: u8, run: super::Handler) -> Flow {
    let lanes = wave.exec();
    wave.set_pair(EXEC, lanes & !left_out);
    let flow = run(wave, op);
    wave.set_pair(EXEC, lanes);
    if op.memory.returns {
        for word in 0..usize::from(size).div_ceil(4) {
            let dest = usize::from(op.dest) + word * WAVE_SIZE;
            set_bits(left_out).for_each(|lane| wave.registers[dest + lane] = 0);
        }
    }
    flow
}

/// Whether the active lanes' addresses go up by `size` for each lane.
fn is_array<M: Mode>(wave: &Wave, op: &Op, size: u8) -> bool {
    let (lanes, source) = (wave.exec(), op.sources[0].index());
    let low = row(wave.registers, source);
    let span = WAVE_SIZE as u32 * u32::from(size);
    low[lanes.trailing_zeros() as usize]
        .checked_add(span)
        .is_some()
        && is_series(low, size.into(), lanes)
        && (M::LINEAR_DWORDS == Some(1)
            || is_series(row(wave.registers, source + WAVE_SIZE), 0, lanes))
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn is_series(words: &Row, step: u32, lanes: u64) -> bool {
    let first = lanes.trailing_zeros();
    let start = words[first as usize].wrapping_sub(first * step);
    let difference = |lane: usize| words[lane].wrapping_sub(lane as u32 * step) ^ start;
    if lanes != u64::MAX {
        return set_bits(lanes).all(|lane| difference(lane) == 0);
    }
    let mut differences = 0;
    for lane in 0..WAVE_SIZE {
        differences |= difference(lane);
    }
    differences == 0
}

/// Every lane's address, given that of the first active one.
fn scattered<M: Mode>(wave: &Wave, op: &Op, start: u64) -> [u64; WAVE_SIZE] {
    let source = op.sources[0].index();
    let low = row(wave.registers, source);
    let high = match M::LINEAR_DWORDS {
        Some(1) => &[0; WAVE_SIZE],
        _ => row(wave.registers, source + WAVE_SIZE),
    };
    let pointer = |lane: usize| u64::from(high[lane]) << 32 | u64::from(low[lane]);
    let base = start.wrapping_sub(pointer(wave.exec().trailing_zeros() as usize));
    std::array::from_fn(|lane| base.wrapping_add(pointer(lane)))
}

/// Runs before `s_swappc_b64`.
pub fn call(wave: &mut Wave, op: &Op) -> Flow {
    let target = op.sources[0].wide(wave.registers, 0);
    if let Some(inspector) = &mut wave.inspector {
        inspector.call(state(wave.index, wave.registers, op), target, op.next_pc);
    }
    Flow::Next
}

/// Runs before `s_setpc_b64`.
pub fn jump(wave: &mut Wave, op: &Op) -> Flow {
    let target = op.sources[0].wide(wave.registers, 0);
    if let Some(inspector) = &mut wave.inspector
        && inspector.jump(state(wave.index, wave.registers, op), target)
    {
        wave.pc = target;
        return Flow::Yield;
    }
    Flow::Next
}

#[inline(always)]
fn state<'a>(index: usize, registers: &'a [u32], op: &Op) -> WaveState<'a> {
    WaveState {
        index,
        pc: op.pc(),
        registers,
    }
}
