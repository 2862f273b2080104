//! Vector instructions that have only a 64-bit encoding.

use super::Alu;
use crate::exec::cross_lane;
use crate::float::{
    self, Float, Half, div_fixup, div_fmas, div_scale, dot_halves, flush, fma_legacy, mad,
    mad_half, max, min, mul_legacy, pack_truncated, two_over_pi_segment,
};
use crate::integer::{
    dot_signed, dot_unsigned, extract_signed, join, median, mul_high_signed, mul_high_unsigned,
    mul_i24, mul_u24, ones, pack, permute_bytes, sum_fields,
};
use crate::operation::Param::Source;
use crate::operation::Type::{Scalar, U32};
use crate::operation::{Acc, Lane, Signature};

operations! { vector;
    v_mad_legacy_f32    |a: f32, b: f32, c: f32| mad(mul_legacy(flush(a), flush(b)), 1.0, c);
    v_mad_f32           mad;
    v_mad_i32_i24       |a: u32, b: u32, c: i32| (mul_i24(a, b) as i32).wrapping_add(c);
    v_mad_u32_u24       |a: u32, b: u32, c: u32| (mul_u24(a, b) as u32).wrapping_add(c);
    v_bfe_u32           |a: u32, b: u32, c: u32| a >> (b & 31) & ((1 << (c & 31)) - 1);
    v_bfe_i32           |a: i32, b: u32, c: u32| extract_signed(a.into(), b & 31, c & 31) as i32;
    v_bfi_b32           |a: u32, b: u32, c: u32| a & b | !a & c;
    v_fma_f32           f32::mul_add;
    v_fma_f64           f64::mul_add;
    v_alignbit_b32      |a: u32, b: u32, c: u32| b >> (c & 31) | a << 1 << (!c & 31);
    v_alignbyte_b32     |a: u32, b: u32, c: u32| (join(b, a) >> (8 * (c & 3))) as u32;
    v_min3_f32          |a: f32, b: f32, c: f32| min(min(a, b), c);
    v_min3_i32          |a: i32, b: i32, c: i32| a.min(b).min(c);
    v_min3_u32          |a: u32, b: u32, c: u32| a.min(b).min(c);
    v_max3_f32          |a: f32, b: f32, c: f32| max(max(a, b), c);
    v_max3_i32          |a: i32, b: i32, c: i32| a.max(b).max(c);
    v_max3_u32          |a: u32, b: u32, c: u32| a.max(b).max(c);
    v_med3_f32          float::median::<f32>;
    v_med3_i32          median::<i32>;
    v_med3_u32          median::<u32>;
    v_sad_u8            |a: u32, b: u32, c: u32| sum_fields(a, b, 8, u32::abs_diff).wrapping_add(c);
    v_sad_hi_u8         |a: u32, b: u32, c: u32| (sum_fields(a, b, 8, u32::abs_diff) << 16).wrapping_add(c);
    v_sad_u16           |a: u32, b: u32, c: u32| sum_fields(a, b, 16, u32::abs_diff).wrapping_add(c);
    v_sad_u32           |a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c);
    v_div_fixup_f32     div_fixup::<f32>;
    v_div_fixup_f64     div_fixup::<f64>;
    v_div_scale_f32     div_scale::<f32>;
    v_div_scale_f64     div_scale::<f64>;
    v_div_fmas_f32      div_fmas::<f32>;
    v_div_fmas_f64      div_fmas::<f64>;
    v_mad_u64_u32       |a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).overflowing_add(c);
    v_mad_i64_i32       mad_i64;
    v_perm_b32          permute_bytes;
    v_mad_u32_u16       |a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c);
    v_mad_i32_i16       |a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c);
    v_xad_u32           |a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c);
    v_min3_f16          |Half(a), Half(b), Half(c)| Half(min(min(a, b), c));
    v_min3_i16          |a: i16, b: i16, c: i16| a.min(b).min(c);
    v_min3_u16          |a: u16, b: u16, c: u16| a.min(b).min(c);
    v_max3_f16          |Half(a), Half(b), Half(c)| Half(max(max(a, b), c));
    v_max3_i16          |a: i16, b: i16, c: i16| a.max(b).max(c);
    v_max3_u16          |a: u16, b: u16, c: u16| a.max(b).max(c);
    v_med3_f16          |Half(a), Half(b), Half(c)| Half(float::median(a, b, c));
    v_med3_i16          median::<i16>;
    v_med3_u16          median::<u16>;
    v_lshl_add_u32      |a: u32, b: u32, c: u32| (a << (b & 31)).wrapping_add(c);
    v_add_lshl_u32      |a: u32, b: u32, c: u32| a.wrapping_add(b) << (c & 31);
    v_add3_u32          |a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c);
    v_lshl_or_b32       |a: u32, b: u32, c: u32| a << (b & 31) | c;
    v_and_or_b32        |a: u32, b: u32, c: u32| a & b | c;
    v_or3_b32           |a: u32, b: u32, c: u32| a | b | c;
    v_mad_f16           mad_half;
    v_mad_u16           |a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c);
    v_mad_i16           |a: i16, b: i16, c: i16| a.wrapping_mul(b).wrapping_add(c);
    v_fma_f16           |Half(a), Half(b), Half(c)| Half(a * b + c);
    v_div_fixup_f16     |Half(a), Half(b), Half(c)| Half(div_fixup(a, b, c));
    v_lshl_add_u64      |a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c);
    v_add_f64           |a: f64, b: f64| a + b;
    v_mul_f64           |a: f64, b: f64| a * b;
    v_min_f64           min::<f64>;
    v_max_f64           max::<f64>;
    v_ldexp_f64         f64::ldexp;
    v_mul_lo_u32        u32::wrapping_mul;
    v_mul_hi_u32        mul_high_unsigned;
    v_mul_hi_i32        mul_high_signed;
    v_ldexp_f32         f32::ldexp;
    v_bcnt_u32_b32      |a: u32, b: u32| a.count_ones().wrapping_add(b);
    v_mbcnt_lo_u32_b32  |a: u32, b: u32, Lane(lane)| (a & ones(lane) as u32).count_ones().wrapping_add(b);
    v_mbcnt_hi_u32_b32  |a: u32, b: u32, Lane(lane)| (join(0, a) & ones(lane)).count_ones().wrapping_add(b);
    v_lshlrev_b64       |a: u32, b: u64| b << (a & 63);
    v_lshrrev_b64       |a: u32, b: u64| b >> (a & 63);
    v_ashrrev_i64       |a: u32, b: i64| b >> (a & 63);
    v_bfm_b32           |a: u32, b: u32| (ones(a & 31) as u32) << (b & 31);
    v_cvt_pkrtz_f16_f32 pack_truncated;
    v_cvt_pk_u16_u32    |a: u32, b: u32| pack(a.min(0xffff) as u16, b.min(0xffff) as u16);
    v_cvt_pk_i16_i32    |a: i32, b: i32| pack(a.clamp(-0x8000, 0x7fff) as u16, b.clamp(-0x8000, 0x7fff) as u16);
    v_add_i32           i32::wrapping_add, clamped i32::saturating_add;
    v_sub_i32           i32::wrapping_sub, clamped i32::saturating_sub;
    v_add_i16           i16::wrapping_add, clamped i16::saturating_add;
    v_sub_i16           i16::wrapping_sub, clamped i16::saturating_sub;
    v_pack_b32_f16      |a: Half, b: Half| pack(a.to_bits(), b.to_bits());
    v_trig_preop_f64    two_over_pi_segment;
    v_fma_legacy_f32    fma_legacy;
    v_xor3_b32          |a: u32, b: u32, c: u32| a ^ b ^ c;
    v_and_b16           |a: u16, b: u16| a & b;
    v_or_b16            |a: u16, b: u16| a | b;
    v_xor_b16           |a: u16, b: u16| a ^ b;
    v_cndmask_b16       |a: u16, b: u16, vcc: bool| if vcc { b } else { a };
    v_maxmin_f32        |a: f32, b: f32, c: f32| min(max(a, b), c);
    v_minmax_f32        |a: f32, b: f32, c: f32| max(min(a, b), c);
    v_maxmin_f16        |Half(a), Half(b), Half(c)| Half(min(max(a, b), c));
    v_minmax_f16        |Half(a), Half(b), Half(c)| Half(max(min(a, b), c));
    v_maxmin_u32        |a: u32, b: u32, c: u32| a.max(b).min(c);
    v_minmax_u32        |a: u32, b: u32, c: u32| a.min(b).max(c);
    v_maxmin_i32        |a: i32, b: i32, c: i32| a.max(b).min(c);
    v_minmax_i32        |a: i32, b: i32, c: i32| a.min(b).max(c);
    v_cvt_pk_i16_f32    |a: f32, b: f32| pack(a as i16 as u16, b as i16 as u16);
    v_cvt_pk_u16_f32    |a: f32, b: f32| pack(a as u16, b as u16);
    @special
    v_readlane_b32      Alu::special(Signature::new(&[Source(U32), Source(Scalar)], Some(Scalar)), cross_lane::read_lane);
    v_writelane_b32     Alu::special(Signature::new(&[Source(Scalar), Source(Scalar)], Some(U32)), cross_lane::write_lane);
    v_permlane16_b32    Alu::permutation(cross_lane::permute_rows::<0>);
    v_permlanex16_b32   Alu::permutation(cross_lane::permute_rows::<16>);
}

// VOP3P. Its packed instructions are other operations, applied to each half of their operands.
operations! { vector;
    v_pk_mov_b32        |a: u32, _: u32| a;
    v_mad_mixlo_f16     |a: f32, b: f32, c: f32| Half(mad(a, b, c).into());
    v_fma_mixlo_f16     |a: f32, b: f32, c: f32| Half(a.mul_add(b, c).into());
    v_dot2_f32_f16      dot_halves;
    v_dot2_i32_i16      |a: u32, b: u32, c: u32| dot_signed(a, b, 16, c);
    v_dot2_u32_u16      |a: u32, b: u32, c: u32| dot_unsigned(a, b, 16, c);
    v_dot4_i32_i8       |a: u32, b: u32, c: u32| dot_signed(a, b, 8, c);
    v_dot4_u32_u8       |a: u32, b: u32, c: u32| dot_unsigned(a, b, 8, c);
    v_dot8_i32_i4       |a: u32, b: u32, c: u32| dot_signed(a, b, 4, c);
    v_dot8_u32_u4       |a: u32, b: u32, c: u32| dot_unsigned(a, b, 4, c);
    v_accvgpr_read_b32  |Acc(a)| a;
    v_accvgpr_write_b32 Acc;
}

/// The flag is bit 64 of the exact sum.
fn mad_i64(a: i32, b: i32, c: i64) -> (i64, bool) {
    let sum = i128::from(a) * i128::from(b) + i128::from(c);
    (sum as i64, sum < 0)
}
