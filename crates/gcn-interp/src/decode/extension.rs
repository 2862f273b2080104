//! The word that SDWA or DPP adds to a vector instruction.

use super::operand::Fields;
use super::{Decoded, Decoder};
use crate::Family;
use crate::instruction::{AluEncoding, code};
use crate::integer::{bit, field};
use crate::modifiers::{Dpp, Pattern, Select, SourceModifiers, Unused};
use crate::operation::Signature;

impl Decoder<'_> {
    pub(super) fn sdwa(&mut self, signature: &Signature, fields: &mut Fields) -> Decoded<()> {
        let word = self.trailing()?;
        self.require(
            self.features.family != Family::Gfx11,
            "this GPU model lacks SDWA",
        )?;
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

    /// Whether the first source's field announces DPP.
    pub(super) fn has_dpp(&self, fields: &Fields) -> bool {
        match (fields.sources[0], fields.encoding) {
            (code::DPP, AluEncoding::Short) => true,
            (code::DPP8 | code::DPP8_FETCHING_INACTIVE, AluEncoding::Short) => {
                self.features.is_rdna()
            }
            (code::DPP | code::DPP8 | code::DPP8_FETCHING_INACTIVE, _) => {
                self.features.family == Family::Gfx11
            }
            _ => false,
        }
    }

    pub(super) fn dpp(&mut self, signature: &Signature, fields: &mut Fields) -> Decoded<()> {
        let word = self.trailing()?;
        let dpp = match fields.sources[0] {
            code::DPP => Dpp {
                pattern: self.row_pattern(field(word, 8, 9))?,
                row_mask: field(word, 28, 4) as u8,
                bank_mask: field(word, 24, 4) as u8,
                bound_control: bit(word, 19),
                fetches_inactive: self.features.is_rdna() && bit(word, 18),
            },
            octets => Dpp {
                pattern: Pattern::OctetPermute(word >> 8),
                row_mask: 0xf,
                bank_mask: 0xf,
                bound_control: true,
                fetches_inactive: octets == code::DPP8_FETCHING_INACTIVE,
            },
        };
        let fits = !signature.has_width(64) || matches!(dpp.pattern, Pattern::RowBroadcast(_));
        self.require(fits, "this DPP pattern cannot have 64-bit operands")?;
        if fields.encoding == AluEncoding::Short {
            fields.encoding = AluEncoding::Dpp;
            if fields.sources[0] == code::DPP {
                for (index, source) in (0..2).zip(&mut fields.modifiers.sources) {
                    source.neg = bit(word, 20 + 2 * index);
                    source.abs = bit(word, 21 + 2 * index);
                }
            }
        }
        fields.sources[0] = code::FIRST_VGPR + field(word, 0, 8);
        fields.modifiers.dpp = Some(dpp);
        Ok(())
    }

    fn row_pattern(&self, control: u32) -> Decoded<Pattern> {
        let amount = field(control, 0, 4) as u8;
        Ok(match (control, self.features.is_rdna()) {
            (0x000..=0x0ff, _) => Pattern::QuadPermute(control as u8),
            (0x101..=0x10f, _) => Pattern::RowShiftLeft(amount),
            (0x111..=0x11f, _) => Pattern::RowShiftRight(amount),
            (0x121..=0x12f, _) => Pattern::RowRotateRight(amount),
            (0x130, false) => Pattern::WaveShiftLeft,
            (0x134, false) => Pattern::WaveRotateLeft,
            (0x138, false) => Pattern::WaveShiftRight,
            (0x13c, false) => Pattern::WaveRotateRight,
            (0x140, _) => Pattern::RowMirror,
            (0x141, _) => Pattern::RowHalfMirror,
            (0x142, false) => Pattern::RowBroadcast15,
            (0x143, false) => Pattern::RowBroadcast31,
            (0x150..=0x15f, false) if self.features.cdna2 => Pattern::RowBroadcast(amount),
            (0x150..=0x15f, true) => Pattern::RowShare(amount),
            (0x160..=0x16f, true) => Pattern::RowXor(amount),
            _ => return Err(self.illegal("reserved DPP pattern")),
        })
    }
}
