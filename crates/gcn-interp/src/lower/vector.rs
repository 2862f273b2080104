//! Vector ALU instructions with their modifiers.
//!
//! `abs` and `neg` are part of a [`Source`]. Every other modifier becomes a step of its own
//! before or after the instruction, through temporary registers, so that it has the same fast
//! paths and costs other instructions nothing.

use super::Output;
use crate::WAVE_SIZE;
use crate::exec::spread::with_spreading;
use crate::exec::{Detail, Op, dpp};
use crate::integer::bit;
use crate::modifiers::{Modifiers, Packed, Select, SourceModifiers, Unused};
use crate::operation::{Signature, Type};
use crate::registers::{EXEC, SAVED_MASK, Source, TEMPORARY_RESULT, TEMPORARY_SOURCES};
use crate::table::Alu;
use crate::table::named::{v_cvt_f32_f16, v_mov_b64};
use crate::table::steps::{EXTRACT, EXTRACT_SIGNED, INSERT, for_float};

const NONE: Source = Source::constant(0);

pub struct Expansion<'a, 'b> {
    pub output: &'a mut Output<'b>,
    pub signature: &'a Signature,
    pub modifiers: &'a Modifiers,
    pub denormal_modes: u32,
}

impl Expansion<'_, '_> {
    /// Emits `op`, which has its plain operands, amid the steps that it needs.
    pub fn emit(&mut self, mut op: Op) {
        let mut restores_exec = false;
        if let Some(control) = self.modifiers.dpp {
            let permutation = dpp::Permutation::new(control, self.signature.source_dwords(0));
            let blank = self.output.blank(dpp::permute);
            let dest = TEMPORARY_SOURCES[0] as u16;
            self.output.push(Op {
                sources: op.sources,
                dest,
                detail: Some(Box::new(Detail::Permutation(permutation))),
                ..blank
            });
            op.sources[0] = Source::register(TEMPORARY_SOURCES[0]);
            restores_exec = true;
        } else if self.signature.result.is_some() && usize::from(op.flag_out) == EXEC {
            // Later steps need EXEC as it was.
            op.flag_out = SAVED_MASK as u16;
            restores_exec = true;
        }
        match (&self.modifiers.packed, self.signature.result) {
            (Some(packed), Some(ty)) => self.packed(op, packed, ty),
            _ => self.unpacked(op),
        }
        if restores_exec {
            self.output.set_exec(SAVED_MASK);
        }
    }

    fn unpacked(&mut self, op: Op) {
        let (dest, Select { offset, mut width }) = (op.dest.into(), self.modifiers.dest);
        if self.modifiers.dest == Select::WHOLE {
            return self.compute(op, self.modifiers.sources, dest);
        }
        self.compute(op, self.modifiers.sources, TEMPORARY_RESULT);
        let result = Source::register(TEMPORARY_RESULT);
        if self.modifiers.unused == Unused::SignExtend {
            self.step(
                &EXTRACT_SIGNED,
                TEMPORARY_RESULT,
                [result, NONE, Source::constant(width.into())],
            );
            width = 32 - offset;
        }
        let rest = if self.modifiers.unused == Unused::Preserve {
            Source::register(dest)
        } else {
            NONE
        };
        self.insert(dest, result, rest, Select { offset, width });
    }

    fn packed(&mut self, op: Op, packed: &Packed, ty: Type) {
        let dest = op.dest.into();
        let (low, high) = (TEMPORARY_RESULT, TEMPORARY_RESULT + WAVE_SIZE);
        let (mut high_op, mut high_modifiers) = (
            Op {
                sources: op.sources,
                ..self.output.blank_with(op.handlers)
            },
            packed.sources,
        );
        if packed.is_move {
            (high_op.sources[0], high_modifiers[0]) = (op.sources[1], self.modifiers.sources[1]);
        }
        self.compute(op, self.modifiers.sources, low);
        self.compute(high_op, high_modifiers, high);
        if ty.bits() == 16 {
            self.insert(
                dest,
                Source::register(high),
                Source::register(low),
                Select::half(true, 16),
            );
        } else {
            self.step(&v_mov_b64, dest, [Source::register(low), NONE, NONE]);
        }
    }

    /// Emits the steps that leave the instruction's whole result in `dest`.
    fn compute(&mut self, mut op: Op, modifiers: [SourceModifiers; 3], dest: usize) {
        for (position, source) in op.sources.iter_mut().enumerate() {
            if let Some(ty) = self.signature.source_type(position) {
                *source = self.prepare(
                    *source,
                    ty,
                    modifiers[position],
                    TEMPORARY_SOURCES[position],
                );
            }
        }
        op.dest = dest as u16;
        self.output.push(with_spreading(op, self.signature));
        let Some(steps) = self.signature.result.and_then(for_float) else {
            return;
        };
        let result = Source::register(dest);
        let factor = [1.0f32, 2.0, 4.0, 0.5][usize::from(self.modifiers.scale)];
        if self.modifiers.scale != 0 {
            self.step(
                &steps.scale,
                dest,
                [result, Source::constant(factor.to_bits().into()), NONE],
            );
        }
        if self.modifiers.clamp {
            self.step(&steps.clamp, dest, [result, NONE, NONE]);
        }
        if !bit(self.denormal_modes, steps.mode_bit + 1) {
            self.step(&steps.flush, dest, [result, NONE, NONE]);
        }
    }

    /// Returns what the instruction should read in place of `source`.
    fn prepare(
        &mut self,
        mut source: Source,
        ty: Type,
        modifiers: SourceModifiers,
        temporary: usize,
    ) -> Source {
        let Select { offset, width } = modifiers.select;
        if offset == 32 {
            source = source.high_word();
        } else if offset != 0 || u32::from(width) < ty.bits() {
            let extract = if modifiers.sign_extend {
                &EXTRACT_SIGNED
            } else {
                &EXTRACT
            };
            self.step(
                extract,
                temporary,
                [
                    source,
                    Source::constant(offset.into()),
                    Source::constant(width.into()),
                ],
            );
            source = Source::register(temporary);
        }
        if self.modifiers.is_mixed && modifiers.select != Select::WHOLE {
            self.step(&v_cvt_f32_f16, temporary, [source, NONE, NONE]);
            source = Source::register(temporary);
        }
        if let Some(steps) = for_float(ty).filter(|steps| !bit(self.denormal_modes, steps.mode_bit))
        {
            self.step(&steps.flush, temporary, [source, NONE, NONE]);
            source = Source::register(temporary);
        }
        source.with_sign(ty.sign_bit(), modifiers.abs, modifiers.neg)
    }

    fn insert(
        &mut self,
        dest: usize,
        value: Source,
        into: Source,
        Select { offset, width }: Select,
    ) {
        self.step(
            &INSERT,
            dest,
            [
                value,
                into,
                Source::constant(u64::from(width) << 8 | u64::from(offset)),
            ],
        );
    }

    fn step(&mut self, action: &Alu, dest: usize, sources: [Source; 3]) {
        let op = Op {
            dest: dest as u16,
            sources,
            ..self.output.blank_for(action)
        };
        self.output.push(with_spreading(op, &action.signature));
    }
}
