//! A 64-bit sum and the load or store at it, as one op.
//!
//! A loop over an array adds its lanes' offsets to a scalar. If the offsets form a series, so do the
//! addresses, which then need neither carries nor another look. Scattered addresses need no carries
//! either, if they all lie in a window above the scalar.

use std::marker::PhantomData;

use super::address::Pointer;
use super::full_wave::{Direction, Load, Store, is_series};
use super::host::{self, Vectorised};
use super::wide_add::{self, HighWords};
use super::{Detail, Flow, Handlers, Op, Wave, row, row_mut, rows_mut};
use crate::integer::{halves, join};
use crate::registers::{Source, scalars};
use crate::table::{Part, Transfer};
use crate::{Access, WAVE_SIZE};

/// The ops that were joined.
pub struct Addressed {
    /// Its first low word is a vector register, and its second operand is a scalar.
    pub sum: Op,
    pub high: HighWords,
    pub access: Op,
}

/// The handlers for a transfer at a sum, if it is of a kind that is worth joining.
pub fn handlers<M: Pointer>(transfer: &Transfer, high: &HighWords) -> Option<Handlers> {
    const WHOLE: Part = Part::Whole;
    Some(match *transfer {
        Transfer::Load { bytes: 4, .. } => joined::<M, Load<M, 4>, 4>(high),
        Transfer::Load { bytes: 8, .. } => joined::<M, Load<M, 8>, 8>(high),
        Transfer::Store {
            bytes: 4,
            part: WHOLE,
        } => joined::<M, Store<M, 4>, 4>(high),
        Transfer::Store {
            bytes: 8,
            part: WHOLE,
        } => joined::<M, Store<M, 8>, 8>(high),
        _ => return None,
    })
}

fn joined<M: Pointer, D: Direction<BYTES>, const BYTES: usize>(high: &HighWords) -> Handlers {
    Handlers {
        general: any_lanes::<D, BYTES>,
        dense: match high.sources[0].is_vector() {
            true => host::version::<FullWave<M, D, BYTES, true>>(),
            false => host::version::<FullWave<M, D, BYTES, false>>(),
        },
    }
}

fn any_lanes<D: Direction<BYTES>, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Flow {
    let Addressed { sum, high, access } = parts(op);
    wide_add::any_lanes(wave, sum, high);
    D::any_lanes(wave, access)
}

#[inline(never)]
fn one_after_the_other(wave: &mut Wave, Addressed { sum, access, .. }: &Addressed) -> Flow {
    (sum.handlers.dense)(wave, sum);
    (access.handlers.dense)(wave, access)
}

/// With `WIDE` offsets, their high word is a vector register too.
struct FullWave<M, D, const BYTES: usize, const WIDE: bool>(PhantomData<(M, D)>);

impl<M: Pointer, D: Direction<BYTES>, const BYTES: usize, const WIDE: bool> Vectorised
    for FullWave<M, D, BYTES, WIDE>
{
    #[inline(always)]
    fn execute(wave: &mut Wave, op: &Op) -> Flow {
        let parts = parts(op);
        Self::shortcut(wave, parts).unwrap_or_else(|| one_after_the_other(wave, parts))
    }
}

impl<M: Pointer, D: Direction<BYTES>, const BYTES: usize, const WIDE: bool>
    FullWave<M, D, BYTES, WIDE>
{
    /// With `None`, it has done nothing.
    #[inline(always)]
    fn shortcut(wave: &mut Wave, parts: &Addressed) -> Option<Flow> {
        let Addressed { sum, high, .. } = parts;
        let scalar = |source: &Source| source.scalar_word(scalars(wave.registers), 0);
        let top = if WIDE {
            let (tops, top) = high.sources[0].row_and_first(wave.registers);
            is_series(tops, top, 0).then_some(top)?
        } else {
            scalar(&high.sources[0])
        };
        let base = [
            scalar(&sum.sources[1]),
            top.checked_add(scalar(&high.sources[1]))?,
        ];
        if !M::is_global(wave, base[1]) {
            return None;
        }
        // The last lane tells most scattered waves from arrays.
        let (offsets, first) = sum.sources[0].row_and_first(wave.registers);
        if offsets[WAVE_SIZE - 1].wrapping_sub(first) as usize == (WAVE_SIZE - 1) * BYTES {
            Self::array(wave, parts, base)
        } else {
            Self::scattered(wave, parts, base)
        }
    }

    #[inline(always)]
    fn array(
        wave: &mut Wave,
        Addressed { sum, access, .. }: &Addressed,
        [low, high]: [u32; 2],
    ) -> Option<Flow> {
        let (offsets, first) = sum.sources[0].row_and_first(wave.registers);
        let start = u64::from(low) + u64::from(first);
        let [_, mut differences] = halves(start + (WAVE_SIZE * BYTES) as u64);
        for (lane, offset) in offsets.iter().enumerate() {
            differences |= offset ^ first.wrapping_add((lane * BYTES) as u32);
        }
        if differences != 0 {
            return None;
        }
        let write_lows = |wave: &mut Wave| {
            for (lane, word) in row_mut(wave.registers, sum.dest.into())
                .iter_mut()
                .enumerate()
            {
                *word = (start as u32).wrapping_add((lane * BYTES) as u32);
            }
        };
        // A load often replaces its addresses, which then only a fault's report needs.
        let replaces_lows = D::ACCESS == Access::Read && access.dest == sum.dest;
        if !replaces_lows {
            write_lows(wave);
        }
        *row_mut(wave.registers, usize::from(sum.dest) + WAVE_SIZE) = [high; WAVE_SIZE];
        wave.set_pair(sum.flag_out.into(), 0);
        let flow = D::array(wave, access, displaced(access, start as u32, high));
        if flow == Flow::Stop {
            write_lows(wave);
        }
        Some(flow)
    }

    /// Writes the sums as if none carried, which the search of the window then proves.
    #[inline(always)]
    fn scattered(
        wave: &mut Wave,
        Addressed { sum, access, .. }: &Addressed,
        [low, high]: [u32; 2],
    ) -> Option<Flow> {
        // A carry is left no way out of the high word.
        high.checked_add(1)?;
        let (_, first) = sum.sources[0].row_and_first(wave.registers);
        let window =
            (wave.memory).window(displaced(access, low.checked_add(first)?, high), D::ACCESS)?;
        let (offsets, mut lows) = (row(wave.registers, sum.sources[0].index()), [0; WAVE_SIZE]);
        for lane in 0..WAVE_SIZE {
            lows[lane] = low.wrapping_add(offsets[lane]);
        }
        let (rows, dest) = (
            wave.registers.as_chunks_mut().0,
            usize::from(sum.dest) / WAVE_SIZE,
        );
        (rows[dest + 1], rows[dest]) = ([high; WAVE_SIZE], lows);
        let found = window.find::<BYTES>(rows, displaced(access, 0, high), dest, low, u64::MAX);
        let Some(mut places) = found else {
            return Some(carry_and_access(wave, sum, access, low));
        };
        D::in_window(&mut places, access);
        wave.set_pair(sum.flag_out.into(), 0);
        Some(Flow::Next)
    }
}

/// Mends the high words of sums whose low words carried, and so are less than the scalar's.
#[cold]
fn carry_and_access(wave: &mut Wave, sum: &Op, access: &Op, low: u32) -> Flow {
    let [lows, highs] = rows_mut(wave.registers, sum.dest.into());
    for (high, &mut word) in highs.iter_mut().zip(lows) {
        *high += u32::from(word < low);
    }
    wave.set_pair(sum.flag_out.into(), 0);
    (access.handlers.dense)(wave, access)
}

/// The address that `access` makes of a pointer.
#[inline(always)]
fn displaced(access: &Op, low: u32, high: u32) -> u64 {
    join(low, high).wrapping_add_signed(access.memory.offset.into())
}

#[inline(always)]
fn parts(op: &Op) -> &Addressed {
    match op.detail.as_deref() {
        Some(Detail::Addressed(parts)) => parts,
        _ => unreachable!("lowering gives this op its parts"),
    }
}
