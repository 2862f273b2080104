//! The vector ALU encodings and their SDWA and DPP extensions.

use super::operand::Fields;
use super::{Decoded, Decoder};
use crate::Arch;
use crate::instruction::{AluEncoding, AluForm, code};
use crate::integer::{bit, field};
use crate::modifiers::{Dpp, Modifiers, Packed, Pattern, Select, SourceModifiers, Unused};
use crate::operation::{Signature, Type};
use crate::table::vop1::VOP1;
use crate::table::vop2::{VOP2, VOP2_CLAMPED};
use crate::table::vop3::{self, VOP3, VOP3_CLAMPED, VOP3P, VOP3P_CLAMPED};
use crate::table::vopc::{VOPC, writes_exec_bit};
use crate::table::{Alu, Row, Table};

/// A row, and what the opcode says beyond it.
#[derive(Clone, Copy)]
struct Found {
    row: &'static Row<Alu>,
    writes_exec: bool,
    /// Where to look for its saturating version.
    clamped: Table<Alu>,
}

impl Decoder {
    pub(super) fn vop1(&mut self) -> Decoded<AluForm> {
        self.short(self.find_plain(VOP1, &[], field(self.first, 9, 8))?)
    }

    pub(super) fn vop2(&mut self) -> Decoded<AluForm> {
        self.short(self.find_plain(VOP2, VOP2_CLAMPED, field(self.first, 25, 6))?)
    }

    pub(super) fn vopc(&mut self) -> Decoded<AluForm> {
        self.short(self.find_comparison(field(self.first, 17, 8))?)
    }

    pub(super) fn vop3(&mut self) -> Decoded<AluForm> {
        let (first, second) = (self.first, self.second()?);
        let opcode = field(first, 16, 10);
        let found = match opcode {
            ..0x100 => self.find_comparison(opcode),
            0x100..0x140 => self.find_plain(VOP2, VOP2_CLAMPED, opcode - 0x100),
            0x140..0x1c0 => self.find_plain(VOP1, &[], opcode - 0x140),
            _ => self.find_plain(VOP3, VOP3_CLAMPED, opcode),
        }?;
        let signature = &found.row.action.signature;
        let encoding = if opcode < 0x1c0 {
            AluEncoding::Promoted
        } else {
            AluEncoding::Long
        };
        let mut fields = long_fields(encoding, first, second);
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
        if is_16_bit(signature.result)
            && (opcode >= vop3::FIRST_KEEPING_OTHER_HALF || bit(op_sel, 3))
        {
            modifiers.dest = Select::half(bit(op_sel, 3), 16);
            modifiers.unused = Unused::Preserve;
        }
        self.finish(found, &fields)
    }

    pub(super) fn vop3p(&mut self) -> Decoded<AluForm> {
        let (first, second) = (self.first, self.second()?);
        let opcode = field(first, 16, 7);
        let found = self.find_plain(VOP3P, VOP3P_CLAMPED, opcode)?;
        let mut fields = long_fields(AluEncoding::Long, first, second);
        if opcode < vop3::FIRST_UNPACKED {
            let width = found.row.action.signature.result.map_or(16, Type::bits);
            let sources = |select: u32, neg: u32| {
                [0, 1, 2].map(|index| SourceModifiers {
                    select: Select::half(bit(select, index), width),
                    neg: bit(neg, index),
                    ..SourceModifiers::default()
                })
            };
            let high_select = field(second, 27, 2) | field(first, 14, 1) << 2;
            fields.modifiers.sources = sources(field(first, 11, 3), field(second, 29, 3));
            fields.modifiers.packed = Some(Packed {
                sources: sources(high_select, field(first, 8, 3)),
                is_move: opcode == vop3::PACKED_MOVE,
            });
        }
        self.finish(found, &fields)
    }

    fn find_plain(&self, table: Table<Alu>, clamped: Table<Alu>, opcode: u32) -> Decoded<Found> {
        Ok(Found {
            row: self.find(&[table], opcode)?,
            writes_exec: false,
            clamped,
        })
    }

    fn find_comparison(&self, opcode: u32) -> Decoded<Found> {
        let exec_bit = writes_exec_bit(opcode);
        Ok(Found {
            row: self.find(&VOPC, opcode & !exec_bit)?,
            writes_exec: opcode & exec_bit != 0,
            clamped: &[],
        })
    }

    /// VOP1, VOP2 and VOPC keep their operands in the same bits.
    fn short(&mut self, found: Found) -> Decoded<AluForm> {
        let word = self.first;
        let mut fields = Fields::new(
            AluEncoding::Short,
            field(word, 17, 8),
            field(word, 0, 9),
            code::FIRST_VGPR + field(word, 9, 8),
        );
        let signature = &found.row.action.signature;
        match fields.sources[0] {
            code::SDWA => self.sdwa(signature, &mut fields)?,
            code::DPP => self.dpp(signature, &mut fields)?,
            _ => {}
        }
        self.finish(found, &fields)
    }

    fn sdwa(&mut self, signature: &Signature, fields: &mut Fields) -> Decoded<()> {
        let word = self.second()?;
        self.require(!signature.has_width(64), "SDWA cannot have 64-bit operands")?;
        fields.encoding = AluEncoding::Sdwa;
        let numbers = [field(word, 0, 8), field(self.first, 9, 8)];
        for (index, number) in numbers
            .into_iter()
            .enumerate()
            .filter(|&(index, _)| signature.source_type(index).is_some())
        {
            let bits = word >> (16 + 8 * index);
            fields.sources[index] = if bit(bits, 7) {
                number
            } else {
                code::FIRST_VGPR + number
            };
            fields.modifiers.sources[index] = SourceModifiers {
                select: self.sdwa_select(field(bits, 0, 3))?,
                sign_extend: bit(bits, 3),
                neg: bit(bits, 4),
                abs: bit(bits, 5),
            };
        }
        if signature.result.is_none() {
            if bit(word, 15) {
                fields.flag_out = field(word, 8, 7);
            }
            return Ok(());
        }
        let modifiers = &mut fields.modifiers;
        modifiers.dest = self.sdwa_select(field(word, 8, 3))?;
        modifiers.unused = match field(word, 11, 2) {
            0 => Unused::Zero,
            1 => Unused::SignExtend,
            2 => Unused::Preserve,
            _ => return Err(self.illegal("reserved SDWA dst_unused")),
        };
        modifiers.clamp = bit(word, 13);
        modifiers.scale = field(word, 14, 2) as u8;
        Ok(())
    }

    fn sdwa_select(&self, selector: u32) -> Decoded<Select> {
        match selector {
            0..4 => Ok(Select {
                offset: 8 * selector as u8,
                width: 8,
            }),
            4 | 5 => Ok(Select::half(selector == 5, 16)),
            6 => Ok(Select::WHOLE),
            _ => Err(self.illegal("reserved SDWA selector")),
        }
    }

    fn dpp(&mut self, signature: &Signature, fields: &mut Fields) -> Decoded<()> {
        let word = self.second()?;
        let (control, amount) = (field(word, 8, 9), field(word, 8, 4) as u8);
        let pattern = match control {
            0x000..=0x0ff => Pattern::QuadPermute(control as u8),
            0x101..=0x10f => Pattern::RowShiftLeft(amount),
            0x111..=0x11f => Pattern::RowShiftRight(amount),
            0x121..=0x12f => Pattern::RowRotateRight(amount),
            0x130 => Pattern::WaveShiftLeft,
            0x134 => Pattern::WaveRotateLeft,
            0x138 => Pattern::WaveShiftRight,
            0x13c => Pattern::WaveRotateRight,
            0x140 => Pattern::RowMirror,
            0x141 => Pattern::RowHalfMirror,
            0x142 => Pattern::RowBroadcast15,
            0x143 => Pattern::RowBroadcast31,
            0x150..=0x15f if self.arch >= Arch::Gfx90a => Pattern::RowShare(amount),
            _ => return Err(self.illegal("reserved DPP pattern")),
        };
        let fits = !signature.has_width(64) || matches!(pattern, Pattern::RowShare(_));
        self.require(fits, "this DPP pattern cannot have 64-bit operands")?;
        fields.encoding = AluEncoding::Dpp;
        fields.sources[0] = code::FIRST_VGPR + field(word, 0, 8);
        for (index, source) in (0..2).zip(&mut fields.modifiers.sources) {
            source.neg = bit(word, 20 + 2 * index);
            source.abs = bit(word, 21 + 2 * index);
        }
        fields.modifiers.dpp = Some(Dpp {
            pattern,
            row_mask: field(word, 28, 4) as u8,
            bank_mask: field(word, 24, 4) as u8,
            bound_control: bit(word, 19),
        });
        Ok(())
    }

    fn finish(&mut self, found: Found, fields: &Fields) -> Decoded<AluForm> {
        let mut row = found.row;
        let is_extended = !matches!(fields.encoding, AluEncoding::Short | AluEncoding::Long);
        let has_one_form =
            !row.action.takes_modifiers || row.action.signature.result == Some(Type::Accumulator);
        self.require(
            !(has_one_form && is_extended),
            "the instruction lacks this encoding",
        )?;
        if !row.action.takes_modifiers {
            self.require(
                fields.modifiers == Modifiers::default(),
                "the instruction cannot have modifiers",
            )?;
            // `v_swap_b32` writes its source.
            let needs_vgpr =
                fields.encoding == AluEncoding::Short && !row.action.signature.params.is_empty();
            self.require(
                !needs_vgpr || fields.sources[0] >= code::FIRST_VGPR,
                "the source is not a vector register",
            )?;
        }
        if fields.modifiers.clamp && row.action.signature.result.is_some_and(|ty| !ty.is_float()) {
            row = self
                .find(&[found.clamped], row.opcode)
                .map_err(|_| self.illegal("clamp is not supported on this instruction"))?;
        }
        Ok(AluForm {
            writes_exec: found.writes_exec,
            ..self.bind(row, fields)?
        })
    }
}

/// The fields that VOP3 and VOP3P share.
fn long_fields(encoding: AluEncoding, first: u32, second: u32) -> Fields {
    let mut fields = Fields::new(
        encoding,
        field(first, 0, 8),
        field(second, 0, 9),
        field(second, 9, 9),
    );
    fields.sources[2] = field(second, 18, 9);
    fields.modifiers.clamp = bit(first, 15);
    fields
}

fn is_16_bit(ty: Option<Type>) -> bool {
    ty.is_some_and(|ty| ty.bits() == 16)
}
