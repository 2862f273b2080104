//! Scalar ALU instructions and control flow.

use super::{Flow, Op, Wave};
use crate::StopReason;
use crate::integer::ones;
use crate::operation::{Operands, Operation};
use crate::registers::{EXEC, EXECZ, SCC, Scalars, Source, VCCZ, scalars};

struct ScalarOperands<'a> {
    scalars: &'a Scalars,
    sources: &'a [Source; 3],
}

impl Operands for ScalarOperands<'_> {
    #[inline(always)]
    fn narrow(&self, position: usize) -> u32 {
        self.sources[position].scalar_word(self.scalars, 0)
    }

    #[inline(always)]
    fn wide(&self, position: usize) -> u64 {
        self.sources[position].scalar_pair(self.scalars)
    }

    #[inline(always)]
    fn flag(&self) -> bool {
        self.scalars[SCC] != 0
    }

    #[inline(always)]
    fn lane(&self) -> u32 {
        0
    }
}

#[inline(always)]
pub fn execute<Args, F: Operation<Args>>(wave: &mut Wave, op: &Op, function: F) -> Flow {
    let (value, scc) = function.apply(&ScalarOperands {
        scalars: scalars(wave.registers),
        sources: &op.sources,
    });
    wave.set_scalar(op.dest, const { F::SIGNATURE.result_dwords() }, value);
    if F::SIGNATURE.sets_flag {
        wave.registers[SCC] = scc.into();
    }
    Flow::Next
}

pub fn nothing(_: &mut Wave, _: &Op) -> Flow {
    Flow::Next
}

#[inline(always)]
pub fn branch_if(taken: bool, wave: &mut Wave, op: &Op) -> Flow {
    branch_by(&op.sources[0], taken, wave, op)
}

#[inline(always)]
pub fn branch_by(distance: &Source, taken: bool, wave: &mut Wave, op: &Op) -> Flow {
    if !taken {
        return Flow::Next;
    }
    let words = distance.scalar_word(scalars(wave.registers), 0) as i16;
    wave.pc = op.next_pc.wrapping_add_signed(4 * i64::from(words));
    Flow::Jump
}

pub fn call(wave: &mut Wave, op: &Op) -> Flow {
    get_pc(wave, op);
    branch_if(true, wave, op)
}

pub fn get_pc(wave: &mut Wave, op: &Op) -> Flow {
    wave.set_pair(op.dest.into(), op.next_pc);
    Flow::Next
}

pub fn set_pc(wave: &mut Wave, op: &Op) -> Flow {
    wave.pc = op.sources[0].wide(wave.registers, 0) & !3;
    Flow::Jump
}

pub fn swap_pc(wave: &mut Wave, op: &Op) -> Flow {
    set_pc(wave, op);
    get_pc(wave, op);
    Flow::Jump
}

/// What an instruction that changes EXEC writes to its destination.
pub enum ExecResult {
    OldExec,
    NewExec,
}

/// Combines a source with the low `DWORDS` words of EXEC.
#[inline(always)]
pub fn update_exec<const DWORDS: u8>(
    wave: &mut Wave,
    op: &Op,
    result: ExecResult,
    combine: fn(u64, u64) -> u64,
) -> Flow {
    let old = wave.exec();
    let new = combine(op.sources[0].wide(wave.registers, 0), old) & ones(32 * u32::from(DWORDS));
    let result = match result {
        ExecResult::OldExec => old,
        ExecResult::NewExec => new,
    };
    wave.set_scalar(op.dest, DWORDS, result);
    wave.set_scalar(EXEC as u16, DWORDS, new & wave.all_lanes());
    wave.registers[SCC] = (new != 0).into();
    Flow::Next
}

pub fn trap(wave: &mut Wave, op: &Op) -> Flow {
    wave.stop(StopReason::Trap(
        op.sources[0].narrow(wave.registers, 0) as u8
    ))
}

/// Runs before an instruction that has VCCZ or EXECZ as a source.
pub fn derive_zero_flags(wave: &mut Wave, _: &Op) -> Flow {
    wave.registers[VCCZ] = (wave.vcc() == 0).into();
    wave.registers[EXECZ] = (wave.exec() == 0).into();
    Flow::Next
}
