//! Scalar loads, stores and atomics, the clock and cache control.

use std::sync::atomic::{self, Ordering};

use bytemuck::{cast_slice, cast_slice_mut};

use super::address::Resource;
use super::location::Location;
use super::{Flow, Op, Wave};
use crate::StopReason;
use crate::integer::{halves, join};
use crate::table::Transfer;

pub fn through_pointer(wave: &mut Wave, op: &Op) -> Flow {
    let base = op.sources[0]
        .wide(wave.registers, 0)
        .wrapping_add_signed(op.memory.offset.into());
    let address = base.wrapping_add(op.sources[1].narrow(wave.registers, 0).into());
    let result = transfer(wave, op, Location::Global(address & !3));
    wave.proceed(result)
}

pub fn through_buffer(wave: &mut Wave, op: &Op) -> Flow {
    let resource = Resource::at(wave, op.sources[0].index());
    let offset = op.sources[1]
        .narrow(wave.registers, 0)
        .wrapping_add_signed(op.memory.offset);
    let room = resource
        .records
        .saturating_mul(resource.stride.max(1))
        .saturating_sub(offset & !3);
    let result = transfer(
        wave,
        op,
        Location::Bounded {
            address: (resource.base + u64::from(offset)) & !3,
            room,
        },
    );
    wave.proceed(result)
}

#[inline(always)]
fn transfer(wave: &mut Wave, op: &Op, location: Location) -> Result<(), StopReason> {
    let (dest, data) = (usize::from(op.dest), op.memory.data.map(usize::from));
    match *op.memory.transfer {
        Transfer::Load { bytes, .. } => {
            let mut buffer = [0u32; 16];
            let words = &mut buffer[..usize::from(bytes / 4)];
            wave.read(location, cast_slice_mut(words))?;
            wave.registers[dest..dest + words.len()].copy_from_slice(words);
        }
        Transfer::Store { bytes, .. } => {
            let words: [u32; 4] = std::array::from_fn(|word| wave.registers[data[0] + word]);
            wave.write(location, &cast_slice(&words)[..bytes.into()])?;
        }
        Transfer::Atomic { bytes, update, .. } => {
            let operands = data.map(|index| {
                join(
                    wave.registers[index],
                    if bytes == 8 {
                        wave.registers[index + 1]
                    } else {
                        0
                    },
                )
            });
            let old = halves(wave.update(location, bytes, update, operands)?);
            let dwords = if op.memory.returns {
                usize::from(bytes / 4)
            } else {
                0
            };
            wave.registers[dest..dest + dwords].copy_from_slice(&old[..dwords]);
        }
        _ => unreachable!("no other scalar instruction has an address"),
    }
    Ok(())
}

pub fn announce(wave: &mut Wave, op: &Op) -> Flow {
    wave.announce(op, None);
    Flow::Next
}

pub fn clock(wave: &mut Wave, op: &Op) -> Flow {
    let ticks = wave.memory.clock();
    wave.set_pair(op.dest.into(), ticks);
    Flow::Next
}

/// There are no caches, but compilers build memory fences from the instructions that flush
/// them, and other work-groups run on other threads.
pub fn fence(_: &mut Wave, _: &Op) -> Flow {
    atomic::fence(Ordering::SeqCst);
    Flow::Next
}
