//! From [`Instruction`]s to the [`Op`]s that execute them in one kernel's registers.

mod fuse;
mod image;
mod vector;

use std::ptr;

pub use fuse::Fuser;

use crate::exec::address::{Based, Buffer, Flat, Global, Lds, Scratch};
use crate::exec::wide_shift::SmallShift;
use crate::exec::{
    Detail, Handler, Handlers, Op, counting, host, indexed, inspection, matrix, scalar,
    scalar_memory, stack, transfer,
};
use crate::instruction::{
    Address, AluForm, Form, Instruction, MatrixForm, MemoryForm, Operand, Place, code,
};
use crate::modifiers::Modifiers;
use crate::registers::{self, DISCARD, Layout, Source, TEMPORARY_MASK, TEMPORARY_RESULT};
use crate::table::{Alu, Sequence, Takes, Transfer, named};
use crate::{WAVE_SIZE, WaveSize};

/// The error says why this kernel cannot have the instruction.
type Lowered<T> = Result<T, &'static str>;

/// Where one instruction's ops go, and what they have in common.
pub struct Output<'a> {
    pub ops: &'a mut Vec<Op>,
    pub fuser: &'a mut Fuser,
    pub next_pc: u64,
    pub size: u8,
    pub retired: u8,
}

impl Output<'_> {
    fn blank(&self, execute: Handler) -> Op {
        self.blank_with(Handlers::only(execute))
    }

    fn blank_for(&self, action: &Alu) -> Op {
        self.blank_with(Handlers {
            general: action.execute,
            dense: action.dense.map_or(action.execute, |version| version()),
        })
    }

    fn blank_with(&self, handlers: Handlers) -> Op {
        Op::new(handlers, self.next_pc, self.size, self.retired)
    }

    fn push(&mut self, op: Op) {
        let is_derived =
            |source: &Source| [registers::VCCZ, registers::EXECZ].contains(&source.index());
        if op.sources.iter().any(is_derived) {
            self.ops.push(self.blank(scalar::derive_zero_flags));
        }
        self.ops.push(op);
    }

    /// Appends an op that makes EXEC the mask at `index`.
    fn set_exec(&mut self, index: usize) {
        let mask = Source::register(index);
        self.copy(&named::s_mov_b64, registers::EXEC as u16, mask);
    }

    /// Appends an op that copies one register with `action`.
    fn copy(&mut self, action: &Alu, dest: u16, source: Source) {
        let mut op = self.blank_for(action);
        (op.dest, op.sources[0]) = (dest, source);
        self.push(op);
    }
}

/// Appends the ops for `instruction`. On failure it appends none.
pub fn lower(instruction: &Instruction, layout: &Layout, output: &mut Output) -> Lowered<Sequence> {
    let start = output.ops.len();
    if layout.counts_instructions {
        output.push(output.blank(counting::counter(&instruction.form)));
    }
    let sequence =
        append(&instruction.form, layout, output).inspect_err(|_| output.ops.truncate(start))?;
    if !layout.counts_instructions {
        output
            .fuser
            .fuse(&instruction.form, output.ops, start, layout);
    }
    Ok(sequence)
}

fn append(form: &Form, layout: &Layout, output: &mut Output) -> Lowered<Sequence> {
    let (dest, sequence) = match form {
        Form::Alu(form) => {
            if layout.is_inspected {
                inspect_jump(form, layout, output)?;
            }
            alu(form, dest_index(form.dest, layout)?, layout, output)?;
            (form.dest, form.action.sequence)
        }
        Form::Dual(forms) => (
            None,
            dual(forms, layout, output).map(|()| Sequence::Continues)?,
        ),
        Form::Image(form) => (None, image::access(form, layout, output)?),
        Form::Matrix(form) => {
            output.push(multiplication(
                form,
                layout,
                output.blank(matrix::multiply),
            )?);
            (None, Sequence::Continues)
        }
        Form::Memory(form) => {
            if layout.announces_accesses && matches!(form.address, Address::Scalar { .. }) {
                output.push(memory(form, layout, output.blank(scalar_memory::announce))?);
            }
            let mut op = output.blank_with(memory_handlers(form, layout));
            if let Some(handler) = inspection_of(form).filter(|_| layout.is_inspected) {
                op.detail = Some(Box::new(Detail::Inspected(op.handlers)));
                op.handlers = Handlers::only(handler);
            }
            output.push(memory(form, layout, op)?);
            (form.dest, Sequence::Continues)
        }
    };
    let writes = |number| dest.is_some_and(|dest| dest.covers_sgpr(number));
    if layout.wave_size == WaveSize::Wave32 && writes(code::EXEC + 1) {
        output.copy(
            &named::s_mov_b32,
            registers::EXEC as u16 + 1,
            Source::constant(0),
        );
    }
    if layout.measures_stack && writes(stack::STACK_POINTER_HIGH) {
        output.push(output.blank(stack::measure));
    }
    Ok(sequence)
}

fn inspect_jump(form: &AluForm, layout: &Layout, output: &mut Output) -> Lowered<()> {
    let handler = match form.name {
        "s_swappc_b64" => inspection::call,
        "s_setpc_b64" => inspection::jump,
        _ => return Ok(()),
    };
    output.push(Op {
        sources: sources(form.sources, layout)?,
        ..output.blank(handler)
    });
    Ok(())
}

/// The handler that shows an access to the inspector, unless that has no interest in it.
fn inspection_of(form: &MemoryForm) -> Option<Handler> {
    let is_atomic = match form.transfer {
        Transfer::Atomic { .. } => true,
        Transfer::Load { .. } | Transfer::Store { .. } => false,
        _ => return None,
    };
    match form.address {
        Address::Flat(_) => Some(inspection::access::<Flat>),
        Address::Global { base: None, .. } => Some(inspection::access::<Global>),
        Address::Global { .. } => Some(inspection::access::<Based>),
        Address::Lds(_) if is_atomic => Some(inspection::access::<Lds>),
        _ => None,
    }
}

fn alu(form: &AluForm, dest: u16, layout: &Layout, output: &mut Output) -> Lowered<()> {
    // Handlers write masks of 64 bits, so one of 32 goes by way of a temporary.
    let narrow_mask = form
        .flag_out
        .filter(|mask| mask.dwords == 1 && mask.place != Place::Null);
    let flag_out = match narrow_mask {
        Some(_) => TEMPORARY_MASK as u16,
        None => dest_index(form.flag_out, layout)?,
    };
    let mut op = Op {
        dest,
        sources: sources(form.sources, layout)?,
        flag_in: index(form.flag_in, layout)?,
        flag_out,
        ..output.blank_for(form.action)
    };
    if is_small_shift(form) {
        op.handlers.dense = host::version::<SmallShift>();
    }
    match form.action.takes {
        Takes::Modifiers if layout.is_indexing => {
            if form.name != "v_mov_b32" || form.modifiers != Modifiers::default() {
                return Err("only a plain v_mov_b32 is supported while registers are indexed");
            }
            op.handlers = Handlers::only(indexed::move_by_mode);
            output.push(op);
        }
        Takes::Modifiers => vector::Expansion {
            output,
            signature: &form.action.signature,
            modifiers: &form.modifiers,
            denormal_modes: layout.denormal_modes,
        }
        .emit(op),
        Takes::LaneControl => {
            op.detail = Some(Box::new(Detail::LaneControl(form.modifiers.lane_control)));
            output.push(op);
        }
        Takes::Nothing if form.action.sequence == Sequence::Vanishes => {}
        Takes::Nothing => output.push(op),
    }
    if narrow_mask.is_some_and(|mask| mask.place != Place::Scalar(code::EXEC + 1)) {
        let mask = Source::register(TEMPORARY_MASK);
        output.copy(&named::s_mov_b32, dest_index(narrow_mask, layout)?, mask);
    }
    if form.writes_exec {
        output.set_exec(flag_out.into());
    }
    Ok(())
}

fn is_small_shift(form: &AluForm) -> bool {
    let [count, value, _] = form.sources.map(|source| Some(source?.place));
    ptr::eq(form.action, &named::v_lshlrev_b64)
        && form.modifiers == Modifiers::default()
        && matches!(count, Some(Place::Inline { bits: 1..32, .. }))
        && matches!(value, Some(Place::Vector(_)))
}

fn dual([x, y]: &[AluForm; 2], layout: &Layout, output: &mut Output) -> Lowered<()> {
    let (x_dest, y_dest) = (dest_index(x.dest, layout)?, dest_index(y.dest, layout)?);
    // No step of the second half uses this temporary, since VOPD has no modifiers.
    let is_held = y.sources.contains(&x.dest);
    alu(
        x,
        if is_held {
            TEMPORARY_RESULT as u16
        } else {
            x_dest
        },
        layout,
        output,
    )?;
    alu(y, y_dest, layout, output)?;
    if is_held {
        output.copy(
            &named::v_mov_b32,
            x_dest,
            Source::register(TEMPORARY_RESULT),
        );
    }
    Ok(())
}

fn multiplication(form: &MatrixForm, layout: &Layout, blank: Op) -> Lowered<Op> {
    Ok(Op {
        dest: dest_index(Some(form.dest), layout)?,
        sources: sources(form.sources.map(Some), layout)?,
        detail: Some(Box::new(Detail::Matrix(form.matrix, form.controls))),
        ..blank
    })
}

fn memory(form: &MemoryForm, layout: &Layout, mut op: Op) -> Lowered<Op> {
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
    op.dest = dest_index(form.dest, layout)?;
    op.memory.transfer = form.transfer;
    op.memory.offset = form.offset;
    op.memory.cache = form.cache;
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

fn memory_handlers(form: &MemoryForm, layout: &Layout) -> Handlers {
    let (transfer, announces) = (form.transfer, layout.announces_accesses);
    match form.address {
        Address::None if matches!(transfer, Transfer::Clock) => {
            Handlers::only(scalar_memory::clock)
        }
        Address::None => Handlers::only(scalar_memory::fence),
        Address::Scalar {
            base: Operand { dwords: 4, .. },
            ..
        } => Handlers::only(scalar_memory::through_buffer),
        Address::Scalar { .. } => Handlers::only(scalar_memory::through_pointer),
        Address::Flat(_) => transfer::handlers::<Flat>(transfer, announces),
        Address::Global { base: None, .. } => transfer::handlers::<Global>(transfer, announces),
        Address::Global { .. } => transfer::handlers::<Based>(transfer, announces),
        Address::Scratch { .. } => transfer::handlers::<Scratch>(transfer, announces),
        Address::Lds(_) => transfer::handlers::<Lds>(transfer, announces),
        Address::Buffer { .. } => transfer::handlers::<Buffer>(transfer, announces),
    }
}

/// An absent source reads as zero.
fn sources(operands: [Option<Operand>; 3], layout: &Layout) -> Lowered<[Source; 3]> {
    let [a, b, c] = operands.map(|operand| match operand.map(|operand| operand.place) {
        Some(Place::Inline { bits, .. } | Place::Literal { bits, .. }) => {
            Ok(Source::constant(bits))
        }
        _ => Ok(Source::register(index(operand, layout)?.into())),
    });
    Ok([a?, b?, c?])
}

fn index(operand: Option<Operand>, layout: &Layout) -> Lowered<u16> {
    let Some(Operand { place, dwords }) = operand else {
        return Ok(registers::ZERO as u16);
    };
    let index = match place {
        Place::Scalar(code) => Some(registers::scalar(code)),
        Place::Vector(number) => layout.vector(number as usize, dwords.into()),
        Place::Accumulator(number) => layout.accumulator(number as usize, dwords.into()),
        Place::Null | Place::Inline { .. } | Place::Literal { .. } => Some(registers::ZERO),
    };
    index
        .map(|index| index as u16)
        .ok_or("it uses a vector register that the kernel descriptor does not allocate")
}

fn dest_index(operand: Option<Operand>, layout: &Layout) -> Lowered<u16> {
    match operand.map(|operand| operand.place) {
        None | Some(Place::Null) => Ok(DISCARD as u16),
        _ => index(operand, layout),
    }
}
