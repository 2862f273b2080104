//! Operand fields, and matching them to a row's parameters.

use super::{Decoded, Decoder};
use crate::Family;
use crate::float::Half;
use crate::instruction::{AluEncoding, AluForm, Operand, Place, code};
use crate::modifiers::{Modifiers, Select};
use crate::operation::{Param, Type};
use crate::table::Alu;

/// 1/(2π) as the hardware has it, which is one bit below the nearest `f64`.
const TURNS_PER_RADIAN: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
const INLINE_FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, TURNS_PER_RADIAN];

/// The operand fields of an ALU encoding, as operand codes.
pub struct Fields {
    pub encoding: AluEncoding,
    pub dest: u32,
    pub sources: [u32; 3],
    pub flag_in: u32,
    pub flag_out: u32,
    pub modifiers: Modifiers,
}

impl Fields {
    pub fn new(encoding: AluEncoding, dest: u32, first: u32, second: u32) -> Self {
        Self {
            encoding,
            dest,
            sources: [first, second, 0],
            flag_in: code::VCC,
            flag_out: code::VCC,
            modifiers: Modifiers::default(),
        }
    }

    fn is_vector(&self) -> bool {
        !matches!(
            self.encoding,
            AluEncoding::Scalar | AluEncoding::ScalarImmediate
        )
    }

    fn dwords(&self, ty: Type) -> u8 {
        if self.modifiers.packed.is_some() {
            (ty.bits() / 16) as u8
        } else {
            ty.dwords()
        }
    }
}

impl Decoder<'_> {
    /// Gives each of the action's parameters and results its operand.
    pub(super) fn bind(
        &mut self,
        name: &'static str,
        action: &'static Alu,
        fields: &Fields,
    ) -> Decoded<AluForm> {
        let signature = &action.signature;
        let mut sources = [None; 3];
        let mut codes = fields.sources.into_iter();
        let params = signature.params.iter().zip(fields.modifiers.sources);
        for (source, (&param, modifiers)) in sources.iter_mut().zip(params) {
            let is_half = fields.modifiers.is_mixed && modifiers.select != Select::WHOLE;
            *source = match param {
                Param::Source(_) if is_half => {
                    Some(self.source(fields, codes.next().unwrap_or_default(), Type::F16)?)
                }
                Param::Source(ty) => {
                    Some(self.source(fields, codes.next().unwrap_or_default(), ty)?)
                }
                Param::Old(ty) => Some(self.dest(fields, ty)?),
                Param::Literal(ty) => Some(self.literal(fields, ty)?),
                Param::Immediate => Some(immediate(codes.next().unwrap_or_default())),
                Param::Flag | Param::Lane => None,
            };
        }
        let (is_vector, dwords) = (fields.is_vector(), self.wave_size.mask_dwords());
        let flag_in = (is_vector && signature.reads_flag())
            .then(|| self.scalar_registers(fields.flag_in, dwords));
        let flag_out = (is_vector && signature.sets_flag)
            .then(|| self.scalar_registers(fields.flag_out, dwords));
        Ok(AluForm {
            name,
            action,
            encoding: fields.encoding,
            dest: signature
                .result
                .map(|ty| self.dest(fields, ty))
                .transpose()?,
            sources,
            flag_in: flag_in.transpose()?,
            flag_out: flag_out.transpose()?,
            writes_exec: false,
            modifiers: fields.modifiers,
        })
    }

    fn dest(&self, fields: &Fields, ty: Type) -> Decoded<Operand> {
        if fields.is_vector() && ty != Type::Scalar {
            self.vector_registers(fields.dest, fields.dwords(ty), ty == Type::Accumulator)
        } else {
            self.scalar_registers(fields.dest, ty.dwords())
        }
    }

    fn source(&mut self, fields: &Fields, code: u32, ty: Type) -> Decoded<Operand> {
        if fields.encoding == AluEncoding::ScalarImmediate {
            return Ok(immediate(code));
        }
        if let Some(number) = code.checked_sub(code::FIRST_VGPR) {
            self.require(
                ty != Type::Scalar,
                "a vector register stands for a scalar operand",
            )?;
            return self.vector_registers(number, fields.dwords(ty), ty == Type::Accumulator);
        }
        self.require(
            ty != Type::Accumulator,
            "the source is not an accumulation register",
        )?;
        if code == code::LITERAL {
            self.literal(fields, ty)
        } else {
            self.scalar_source(code, ty, fields.dwords(ty))
        }
    }

    fn literal(&mut self, fields: &Fields, ty: Type) -> Decoded<Operand> {
        let has_room = match fields.encoding {
            AluEncoding::Sdwa | AluEncoding::Dpp => false,
            AluEncoding::Promoted | AluEncoding::Long => {
                self.features.is_rdna() && fields.modifiers.dpp.is_none()
            }
            _ => true,
        };
        self.require(has_room, "the encoding cannot have a literal")?;
        let word = self.trailing()?;
        let bits = match ty {
            Type::F64 => u64::from(word) << 32,
            Type::I64 => i64::from(word as i32) as u64,
            _ => word.into(),
        };
        Ok(Operand {
            place: Place::Literal { word, bits },
            dwords: ty.dwords(),
        })
    }

    /// A scalar register, a read-only special value or an inline constant.
    pub(super) fn scalar_source(&self, code: u32, ty: Type, dwords: u8) -> Decoded<Operand> {
        let integer = |value: i64| {
            if ty.bits() == 64 {
                value as u64
            } else {
                (value as u32).into()
            }
        };
        let bits = match code {
            ..code::ZERO => return self.scalar_registers(code, dwords),
            code::SHARED_BASE..=code::PRIVATE_LIMIT | code::VCCZ..=code::SCC => {
                return Ok(Operand {
                    place: Place::Scalar(code),
                    dwords,
                });
            }
            code::ZERO..=192 => integer(i64::from(code) - 128),
            193..=208 => integer(192 - i64::from(code)),
            code::FIRST_FLOAT..=248 => {
                let value = INLINE_FLOATS[(code - code::FIRST_FLOAT) as usize];
                match ty {
                    Type::F16 => Half(value).to_bits().into(),
                    _ if ty.bits() == 64 => value.to_bits(),
                    _ => (value as f32).to_bits().into(),
                }
            }
            _ => return Err(self.illegal("reserved or unsupported source operand")),
        };
        Ok(Operand {
            place: Place::Inline { code, bits },
            dwords,
        })
    }

    pub(super) fn scalar_registers(&self, code: u32, dwords: u8) -> Decoded<Operand> {
        /// Where gfx9 has FLAT_SCRATCH and XNACK_MASK, in place of four SGPRs.
        const GFX9_SPECIALS: u32 = 102;
        let sgprs = if self.features.is_rdna() {
            code::VCC
        } else {
            GFX9_SPECIALS
        };
        let code = match (self.features.family, code) {
            (Family::Gfx11, code::M0) => code::NULL,
            (Family::Gfx11, code::NULL) => code::M0,
            _ => code,
        };
        if code == code::NULL && self.features.is_rdna() {
            let place = Place::Null;
            return Ok(Operand { place, dwords });
        }
        let end = code + u32::from(dwords);
        let exists = end <= sgprs
            || (dwords <= 2 && (end <= code::M0 + 1 || (code >= code::EXEC && end <= code::ZERO)));
        self.require(exists, "no such scalar register")?;
        self.require(
            code.is_multiple_of(dwords.min(4).into()),
            "misaligned scalar registers",
        )?;
        let place = match (sgprs..code::VCC).contains(&code) {
            true => Place::Scalar(code - GFX9_SPECIALS + code::FLAT_SCRATCH),
            false => Place::Scalar(code),
        };
        Ok(Operand { place, dwords })
    }

    /// The field of an RDNA encoding that means `null`.
    pub(super) fn null_field(&self) -> u32 {
        match self.features.family {
            Family::Gfx11 => code::M0,
            Family::Gfx9 | Family::Gfx10 => code::NULL,
        }
    }

    pub(super) fn vector_registers(
        &self,
        number: u32,
        dwords: u8,
        accumulator: bool,
    ) -> Decoded<Operand> {
        self.require(number + u32::from(dwords) <= 256, "no such vector register")?;
        Ok(Operand {
            place: if accumulator {
                Place::Accumulator(number)
            } else {
                Place::Vector(number)
            },
            dwords,
        })
    }
}

fn immediate(word: u32) -> Operand {
    let bits = word.into();
    Operand {
        place: Place::Literal { word, bits },
        dwords: 1,
    }
}
