//! Floating-point behaviour that Rust's operators do not give.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::integer::pack;

/// A 16-bit float, held exactly in an `f64` and rounded once, when it is stored.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Half(pub f64);

impl Half {
    pub const MAX: f64 = 65504.0;
    pub const MIN_NORMAL: f64 = 1.0 / 16384.0;

    pub fn from_bits(bits: u16) -> Self {
        let (exponent, fraction) = (i32::from(bits >> 10 & 31), bits & 0x3ff);
        let magnitude = match exponent {
            0 => libm::scalbn(fraction.into(), -24),
            31 => f64::from_bits(0x7ff << 52 | u64::from(fraction) << 42),
            _ => libm::scalbn((fraction | 0x400).into(), exponent - 25),
        };
        Self(f64::from_bits(
            magnitude.to_bits() | u64::from(bits >> 15) << 63,
        ))
    }

    pub fn to_bits(self) -> u16 {
        self.round_with(f64::round_ties_even)
    }

    /// Rounds toward zero, so that only an infinity gives an infinity.
    pub fn to_bits_truncated(self) -> u16 {
        let finite = if self.0.is_finite() {
            self.0.clamp(-Self::MAX, Self::MAX)
        } else {
            self.0
        };
        Self(finite).round_with(f64::trunc)
    }

    fn round_with(self, round: fn(f64) -> f64) -> u16 {
        let sign = u16::from(self.0.is_sign_negative()) << 15;
        if self.0.is_nan() {
            return sign | 0x7e00 | (self.0.to_bits() >> 42) as u16 & 0x3ff;
        }
        let exponent = (self.0.exponent_field() - 1023).clamp(-14, 16);
        let significand = round(libm::scalbn(self.0.abs(), 10 - exponent)).min(2048.0) as u32;
        // The significand's leading bit, and any carry out of it, add to the exponent.
        sign | ((((exponent + 14) as u32) << 10) + significand).min(0x7c00) as u16
    }
}

/// What `f32` and `f64` share.
pub trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    /// What an invalid operation gives.
    const INVALID: Self;
    const MIN_NORMAL: Self;
    const MIN_DENORMAL: Self;
    const BELOW_ONE: Self;
    const FRACTION_BITS: i32;
    const BIAS: i32;
    /// The power of two by which the division helpers scale.
    const DIVISION_SCALE: i32;

    fn abs(self) -> Self;
    fn floor(self) -> Self;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn ldexp(self, exponent: i32) -> Self;
    fn frexp(self) -> (Self, i32);
    fn is_nan(self) -> bool;
    fn is_signalling(self) -> bool;
    fn is_negative(self) -> bool;
    fn quieted(self) -> Self;
    fn exponent_field(self) -> i32;
}

macro_rules! float {
    ($float:ident, $scalbn:ident, $frexp:ident, $division_scale:literal) => {
        impl Float for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = Self::INFINITY;
            const INVALID: Self = Self::from_bits(!0 << (Self::FRACTION_BITS - 1));
            const MIN_NORMAL: Self = Self::MIN_POSITIVE;
            const MIN_DENORMAL: Self = Self::from_bits(1);
            const BELOW_ONE: Self = Self::ONE.next_down();
            const FRACTION_BITS: i32 = Self::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = Self::MAX_EXP - 1;
            const DIVISION_SCALE: i32 = $division_scale;

            #[inline]
            fn abs(self) -> Self {
                self.abs()
            }
            #[inline]
            fn floor(self) -> Self {
                self.floor()
            }
            #[inline]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
            #[inline]
            fn ldexp(self, exponent: i32) -> Self {
                libm::$scalbn(self, exponent)
            }
            #[inline]
            fn frexp(self) -> (Self, i32) {
                libm::$frexp(self)
            }
            #[inline]
            fn is_nan(self) -> bool {
                self.is_nan()
            }
            #[inline]
            fn is_signalling(self) -> bool {
                self.is_nan() & (self.to_bits() != self.quieted().to_bits())
            }
            #[inline]
            fn is_negative(self) -> bool {
                self.is_sign_negative()
            }
            #[inline]
            fn quieted(self) -> Self {
                Self::from_bits(self.to_bits() | 1 << (Self::FRACTION_BITS - 1))
            }
            #[inline]
            fn exponent_field(self) -> i32 {
                (self.abs().to_bits() >> Self::FRACTION_BITS) as i32
            }
        }
    };
}

float!(f32, scalbnf, frexpf, 64);
float!(f64, scalbn, frexp, 128);

/// Replaces a denormal by a zero of the same sign.
#[inline]
pub fn flush<F: Float>(x: F) -> F {
    if x.abs() < F::MIN_NORMAL {
        x * F::ZERO
    } else {
        x
    }
}

/// The unfused multiply-add, which has no denormals.
#[inline]
pub fn mad(a: f32, b: f32, c: f32) -> f32 {
    flush(flush(flush(a) * flush(b)) + flush(c))
}

/// As [`flush`], for the value of a [`Half`].
pub fn flush_half(x: f64) -> f64 {
    if x.abs() < Half::MIN_NORMAL {
        x * 0.0
    } else {
        x
    }
}

pub fn mad_half(Half(a): Half, Half(b): Half, Half(c): Half) -> Half {
    let round = |x: f64| flush_half(Half::from_bits(Half(x).to_bits()).0);
    Half(round(round(flush_half(a) * flush_half(b)) + flush_half(c)))
}

/// A product in which zero times anything is zero.
#[inline]
pub fn mul_legacy(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// A fused multiply-add in which zero times anything is zero.
#[inline]
pub fn fma_legacy(a: f32, b: f32, c: f32) -> f32 {
    if a == 0.0 || b == 0.0 {
        c
    } else {
        a.mul_add(b, c)
    }
}

/// `addend` plus the dot product of two pairs of halves.
pub fn dot_halves(a: u32, b: u32, addend: f32) -> f32 {
    let half = |pair: u32, shift: u32| Half::from_bits((pair >> shift) as u16).0;
    (half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16) + f64::from(addend)) as f32
}

/// Two halves, each rounded toward zero.
pub fn pack_truncated(low: f32, high: f32) -> u32 {
    let [low, high] = [low, high].map(|value| Half(value.into()).to_bits_truncated());
    pack(low, high)
}

/// IEEE 754-2008's `minNum`, with -0 below +0.
#[inline]
pub fn min<F: Float>(a: F, b: F) -> F {
    pick(a, b, (a < b) | ((a == b) & a.is_negative()))
}

/// IEEE 754-2008's `maxNum`, with +0 above -0.
#[inline]
pub fn max<F: Float>(a: F, b: F) -> F {
    pick(a, b, (a > b) | ((a == b) & b.is_negative()))
}

#[inline]
fn pick<F: Float>(a: F, b: F, a_wins: bool) -> F {
    if a.is_signalling() {
        a.quieted()
    } else if b.is_signalling() {
        b.quieted()
    } else if a_wins | (b.is_nan() & !a.is_nan()) {
        a
    } else {
        b
    }
}

pub fn median<F: Float>(a: F, b: F, c: F) -> F {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        min(min(a, b), c)
    } else {
        max(min(a, b), min(max(a, b), c))
    }
}

/// The `clamp` modifier: into 0..=1, with NaN going to 0.
#[inline]
pub fn saturate<F: Float>(x: F) -> F {
    if x > F::ZERO { min(x, F::ONE) } else { F::ZERO }
}

/// `x - floor(x)`, kept below 1.
#[inline]
pub fn fract<F: Float>(x: F) -> F {
    let fraction = x - x.floor();
    if fraction > F::BELOW_ONE {
        F::BELOW_ONE
    } else {
        fraction
    }
}

pub fn frexp_mantissa<F: Float>(x: F) -> F {
    if x.abs() < F::INFINITY {
        x.frexp().0
    } else {
        x
    }
}

pub fn frexp_exponent<F: Float>(x: F) -> i32 {
    if x.abs() < F::INFINITY {
        x.frexp().1
    } else {
        0
    }
}

/// The sine of an angle in whole turns, exact at the quarters.
pub fn sin_turns(turns: f64) -> f64 {
    let reduced = turns - turns.round_ties_even();
    let folded = if reduced.abs() > 0.25 {
        0.5f64.copysign(reduced) - reduced
    } else {
        reduced
    };
    if turns == 0.0 {
        turns
    } else {
        libm::sin(folded * std::f64::consts::TAU)
    }
}

/// The cosine of an angle in whole turns, exact at the quarters.
pub fn cos_turns(turns: f64) -> f64 {
    sin_turns(0.25 - (turns - turns.round_ties_even()).abs())
}

/// The 53 bits of 2/π that the reduction of the angle `x` needs in its step number `segment`.
/// Bits whose product with `x` is a whole number of turns are skipped.
pub fn two_over_pi_segment(x: f64, segment: u32) -> f64 {
    /// The 1201 bits that the hardware holds, from the binary point on.
    #[rustfmt::skip]
    const BITS: [u64; 19] = [
        0xa2f9_836e_4e44_1529, 0xfc27_57d1_f534_ddc0, 0xdb62_9599_3c43_9041, 0xfe51_63ab_debb_c561,
        0xb724_6e3a_424d_d2e0, 0x0649_2eea_09d1_921c, 0xfe1d_eb1c_b129_a73e, 0xe882_35f5_2ebb_4484,
        0xe99c_7026_b45f_7e41, 0x3991_d639_8353_39f4, 0x9c84_5f8b_bdf9_283b, 0x1ff8_97ff_de05_980f,
        0xef2f_118b_5a0a_6d1f, 0x6d36_7ecf_27cb_09b7, 0x4f46_3f66_9e5f_ea2d, 0x7527_bac7_ebe5_f17b,
        0x3d07_39f7_8a52_92ea, 0x6bfb_5fb1_1f8d_5d08, 0x5603_3046_fc7b_0000,
    ];
    let exponent = x.exponent_field();
    let skipped = (segment & 31) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(BITS.get(index as usize).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window << (skipped % 64) >> (128 - 53)) as u64;
    // The largest angles are scaled down by as much, so that their segments do not underflow.
    let scale = if exponent >= 1968 { 128 } else { 0 };
    (bits as f64).ldexp(scale - 53 - skipped)
}

/// Whether `classes` has the bit for `x`: signalling NaN, quiet NaN, then infinity, normal,
/// denormal and zero for negative numbers, and the reverse for positive ones.
#[inline]
pub fn is_in_class<F: Float>(x: F, min_normal: F, classes: u32) -> bool {
    let magnitude = x.abs();
    let rank = u32::from(magnitude > F::ZERO)
        + u32::from(magnitude >= min_normal)
        + u32::from(magnitude == F::INFINITY);
    let bit = if x.is_nan() {
        u32::from(!x.is_signalling())
    } else if x.is_negative() {
        5 - rank
    } else {
        6 + rank
    };
    classes >> bit & 1 != 0
}

/// Scales `x`, which is the numerator or the denominator, so that the Newton-Raphson steps of a
/// division meet neither overflow nor denormals. The flag says that the quotient is scaled too.
pub fn div_scale<F: Float>(x: F, denominator: F, numerator: F) -> (F, bool) {
    let scale = F::DIVISION_SCALE;
    let scale_only = |which: F, by: i32| (if x == which { x.ldexp(by) } else { x }, true);
    if numerator == F::ZERO || denominator == F::ZERO {
        return (F::INVALID, false);
    }
    if numerator.exponent_field() - denominator.exponent_field() >= (F::BIAS + 1) * 3 / 4 {
        return scale_only(denominator, scale);
    }
    if denominator.abs() < F::MIN_NORMAL {
        return (x.ldexp(scale), false);
    }
    let tiny_reciprocal = denominator.abs() > F::ONE / F::MIN_NORMAL;
    let tiny_quotient = (numerator / denominator).abs() <= F::MIN_NORMAL;
    match (tiny_reciprocal, tiny_quotient) {
        (true, true) => scale_only(denominator, -scale),
        (true, false) => (x.ldexp(-scale), false),
        (false, true) => scale_only(numerator, scale),
        (false, false) if numerator.exponent_field() <= F::FRACTION_BITS + 1 => {
            (x.ldexp(scale), false)
        }
        (false, false) => (x, false),
    }
}

/// The last step of a division: a multiply-add that undoes [`div_scale`] and rounds only once.
pub fn div_fmas<F: Float>(a: F, b: F, quotient: F, scaled: bool) -> F {
    let sum = a.fma(b, quotient);
    if !scaled {
        return sum;
    }
    if quotient.abs() >= F::ONE {
        return sum.ldexp(F::DIVISION_SCALE);
    }
    // A denormal result is rounded a second time here. That goes wrong only if the first
    // rounding landed on a tie, and then the first rounding's error breaks the tie.
    let result = sum.ldexp(-F::DIVISION_SCALE);
    let dropped = sum - result.ldexp(F::DIVISION_SCALE);
    let error = a.fma(b, quotient - sum);
    let tie = dropped.abs() == F::MIN_DENORMAL.ldexp(F::DIVISION_SCALE - 1);
    if tie && error != F::ZERO && error.is_negative() == dropped.is_negative() {
        result + with_sign(F::MIN_DENORMAL, dropped.is_negative())
    } else {
        result
    }
}

/// Gives `quotient` its sign, or replaces it where the division is a special case.
pub fn div_fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (top, bottom) = (numerator.abs(), denominator.abs());
    let negative = numerator.is_negative() != denominator.is_negative();
    let underflows =
        numerator.exponent_field() - denominator.exponent_field() < -(F::BIAS + F::FRACTION_BITS);
    if numerator.is_nan() {
        numerator.quieted()
    } else if denominator.is_nan() {
        denominator.quieted()
    } else if top == bottom && (top == F::ZERO || top == F::INFINITY) {
        F::INVALID
    } else if bottom == F::ZERO || top == F::INFINITY {
        with_sign(F::INFINITY, negative)
    } else if bottom == F::INFINITY || top == F::ZERO || underflows {
        with_sign(F::ZERO, negative)
    } else if quotient.is_nan() {
        // The steps overflowed.
        with_sign(F::INFINITY, negative)
    } else {
        with_sign(quotient.abs(), negative)
    }
}

fn with_sign<F: Float>(magnitude: F, negative: bool) -> F {
    if negative { -magnitude } else { magnitude }
}
