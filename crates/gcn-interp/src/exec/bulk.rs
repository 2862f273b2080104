//! Loading or storing for all active lanes at once, where their addresses allow it.
//!
//! Consecutive lanes make one long access. Lanes scattered over global memory make one call, in
//! which the [`Memory`](crate::Memory) visits them in a loop of its own.

use bytemuck::{cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::address::Mode;
use super::dense::{GROUP, lane_masks, merge};
use super::location::Location;
use super::{Op, Wave, row, row_mut};
use crate::integer::ones;
use crate::registers::Row;
use crate::{Fault, WAVE_SIZE};

/// How the active lanes' locations lie.
enum Shape {
    Consecutive,
    /// In global memory, at the addresses that are now in the wave's [`Staging`].
    Scattered,
}

/// `None` leaves the load to be done lane by lane.
#[inline(always)]
pub fn load<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Option<Result<(), Fault>> {
    let exec = wave.exec();
    let result = match shape::<M>(wave, op, BYTES)? {
        Shape::Consecutive => runs(exec).try_for_each(|(first, end)| {
            let from = M::locate(wave, op, first);
            let bytes = &mut cast_slice_mut(&mut wave.staging.data)[first * BYTES..end * BYTES];
            from.read(wave.memory, wave.lds, bytes)
        }),
        Shape::Scattered => {
            let Staging { data, addresses } = wave.staging;
            let bytes = &mut cast_slice_mut(data)[..WAVE_SIZE * BYTES];
            wave.memory.gather(addresses, exec, bytes)
        }
    };
    Some(result.map(|()| unpack::<BYTES>(wave.staging, wave.registers, op.dest.into(), exec)))
}

/// `None` leaves the store to be done lane by lane.
#[inline(always)]
pub fn store<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Option<Result<(), Fault>> {
    let (exec, shape) = (wave.exec(), shape::<M>(wave, op, BYTES)?);
    pack::<BYTES>(wave.registers, op.memory.data[0].into(), wave.staging);
    Some(match shape {
        Shape::Consecutive => runs(exec).try_for_each(|(first, end)| {
            let to = M::locate(wave, op, first);
            let bytes = &cast_slice(&wave.staging.data)[first * BYTES..end * BYTES];
            to.write(wave.memory, wave.lds, bytes)
        }),
        Shape::Scattered => {
            let Staging { data, addresses } = wave.staging;
            let bytes = &cast_slice(data)[..WAVE_SIZE * BYTES];
            wave.memory.scatter(addresses, exec, bytes)
        }
    })
}

#[inline(always)]
fn shape<M: Mode>(wave: &mut Wave, op: &Op, bytes: usize) -> Option<Shape> {
    if wave.exec() == 0 {
        None
    } else if is_consecutive::<M>(wave, op, bytes) {
        Some(Shape::Consecutive)
    } else {
        M::global_addresses(wave.registers, op, &mut wave.staging.addresses)
            .then_some(Shape::Scattered)
    }
}

/// Room for one instruction's work, kept so that no instruction has to clear its own.
#[repr(C, align(64))]
pub struct Staging {
    /// Every lane's data, as an array in memory would hold it.
    data: [u32; 4 * WAVE_SIZE],
    addresses: [u64; WAVE_SIZE],
}

impl Default for Staging {
    fn default() -> Self {
        Self {
            data: [0; _],
            addresses: [0; _],
        }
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

/// Whether the active lanes' locations are those of an array indexed by the lane number.
/// Some lane must be active.
fn is_consecutive<M: Mode>(wave: &Wave, op: &Op, bytes: usize) -> bool {
    let exec = wave.exec();
    let Some(dwords) = M::LINEAR_DWORDS else {
        return false;
    };
    let first = exec.trailing_zeros() as usize;
    let low = row(wave.registers, op.sources[0].index());
    let high = row(
        wave.registers,
        op.sources[0].index() + (dwords - 1) * WAVE_SIZE,
    );
    let span = (WAVE_SIZE * bytes) as u32;
    let is_linear = match M::locate(wave, op, first) {
        Location::Global(_) => true,
        Location::Lds(offset) => offset.checked_add(span).is_some(),
        Location::Bounded { .. } | Location::Interleaved { .. } => false,
    };
    is_linear
        && low[first].checked_add(span).is_some()
        && is_progression(low, bytes as u32, exec)
        && (dwords == 1 || is_progression(high, 0, exec))
}

/// Whether the lanes in `mask`, which is not empty, go up by `step` per lane.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn is_progression(words: &Row, step: u32, mask: u64) -> bool {
    let first = mask.trailing_zeros();
    let start = words[first as usize].wrapping_sub(first * step);
    let mut expected: [u32; GROUP] =
        std::array::from_fn(|lane| start.wrapping_add(lane as u32 * step));
    let mut differences = [0; GROUP];
    for (words, bits) in words.as_chunks::<GROUP>().0.iter().zip(mask.to_le_bytes()) {
        let is_active = lane_masks(bits);
        for lane in 0..GROUP {
            differences[lane] |= (words[lane] ^ expected[lane]) & is_active[lane];
            expected[lane] = expected[lane].wrapping_add(GROUP as u32 * step);
        }
    }
    differences == [0; GROUP]
}

/// The runs of set bits, each as its first position and the one past its last.
fn runs(mut mask: u64) -> impl Iterator<Item = (usize, usize)> {
    std::iter::from_fn(move || {
        let first = (mask != 0).then(|| mask.trailing_zeros())?;
        let end = first + (mask >> first).trailing_ones();
        mask &= !ones(end);
        Some((first as usize, end as usize))
    })
}
