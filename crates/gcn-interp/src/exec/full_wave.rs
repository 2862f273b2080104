//! Loading from or storing to global memory for all 64 lanes, as vectorised loops do.
//!
//! These make the same accesses as [`bulk`] would, with no masks and fewer copies.

use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};

use super::address::Mode;
use super::host::Vectorised;
use super::location::Location;
use super::{Flow, Op, Wave, bulk, row, row_mut};
use crate::WAVE_SIZE;
use crate::integer::halves;
use crate::registers::Row;

const ALL: u64 = u64::MAX;

enum Shape {
    /// An array that starts here.
    Consecutive(u64),
    /// At this address plus the first source's low word.
    Scattered(u64),
}

pub struct Load<M, const BYTES: usize>(PhantomData<M>);
pub struct Store<M, const BYTES: usize>(PhantomData<M>);

impl<M: Mode, const BYTES: usize> Vectorised for Load<M, BYTES> {
    #[inline(always)]
    fn execute(wave: &mut Wave, op: &Op) -> Flow {
        let dest = usize::from(op.dest);
        let result = match shape::<M, BYTES>(wave, op) {
            None => return (op.handlers.general)(wave, op),
            Some(Shape::Consecutive(start)) if BYTES == 4 => {
                // A fault ends the wave, so nothing sees a register that is half loaded.
                let bytes = cast_slice_mut(row_mut(wave.registers, dest));
                let result = wave.memory.read(start, bytes);
                return wave.proceed(result);
            }
            Some(Shape::Consecutive(start)) => {
                if BYTES == 8
                    && wave
                        .memory
                        .read_pairs(start, two_rows_mut(wave.registers, dest))
                {
                    return Flow::Next;
                }
                wave.memory.read(start, wave.staging.elements::<BYTES>())
            }
            Some(Shape::Scattered(base)) => {
                let lanes = bulk::lanes(wave.registers, op, base, ALL);
                wave.memory.gather(lanes, wave.staging.elements::<BYTES>())
            }
        };
        if let Err(fault) = result {
            return wave.stop(fault);
        }
        wave.staging.unpack::<BYTES>(wave.registers, dest, ALL);
        Flow::Next
    }
}

impl<M: Mode, const BYTES: usize> Vectorised for Store<M, BYTES> {
    #[inline(always)]
    fn execute(wave: &mut Wave, op: &Op) -> Flow {
        let Some(shape) = shape::<M, BYTES>(wave, op) else {
            return (op.handlers.general)(wave, op);
        };
        let data = usize::from(op.memory.data[0]);
        if let (8, Shape::Consecutive(start)) = (BYTES, &shape)
            && wave
                .memory
                .write_pairs(*start, two_rows(wave.registers, data))
        {
            return Flow::Next;
        }
        let bytes = wave.staging.pack::<BYTES>(wave.registers, data);
        let result = match shape {
            Shape::Consecutive(start) => wave.memory.write(start, bytes),
            Shape::Scattered(base) => wave
                .memory
                .scatter(bulk::lanes(wave.registers, op, base, ALL), bytes),
        };
        wave.proceed(result)
    }
}

#[inline(always)]
fn two_rows(registers: &[u32], index: usize) -> &[Row; 2] {
    &cast_slice(&registers[index..index + 2 * WAVE_SIZE])[0]
}

#[inline(always)]
fn two_rows_mut(registers: &mut [u32], index: usize) -> &mut [Row; 2] {
    &mut cast_slice_mut(&mut registers[index..index + 2 * WAVE_SIZE])[0]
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
    if low.checked_add((WAVE_SIZE * BYTES) as u32).is_some() && is_series(words(0), low, BYTES) {
        return Some(Shape::Consecutive(address));
    }
    Some(Shape::Scattered(address.wrapping_sub(low.into())))
}

#[inline(always)]
fn is_series(words: &Row, first: u32, step: usize) -> bool {
    let mut differences = 0;
    for (lane, word) in words.iter().enumerate() {
        differences |= word.wrapping_sub((lane * step) as u32) ^ first;
    }
    differences == 0
}
