//! Vector instructions that have only a 64-bit encoding.

use super::{Alu, Table};
use crate::exec::cross_lane;
use crate::float::{
    self, Float, Half, div_fixup, div_fmas, div_scale, flush, mad, mad_half, max, min, mul_legacy,
};
use crate::integer::{
    extract_signed, join, median, mul_high_signed, mul_high_unsigned, mul_i24, mul_u24, ones, pack,
    permute_bytes, sum_fields,
};
use crate::operation::Param::Source;
use crate::operation::Type::{Scalar, U32};
use crate::operation::{Acc, Lane, Signature};

/// From this opcode on, a 16-bit result leaves the other half of its register alone.
pub const FIRST_KEEPING_OTHER_HALF: u32 = 0x1f4;

pub static VOP3: Table<Alu> = table! { vector;
    v_mad_legacy_f32(UP_TO_90A) 0x1c0 |a: f32, b: f32, c: f32| mad(mul_legacy(flush(a), flush(b)), 1.0, c);
    v_mad_f32(UP_TO_90A)        0x1c1 mad;
    v_mad_i32_i24               0x1c2 |a: u32, b: u32, c: i32| (mul_i24(a, b) as i32).wrapping_add(c);
    v_mad_u32_u24               0x1c3 |a: u32, b: u32, c: u32| (mul_u24(a, b) as u32).wrapping_add(c);
    v_bfe_u32                   0x1c8 |a: u32, b: u32, c: u32| a >> (b & 31) & ((1 << (c & 31)) - 1);
    v_bfe_i32                   0x1c9 |a: i32, b: u32, c: u32| extract_signed(a.into(), b & 31, c & 31) as i32;
    v_bfi_b32                   0x1ca |a: u32, b: u32, c: u32| a & b | !a & c;
    v_fma_f32                   0x1cb f32::mul_add;
    v_fma_f64                   0x1cc f64::mul_add;
    v_alignbit_b32              0x1ce |a: u32, b: u32, c: u32| (join(b, a) >> (c & 31)) as u32;
    v_alignbyte_b32             0x1cf |a: u32, b: u32, c: u32| (join(b, a) >> (8 * (c & 3))) as u32;
    v_min3_f32                  0x1d0 |a: f32, b: f32, c: f32| min(min(a, b), c);
    v_min3_i32                  0x1d1 |a: i32, b: i32, c: i32| a.min(b).min(c);
    v_min3_u32                  0x1d2 |a: u32, b: u32, c: u32| a.min(b).min(c);
    v_max3_f32                  0x1d3 |a: f32, b: f32, c: f32| max(max(a, b), c);
    v_max3_i32                  0x1d4 |a: i32, b: i32, c: i32| a.max(b).max(c);
    v_max3_u32                  0x1d5 |a: u32, b: u32, c: u32| a.max(b).max(c);
    v_med3_f32                  0x1d6 float::median::<f32>;
    v_med3_i32                  0x1d7 median::<i32>;
    v_med3_u32                  0x1d8 median::<u32>;
    v_sad_u8                    0x1d9 |a: u32, b: u32, c: u32| sum_fields(a, b, 8, u32::abs_diff).wrapping_add(c);
    v_sad_hi_u8                 0x1da |a: u32, b: u32, c: u32| (sum_fields(a, b, 8, u32::abs_diff) << 16).wrapping_add(c);
    v_sad_u16                   0x1db |a: u32, b: u32, c: u32| sum_fields(a, b, 16, u32::abs_diff).wrapping_add(c);
    v_sad_u32                   0x1dc |a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c);
    v_div_fixup_f32             0x1de div_fixup::<f32>;
    v_div_fixup_f64             0x1df div_fixup::<f64>;
    v_div_scale_f32             0x1e0 div_scale::<f32>;
    v_div_scale_f64             0x1e1 div_scale::<f64>;
    v_div_fmas_f32              0x1e2 div_fmas::<f32>;
    v_div_fmas_f64              0x1e3 div_fmas::<f64>;
    v_mad_u64_u32               0x1e8 |a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).overflowing_add(c);
    v_mad_i64_i32               0x1e9 mad_i64;
    v_mad_legacy_f16            0x1ea mad_half;
    v_mad_legacy_u16            0x1eb |a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c);
    v_mad_legacy_i16            0x1ec |a: i16, b: i16, c: i16| a.wrapping_mul(b).wrapping_add(c);
    v_perm_b32                  0x1ed permute_bytes;
    v_fma_legacy_f16            0x1ee |Half(a), Half(b), Half(c)| Half(a * b + c);
    v_div_fixup_legacy_f16      0x1ef |Half(a), Half(b), Half(c)| Half(div_fixup(a, b, c));
    v_mad_u32_u16               0x1f1 |a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c);
    v_mad_i32_i16               0x1f2 |a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c);
    v_xad_u32                   0x1f3 |a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c);
    v_min3_f16                  0x1f4 |Half(a), Half(b), Half(c)| Half(min(min(a, b), c));
    v_min3_i16                  0x1f5 |a: i16, b: i16, c: i16| a.min(b).min(c);
    v_min3_u16                  0x1f6 |a: u16, b: u16, c: u16| a.min(b).min(c);
    v_max3_f16                  0x1f7 |Half(a), Half(b), Half(c)| Half(max(max(a, b), c));
    v_max3_i16                  0x1f8 |a: i16, b: i16, c: i16| a.max(b).max(c);
    v_max3_u16                  0x1f9 |a: u16, b: u16, c: u16| a.max(b).max(c);
    v_med3_f16                  0x1fa |Half(a), Half(b), Half(c)| Half(float::median(a, b, c));
    v_med3_i16                  0x1fb median::<i16>;
    v_med3_u16                  0x1fc median::<u16>;
    v_lshl_add_u32              0x1fd |a: u32, b: u32, c: u32| (a << (b & 31)).wrapping_add(c);
    v_add_lshl_u32              0x1fe |a: u32, b: u32, c: u32| a.wrapping_add(b) << (c & 31);
    v_add3_u32                  0x1ff |a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c);
    v_lshl_or_b32               0x200 |a: u32, b: u32, c: u32| a << (b & 31) | c;
    v_and_or_b32                0x201 |a: u32, b: u32, c: u32| a & b | c;
    v_or3_b32                   0x202 |a: u32, b: u32, c: u32| a | b | c;
    v_mad_f16                   0x203 mad_half;
    v_mad_u16                   0x204 |a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c);
    v_mad_i16                   0x205 |a: i16, b: i16, c: i16| a.wrapping_mul(b).wrapping_add(c);
    v_fma_f16                   0x206 |Half(a), Half(b), Half(c)| Half(a * b + c);
    v_div_fixup_f16             0x207 |Half(a), Half(b), Half(c)| Half(div_fixup(a, b, c));
    v_lshl_add_u64(FROM_942)    0x208 |a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c);
    v_add_f64                   0x280 |a: f64, b: f64| a + b;
    v_mul_f64                   0x281 |a: f64, b: f64| a * b;
    v_min_f64                   0x282 min::<f64>;
    v_max_f64                   0x283 max::<f64>;
    v_ldexp_f64                 0x284 f64::ldexp;
    v_mul_lo_u32                0x285 u32::wrapping_mul;
    v_mul_hi_u32                0x286 mul_high_unsigned;
    v_mul_hi_i32                0x287 mul_high_signed;
    v_ldexp_f32                 0x288 f32::ldexp;
    v_bcnt_u32_b32              0x28b |a: u32, b: u32| a.count_ones().wrapping_add(b);
    v_mbcnt_lo_u32_b32          0x28c |a: u32, b: u32, Lane(lane)| (a & ones(lane) as u32).count_ones().wrapping_add(b);
    v_mbcnt_hi_u32_b32          0x28d |a: u32, b: u32, Lane(lane)| (join(0, a) & ones(lane)).count_ones().wrapping_add(b);
    v_lshlrev_b64               0x28f |a: u32, b: u64| b << (a & 63);
    v_lshrrev_b64               0x290 |a: u32, b: u64| b >> (a & 63);
    v_ashrrev_i64               0x291 |a: u32, b: i64| b >> (a & 63);
    v_bfm_b32                   0x293 |a: u32, b: u32| (ones(a & 31) as u32) << (b & 31);
    v_cvt_pkrtz_f16_f32         0x296 |a: f32, b: f32| pack(Half(a.into()).to_bits_truncated(), Half(b.into()).to_bits_truncated());
    v_cvt_pk_u16_u32            0x297 |a: u32, b: u32| pack(a.min(0xffff) as u16, b.min(0xffff) as u16);
    v_cvt_pk_i16_i32            0x298 |a: i32, b: i32| pack(a.clamp(-0x8000, 0x7fff) as u16, b.clamp(-0x8000, 0x7fff) as u16);
    v_add_i32                   0x29c i32::wrapping_add;
    v_sub_i32                   0x29d i32::wrapping_sub;
    v_add_i16                   0x29e i16::wrapping_add;
    v_sub_i16                   0x29f i16::wrapping_sub;
    v_pack_b32_f16              0x2a0 |a: Half, b: Half| pack(a.to_bits(), b.to_bits());
    v_mul_legacy_f32(FROM_90A)  0x2a1 mul_legacy;
    @special
    v_readlane_b32              0x289 Alu::special(Signature::new(&[Source(U32), Source(Scalar)], Some(Scalar)), cross_lane::read_lane);
    v_writelane_b32             0x28a Alu::special(Signature::new(&[Source(Scalar), Source(Scalar)], Some(U32)), cross_lane::write_lane);
};

/// What integer instructions do with the `clamp` modifier.
pub static VOP3_CLAMPED: Table<Alu> = table! { vector;
    v_add_i32 0x29c i32::saturating_add;
    v_sub_i32 0x29d i32::saturating_sub;
    v_add_i16 0x29e i16::saturating_add;
    v_sub_i16 0x29f i16::saturating_sub;
};

/// `v_pk_mov_b32` takes its low half from the first source and its high half from the second.
pub const PACKED_MOVE: u32 = 0x33;
/// Below this opcode a row is applied to each half of its operands; from it on, to the whole.
pub const FIRST_UNPACKED: u32 = 0x40;

pub static VOP3P: Table<Alu> = table! { vector;
    v_pk_mad_i16                  0x00 |a: i16, b: i16, c: i16| a.wrapping_mul(b).wrapping_add(c);
    v_pk_mul_lo_u16               0x01 u16::wrapping_mul;
    v_pk_add_i16                  0x02 i16::wrapping_add;
    v_pk_sub_i16                  0x03 i16::wrapping_sub;
    v_pk_lshlrev_b16              0x04 |a: u16, b: u16| b << (a & 15);
    v_pk_lshrrev_b16              0x05 |a: u16, b: u16| b >> (a & 15);
    v_pk_ashrrev_i16              0x06 |a: u16, b: i16| b >> (a & 15);
    v_pk_max_i16                  0x07 i16::max;
    v_pk_min_i16                  0x08 i16::min;
    v_pk_mad_u16                  0x09 |a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c);
    v_pk_add_u16                  0x0a u16::wrapping_add;
    v_pk_sub_u16                  0x0b u16::wrapping_sub;
    v_pk_max_u16                  0x0c u16::max;
    v_pk_min_u16                  0x0d u16::min;
    v_pk_fma_f16                  0x0e |Half(a), Half(b), Half(c)| Half(a * b + c);
    v_pk_add_f16                  0x0f |Half(a), Half(b)| Half(a + b);
    v_pk_mul_f16                  0x10 |Half(a), Half(b)| Half(a * b);
    v_pk_min_f16                  0x11 |Half(a), Half(b)| Half(min(a, b));
    v_pk_max_f16                  0x12 |Half(a), Half(b)| Half(max(a, b));
    v_pk_fma_f32(FROM_90A)        0x30 f32::mul_add;
    v_pk_mul_f32(FROM_90A)        0x31 |a: f32, b: f32| a * b;
    v_pk_add_f32(FROM_90A)        0x32 |a: f32, b: f32| a + b;
    v_pk_mov_b32(FROM_90A)        0x33 |a: u32, _: u32| a;
    v_accvgpr_read_b32(FROM_908)  0x58 |Acc(a)| a;
    v_accvgpr_write_b32(FROM_908) 0x59 Acc;
};

/// What packed integer instructions do with the `clamp` modifier.
pub static VOP3P_CLAMPED: Table<Alu> = table! { vector;
    v_pk_add_i16 0x02 i16::saturating_add;
    v_pk_sub_i16 0x03 i16::saturating_sub;
    v_pk_add_u16 0x0a u16::saturating_add;
    v_pk_sub_u16 0x0b u16::saturating_sub;
};

/// The flag is bit 64 of the exact sum.
fn mad_i64(a: i32, b: i32, c: i64) -> (i64, bool) {
    let sum = i128::from(a) * i128::from(b) + i128::from(c);
    (sum as i64, sum < 0)
}
