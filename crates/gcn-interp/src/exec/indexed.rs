//! Moves to and from registers whose numbers M0 adds to.
//!
//! Beyond the registers, a read gives the first of them and a write is dropped.

use super::dense::merge;
use super::{Flow, Op, Wave, row, row_mut};
use crate::WAVE_SIZE;
use crate::integer::{bit, field};
use crate::registers::{FIRST_VGPR, INDEXING_BIT, M0, MODE, VCC};

/// `s_movrels` if it moves the `SOURCE`, otherwise `s_movreld`.
pub fn scalar<const DWORDS: u8, const SOURCE: bool>(wave: &mut Wave, op: &Op) -> Flow {
    let by = wave.registers[M0] as usize;
    let moved = |index: usize| Some(index + by).filter(|at| at + usize::from(DWORDS) <= VCC);
    if SOURCE {
        let value = wave.pair(moved(op.sources[0].index()).unwrap_or(0));
        wave.set_scalar(op.dest, DWORDS, value);
    } else if let Some(dest) = moved(op.dest.into()) {
        wave.set_scalar(dest as u16, DWORDS, op.sources[0].wide(wave.registers, 0));
    }
    Flow::Next
}

/// RDNA's `v_movrels`, `v_movreld` and `v_movrelsd`.
pub fn vector<const SOURCE: bool, const DEST: bool>(wave: &mut Wave, op: &Op) -> Flow {
    move_vector(wave, op, wave.registers[M0], SOURCE, DEST)
}

/// gfx9's `s_set_gpr_idx_on`, which puts the index and the operands that it applies to in M0.
pub fn turn_on(wave: &mut Wave, op: &Op) -> Flow {
    let [index, operands] = [0, 1].map(|position| op.sources[position].narrow(wave.registers, 0));
    wave.registers[M0] = wave.registers[M0] & !0xf0ff | index & 0xff | (operands & 15) << 12;
    wave.registers[MODE] |= 1 << INDEXING_BIT;
    Flow::ChangeMode
}

pub fn turn_off(wave: &mut Wave, _: &Op) -> Flow {
    wave.registers[MODE] &= !(1 << INDEXING_BIT);
    Flow::ChangeMode
}

/// `v_mov_b32` between `s_set_gpr_idx_on` and `s_set_gpr_idx_off`.
pub fn move_by_mode(wave: &mut Wave, op: &Op) -> Flow {
    let m0 = wave.registers[M0];
    move_vector(wave, op, field(m0, 0, 8), bit(m0, 12), bit(m0, 15))
}

fn move_vector(wave: &mut Wave, op: &Op, by: u32, moves_source: bool, moves_dest: bool) -> Flow {
    let (exec, end, source) = (wave.exec(), wave.registers.len(), op.sources[0]);
    let moved = |index: usize, moves: bool| {
        Some(index + usize::from(moves) * by as usize * WAVE_SIZE).filter(|&at| at < end)
    };
    let data = match source.is_vector() {
        true => *row(
            wave.registers,
            moved(source.index(), moves_source).unwrap_or(FIRST_VGPR),
        ),
        false => [source.narrow(wave.registers, 0); WAVE_SIZE],
    };
    if let Some(dest) = moved(op.dest.into(), moves_dest) {
        merge(row_mut(wave.registers, dest), &data, exec);
    }
    Flow::Next
}
