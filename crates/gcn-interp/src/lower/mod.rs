//! From [`Instruction`]s to the [`Op`]s that execute them in one kernel's registers.

mod vector;

use crate::WAVE_SIZE;
use crate::exec::address::{Based, Buffer, Flat, Global, Lds, Scratch};
use crate::exec::{Handler, Op, scalar, scalar_memory, stack, transfer};
use crate::instruction::{Address, AluForm, Form, Instruction, MemoryForm, Operand, Place};
use crate::registers::{self, Layout, Source};
use crate::table::{Sequence, Transfer};

/// The instruction names a vector register that the kernel does not have.
pub struct OutOfRange;

/// Where one instruction's ops go, and what they have in common.
pub struct Output<'a> {
    pub ops: &'a mut Vec<Op>,
    pub next_pc: u64,
    pub size: u8,
    pub retired: u8,
}

impl Output<'_> {
    fn blank(&self, execute: Handler) -> Op {
        Op::new(execute, self.next_pc, self.size, self.retired)
    }

    fn push(&mut self, op: Op) {
        let is_derived =
            |source: &Source| [registers::VCCZ, registers::EXECZ].contains(&source.index());
        if op.sources.iter().any(is_derived) {
            self.ops.push(self.blank(scalar::derive_zero_flags));
        }
        self.ops.push(op);
    }
}

/// Appends the ops for `instruction`. On failure it appends none.
pub fn lower(
    instruction: &Instruction,
    layout: &Layout,
    output: &mut Output,
) -> Result<Sequence, OutOfRange> {
    let (dest, sequence) = match &instruction.form {
        Form::Alu(form) => (form.dest, alu(form, layout, output)?),
        Form::Memory(form) => {
            output.push(memory(form, layout, output.blank(memory_handler(form)))?);
            (form.dest, Sequence::Continues)
        }
    };
    if layout.measures_stack && dest.is_some_and(|it| it.covers_sgpr(stack::STACK_POINTER_HIGH)) {
        output.push(output.blank(stack::measure));
    }
    Ok(sequence)
}

fn alu(form: &AluForm, layout: &Layout, output: &mut Output) -> Result<Sequence, OutOfRange> {
    let flag_out = index(form.flag_out, layout)?;
    let op = Op {
        dest: index(form.dest, layout)?,
        sources: sources(form.sources, layout)?,
        flag_in: index(form.flag_in, layout)?,
        flag_out,
        ..output.blank(form.action.execute)
    };
    if form.action.takes_modifiers {
        let (signature, modifiers) = (&form.action.signature, &form.modifiers);
        vector::Expansion {
            output,
            signature,
            modifiers,
            denormal_modes: layout.denormal_modes,
        }
        .emit(op);
    } else if form.action.sequence != Sequence::Vanishes {
        output.push(op);
    }
    if form.writes_exec {
        output.push(Op {
            flag_out,
            ..output.blank(scalar::copy_flags_to_exec)
        });
    }
    Ok(form.action.sequence)
}

fn memory(form: &MemoryForm, layout: &Layout, mut op: Op) -> Result<Op, OutOfRange> {
    let operands = match form.address {
        Address::None => [None; 3],
        Address::Scalar { base, offset } => [Some(base), offset, None],
        Address::Flat(vector) | Address::Lds(vector) => [Some(vector), None, None],
        Address::Global { vector, base } => [Some(vector), base, None],
        Address::Scratch { vector, scalar } => [vector, scalar, None],
        Address::Buffer {
            resource,
            index: record,
            vector,
            scalar,
        } => {
            op.memory.resource = index(Some(resource), layout)?;
            [vector, Some(scalar), record]
        }
    };
    op.sources = sources(operands, layout)?;
    op.dest = index(form.dest, layout)?;
    op.memory.transfer = form.transfer;
    op.memory.offset = form.offset;
    op.memory.returns = form.dest.is_some();
    let first = index(form.data[0], layout)?;
    let second = match (form.data[1], form.transfer) {
        (
            None,
            &Transfer::Atomic {
                bytes, operands: 2, ..
            },
        ) => {
            let register_size = if matches!(form.address, Address::Scalar { .. }) {
                1
            } else {
                WAVE_SIZE as u16
            };
            first + u16::from(bytes / 4) * register_size
        }
        (None, _) => first,
        (operand, _) => index(operand, layout)?,
    };
    op.memory.data = [first, second];
    Ok(op)
}

fn memory_handler(form: &MemoryForm) -> Handler {
    let transfer = form.transfer;
    match form.address {
        Address::None if matches!(transfer, Transfer::Clock) => scalar_memory::clock,
        Address::None => scalar_memory::fence,
        Address::Scalar {
            base: Operand { dwords: 4, .. },
            ..
        } => scalar_memory::through_buffer,
        Address::Scalar { .. } => scalar_memory::through_pointer,
        Address::Flat(_) => transfer::handler::<Flat>(transfer),
        Address::Global { base: None, .. } => transfer::handler::<Global>(transfer),
        Address::Global { .. } => transfer::handler::<Based>(transfer),
        Address::Scratch { .. } => transfer::handler::<Scratch>(transfer),
        Address::Lds(_) => transfer::handler::<Lds>(transfer),
        Address::Buffer { .. } => transfer::handler::<Buffer>(transfer),
    }
}

/// An absent source reads as zero.
fn sources(operands: [Option<Operand>; 3], layout: &Layout) -> Result<[Source; 3], OutOfRange> {
    let [a, b, c] = operands.map(|operand| match operand.map(|operand| operand.place) {
        Some(Place::Inline { bits, .. } | Place::Literal { bits, .. }) => {
            Ok(Source::constant(bits))
        }
        _ => Ok(Source::register(index(operand, layout)?.into())),
    });
    Ok([a?, b?, c?])
}

fn index(operand: Option<Operand>, layout: &Layout) -> Result<u16, OutOfRange> {
    let Some(Operand { place, dwords }) = operand else {
        return Ok(registers::ZERO as u16);
    };
    let index = match place {
        Place::Scalar(code) => Some(registers::scalar(code)),
        Place::Vector(number) => layout.vector(number as usize, dwords.into()),
        Place::Accumulator(number) => layout.accumulator(number as usize, dwords.into()),
        Place::Inline { .. } | Place::Literal { .. } => Some(registers::ZERO),
    };
    index.map(|index| index as u16).ok_or(OutOfRange)
}
