//! Vector instructions with one source.
//!
//! Rust's casts from floats saturate and take NaN to zero, as the hardware's do.

use super::{Alu, Table};
use crate::exec::cross_lane;
use crate::float::{Half, cos_turns, fract, frexp_exponent, frexp_mantissa, sin_turns};
use crate::integer::{field, found, pack, sign_extend};
use crate::operation::Param::Source;
use crate::operation::Type::{Scalar, U32};
use crate::operation::{Acc, Signature};

pub static VOP1: Table<Alu> = table! { vector;
    v_mov_b32                   0x01 |a: u32| a;
    v_cvt_i32_f64               0x03 |a: f64| a as i32;
    v_cvt_f64_i32               0x04 |a: i32| f64::from(a);
    v_cvt_f32_i32               0x05 |a: i32| a as f32;
    v_cvt_f32_u32               0x06 |a: u32| a as f32;
    v_cvt_u32_f32               0x07 |a: f32| a as u32;
    v_cvt_i32_f32               0x08 |a: f32| a as i32;
    v_cvt_f16_f32               0x0a |a: f32| Half(a.into());
    v_cvt_f32_f16               0x0b |Half(a)| a as f32;
    v_cvt_rpi_i32_f32           0x0c |a: f32| (f64::from(a) + 0.5).floor() as i32;
    v_cvt_flr_i32_f32           0x0d |a: f32| a.floor() as i32;
    v_cvt_off_f32_i4            0x0e |a: u32| sign_extend(a, 4) as f32 / 16.0;
    v_cvt_f32_f64               0x0f |a: f64| a as f32;
    v_cvt_f64_f32               0x10 |a: f32| f64::from(a);
    v_cvt_f32_ubyte0            0x11 |a: u32| field(a, 0, 8) as f32;
    v_cvt_f32_ubyte1            0x12 |a: u32| field(a, 8, 8) as f32;
    v_cvt_f32_ubyte2            0x13 |a: u32| field(a, 16, 8) as f32;
    v_cvt_f32_ubyte3            0x14 |a: u32| field(a, 24, 8) as f32;
    v_cvt_u32_f64               0x15 |a: f64| a as u32;
    v_cvt_f64_u32               0x16 |a: u32| f64::from(a);
    v_trunc_f64                 0x17 f64::trunc;
    v_ceil_f64                  0x18 f64::ceil;
    v_rndne_f64                 0x19 f64::round_ties_even;
    v_floor_f64                 0x1a f64::floor;
    v_fract_f32                 0x1b fract::<f32>;
    v_trunc_f32                 0x1c f32::trunc;
    v_ceil_f32                  0x1d f32::ceil;
    v_rndne_f32                 0x1e f32::round_ties_even;
    v_floor_f32                 0x1f f32::floor;
    v_exp_f32                   0x20 |a: f32| libm::exp2(a.into()) as f32;
    v_log_f32                   0x21 |a: f32| libm::log2(a.into()) as f32;
    v_rcp_f32                   0x22 f32::recip;
    v_rcp_iflag_f32             0x23 f32::recip;
    v_rsq_f32                   0x24 |a: f32| f64::from(a).sqrt().recip() as f32;
    v_rcp_f64                   0x25 f64::recip;
    v_rsq_f64                   0x26 |a: f64| a.sqrt().recip();
    v_sqrt_f32                  0x27 f32::sqrt;
    v_sqrt_f64                  0x28 f64::sqrt;
    v_sin_f32                   0x29 |a: f32| sin_turns(a.into()) as f32;
    v_cos_f32                   0x2a |a: f32| cos_turns(a.into()) as f32;
    v_not_b32                   0x2b |a: u32| !a;
    v_bfrev_b32                 0x2c u32::reverse_bits;
    v_ffbh_u32                  0x2d |a: u32| found(a.leading_zeros(), 32);
    v_ffbl_b32                  0x2e |a: u32| found(a.trailing_zeros(), 32);
    v_ffbh_i32                  0x2f |a: i32| found((a ^ a >> 31).leading_zeros(), 32);
    v_frexp_exp_i32_f64         0x30 frexp_exponent::<f64>;
    v_frexp_mant_f64            0x31 frexp_mantissa::<f64>;
    v_fract_f64                 0x32 fract::<f64>;
    v_frexp_exp_i32_f32         0x33 frexp_exponent::<f32>;
    v_frexp_mant_f32            0x34 frexp_mantissa::<f32>;
    v_mov_b64(FROM_942)         0x38 |a: u64| a;
    v_cvt_f16_u16               0x39 |a: u16| Half(a.into());
    v_cvt_f16_i16               0x3a |a: i16| Half(a.into());
    v_cvt_u16_f16               0x3b |Half(a)| a as u16;
    v_cvt_i16_f16               0x3c |Half(a)| a as i16;
    v_rcp_f16                   0x3d |Half(a)| Half(a.recip());
    v_sqrt_f16                  0x3e |Half(a)| Half(a.sqrt());
    v_rsq_f16                   0x3f |Half(a)| Half(a.sqrt().recip());
    v_log_f16                   0x40 |Half(a)| Half(libm::log2(a));
    v_exp_f16                   0x41 |Half(a)| Half(libm::exp2(a));
    v_frexp_mant_f16            0x42 |Half(a)| Half(frexp_mantissa(a));
    v_frexp_exp_i16_f16         0x43 |Half(a)| frexp_exponent(a) as i16;
    v_floor_f16                 0x44 |Half(a)| Half(a.floor());
    v_ceil_f16                  0x45 |Half(a)| Half(a.ceil());
    v_trunc_f16                 0x46 |Half(a)| Half(a.trunc());
    v_rndne_f16                 0x47 |Half(a)| Half(a.round_ties_even());
    v_fract_f16                 0x48 |Half(a)| Half(fract(a).clamp(0.0, 2047.0 / 2048.0));
    v_sin_f16                   0x49 |Half(a)| Half(sin_turns(a));
    v_cos_f16                   0x4a |Half(a)| Half(cos_turns(a));
    v_sat_pk_u8_i16             0x4f |a: i32| pack(saturate_byte(a >> 16) << 8 | saturate_byte(a), 0);
    v_accvgpr_mov_b32(FROM_90A) 0x52 |a: Acc| a;
    @special
    v_nop                       0x00 Alu::nothing(Signature::new(&[], None));
    v_readfirstlane_b32         0x02 Alu::special(Signature::new(&[Source(U32)], Some(Scalar)), cross_lane::read_first_lane);
    v_swap_b32                  0x51 Alu::special(Signature::new(&[Source(U32)], Some(U32)), cross_lane::swap);
};

fn saturate_byte(low_half: i32) -> u16 {
    (low_half as i16).clamp(0, 255) as u16
}
