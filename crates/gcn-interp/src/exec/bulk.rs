//! Loading or storing for all active lanes at once, where their addresses allow it.
//!
//! Consecutive lanes make one long access. Others in global memory are [`scattered`].

use std::ops::Range;

use bytemuck::{cast_ref, cast_slice_mut};
use multiversion::multiversion;

use super::address::Mode;
use super::dense::lane_masks;
use super::location::Location;
use super::staging::Staging;
use super::{Op, Wave, row, row_mut, scattered};
use crate::integer::ones;
use crate::registers::Row;
use crate::{Fault, WAVE_SIZE};

/// How the active lanes' locations lie.
enum Shape {
    /// As an array indexed by the lane number, whose first active lane's element is here.
    Consecutive(Location),
    /// In global memory, at this address plus the first source's low word.
    Scattered(u64),
}

/// `None` leaves the load to be done lane by lane.
#[inline(always)]
pub fn load<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Option<Result<(), Fault>> {
    let start = match shape::<M, BYTES>(wave, op)? {
        Shape::Consecutive(start) => start,
        Shape::Scattered(base) => return Some(gather::<BYTES>(wave, op, base)),
    };
    let (exec, dest) = (wave.exec(), usize::from(op.dest));
    // A fault's report needs the addresses, so only another register can be loaded in place.
    if BYTES == 4 && dest.wrapping_sub(op.sources[0].index()) > WAVE_SIZE {
        let bytes: &mut [u8] = cast_slice_mut(row_mut(wave.registers, dest));
        return Some(
            runs(exec, start, BYTES)
                .try_for_each(|(from, part)| from.read(wave.memory, wave.lds, &mut bytes[part])),
        );
    }
    let bytes = wave.staging.elements::<BYTES>();
    let result = runs(exec, start, BYTES)
        .try_for_each(|(from, part)| from.read(wave.memory, wave.lds, &mut bytes[part]));
    Some(result.map(|()| unpack::<BYTES>(wave.staging, wave.registers, dest, exec)))
}

/// `None` leaves the store to be done lane by lane.
#[inline(always)]
pub fn store<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Option<Result<(), Fault>> {
    let start = match shape::<M, BYTES>(wave, op)? {
        Shape::Consecutive(start) => start,
        Shape::Scattered(base) => return Some(scatter::<BYTES>(wave, op, base)),
    };
    let (exec, data) = (wave.exec(), op.memory.data[0].into());
    let bytes = pack::<BYTES>(wave.staging, wave.registers, data);
    Some(
        runs(exec, start, BYTES)
            .try_for_each(|(to, part)| to.write(wave.memory, wave.lds, &bytes[part])),
    )
}

#[inline(always)]
fn shape<M: Mode, const BYTES: usize>(wave: &Wave, op: &Op) -> Option<Shape> {
    let (exec, dwords) = (wave.exec(), M::LINEAR_DWORDS?);
    let first = (exec != 0).then(|| exec.trailing_zeros() as usize)?;
    let low = row(wave.registers, op.sources[0].index());
    let high = match dwords {
        1 => &[0; WAVE_SIZE],
        _ => row(wave.registers, op.sources[0].index() + WAVE_SIZE),
    };
    // Lanes with one high word are in one aperture, too.
    let span = (WAVE_SIZE * BYTES) as u32;
    let is_array = is_array::<BYTES>(low, high, exec)? && low[first].checked_add(span).is_some();
    match M::locate(wave, op, first) {
        start @ Location::Global(_) if is_array => Some(Shape::Consecutive(start)),
        Location::Global(address) => {
            Some(Shape::Scattered(address.wrapping_sub(low[first].into())))
        }
        start @ Location::Lds(offset) if is_array && offset.checked_add(span).is_some() => {
            Some(Shape::Consecutive(start))
        }
        _ => None,
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn unpack<const BYTES: usize>(staging: &Staging, registers: &mut [u32], dest: usize, exec: u64) {
    staging.unpack::<BYTES>(registers, dest, exec);
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn pack<'a, const BYTES: usize>(
    staging: &'a mut Staging,
    registers: &'a [u32],
    data: usize,
) -> &'a [u8] {
    staging.pack::<BYTES>(registers, data)
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn gather<const BYTES: usize>(wave: &mut Wave, op: &Op, base: u64) -> Result<(), Fault> {
    scattered::load::<BYTES>(wave, op, base, wave.exec())
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn scatter<const BYTES: usize>(wave: &mut Wave, op: &Op, base: u64) -> Result<(), Fault> {
    scattered::store::<BYTES>(wave, op, base, wave.exec())
}

/// Whether the low words of the lanes in `mask`, which is not empty, go up by `BYTES` per lane.
/// `None` if their high words differ.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn is_array<const BYTES: usize>(low: &Row, high: &Row, mask: u64) -> Option<bool> {
    let first = mask.trailing_zeros() as usize % WAVE_SIZE;
    let (start, top) = (low[first].wrapping_sub((first * BYTES) as u32), high[first]);
    let groups = mask.to_le_bytes().map(|bits| *lane_masks(bits));
    let is_active: &Row = cast_ref(&groups);
    let (mut in_low, mut in_high) = (0, 0);
    for lane in 0..WAVE_SIZE {
        in_low |= (low[lane].wrapping_sub((lane * BYTES) as u32) ^ start) & is_active[lane];
        in_high |= (high[lane] ^ top) & is_active[lane];
    }
    (in_high == 0).then_some(in_low == 0)
}

/// The runs of active lanes in an array whose first active element is at `start`: where each run
/// lies, and which bytes of the wave's data it has.
#[inline(always)]
fn runs(
    mut mask: u64,
    start: Location,
    bytes: usize,
) -> impl Iterator<Item = (Location, Range<usize>)> {
    let lowest = mask.trailing_zeros() as usize;
    std::iter::from_fn(move || {
        let first = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        let end = first + (mask >> first).trailing_ones() as usize;
        mask &= !ones(end as u32);
        let distance = ((first - lowest) * bytes) as u32;
        let location = match start {
            Location::Global(address) => Location::Global(address.wrapping_add(distance.into())),
            Location::Lds(offset) => Location::Lds(offset + distance),
            _ => unreachable!("no other location is in an array"),
        };
        Some((location, first * bytes..end * bytes))
    })
}
