//! Joining instructions that compilers always emit together into one op.
//!
//! A 64-bit addition, such as every address needs, is spelled as two or three instructions, and GCC
//! moves a mask to EXEC before many of its vector instructions. None of these can fault or jump,
//! and a trace is entered only at its start, so no wave stops between them.

use std::ptr;

use crate::exec::wide_add::{self, HighWords};
use crate::exec::{Detail, Handlers, Op};
use crate::instruction::Form;
use crate::modifiers::Modifiers;
use crate::registers::{EXEC, Source};
use crate::table::named;

#[derive(Clone, Copy, Default)]
enum Kind {
    /// Its last op may be an `s_mov_b64`.
    ScalarMove,
    ScalarAdd,
    ScalarAddCarry,
    VectorAdd,
    VectorAddCarry,
    VectorMove,
    #[default]
    Other,
}

impl Kind {
    fn of(form: &Form) -> Self {
        let kinds = [
            (&named::s_mov_b64, Self::ScalarMove),
            (&named::s_add_u32, Self::ScalarAdd),
            (&named::s_addc_u32, Self::ScalarAddCarry),
            (&named::v_add_co_u32, Self::VectorAdd),
            (&named::v_addc_co_u32, Self::VectorAddCarry),
            (&named::v_mov_b32, Self::VectorMove),
        ];
        match form {
            Form::Alu(form) if form.modifiers == Modifiers::default() => kinds
                .into_iter()
                .find(|&(action, _)| ptr::eq(action, form.action))
                .map_or(Self::Other, |(_, kind)| kind),
            _ => Self::Other,
        }
    }
}

/// What the last instructions of one trace do, oldest first.
#[derive(Default)]
pub struct Fuser([Kind; 3]);

impl Fuser {
    /// Takes note of an instruction whose ops start at `start`, and joins it to earlier ones.
    pub fn fuse(&mut self, form: &Form, ops: &mut Vec<Op>, start: usize) {
        let kind = match ops.len() - start {
            0 => return,
            1 => Kind::of(form),
            _ if matches!(form, Form::Alu(form) if form.writes_exec) => Kind::ScalarMove,
            _ => Kind::Other,
        };
        self.0 = [self.0[1], self.0[2], kind];
        if let [_, Kind::ScalarMove, _] = self.0 {
            return absorb_move_to_exec(ops, start);
        }
        let (count, fused) = match (self.0, &ops[..]) {
            ([.., Kind::ScalarAdd, Kind::ScalarAddCarry], [.., low, high]) => {
                (2, scalar(low, high))
            }
            ([.., Kind::VectorAdd, Kind::VectorAddCarry], [.., low, high]) => {
                (2, vector(low, None, high))
            }
            ([Kind::VectorAdd, Kind::VectorMove, Kind::VectorAddCarry], [.., low, copy, high]) => {
                (3, vector(low, Some(copy), high))
            }
            _ => return,
        };
        if let Some(sum) = fused {
            let (first, high_dest) = (ops.len() - count, ops[start].dest);
            ops[first] = sum;
            ops.pop();
            // The move now follows the sum, unless the sum overwrites its destination.
            ops.pop_if(|copy| count == 3 && copy.dest == high_dest);
            *self = Self::default();
        }
    }
}

fn absorb_move_to_exec(ops: &mut Vec<Op>, start: usize) {
    let copy = &ops[start - 1];
    if usize::from(copy.dest) == EXEC && copy.exec.is_none() {
        ops[start].exec = Some(copy.sources[0]);
        ops.remove(start - 1);
    }
}

fn scalar(low: &Op, high: &Op) -> Option<Op> {
    if high.dest != low.dest + 1 || reads(&addends(high), &[low.dest]) {
        return None;
    }
    let [a, b] =
        [0, 1].map(|position| Source::joined(low.sources[position], high.sources[position]));
    Some(sum(Handlers::only(wide_add::scalar), [a?, b?], low, high))
}

/// An addition with carry can have no scalar operand besides its mask, so `copy` may move one into
/// a vector register for it. The mask is never EXEC, since writing that takes a step of its own.
fn vector(low: &Op, copy: Option<&Op>, high: &Op) -> Option<Op> {
    let mask = low.flag_out;
    let changed = [low.dest, mask, mask + 1];
    let mut sources = [addends(low), addends(high)];
    let is_chained = high.flag_in == mask && high.flag_out == mask;
    if !is_chained || reads(&sources[1], &changed) {
        return None;
    }
    if let Some(copy) = copy {
        let from = &copy.sources[..1];
        if reads(from, &changed) || reads(from, &[high.dest]) {
            return None;
        }
        for source in &mut sources[1] {
            if source.index() == copy.dest.into() {
                *source = from[0];
            }
        }
    }
    for pair in &mut sources {
        pair.sort_by_key(|source| !source.is_vector());
    }
    let handlers = wide_add::vector(&sources[0], &sources[1]);
    let high_words = HighWords {
        sources: sources[1],
        dest: high.dest,
    };
    Some(Op {
        detail: Some(Box::new(Detail::HighWords(high_words))),
        ..sum(handlers, sources[0], low, high)
    })
}

fn addends(op: &Op) -> [Source; 2] {
    [op.sources[0], op.sources[1]]
}

fn reads(sources: &[Source], registers: &[u16]) -> bool {
    (sources.iter()).any(|source| registers.contains(&(source.index() as u16)))
}

fn sum(handlers: Handlers, [a, b]: [Source; 2], low: &Op, high: &Op) -> Op {
    Op {
        sources: [a, b, Source::constant(0)],
        exec: low.exec,
        dest: low.dest,
        flag_out: high.flag_out,
        ..Op::new(handlers, high.next_pc, high.size, high.retired)
    }
}
