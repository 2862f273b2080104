//! The pieces from which modifiers are built. They run like instructions, but have no encoding.

use super::Alu;
use crate::float::{Half, flush, flush_half, saturate};
use crate::operation::Type;

/// `width` bits from `offset` on, where the two add up to at most 32.
pub static EXTRACT: Alu =
    vector!(|a: u32, offset: u32, width: u32| a.wrapping_shr(offset) & low_bits(width));
pub static EXTRACT_SIGNED: Alu = vector!(|a: i32, offset: u32, width: u32| {
    let unused = width.wrapping_neg();
    a.wrapping_shr(offset)
        .wrapping_shl(unused)
        .wrapping_shr(unused)
});

/// Replaces the field of `into` that `field` gives as `width << 8 | offset`.
pub static INSERT: Alu = vector!(|a: u32, into: u32, field: u32| {
    let mask = low_bits(field >> 8).wrapping_shl(field);
    a.wrapping_shl(field) & mask | into & !mask
});

/// The steps for one floating-point type.
pub struct FloatSteps {
    pub flush: Alu,
    /// Multiplies by an `f32`.
    pub scale: Alu,
    pub clamp: Alu,
    /// The first of its two bits in the denormal modes.
    pub mode_bit: u32,
}

static F16: FloatSteps = FloatSteps {
    flush: vector!(|Half(a)| Half(flush_half(a))),
    scale: vector!(|Half(a), by: f32| Half(a * f64::from(by))),
    clamp: vector!(|Half(a)| Half(saturate(a))),
    mode_bit: 2,
};

static F32: FloatSteps = FloatSteps {
    flush: vector!(flush::<f32>),
    scale: vector!(|a: f32, by: f32| a * by),
    clamp: vector!(saturate::<f32>),
    mode_bit: 0,
};

static F64: FloatSteps = FloatSteps {
    flush: vector!(flush::<f64>),
    scale: vector!(|a: f64, by: f32| a * f64::from(by)),
    clamp: vector!(saturate::<f64>),
    mode_bit: 2,
};

pub fn for_float(ty: Type) -> Option<&'static FloatSteps> {
    match ty {
        Type::F16 => Some(&F16),
        Type::F32 => Some(&F32),
        Type::F64 => Some(&F64),
        _ => None,
    }
}

/// `width` is from 1 to 32.
#[inline]
fn low_bits(width: u32) -> u32 {
    u32::MAX.wrapping_shr(width.wrapping_neg())
}
