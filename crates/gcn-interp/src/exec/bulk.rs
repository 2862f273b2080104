//! Loading or storing for all active lanes at once, where their addresses allow it.
//!
//! Consecutive lanes make one long access. Lanes scattered over global memory make one call, in
//! which the [`Memory`](crate::Memory) visits them in a loop of its own.

use std::ops::Range;

use bytemuck::{cast_ref, cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::address::Mode;
use super::dense::{lane_masks, merge};
use super::location::Location;
use super::{Op, Wave, row, row_mut};
use crate::integer::ones;
use crate::registers::Row;
use crate::{Fault, Lanes, WAVE_SIZE};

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
    let (exec, shape) = (wave.exec(), shape::<M, BYTES>(wave, op)?);
    let bytes = &mut cast_slice_mut(&mut wave.staging.data)[..WAVE_SIZE * BYTES];
    let result = match shape {
        Shape::Consecutive(start) => runs(exec, start, BYTES)
            .try_for_each(|(from, part)| from.read(wave.memory, wave.lds, &mut bytes[part])),
        Shape::Scattered(base) => wave
            .memory
            .gather(lanes(wave.registers, op, base, exec), bytes),
    };
    Some(result.map(|()| unpack::<BYTES>(wave.staging, wave.registers, op.dest.into(), exec)))
}

/// `None` leaves the store to be done lane by lane.
#[inline(always)]
pub fn store<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Option<Result<(), Fault>> {
    let (exec, shape, data) = (
        wave.exec(),
        shape::<M, BYTES>(wave, op)?,
        op.memory.data[0].into(),
    );
    let bytes: &[u8] = if BYTES == 4 {
        cast_slice(row(wave.registers, data))
    } else {
        pack::<BYTES>(wave.registers, data, wave.staging);
        &cast_slice(&wave.staging.data)[..WAVE_SIZE * BYTES]
    };
    Some(match shape {
        Shape::Consecutive(start) => runs(exec, start, BYTES)
            .try_for_each(|(to, part)| to.write(wave.memory, wave.lds, &bytes[part])),
        Shape::Scattered(base) => wave
            .memory
            .scatter(lanes(wave.registers, op, base, exec), bytes),
    })
}

#[inline(always)]
fn lanes<'a>(registers: &'a [u32], op: &Op, base: u64, mask: u64) -> Lanes<'a> {
    let offsets = row(registers, op.sources[0].index());
    Lanes {
        base,
        offsets,
        mask,
    }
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

/// Room for one instruction's work, kept so that no instruction has to clear its own.
#[repr(C, align(64))]
pub struct Staging {
    /// Every lane's data, as an array in memory would hold it.
    data: [u32; 4 * WAVE_SIZE],
}

impl Default for Staging {
    fn default() -> Self {
        Self { data: [0; _] }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn unpack<const BYTES: usize>(staging: &Staging, registers: &mut [u32], dest: usize, exec: u64) {
    for dword in 0..BYTES.div_ceil(4) {
        let mut words: Row = [0; WAVE_SIZE];
        for (lane, word) in words.iter_mut().enumerate() {
            *word = match BYTES {
                1 => cast_slice::<u32, u8>(&staging.data)[lane].into(),
                2 => cast_slice::<u32, u16>(&staging.data)[lane].into(),
                _ => staging.data[lane * (BYTES / 4) + dword],
            };
        }
        merge(row_mut(registers, dest + dword * WAVE_SIZE), &words, exec);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
#[allow(clippy::needless_range_loop, reason = "`lane` indexes several arrays")]
fn pack<const BYTES: usize>(registers: &[u32], data: usize, staging: &mut Staging) {
    let rows: [&Row; 4] =
        std::array::from_fn(|dword| row(registers, data + dword % BYTES.div_ceil(4) * WAVE_SIZE));
    for lane in 0..WAVE_SIZE {
        match BYTES {
            1 => cast_slice_mut::<u32, u8>(&mut staging.data)[lane] = rows[0][lane] as u8,
            2 => cast_slice_mut::<u32, u16>(&mut staging.data)[lane] = rows[0][lane] as u16,
            _ => (0..BYTES / 4)
                .for_each(|dword| staging.data[lane * (BYTES / 4) + dword] = rows[dword][lane]),
        }
    }
}

/// Whether the low words of the lanes in `mask`, which is not empty, go up by `BYTES` per lane.
/// `None` if their high words differ.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn is_array<const BYTES: usize>(low: &Row, high: &Row, mask: u64) -> Option<bool> {
    let first = mask.trailing_zeros() as usize % WAVE_SIZE;
    let (start, top) = (low[first].wrapping_sub((first * BYTES) as u32), high[first]);
    if mask == u64::MAX {
        return compare::<BYTES>(low, start, high, top, &[u32::MAX; WAVE_SIZE]);
    }
    let groups = mask.to_le_bytes().map(|bits| *lane_masks(bits));
    compare::<BYTES>(low, start, high, top, cast_ref(&groups))
}

#[inline(always)]
fn compare<const BYTES: usize>(
    low: &Row,
    start: u32,
    high: &Row,
    top: u32,
    is_active: &Row,
) -> Option<bool> {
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
