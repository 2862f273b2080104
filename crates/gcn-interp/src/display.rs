//! Printing instructions in LLVM's assembly syntax.

use std::fmt::{self, Display, Formatter};

use crate::instruction::{
    Address, AluEncoding, AluForm, Form, ImageForm, Instruction, MatrixForm, MemoryForm, Operand,
    Place, code,
};
use crate::modifiers::{Dpp, Pattern, Select, SourceModifiers, Unused};
use crate::operation::Param;
use crate::table::Transfer;

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.form {
            Form::Alu(form) => form.fmt(f),
            Form::Dual(forms) => write!(f, "{} :: {}", forms[0], forms[1]),
            Form::Image(form) => form.fmt(f),
            Form::Matrix(form) => form.fmt(f),
            Form::Memory(form) => form.fmt(f),
        }
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

fn write_operands(f: &mut Formatter<'_>, operands: &[String]) -> fmt::Result {
    if operands.is_empty() {
        Ok(())
    } else {
        write!(f, " {}", operands.join(", "))
    }
}

impl Display for AluForm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.name.strip_prefix("v_cmp_") {
            Some(test) if self.writes_exec => write!(f, "v_cmpx_{test}"),
            _ => f.write_str(self.name),
        }?;
        f.write_str(match (self.encoding, self.modifiers.dpp) {
            (AluEncoding::Sdwa, _) => "_sdwa",
            (AluEncoding::Dpp, _) => "_dpp",
            (AluEncoding::Promoted, None) => "_e64",
            (_, Some(_)) => "_e64_dpp",
            _ => "",
        })?;

        let mut operands: Vec<_> = self
            .dest
            .iter()
            .chain(&self.flag_out)
            .map(Operand::to_string)
            .collect();
        let params = self.action.signature.params;
        for ((param, source), modifiers) in
            params.iter().zip(self.sources).zip(self.modifiers.sources)
        {
            match source {
                Some(_) if matches!(param, Param::Old(_)) && self.dest.is_some() => {}
                Some(source) if self.modifiers.packed.is_some() => {
                    operands.push(source.to_string())
                }
                Some(source) => operands.push(modified_source(source, modifiers)),
                None => {}
            }
        }
        // With three sources, or in VOPD, there is no field for a mask, so VCC is implied.
        operands.extend(
            self.flag_in
                .filter(|_| self.sources[2].is_none() && self.encoding != AluEncoding::Dual)
                .map(|mask| mask.to_string()),
        );
        write_operands(f, &operands)?;
        self.write_modifiers(f)
    }
}

impl AluForm {
    fn write_modifiers(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let modifiers = &self.modifiers;
        let count = self.sources.iter().flatten().count();
        let sources = &modifiers.sources[..count];
        let is_high = |source: &SourceModifiers| source.select.offset != 0;
        if let Some(packed) = &modifiers.packed {
            let high = &packed.sources[..count];
            write_bits(f, "op_sel", sources.iter().map(is_high), false)?;
            write_bits(f, "op_sel_hi", high.iter().map(is_high), true)?;
            write_bits(f, "neg_lo", sources.iter().map(|source| source.neg), false)?;
            write_bits(f, "neg_hi", high.iter().map(|source| source.neg), false)?;
        } else if modifiers.is_mixed {
            let is_half = |source: &SourceModifiers| source.select != Select::WHOLE;
            write_bits(f, "op_sel", sources.iter().map(is_high), false)?;
            write_bits(f, "op_sel_hi", sources.iter().map(is_half), false)?;
        } else if modifiers.lane_control != 0 {
            let bits = [1, 2].map(|bit| modifiers.lane_control & bit != 0);
            write_bits(f, "op_sel", bits.into_iter(), false)?;
        } else if self.encoding != AluEncoding::Sdwa {
            write_bits(
                f,
                "op_sel",
                sources
                    .iter()
                    .map(is_high)
                    .chain([modifiers.dest.offset != 0]),
                false,
            )?;
        }
        if modifiers.clamp {
            f.write_str(" clamp")?;
        }
        f.write_str(["", " mul:2", " mul:4", " div:2"][usize::from(modifiers.scale)])?;
        if self.encoding == AluEncoding::Sdwa {
            if self.dest.is_some() {
                write!(
                    f,
                    " dst_sel:{} dst_unused:{}",
                    modifiers.dest, modifiers.unused
                )?;
            }
            for (index, source) in sources.iter().enumerate().take(2) {
                write!(f, " src{index}_sel:{}", source.select)?;
            }
        }
        modifiers.dpp.map_or(Ok(()), |dpp| write!(f, " {dpp}"))
    }
}

/// Writes `name:[0,1]`, unless every bit has its default value.
fn write_bits(
    f: &mut Formatter<'_>,
    name: &str,
    bits: impl Iterator<Item = bool> + Clone,
    default: bool,
) -> fmt::Result {
    if bits.clone().all(|bit| bit == default) {
        return Ok(());
    }
    let digits: Vec<_> = bits.map(|bit| if bit { "1" } else { "0" }).collect();
    write!(f, " {name}:[{}]", digits.join(","))
}

fn modified_source(source: Operand, modifiers: SourceModifiers) -> String {
    let is_constant = matches!(source.place, Place::Inline { .. });
    match (modifiers.sign_extend, modifiers.neg, modifiers.abs) {
        (true, ..) => format!("sext({source})"),
        (_, true, true) => format!("-|{source}|"),
        (_, false, true) => format!("|{source}|"),
        (_, true, false) if is_constant => format!("neg({source})"),
        (_, true, false) => format!("-{source}"),
        (_, false, false) => source.to_string(),
    }
}

impl Display for ImageForm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let address: Vec<_> = self
            .address
            .iter()
            .flatten()
            .map(Operand::to_string)
            .collect();
        let address = match &address[..] {
            [run] => run.clone(),
            registers => format!("[{}]", registers.join(", ")),
        };
        write!(
            f,
            "{} {}, {address}, {}",
            self.name, self.data, self.resource
        )?;
        if let Some(sampler) = self.sampler {
            write!(f, ", {sampler}")?;
        }
        let controls = self.controls;
        write!(f, " dmask:{:#x}", controls.components)?;
        if let Some(shape) = controls.shape {
            let array = if shape.is_array { "_ARRAY" } else { "" };
            write!(f, " dim:SQ_RSRC_IMG_{}D{array}", shape.dimensions)?;
        }
        let flags = [(controls.unorm, " unorm"), (controls.takes_layer, " da")];
        (flags.into_iter().filter(|&(is_set, _)| is_set))
            .try_for_each(|(_, name)| f.write_str(name))
    }
}

impl Display for MatrixForm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ([a, b, c], controls) = (self.sources, self.controls);
        write!(f, "{} {}, {a}, {b}, {c}", self.name, self.dest)?;
        let fields = [
            ("cbsz", controls.cbsz),
            ("abid", controls.abid),
            ("blgp", controls.blgp),
        ];
        for (name, value) in fields.into_iter().filter(|&(_, value)| value != 0) {
            write!(f, " {name}:{value}")?;
        }
        write_bits(
            f,
            "neg",
            (0..3).map(|bit| controls.neg >> bit & 1 != 0),
            false,
        )
    }
}

impl Display for MemoryForm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.prefix, self.name)?;
        let or_off = |operand: Option<Operand>| {
            Some(operand.map_or("off".to_owned(), |operand| operand.to_string()))
        };
        let text = |operand: Operand| Some(operand.to_string());
        let (dest, [data, more_data]) = (
            self.dest.and_then(text),
            self.data.map(|data| data.and_then(text)),
        );
        let signed_hex = format!(
            "{}{:#x}",
            if self.offset < 0 { "-" } else { "" },
            self.offset.unsigned_abs()
        );
        let operands = match self.address {
            Address::None => vec![dest],
            Address::Scalar { base, offset } => vec![
                data.or(dest),
                text(base),
                offset.map_or(Some(signed_hex), text),
            ],
            Address::Flat(vector) | Address::Lds(vector) => {
                vec![dest, text(vector), data, more_data]
            }
            Address::Global { vector, base } => vec![dest, text(vector), data, or_off(base)],
            Address::Scratch { vector, scalar } => vec![dest, or_off(vector), data, or_off(scalar)],
            Address::Buffer {
                resource,
                index,
                vector,
                scalar,
            } => {
                let dwords = 1 + u8::from(index.and(vector).is_some());
                vec![
                    data.or(dest),
                    or_off(index.or(vector).map(|first| Operand { dwords, ..first })),
                    text(resource),
                    text(scalar),
                ]
            }
        };
        write_operands(f, &operands.into_iter().flatten().collect::<Vec<_>>())?;

        if let Address::Buffer { index, vector, .. } = self.address {
            f.write_str(if index.is_some() { " idxen" } else { "" })?;
            f.write_str(if vector.is_some() { " offen" } else { "" })?;
        }
        let mut write_offset = |name: &str, value: i32| {
            if value == 0 {
                Ok(())
            } else {
                write!(f, " {name}:{value}")
            }
        };
        match (self.transfer, self.address) {
            (Transfer::LoadPair { .. } | Transfer::StorePair { .. }, _) => {
                write_offset("offset0", self.offset & 0xff)?;
                write_offset("offset1", self.offset >> 8)?;
            }
            (_, Address::Scalar { offset: None, .. }) => {}
            _ => write_offset("offset", self.offset)?,
        }
        let returns = matches!(self.transfer, Transfer::Atomic { .. }) && self.dest.is_some();
        f.write_str(if returns && !matches!(self.address, Address::Lds(_)) {
            " glc"
        } else {
            ""
        })
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut registers = |file: &str, first: u32| match self.dwords {
            1 => write!(f, "{file}{first}"),
            dwords => write!(f, "{file}[{first}:{}]", first + u32::from(dwords) - 1),
        };
        match self.place {
            Place::Null => f.write_str("null"),
            Place::Vector(number) => registers("v", number),
            Place::Accumulator(number) => registers("a", number),
            Place::Scalar(number @ ..code::VCC) => registers("s", number),
            Place::Scalar(number @ 108..code::M0) => registers("ttmp", number - 108),
            Place::Scalar(code) => write_special_register(f, code, self.dwords),
            Place::Inline {
                code: code @ code::FIRST_FLOAT..,
                ..
            } => {
                let turns = if self.dwords == 2 {
                    "0.15915494309189532"
                } else {
                    "0.15915494"
                };
                let floats = [
                    "0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", turns,
                ];
                f.write_str(floats[(code - code::FIRST_FLOAT) as usize])
            }
            Place::Inline { bits, .. } => write!(f, "{}", bits as i32),
            Place::Literal { word, .. } => write!(f, "{word:#x}"),
        }
    }
}

fn write_special_register(f: &mut Formatter<'_>, code: u32, dwords: u8) -> fmt::Result {
    let pair = match code {
        code::FLAT_SCRATCH..code::XNACK_MASK => "flat_scratch",
        code::XNACK_MASK.. => "xnack_mask",
        106 | 107 => "vcc",
        126 | 127 => "exec",
        code::M0 => return f.write_str("m0"),
        code::VCCZ => return f.write_str("src_vccz"),
        code::EXECZ => return f.write_str("src_execz"),
        code::SCC => return f.write_str("src_scc"),
        _ => {
            let apertures = [
                "shared_base",
                "shared_limit",
                "private_base",
                "private_limit",
            ];
            return write!(f, "src_{}", apertures[(code - code::SHARED_BASE) as usize]);
        }
    };
    write!(
        f,
        "{pair}{}",
        if dwords == 2 {
            ""
        } else {
            ["_lo", "_hi"][code as usize % 2]
        }
    )
}

impl Display for Select {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.width {
            8 => write!(f, "BYTE_{}", self.offset / 8),
            16 => write!(f, "WORD_{}", self.offset / 16),
            _ => f.write_str("DWORD"),
        }
    }
}

impl Display for Unused {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zero => "UNUSED_PAD",
            Self::SignExtend => "UNUSED_SEXT",
            Self::Preserve => "UNUSED_PRESERVE",
        })
    }
}

impl Display for Dpp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inactive = if self.fetches_inactive { " fi:1" } else { "" };
        match self.pattern {
            Pattern::QuadPermute(picks) => write!(
                f,
                "quad_perm:[{},{},{},{}]",
                picks & 3,
                picks >> 2 & 3,
                picks >> 4 & 3,
                picks >> 6
            ),
            Pattern::RowShiftLeft(by) => write!(f, "row_shl:{by}"),
            Pattern::RowShiftRight(by) => write!(f, "row_shr:{by}"),
            Pattern::RowRotateRight(by) => write!(f, "row_ror:{by}"),
            Pattern::WaveShiftLeft => f.write_str("wave_shl:1"),
            Pattern::WaveRotateLeft => f.write_str("wave_rol:1"),
            Pattern::WaveShiftRight => f.write_str("wave_shr:1"),
            Pattern::WaveRotateRight => f.write_str("wave_ror:1"),
            Pattern::RowMirror => f.write_str("row_mirror"),
            Pattern::RowHalfMirror => f.write_str("row_half_mirror"),
            Pattern::RowBroadcast15 => f.write_str("row_bcast:15"),
            Pattern::RowBroadcast31 => f.write_str("row_bcast:31"),
            Pattern::RowBroadcast(column) => write!(f, "row_newbcast:{column}"),
            Pattern::RowShare(column) => write!(f, "row_share:{column}"),
            Pattern::RowXor(mask) => write!(f, "row_xmask:{mask}"),
            Pattern::OctetPermute(picks) => {
                let lanes: Vec<_> = (0..8)
                    .map(|lane| (picks >> (3 * lane) & 7).to_string())
                    .collect();
                return write!(f, "dpp8:[{}]{inactive}", lanes.join(","));
            }
        }?;
        write!(
            f,
            " row_mask:{:#x} bank_mask:{:#x}",
            self.row_mask, self.bank_mask
        )?;
        let bound = if self.bound_control {
            " bound_ctrl:1"
        } else {
            ""
        };
        write!(f, "{bound}{inactive}")
    }
}
