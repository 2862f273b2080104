//! The vector ALU encodings.

use super::operand::Fields;
use super::{Decoded, Decoder};
use crate::instruction::{AluEncoding, AluForm, Form, code};
use crate::integer::{bit, field};
use crate::modifiers::{Modifiers, Packed, Select, SourceModifiers, Unused};
use crate::opcodes::{Map, Row};
use crate::operation::{Param, Signature, Type};
use crate::table::{Alu, Takes};
use crate::{Family, WaveSize};

/// On gfx9, a 16-bit result leaves the other half of its register alone from this opcode of VOP3
/// on. On RDNA it always does.
const FIRST_KEEPING_OTHER_HALF: u32 = 0x1f4;
/// Opcodes of VOP3P.
const MIX_HIGH: u32 = 0x22;
const PACKED_MOVE: u32 = 0x33;

/// A row, and what the opcode says beyond it.
#[derive(Clone, Copy)]
struct Found {
    row: &'static Row<Alu>,
    writes_exec: bool,
}

impl Found {
    fn signature(self) -> &'static Signature {
        &self.row.action.signature
    }
}

impl Decoder<'_> {
    pub(super) fn vop1(&mut self) -> Decoded<AluForm> {
        self.short(self.find_plain(self.opcodes.vop1, field(self.first, 9, 8))?)
    }

    pub(super) fn vop2(&mut self) -> Decoded<AluForm> {
        self.short(self.find_plain(self.opcodes.vop2, field(self.first, 25, 6))?)
    }

    pub(super) fn vopc(&mut self) -> Decoded<AluForm> {
        self.short(self.find_comparison(field(self.first, 17, 8))?)
    }

    pub(super) fn vop3(&mut self) -> Decoded<AluForm> {
        use AluEncoding::{Long, Promoted};
        let (first, second) = (self.first, self.second()?);
        let (opcode, maps) = (field(first, 16, 10), self.opcodes);
        let (found, encoding) = match (opcode, opcode.wrapping_sub(maps.vop1_in_vop3)) {
            (..0x100, _) => (self.find_comparison(opcode)?, Promoted),
            (0x100..0x140, _) => (self.find_plain(maps.vop2, opcode - 0x100)?, Promoted),
            (_, short @ ..0x80) => (self.find_plain(maps.vop1, short)?, Promoted),
            _ => (self.find_plain(maps.vop3, opcode)?, Long),
        };
        let signature = found.signature();
        let mut fields = self.long_fields(encoding, signature)?;
        if signature.source_type(2).is_none() {
            fields.flag_in = fields.sources[2];
        }
        // With both a result and a mask to write, the mask takes the place of `abs` and `op_sel`.
        let has_both = signature.sets_flag && signature.result.is_some();
        fields.flag_out = if has_both {
            field(first, 8, 7)
        } else {
            fields.dest
        };
        let (abs, op_sel) = if has_both {
            (0, 0)
        } else {
            (field(first, 8, 3), field(first, 11, 4))
        };

        let modifiers = &mut fields.modifiers;
        modifiers.scale = field(second, 27, 2) as u8;
        for (index, source) in (0..).zip(&mut modifiers.sources) {
            source.abs = bit(abs, index);
            source.neg = bit(second, 29 + index);
            if bit(op_sel, index) && is_16_bit(signature.source_type(index as usize)) {
                source.select = Select::half(true, 16);
            }
        }
        if found.row.action.takes == Takes::LaneControl {
            modifiers.lane_control = op_sel as u8 & 3;
        }
        if self.features.is_rdna() || opcode >= FIRST_KEEPING_OTHER_HALF || bit(op_sel, 3) {
            write_one_half(signature, modifiers, bit(op_sel, 3));
        }
        self.finish(found, fields)
    }

    pub(super) fn vop3p(&mut self) -> Decoded<Form> {
        let (first, second) = (self.first, self.second()?);
        let (opcode, maps) = (field(first, 16, 7), self.opcodes);
        if let Ok(row) = self.find(&[maps.matrix], opcode) {
            return self.matrix(row).map(Form::Matrix);
        }
        let row = self.find(&[maps.packed, maps.mixed, maps.unpacked], opcode)?;
        let signature = &row.action.signature;
        let mut fields = self.long_fields(AluEncoding::Long, signature)?;
        let modifiers = &mut fields.modifiers;
        let (op_sel, op_sel_hi) = (
            field(first, 11, 3),
            field(second, 27, 2) | field(first, 14, 1) << 2,
        );
        let (neg, neg_hi) = (field(second, 29, 3), field(first, 8, 3));
        if self.find(&[maps.packed], opcode).is_ok() {
            let width = signature.result.map_or(16, Type::bits);
            let sources = |select: u32, neg: u32| {
                [0, 1, 2].map(|index| SourceModifiers {
                    select: Select::half(bit(select, index), width),
                    neg: bit(neg, index),
                    ..SourceModifiers::default()
                })
            };
            modifiers.sources = sources(op_sel, neg);
            modifiers.packed = Some(Packed {
                sources: sources(op_sel_hi, neg_hi),
                is_move: opcode == PACKED_MOVE,
            });
        } else if self.find(&[maps.mixed], opcode).is_ok() {
            modifiers.is_mixed = true;
            for (index, source) in (0..).zip(&mut modifiers.sources) {
                (source.neg, source.abs) = (bit(neg, index), bit(neg_hi, index));
                if bit(op_sel_hi, index) {
                    source.select = Select::half(bit(op_sel, index), 16);
                }
            }
            write_one_half(signature, modifiers, opcode == MIX_HIGH);
        } else if signature.params.len() == 3 {
            let is_plain = (op_sel, op_sel_hi, neg, neg_hi) == (0, 7, 0, 0);
            self.require(is_plain, "modifiers are not supported on dot products")?;
        }
        let writes_exec = false;
        self.finish(Found { row, writes_exec }, fields)
            .map(Form::Alu)
    }

    pub(super) fn vopd(&mut self) -> Decoded<Form> {
        let (first, second) = (self.first, self.second()?);
        self.require(
            self.wave_size == WaveSize::Wave32,
            "VOPD needs a wave of 32",
        )?;
        // The two destinations are in different banks, so the second lacks its lowest bit.
        let x_dest = field(second, 24, 8);
        let y_dest = field(second, 17, 7) << 1 | !x_dest & 1;
        let mut half = |opcode, dest, word| {
            let row = self.find(&[self.opcodes.dual], opcode)?;
            let fields = short_fields(AluEncoding::Dual, dest, word);
            self.bind(row.name, row.action, &fields)
        };
        Ok(Form::Dual(Box::new([
            half(field(first, 22, 4), x_dest, first)?,
            half(field(first, 17, 5), y_dest, second)?,
        ])))
    }

    fn find_plain(&self, map: Map<Alu>, opcode: u32) -> Decoded<Found> {
        Ok(Found {
            row: self.find(&[map], opcode)?,
            writes_exec: false,
        })
    }

    fn find_comparison(&self, opcode: u32) -> Decoded<Found> {
        let exec_bit = (self.opcodes.writes_exec_bit)(opcode);
        Ok(Found {
            row: self.find(&[self.opcodes.vopc], opcode & !exec_bit)?,
            writes_exec: opcode & exec_bit != 0,
        })
    }

    fn short(&mut self, found: Found) -> Decoded<AluForm> {
        let mut fields = short_fields(AluEncoding::Short, field(self.first, 17, 8), self.first);
        let signature = found.signature();
        if fields.sources[0] == code::SDWA {
            self.sdwa(signature, &mut fields)?;
            return self.finish(found, fields);
        }
        if self.has_dpp(&fields) {
            self.dpp(signature, &mut fields)?;
        }
        match self.features.family {
            Family::Gfx9 => {}
            Family::Gfx10 => write_one_half(signature, &mut fields.modifiers, false),
            Family::Gfx11 => name_halves(signature, &mut fields),
        }
        self.finish(found, fields)
    }

    /// The fields that VOP3 and VOP3P share.
    fn long_fields(&mut self, encoding: AluEncoding, signature: &Signature) -> Decoded<Fields> {
        let (first, second) = (self.first, self.second()?);
        let mut fields = Fields::new(
            encoding,
            field(first, 0, 8),
            field(second, 0, 9),
            field(second, 9, 9),
        );
        fields.sources[2] = field(second, 18, 9);
        fields.modifiers.clamp = bit(first, 15);
        if self.has_dpp(&fields) {
            self.dpp(signature, &mut fields)?;
        }
        Ok(fields)
    }

    fn finish(&mut self, found: Found, mut fields: Fields) -> Decoded<AluForm> {
        let (name, mut action) = (found.row.name, found.row.action);
        let is_extended = !matches!(fields.encoding, AluEncoding::Short | AluEncoding::Long);
        let has_one_form =
            action.takes != Takes::Modifiers || action.signature.result == Some(Type::Accumulator);
        let has_literal =
            (action.signature.params.iter()).any(|it| matches!(it, Param::Literal(_)));
        let is_only_short = has_literal || self.features.is_rdna() && name.starts_with("v_dot");
        self.require(
            !(has_one_form && is_extended
                || is_only_short && fields.encoding == AluEncoding::Promoted),
            "the instruction lacks this encoding",
        )?;
        if action.takes != Takes::Modifiers {
            let plain = Modifiers {
                lane_control: fields.modifiers.lane_control,
                ..Modifiers::default()
            };
            self.require(
                fields.modifiers == plain,
                "the instruction cannot have modifiers",
            )?;
            // These reach other lanes or registers by the source's number, so it must have one.
            let needs_vector_source = fields.encoding == AluEncoding::Short
                && name != "v_movreld_b32"
                || action.takes == Takes::LaneControl;
            self.require(
                !needs_vector_source
                    || action.signature.params.is_empty()
                    || fields.sources[0] >= code::FIRST_VGPR,
                "the source is not a vector register",
            )?;
        }
        if fields.modifiers.clamp && action.signature.result.is_some_and(|ty| !ty.is_float()) {
            let unsupported = || self.illegal("clamp is not supported on this instruction");
            action = action.clamped.ok_or_else(unsupported)?;
        }
        // RDNA's `v_cmpx` writes nothing but EXEC.
        let writes_only_exec = found.writes_exec && self.features.is_rdna();
        if writes_only_exec {
            fields.flag_out = code::VCC;
        }
        let form = self.bind(name, action, &fields)?;
        Ok(AluForm {
            writes_exec: found.writes_exec,
            flag_out: form.flag_out.filter(|_| !writes_only_exec),
            ..form
        })
    }
}

/// VOP1, VOP2, VOPC and each half of VOPD keep their sources in the same bits.
fn short_fields(encoding: AluEncoding, dest: u32, word: u32) -> Fields {
    Fields::new(
        encoding,
        dest,
        field(word, 0, 9),
        code::FIRST_VGPR + field(word, 9, 8),
    )
}

/// Has a 16-bit result go to one half of its register, and leave the other alone.
fn write_one_half(signature: &Signature, modifiers: &mut Modifiers, high: bool) {
    if !is_16_bit(signature.result) {
        return;
    }
    (modifiers.dest, modifiers.unused) = (Select::half(high, 16), Unused::Preserve);
    for (param, source) in signature.params.iter().zip(&mut modifiers.sources) {
        if matches!(param, Param::Old(_)) {
            source.select = Select::half(high, 16);
        }
    }
}

/// In gfx11's short encodings, the top bit of a 16-bit operand's register number picks a half.
fn name_halves(signature: &Signature, fields: &mut Fields) {
    const HIGH: u32 = 0x80;
    let sources = signature.params.iter().zip(&mut fields.modifiers.sources);
    let sources = sources.filter(|(param, _)| matches!(param, Param::Source(_)));
    for ((param, modifiers), code) in sources.zip(&mut fields.sources) {
        if is_16_bit(param.value_type()) && *code >= code::FIRST_VGPR + HIGH {
            *code -= HIGH;
            modifiers.select = Select::half(true, 16);
        }
    }
    if is_16_bit(signature.result) {
        write_one_half(signature, &mut fields.modifiers, fields.dest >= HIGH);
        fields.dest &= !HIGH;
    }
}

fn is_16_bit(ty: Option<Type>) -> bool {
    ty.is_some_and(|ty| ty.bits() == 16)
}
