//! A run of single words that move between registers, as when a function saves its scalars in the
//! lanes of a vector register.

use super::{Detail, Flow, Op, Wave};

/// The indices of two words among a wave's registers.
#[derive(Clone, Copy)]
pub struct Move {
    pub from: u16,
    pub to: u16,
}

pub fn in_order(wave: &mut Wave, op: &Op) -> Flow {
    let Some(Detail::Moves(moves)) = op.detail.as_deref() else {
        unreachable!("lowering gives this op its moves");
    };
    let registers = &mut *wave.registers;
    for &Move { from, to } in moves {
        registers[usize::from(to)] = registers[usize::from(from)];
    }
    Flow::Next
}
