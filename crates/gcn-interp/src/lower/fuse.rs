//! Joining instructions that compilers always emit together into one op.
//!
//! A 64-bit addition, such as every address needs, is spelled as two or three instructions. GCC
//! moves a mask to EXEC before many of its vector instructions, and saves scalars in one lane after
//! another. None of these can fault or jump, and a trace is entered only at its start, so no wave
//! stops between them. A load, a store or a branch is the last of any that it joins.

use std::{mem, ptr};

use crate::WAVE_SIZE;
use crate::exec::address::{Flat, Global};
use crate::exec::addressed::{self, Addressed};
use crate::exec::moves::{self, Move};
use crate::exec::wide_add::{self, HighWords};
use crate::exec::{Detail, Handler, Handlers, Op, loop_end};
use crate::instruction::{Address, Form, MemoryForm};
use crate::modifiers::Modifiers;
use crate::registers::{EXEC, Layout, Source};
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
    Equality {
        is_wide: bool,
        scc_if_equal: bool,
    },
    BranchIf(bool),
    ReadLane,
    WriteLane,
    /// Additions that have been joined into the last op.
    VectorSum,
    #[default]
    Other,
}

impl Kind {
    fn of(form: &Form) -> Self {
        let equality = |is_wide, scc_if_equal| Self::Equality {
            is_wide,
            scc_if_equal,
        };
        let kinds = [
            (&named::s_cmp_eq_u32, equality(false, true)),
            (&named::s_cmp_lg_u32, equality(false, false)),
            (&named::s_cmp_eq_u64, equality(true, true)),
            (&named::s_cmp_lg_u64, equality(true, false)),
            (&named::s_cbranch_scc0, Self::BranchIf(false)),
            (&named::s_cbranch_scc1, Self::BranchIf(true)),
            (&named::s_mov_b64, Self::ScalarMove),
            (&named::s_add_u32, Self::ScalarAdd),
            (&named::s_addc_u32, Self::ScalarAddCarry),
            (&named::v_add_co_u32, Self::VectorAdd),
            (&named::v_addc_co_u32, Self::VectorAddCarry),
            (&named::v_mov_b32, Self::VectorMove),
            (&named::v_readlane_b32, Self::ReadLane),
            (&named::v_writelane_b32, Self::WriteLane),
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
    pub fn fuse(&mut self, form: &Form, ops: &mut Vec<Op>, start: usize, layout: &Layout) {
        let kind = match ops.len() - start {
            0 => return,
            1 => Kind::of(form),
            _ if matches!(form, Form::Alu(form) if form.writes_exec) => Kind::ScalarMove,
            _ => Kind::Other,
        };
        self.0 = [self.0[1], self.0[2], kind];
        if let [
            _,
            earlier @ (Kind::ReadLane | Kind::WriteLane),
            Kind::ReadLane | Kind::WriteLane,
        ] = self.0
        {
            return join_moves([earlier, kind], ops, start, layout);
        }
        if let [
            _,
            Kind::Equality {
                is_wide,
                scc_if_equal,
            },
            Kind::BranchIf(taken_if),
        ] = self.0
        {
            return absorb_comparison(
                loop_end::handler(is_wide, scc_if_equal, taken_if),
                ops,
                start,
            );
        }
        if let [_, Kind::ScalarMove, _] = self.0 {
            return absorb_move_to_exec(ops, start);
        }
        if let ([_, Kind::VectorSum, _], Form::Memory(form)) = (self.0, form)
            && !(layout.announces_accesses || layout.is_inspected)
        {
            return absorb_address(form, ops, start);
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
            // Where it can, it goes first instead, so that an access can join the sum.
            if let [sum, copy] = &mut ops[first..]
                && !reads(&addends(sum), &[copy.dest])
                && sum.dest != copy.dest
            {
                copy.exec = sum.exec.take();
                mem::swap(sum, copy);
            }
            *self = Self::default();
            if let [.., last] = &ops[..]
                && let Some(Detail::HighWords(_)) = last.detail.as_deref()
            {
                self.0[2] = Kind::VectorSum;
            }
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

/// Joins the branch at `start` to the comparison before it.
fn absorb_comparison(handler: Handler, ops: &mut Vec<Op>, start: usize) {
    let comparison = ops.remove(start - 1);
    let ([a, b], branch) = (addends(&comparison), &mut ops[start - 1]);
    branch.sources = [a, b, branch.sources[0]];
    (branch.exec, branch.handlers) = (comparison.exec, Handlers::only(handler));
}

/// Joins the move of one word at `start` to those before it.
fn join_moves(kinds: [Kind; 2], ops: &mut Vec<Op>, start: usize, layout: &Layout) {
    let [earlier, op] = &mut ops[start - 1..] else {
        return;
    };
    let Some(next) = word_move(kinds[1], op, layout) else {
        return;
    };
    match earlier.detail.as_deref_mut() {
        Some(Detail::Moves(moves)) => moves.push(next),
        _ => {
            let Some(first) = word_move(kinds[0], earlier, layout) else {
                return;
            };
            earlier.detail = Some(Box::new(Detail::Moves(vec![first, next])));
            earlier.handlers = Handlers::only(moves::in_order);
        }
    }
    ops.pop();
}

/// What a `v_readlane_b32` or `v_writelane_b32` does, if its lane is a constant and its value is not.
fn word_move(kind: Kind, op: &Op, layout: &Layout) -> Option<Move> {
    let [value, lane, _] = op.sources;
    let lane = lane.as_constant()? as u16 % layout.wave_size.lanes() as u16;
    let (from, to) = (value.index() as u16, op.dest);
    match kind {
        Kind::ReadLane if value.is_vector() => Some(Move {
            from: from + lane,
            to,
        }),
        Kind::WriteLane if value.as_constant().is_none() => Some(Move {
            from,
            to: to + lane,
        }),
        _ => None,
    }
}

/// Joins the access at `start` to the sum before it, if that is its address.
fn absorb_address(form: &MemoryForm, ops: &mut Vec<Op>, start: usize) {
    let [sum, access] = &ops[start - 1..] else {
        return;
    };
    let high = *wide_add::high_words(sum);
    let handlers = match form.address {
        Address::Flat(_) => addressed::handlers::<Flat>(form.transfer, &high),
        Address::Global { base: None, .. } => addressed::handlers::<Global>(form.transfer, &high),
        _ => None,
    };
    let address = access.sources[0].index();
    let is_address = [sum.dest, high.dest].map(usize::from) == [address, address + WAVE_SIZE];
    let has_scalar = !sum.sources[1].is_vector() && !high.sources[1].is_vector();
    let Some(handlers) =
        handlers.filter(|_| is_address && has_scalar && sum.sources[0].is_vector())
    else {
        return;
    };
    let blank = Op::new(handlers, access.next_pc, access.size, access.retired);
    let (access, sum) = (ops.remove(start), ops.remove(start - 1));
    ops.push(Op {
        exec: sum.exec,
        detail: Some(Box::new(Detail::Addressed(Addressed { sum, high, access }))),
        ..blank
    });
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
