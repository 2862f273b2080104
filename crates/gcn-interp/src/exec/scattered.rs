//! Loading or storing for lanes that are scattered over global memory.
//!
//! If they all lie in one [`Window`](crate::Window), they are served there. Otherwise the
//! [`Memory`](crate::Memory) visits them in a loop of its own.

use super::{Op, Wave, row};
use crate::window::Places;
use crate::{Access, Fault, Lanes, WAVE_SIZE};

/// The lanes in `mask`, which is not empty, are at `base` plus the first source's low word.
#[inline(always)]
pub fn load<const BYTES: usize>(
    wave: &mut Wave,
    op: &Op,
    base: u64,
    mask: u64,
) -> Result<(), Fault> {
    let dest = usize::from(op.dest);
    if let Some(places) = &mut find::<BYTES>(wave, op, base, mask, Access::Read) {
        places.load(dest / WAVE_SIZE);
        return Ok(());
    }
    gather::<BYTES>(wave, op, base, mask)
}

#[inline(never)]
fn gather<const BYTES: usize>(wave: &mut Wave, op: &Op, base: u64, mask: u64) -> Result<(), Fault> {
    let lanes = lanes(wave.registers, op, base, mask);
    wave.memory
        .gather(lanes, wave.staging.elements::<BYTES>())?;
    wave.staging
        .unpack::<BYTES>(wave.registers, op.dest.into(), mask);
    Ok(())
}

/// The reverse of [`load`].
#[inline(always)]
pub fn store<const BYTES: usize>(
    wave: &mut Wave,
    op: &Op,
    base: u64,
    mask: u64,
) -> Result<(), Fault> {
    let data = usize::from(op.memory.data[0]);
    if let Some(places) = &mut find::<BYTES>(wave, op, base, mask, Access::Write) {
        places.store(data / WAVE_SIZE);
        return Ok(());
    }
    scatter::<BYTES>(wave, op, base, mask)
}

#[inline(never)]
fn scatter<const BYTES: usize>(
    wave: &mut Wave,
    op: &Op,
    base: u64,
    mask: u64,
) -> Result<(), Fault> {
    let bytes = wave
        .staging
        .pack::<BYTES>(wave.registers, op.memory.data[0].into());
    wave.memory
        .scatter(lanes(wave.registers, op, base, mask), bytes)
}

#[inline(always)]
fn lanes<'a>(registers: &'a [u32], op: &Op, base: u64, mask: u64) -> Lanes<'a> {
    Lanes {
        base,
        offsets: row(registers, op.sources[0].index()),
        mask,
    }
}

/// Tries the window around the first lane.
#[inline(always)]
fn find<'a, const BYTES: usize>(
    wave: &'a mut Wave,
    op: &Op,
    base: u64,
    mask: u64,
    access: Access,
) -> Option<Places<'a, BYTES>> {
    let (rows, offsets) = (
        wave.registers.as_chunks_mut().0,
        op.sources[0].index() / WAVE_SIZE,
    );
    let first: u32 = rows[offsets][mask.trailing_zeros() as usize % WAVE_SIZE];
    let window = wave
        .memory
        .window(base.wrapping_add(first.into()), access)?;
    window.find(rows, base, offsets, 0, mask)
}
