//! Vector loads, stores and atomics, in any addressing [`Mode`].

use bytemuck::{cast_slice, cast_slice_mut};

use super::address::Mode;
use super::full_wave::{Load, Store};
use super::host;
use super::location::Location;
use super::{Flow, Handlers, Op, Wave, bulk};
use crate::integer::{join, set_bits, sign_extend};
use crate::table::{Part, Transfer};
use crate::{Fault, StopReason, WAVE_SIZE};

/// Picks the code for a transfer. Common sizes get their own, in which the size is a constant.
pub fn handlers<M: Mode>(transfer: &Transfer, announces: bool) -> Handlers {
    match *transfer {
        Transfer::CrossLane { execute, .. } => Handlers::only(execute),
        _ if announces => Handlers::only(lane_by_lane::<M, true>),
        Transfer::Load {
            bytes: 1,
            signed: false,
            part: Part::Whole,
        } => loads::<M, 1>(),
        Transfer::Load {
            bytes: 2,
            signed: false,
            part: Part::Whole,
        } => loads::<M, 2>(),
        Transfer::Load { bytes: 4, .. } => loads::<M, 4>(),
        Transfer::Load { bytes: 8, .. } => loads::<M, 8>(),
        Transfer::Load { bytes: 16, .. } => loads::<M, 16>(),
        Transfer::Store {
            bytes: 1,
            part: Part::Whole,
        } => stores::<M, 1>(),
        Transfer::Store {
            bytes: 2,
            part: Part::Whole,
        } => stores::<M, 2>(),
        Transfer::Store { bytes: 4, .. } => stores::<M, 4>(),
        Transfer::Store { bytes: 8, .. } => stores::<M, 8>(),
        Transfer::Store { bytes: 16, .. } => stores::<M, 16>(),
        _ => Handlers::only(lane_by_lane::<M, false>),
    }
}

fn loads<M: Mode, const BYTES: usize>() -> Handlers {
    Handlers {
        general: load::<M, BYTES>,
        dense: host::version::<Load<M, BYTES>>(),
    }
}

fn stores<M: Mode, const BYTES: usize>() -> Handlers {
    Handlers {
        general: store::<M, BYTES>,
        dense: host::version::<Store<M, BYTES>>(),
    }
}

fn lane_by_lane<M: Mode, const ANNOUNCES: bool>(wave: &mut Wave, op: &Op) -> Flow {
    let result = set_bits(wave.exec()).try_for_each(|lane| {
        if ANNOUNCES {
            wave.announce(op, Some(lane));
        }
        any_lane(wave, op, lane, M::locate(wave, op, lane))
    });
    wave.proceed(result)
}

#[inline(always)]
pub fn load<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Flow {
    let exec = wave.exec();
    let result = if exec.is_power_of_two() {
        let lane = exec.trailing_zeros() as usize;
        load_lane(wave, M::locate(wave, op, lane), op.dest.into(), lane, BYTES)
    } else {
        load_many::<M, BYTES>(wave, op)
    };
    wave.proceed(result)
}

#[inline(always)]
pub fn store<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Flow {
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
    bulk::load::<M, BYTES>(wave, op).unwrap_or_else(|| {
        set_bits(wave.exec()).try_for_each(|lane| {
            load_lane(wave, M::locate(wave, op, lane), op.dest.into(), lane, BYTES)
        })
    })
}

#[inline(never)]
fn store_many<M: Mode, const BYTES: usize>(wave: &mut Wave, op: &Op) -> Result<(), Fault> {
    bulk::store::<M, BYTES>(wave, op).unwrap_or_else(|| {
        let data = op.memory.data[0].into();
        set_bits(wave.exec())
            .try_for_each(|lane| store_lane(wave, M::locate(wave, op, lane), data, lane, BYTES))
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
            let old = if wave.features.sram_ecc {
                0
            } else {
                wave.registers[dest + lane]
            };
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
