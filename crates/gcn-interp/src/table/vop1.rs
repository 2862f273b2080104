//! Vector instructions with one source.
//!
//! Rust's casts from floats saturate and take NaN to zero, as the hardware's do.

use super::Alu;
use crate::exec::{cross_lane, indexed};
use crate::float::{Half, cos_turns, fract, frexp_exponent, frexp_mantissa, sin_turns};
use crate::integer::{field, found, sign_extend};
use crate::operation::Param::Source;
use crate::operation::Type::{Scalar, U32};
use crate::operation::{Acc, Signature};

operations! { vector;
    v_mov_b32           |a: u32| a;
    v_cvt_i32_f64       |a: f64| a as i32;
    v_cvt_f64_i32       |a: i32| f64::from(a);
    v_cvt_f32_i32       |a: i32| a as f32;
    v_cvt_f32_u32       |a: u32| a as f32;
    v_cvt_u32_f32       |a: f32| a as u32;
    v_cvt_i32_f32       |a: f32| a as i32;
    v_cvt_f16_f32       |a: f32| Half(a.into());
    v_cvt_f32_f16       |Half(a)| a as f32;
    v_cvt_rpi_i32_f32   |a: f32| (f64::from(a) + 0.5).floor() as i32;
    v_cvt_flr_i32_f32   |a: f32| a.floor() as i32;
    v_cvt_off_f32_i4    |a: u32| sign_extend(a, 4) as f32 / 16.0;
    v_cvt_f32_f64       |a: f64| a as f32;
    v_cvt_f64_f32       |a: f32| f64::from(a);
    v_cvt_f32_ubyte0    |a: u32| field(a, 0, 8) as f32;
    v_cvt_f32_ubyte1    |a: u32| field(a, 8, 8) as f32;
    v_cvt_f32_ubyte2    |a: u32| field(a, 16, 8) as f32;
    v_cvt_f32_ubyte3    |a: u32| field(a, 24, 8) as f32;
    v_cvt_u32_f64       |a: f64| a as u32;
    v_cvt_f64_u32       |a: u32| f64::from(a);
    v_trunc_f64         f64::trunc;
    v_ceil_f64          f64::ceil;
    v_rndne_f64         f64::round_ties_even;
    v_floor_f64         f64::floor;
    v_fract_f32         fract::<f32>;
    v_trunc_f32         f32::trunc;
    v_ceil_f32          f32::ceil;
    v_rndne_f32         f32::round_ties_even;
    v_floor_f32         f32::floor;
    v_exp_f32           |a: f32| libm::exp2(a.into()) as f32;
    v_log_f32           |a: f32| libm::log2(a.into()) as f32;
    v_rcp_f32           f32::recip;
    v_rsq_f32           |a: f32| f64::from(a).sqrt().recip() as f32;
    v_rcp_f64           f64::recip;
    v_rsq_f64           |a: f64| a.sqrt().recip();
    v_sqrt_f32          f32::sqrt;
    v_sqrt_f64          f64::sqrt;
    v_sin_f32           |a: f32| sin_turns(a.into()) as f32;
    v_cos_f32           |a: f32| cos_turns(a.into()) as f32;
    v_not_b32           |a: u32| !a;
    v_bfrev_b32         u32::reverse_bits;
    v_ffbh_u32          |a: u32| found(a.leading_zeros(), 32);
    v_ffbl_b32          |a: u32| found(a.trailing_zeros(), 32);
    v_ffbh_i32          |a: i32| found((a ^ a >> 31).leading_zeros(), 32);
    v_frexp_exp_i32_f64 frexp_exponent::<f64>;
    v_frexp_mant_f64    frexp_mantissa::<f64>;
    v_fract_f64         fract::<f64>;
    v_frexp_exp_i32_f32 frexp_exponent::<f32>;
    v_frexp_mant_f32    frexp_mantissa::<f32>;
    v_mov_b64           |a: u64| a;
    v_cvt_f16_u16       |a: u16| Half(a.into());
    v_cvt_f16_i16       |a: i16| Half(a.into());
    v_cvt_u16_f16       |Half(a)| a as u16;
    v_cvt_i16_f16       |Half(a)| a as i16;
    v_rcp_f16           |Half(a)| Half(a.recip());
    v_sqrt_f16          |Half(a)| Half(a.sqrt());
    v_rsq_f16           |Half(a)| Half(a.sqrt().recip());
    v_log_f16           |Half(a)| Half(libm::log2(a));
    v_exp_f16           |Half(a)| Half(libm::exp2(a));
    v_frexp_mant_f16    |Half(a)| Half(frexp_mantissa(a));
    v_frexp_exp_i16_f16 |Half(a)| frexp_exponent(a) as i16;
    v_floor_f16         |Half(a)| Half(a.floor());
    v_ceil_f16          |Half(a)| Half(a.ceil());
    v_trunc_f16         |Half(a)| Half(a.trunc());
    v_rndne_f16         |Half(a)| Half(a.round_ties_even());
    v_fract_f16         |Half(a)| Half(fract(a).clamp(0.0, 2047.0 / 2048.0));
    v_sin_f16           |Half(a)| Half(sin_turns(a));
    v_cos_f16           |Half(a)| Half(cos_turns(a));
    v_sat_pk_u8_i16     |a: i32| saturate_byte(a >> 16) << 8 | saturate_byte(a);
    v_mov_b16           |a: u16| a;
    v_not_b16           |a: u16| !a;
    v_cvt_i32_i16       |a: i16| i32::from(a);
    v_cvt_u32_u16       |a: u16| u32::from(a);
    v_accvgpr_mov_b32   |a: Acc| a;
    @special
    v_nop               Alu::nothing(Signature::new(&[], None));
    v_readfirstlane_b32 Alu::special(Signature::new(&[Source(U32)], Some(Scalar)), cross_lane::read_first_lane);
    v_swap_b32          Alu::special(MOVE, cross_lane::swap);
    v_permlane64_b32    Alu::special(MOVE, cross_lane::swap_halves);
    v_movrels_b32       Alu::special(MOVE, indexed::vector::<true, false>);
    v_movreld_b32       Alu::special(MOVE, indexed::vector::<false, true>);
    v_movrelsd_b32      Alu::special(MOVE, indexed::vector::<true, true>);
}

const MOVE: Signature = Signature::new(&[Source(U32)], Some(U32));

fn saturate_byte(low_half: i32) -> u16 {
    (low_half as i16).clamp(0, 255) as u16
}
