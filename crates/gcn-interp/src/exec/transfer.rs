//! Vector loads, stores and atomics, in any addressing [`Mode`].

use bytemuck::{cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::address::Mode;
use super::dense::merge;
use super::location::Location;
use super::{Flow, Handler, Op, Wave, row, row_mut};
use crate::integer::{halves, join, ones, set_bits, sign_extend};
use crate::registers::Row;
use crate::table::{Part, Transfer};
use crate::{Fault, StopReason, WAVE_SIZE};

/// Picks the code for a transfer. Common sizes get their own, in which the size is a constant.
pub fn handler<M: Mode>(transfer: &Transfer) -> Handler {
    match *transfer {
        Transfer::Load {
            bytes: 1,
            signed: false,
            part: Part::Whole,
        } => load::<M, 1>,
        Transfer::Load {
            bytes: 2,
            signed: false,
            part: Part::Whole,
        } => load::<M, 2>,
        Transfer::Load { bytes: 4, .. } => load::<M, 4>,
        Transfer::Load { bytes: 8, .. } => load::<M, 8>,
        Transfer::Load { bytes: 16, .. } => load::<M, 16>,
        Transfer::Store {
            bytes: 1,
            part: Part::Whole,
        } => store::<M, 1>,
        Transfer::Store {
            bytes: 2,
            part: Part::Whole,
        } => store::<M, 2>,
        Transfer::Store { bytes: 4, .. } => store::<M, 4>,
        Transfer::Store { bytes: 8, .. } => store::<M, 8>,
        Transfer::Store { bytes: 16, .. } => store::<M, 16>,
        Transfer::CrossLane { execute, .. } => execute,
        _ => |wave, op| {
            let result = set_bits(wave.exec())
                .try_for_each(|lane| any_lane(wave, op, lane, M::locate(wave, op, lane)));
            wave.proceed(result)
        },
    }
}

fn load<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Flow {
    let exec = wave.exec();
    let result = if exec.is_power_of_two() {
        let lane = exec.trailing_zeros() as usize;
        load_lane(wave, M::locate(wave, op, lane), op.dest.into(), lane, BYTES)
    } else {
        load_many::<M, BYTES>(wave, op)
    };
    wave.proceed(result)
}

fn store<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Flow {
    let exec = wave.exec();
    let result = if exec.is_power_of_two() {
        let lane = exec.trailing_zeros() as usize;
        store_lane(
            wave,
            M::locate(wave, op, lane),
            op.memory.data[0].into(),
            lane,
            BYTES,
        )
    } else {
        store_many::<M, BYTES>(wave, op)
    };
    wave.proceed(result)
}

#[inline(always)]
fn load_lane(
    wave: &mut Wave,
    from: Location,
    dest: usize,
    lane: usize,
    bytes: usize,
) -> Result<(), Fault> {
    let mut words = [0u32; 4];
    wave.read(from, &mut cast_slice_mut(&mut words)[..bytes])?;
    for (dword, &word) in words[..bytes.div_ceil(4)].iter().enumerate() {
        wave.registers[dest + dword * WAVE_SIZE + lane] = word;
    }
    Ok(())
}

#[inline(always)]
fn store_lane(
    wave: &mut Wave,
    to: Location,
    data: usize,
    lane: usize,
    bytes: usize,
) -> Result<(), Fault> {
    let mut words = [0u32; 4];
    for (dword, word) in words[..bytes.div_ceil(4)].iter_mut().enumerate() {
        *word = wave.registers[data + dword * WAVE_SIZE + lane];
    }
    wave.write(to, &cast_slice(&words)[..bytes])
}

#[inline(never)]
fn load_many<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Result<(), Fault> {
    let exec = wave.exec();
    if !is_consecutive::<M>(wave, op, BYTES) {
        return set_bits(exec).try_for_each(|lane| {
            load_lane(wave, M::locate(wave, op, lane), op.dest.into(), lane, BYTES)
        });
    }
    for (first, end) in runs(exec) {
        let from = M::locate(wave, op, first);
        from.read(
            wave.memory,
            wave.lds,
            &mut cast_slice_mut(&mut wave.staging.0)[first * BYTES..end * BYTES],
        )?;
    }
    unpack::<BYTES>(wave.staging, wave.registers, op.dest.into(), exec);
    Ok(())
}

#[inline(never)]
fn store_many<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Result<(), Fault> {
    let (exec, data) = (wave.exec(), op.memory.data[0].into());
    if !is_consecutive::<M>(wave, op, BYTES) {
        return set_bits(exec)
            .try_for_each(|lane| store_lane(wave, M::locate(wave, op, lane), data, lane, BYTES));
    }
    pack::<BYTES>(wave.registers, data, wave.staging);
    runs(exec).try_for_each(|(first, end)| {
        let to = M::locate(wave, op, first);
        to.write(
            wave.memory,
            wave.lds,
            &cast_slice(&wave.staging.0)[first * BYTES..end * BYTES],
        )
    })
}

/// Every lane's data as it lies in memory, kept so that no instruction has to clear its own.
#[repr(align(64))]
pub struct Staging([u32; 4 * WAVE_SIZE]);

impl Default for Staging {
    fn default() -> Self {
        Self([0; _])
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn unpack<const BYTES: usize>(staging: &Staging, registers: &mut [u32], dest: usize, exec: u64) {
    for dword in 0..BYTES.div_ceil(4) {
        let mut words: Row = [0; WAVE_SIZE];
        for (lane, word) in words.iter_mut().enumerate() {
            *word = match BYTES {
                1 => cast_slice::<u32, u8>(&staging.0)[lane].into(),
                2 => cast_slice::<u32, u16>(&staging.0)[lane].into(),
                _ => staging.0[lane * (BYTES / 4) + dword],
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
            1 => cast_slice_mut::<u32, u8>(&mut staging.0)[lane] = rows[0][lane] as u8,
            2 => cast_slice_mut::<u32, u16>(&mut staging.0)[lane] = rows[0][lane] as u16,
            _ => (0..BYTES / 4)
                .for_each(|dword| staging.0[lane * (BYTES / 4) + dword] = rows[dword][lane]),
        }
    }
}

/// Whether the active lanes' locations are those of an array indexed by the lane number.
fn is_consecutive<M: Mode>(wave: &Wave, op: &Op, bytes: usize) -> bool {
    let exec = wave.exec();
    let Some(dwords) = M::LINEAR_DWORDS.filter(|_| exec != 0) else {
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
    let mut differences = 0;
    for (half, mask) in (0..).zip(halves(mask)) {
        for index in 0..32 {
            let lane = 32 * half + index;
            let is_active = u32::from(mask & 1 << index != 0).wrapping_neg();
            differences |= (words[lane as usize] ^ start.wrapping_add(lane * step)) & is_active;
        }
    }
    differences == 0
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

/// Does any kind of transfer for one lane.
fn any_lane(wave: &mut Wave, op: &Op, lane: usize, location: Location) -> Result<(), StopReason> {
    let (dest, data) = (usize::from(op.dest), op.memory.data.map(usize::from));
    // A pair's offset field holds two offsets, so they replace the one that `location` includes.
    let paired = |wave: &Wave, stride: u16| {
        let address = op.sources[0].narrow(wave.registers, lane);
        (op.memory.offset as u16)
            .to_le_bytes()
            .map(|steps| Location::Lds(address.wrapping_add(u32::from(steps) * u32::from(stride))))
    };
    match *op.memory.transfer {
        Transfer::Load {
            bytes: bytes @ 4.., ..
        } => load_lane(wave, location, dest, lane, bytes.into())?,
        Transfer::Load {
            bytes,
            signed,
            part,
        } => {
            let old = wave.registers[dest + lane];
            load_lane(wave, location, dest, lane, bytes.into())?;
            let register = &mut wave.registers[dest + lane];
            let value = if signed {
                sign_extend(*register, 8 * u32::from(bytes)) as u32
            } else {
                *register
            };
            *register = match part {
                Part::Whole => value,
                Part::Low => old & 0xffff_0000 | value & 0xffff,
                Part::High => value << 16 | old & 0xffff,
            };
        }
        Transfer::Store {
            bytes,
            part: Part::High,
        } => {
            wave.write(
                location,
                &wave.registers[data[0] + lane].to_le_bytes()[2..2 + usize::from(bytes)],
            )?;
        }
        Transfer::Store { bytes, .. } => store_lane(wave, location, data[0], lane, bytes.into())?,
        Transfer::Atomic { bytes, update, .. } => {
            let operands = data.map(|index| {
                let high = if bytes == 8 {
                    wave.registers[index + WAVE_SIZE + lane]
                } else {
                    0
                };
                join(wave.registers[index + lane], high)
            });
            let old = wave.update(location, bytes, update, operands)?;
            if op.memory.returns {
                wave.set_lane(dest, lane, bytes / 4, old);
            }
        }
        Transfer::LoadPair { bytes, stride } => {
            let [first, second] = paired(wave, stride);
            load_lane(wave, first, dest, lane, bytes.into())?;
            load_lane(
                wave,
                second,
                dest + usize::from(bytes / 4) * WAVE_SIZE,
                lane,
                bytes.into(),
            )?;
        }
        Transfer::StorePair { bytes, stride } => {
            for (location, data) in paired(wave, stride).into_iter().zip(data) {
                store_lane(wave, location, data, lane, bytes.into())?;
            }
        }
        Transfer::CrossLane { .. } | Transfer::Clock | Transfer::Fence => {
            unreachable!("these have handlers of their own")
        }
    }
    Ok(())
}
