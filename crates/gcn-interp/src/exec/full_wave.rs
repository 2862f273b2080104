//! Loading from or storing to global memory for all 64 lanes, as vectorised loops do.
//!
//! These make the same accesses as [`bulk`](super::bulk) would, with no masks and fewer copies.

use std::marker::PhantomData;

use multiversion::multiversion;

use super::address::Mode;
use super::host::Vectorised;
use super::location::Location;
use super::{Flow, Op, Wave, row, rows, rows_mut, scattered, transfer};
use crate::integer::halves;
use crate::registers::Row;
use crate::window::Places;
use crate::{Access, WAVE_SIZE};

const ALL: u64 = u64::MAX;

enum Shape {
    /// An array that starts here.
    Consecutive(u64),
    /// At this address plus the first source's low word.
    Scattered(u64),
}

pub struct Load<M, const BYTES: usize>(PhantomData<M>);
pub struct Store<M, const BYTES: usize>(PhantomData<M>);

/// A load or a store of `BYTES` for each lane.
pub trait Direction<const BYTES: usize> {
    const ACCESS: Access;

    /// Right for any EXEC.
    fn any_lanes(wave: &mut Wave, op: &Op) -> Flow;

    /// For a full wave, whose elements form an array at `start` in global memory.
    fn array(wave: &mut Wave, op: &Op, start: u64) -> Flow;

    /// For a full wave, whose lanes are in global memory at `base` plus their low words.
    fn scattered(wave: &mut Wave, op: &Op, base: u64) -> Flow;

    /// For lanes that have been found in a window.
    fn in_window(places: &mut Places<'_, BYTES>, op: &Op);
}

impl<M: Mode, const BYTES: usize> Direction<BYTES> for Load<M, BYTES> {
    const ACCESS: Access = Access::Read;

    #[inline(always)]
    fn any_lanes(wave: &mut Wave, op: &Op) -> Flow {
        transfer::load::<M, BYTES>(wave, op)
    }

    #[inline(always)]
    fn array(wave: &mut Wave, op: &Op, start: u64) -> Flow {
        let dest = usize::from(op.dest);
        if !matches!(BYTES, 4 | 8) {
            return read_array::<BYTES>(wave, dest, start);
        }
        match wave.memory.lend(start, WAVE_SIZE * BYTES, Access::Read) {
            Some(bytes) if BYTES == 4 => bytes.load_array::<1>(rows_mut(wave.registers, dest)),
            Some(bytes) => bytes.load_array::<2>(rows_mut(wave.registers, dest)),
            None => return read_array::<BYTES>(wave, dest, start),
        }
        Flow::Next
    }

    #[inline(always)]
    fn scattered(wave: &mut Wave, op: &Op, base: u64) -> Flow {
        let result = scattered::load::<BYTES>(wave, op, base, ALL);
        wave.proceed(result)
    }

    #[inline(always)]
    fn in_window(places: &mut Places<'_, BYTES>, op: &Op) {
        places.load(usize::from(op.dest) / WAVE_SIZE);
    }
}

impl<M: Mode, const BYTES: usize> Direction<BYTES> for Store<M, BYTES> {
    const ACCESS: Access = Access::Write;

    #[inline(always)]
    fn any_lanes(wave: &mut Wave, op: &Op) -> Flow {
        transfer::store::<M, BYTES>(wave, op)
    }

    #[inline(always)]
    fn array(wave: &mut Wave, op: &Op, start: u64) -> Flow {
        let data = usize::from(op.memory.data[0]);
        if !matches!(BYTES, 4 | 8) {
            return write_array::<BYTES>(wave, data, start);
        }
        match wave.memory.lend(start, WAVE_SIZE * BYTES, Access::Write) {
            Some(bytes) if BYTES == 4 => bytes.store_array::<1>(rows(wave.registers, data)),
            Some(bytes) => bytes.store_array::<2>(rows(wave.registers, data)),
            None => return write_array::<BYTES>(wave, data, start),
        }
        Flow::Next
    }

    #[inline(always)]
    fn scattered(wave: &mut Wave, op: &Op, base: u64) -> Flow {
        let result = scattered::store::<BYTES>(wave, op, base, ALL);
        wave.proceed(result)
    }

    #[inline(always)]
    fn in_window(places: &mut Places<'_, BYTES>, op: &Op) {
        places.store(usize::from(op.memory.data[0]) / WAVE_SIZE);
    }
}

impl<M: Mode, const BYTES: usize> Vectorised for Load<M, BYTES> {
    #[inline(always)]
    fn execute(wave: &mut Wave, op: &Op) -> Flow {
        by_shape::<M, Self, BYTES>(wave, op)
    }
}

impl<M: Mode, const BYTES: usize> Vectorised for Store<M, BYTES> {
    #[inline(always)]
    fn execute(wave: &mut Wave, op: &Op) -> Flow {
        by_shape::<M, Self, BYTES>(wave, op)
    }
}

#[inline(always)]
fn by_shape<M: Mode, D: Direction<BYTES>, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Flow {
    match shape::<M, BYTES>(wave, op) {
        None => (op.handlers.general)(wave, op),
        Some(Shape::Consecutive(start)) => D::array(wave, op, start),
        Some(Shape::Scattered(base)) => D::scattered(wave, op, base),
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn read_array<const BYTES: usize>(wave: &mut Wave, dest: usize, start: u64) -> Flow {
    if let Err(fault) = wave.memory.read(start, wave.staging.elements::<BYTES>()) {
        return wave.stop(fault);
    }
    wave.staging.unpack::<BYTES>(wave.registers, dest, ALL);
    Flow::Next
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn write_array<const BYTES: usize>(wave: &mut Wave, data: usize, start: u64) -> Flow {
    let bytes = wave.staging.pack::<BYTES>(wave.registers, data);
    let result = wave.memory.write(start, bytes);
    wave.proceed(result)
}

/// `None` unless the lanes are in global memory, and differ in their low words only.
#[inline(always)]
fn shape<M: Mode, const BYTES: usize>(wave: &Wave, op: &Op) -> Option<Shape> {
    let (source, dwords) = (&op.sources[0], M::LINEAR_DWORDS?);
    let words = |dword: usize| row(wave.registers, source.index() + dword * WAVE_SIZE);
    // Taken from the rows, these would make the compiler skip lane 0 and misalign all its loads.
    let [low, high] = halves(match dwords {
        1 => source.narrow(wave.registers, 0).into(),
        _ => source.wide(wave.registers, 0),
    });
    if dwords == 2 && !is_series(words(1), high, 0) {
        return None;
    }
    let Location::Global(address) = M::locate(wave, op, 0) else {
        return None;
    };
    if is_array(words(0), low, BYTES) {
        return Some(Shape::Consecutive(address));
    }
    Some(Shape::Scattered(address.wrapping_sub(low.into())))
}

/// Whether the words go up from `first` by `step`, and stay a step short of wrapping around.
#[inline(always)]
fn is_array(words: &Row, first: u32, step: usize) -> bool {
    // The last lane gives most scattered waves away.
    let end = words[WAVE_SIZE - 1].wrapping_add(step as u32);
    first.checked_add((WAVE_SIZE * step) as u32) == Some(end) && is_series(words, first, step)
}

#[inline(always)]
pub fn is_series(words: &Row, first: u32, step: usize) -> bool {
    let mut differences = 0;
    for (lane, word) in words.iter().enumerate() {
        differences |= word.wrapping_sub((lane * step) as u32) ^ first;
    }
    differences == 0
}
