//! Vector ALU instructions whose lanes are independent.
//!
//! GCC runs most scalar code in one lane of the vector unit, so that case is compiled into each
//! instruction's handler. A few lanes are done one by one, and many by [`dense`].

use super::{Flow, Op, Wave, dense};
use crate::integer::set_bits;
use crate::operation::{Operands, Operation, Signature, Type};

/// Up to this many active lanes, visiting them beats computing all 64.
const SPARSE_LANES: u32 = 3;

/// A row's function, for the lanes that are done one by one.
pub struct LaneFunction {
    pub signature: Signature,
    pub one: fn(&Values) -> (u64, bool),
}

/// One lane's operands, already read.
pub struct Values {
    pub sources: [u64; 3],
    pub flag: bool,
    pub lane: usize,
}

impl Operands for Values {
    #[inline(always)]
    fn narrow(&self, position: usize) -> u32 {
        self.sources[position] as u32
    }

    #[inline(always)]
    fn wide(&self, position: usize) -> u64 {
        self.sources[position]
    }

    #[inline(always)]
    fn flag(&self) -> bool {
        self.flag
    }

    #[inline(always)]
    fn lane(&self) -> u32 {
        self.lane as u32
    }
}

#[inline(always)]
pub fn execute<Args, F: Operation<Args>>(
    wave: &mut Wave,
    op: &Op,
    function: F,
    lanes: &LaneFunction,
) -> Flow {
    let exec = wave.exec();
    if !exec.is_power_of_two() {
        let beyond_sparse = (0..SPARSE_LANES).fold(exec, |mask, _| mask & mask.wrapping_sub(1));
        return match beyond_sparse {
            0 => execute_sparse(wave, op, lanes),
            _ => (op.handlers.dense)(wave, op),
        };
    }
    let lane = exec.trailing_zeros() as usize;
    let flag = const { F::SIGNATURE.reads_flag() } && wave.pair(op.flag_in.into()) & exec != 0;
    let (value, flag) = function.apply(&wave.operands(op, lane, flag));
    let dwords = const { F::SIGNATURE.result_dwords() };
    if dwords > 0 {
        wave.set_lane(op.dest.into(), lane, dwords, value);
    }
    if F::SIGNATURE.sets_flag {
        wave.set_pair(op.flag_out.into(), u64::from(flag) << lane);
    }
    Flow::Next
}

#[inline(always)]
pub fn execute_dense<Args, F: Operation<Args>>(
    wave: &mut Wave,
    op: &Op,
    function: F,
    lanes: &LaneFunction,
) -> Flow {
    // Half-precision arithmetic is done in software, so its loops would not vectorise.
    if const { matches!(F::SIGNATURE.source_type(0), Some(Type::F16)) } {
        execute_sparse(wave, op, lanes)
    } else {
        dense::execute(wave, op, function)
    }
}

#[inline(never)]
fn execute_sparse(wave: &mut Wave, op: &Op, lanes: &LaneFunction) -> Flow {
    let signature = &lanes.signature;
    let (flags_in, mut flags_out) = (wave.pair(op.flag_in.into()), 0);
    for lane in set_bits(wave.exec()) {
        let sources = std::array::from_fn(|position| match signature.source_type(position) {
            Some(ty) if ty.dwords() == 2 => op.sources[position].wide(wave.registers, lane),
            _ => op.sources[position].narrow(wave.registers, lane).into(),
        });
        let (value, flag) = (lanes.one)(&Values {
            sources,
            flag: flags_in >> lane & 1 != 0,
            lane,
        });
        if let Some(ty) = signature.result {
            wave.set_lane(op.dest.into(), lane, ty.dwords(), value);
        }
        flags_out |= u64::from(flag) << lane;
    }
    if signature.sets_flag {
        wave.set_pair(op.flag_out.into(), flags_out);
    }
    Flow::Next
}
