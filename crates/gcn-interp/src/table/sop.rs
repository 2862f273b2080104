//! The scalar ALU and control flow. A `bool` in a row is SCC.

use super::Alu;
use crate::exec::scalar::ExecResult::{NewExec, OldExec};
use crate::exec::{Flow, indexed, scalar, system};
use crate::float::{Half, max, min, pack_truncated};
use crate::integer::{
    add_carry, extract_signed, field, found, mul_high_signed, mul_high_unsigned, nonzero, ones,
    pack, set_bits, sub_borrow,
};
use crate::operation::Param::{self, Immediate, Source};
use crate::operation::Type::{I16, U16, U32, U64};
use crate::operation::{Literal, Old, Signature};

operations! { scalar;
    s_add_u32         u32::overflowing_add;
    s_sub_u32         u32::overflowing_sub;
    s_add_i32         i32::overflowing_add;
    s_sub_i32         i32::overflowing_sub;
    s_addc_u32        add_carry;
    s_subb_u32        sub_borrow;
    s_min_i32         |a: i32, b: i32| (a.min(b), a < b);
    s_min_u32         |a: u32, b: u32| (a.min(b), a < b);
    s_max_i32         |a: i32, b: i32| (a.max(b), a > b);
    s_max_u32         |a: u32, b: u32| (a.max(b), a > b);
    s_cselect_b32     |a: u32, b: u32, scc: bool| if scc { a } else { b };
    s_cselect_b64     |a: u64, b: u64, scc: bool| if scc { a } else { b };
    s_and_b32         |a: u32, b: u32| nonzero(a & b);
    s_and_b64         |a: u64, b: u64| nonzero(a & b);
    s_or_b32          |a: u32, b: u32| nonzero(a | b);
    s_or_b64          |a: u64, b: u64| nonzero(a | b);
    s_xor_b32         |a: u32, b: u32| nonzero(a ^ b);
    s_xor_b64         |a: u64, b: u64| nonzero(a ^ b);
    s_andn2_b32       |a: u32, b: u32| nonzero(a & !b);
    s_andn2_b64       |a: u64, b: u64| nonzero(a & !b);
    s_orn2_b32        |a: u32, b: u32| nonzero(a | !b);
    s_orn2_b64        |a: u64, b: u64| nonzero(a | !b);
    s_nand_b32        |a: u32, b: u32| nonzero(!(a & b));
    s_nand_b64        |a: u64, b: u64| nonzero(!(a & b));
    s_nor_b32         |a: u32, b: u32| nonzero(!(a | b));
    s_nor_b64         |a: u64, b: u64| nonzero(!(a | b));
    s_xnor_b32        |a: u32, b: u32| nonzero(!(a ^ b));
    s_xnor_b64        |a: u64, b: u64| nonzero(!(a ^ b));
    s_lshl_b32        |a: u32, b: u32| nonzero(a << (b & 31));
    s_lshl_b64        |a: u64, b: u32| nonzero(a << (b & 63));
    s_lshr_b32        |a: u32, b: u32| nonzero(a >> (b & 31));
    s_lshr_b64        |a: u64, b: u32| nonzero(a >> (b & 63));
    s_ashr_i32        |a: i32, b: u32| nonzero(a >> (b & 31));
    s_ashr_i64        |a: i64, b: u32| nonzero(a >> (b & 63));
    s_bfm_b32         |a: u32, b: u32| (ones(a & 31) as u32) << (b & 31);
    s_bfm_b64         |a: u32, b: u32| ones(a & 63) << (b & 63);
    s_mul_i32         i32::wrapping_mul;
    s_bfe_u32         |a: u32, b: u32| nonzero(a >> (b & 31) & ones(field(b, 16, 7)) as u32);
    s_bfe_i32         |a: i32, b: u32| nonzero(extract_signed(a.into(), b & 31, field(b, 16, 7)) as i32);
    s_bfe_u64         |a: u64, b: u32| nonzero(a >> (b & 63) & ones(field(b, 16, 7)));
    s_bfe_i64         |a: i64, b: u32| nonzero(extract_signed(a, b & 63, field(b, 16, 7)));
    s_absdiff_i32     |a: i32, b: i32| nonzero(a.wrapping_sub(b).wrapping_abs());
    s_mul_hi_u32      mul_high_unsigned;
    s_mul_hi_i32      mul_high_signed;
    s_lshl1_add_u32   shift_add::<1>;
    s_lshl2_add_u32   shift_add::<2>;
    s_lshl3_add_u32   shift_add::<3>;
    s_lshl4_add_u32   shift_add::<4>;
    s_pack_ll_b32_b16 |a: u32, b: u32| pack(a as u16, b as u16);
    s_pack_lh_b32_b16 |a: u32, b: u32| pack(a as u16, (b >> 16) as u16);
    s_pack_hh_b32_b16 |a: u32, b: u32| pack((a >> 16) as u16, (b >> 16) as u16);
    s_pack_hl_b32_b16 |a: u32, b: u32| pack((a >> 16) as u16, b as u16);
}

// The one source is the instruction's 16-bit immediate.
operations! { scalar;
    s_movk_i32         |k: i16| i32::from(k);
    s_cmovk_i32        |Old(d): Old<i32>, k: i16, scc: bool| if scc { k.into() } else { d };
    s_cmpk_eq_i32      |Old(d): Old<i32>, k: i16| d == k.into();
    s_cmpk_lg_i32      |Old(d): Old<i32>, k: i16| d != k.into();
    s_cmpk_gt_i32      |Old(d): Old<i32>, k: i16| d > k.into();
    s_cmpk_ge_i32      |Old(d): Old<i32>, k: i16| d >= k.into();
    s_cmpk_lt_i32      |Old(d): Old<i32>, k: i16| d < k.into();
    s_cmpk_le_i32      |Old(d): Old<i32>, k: i16| d <= k.into();
    s_cmpk_eq_u32      |Old(d): Old<u32>, k: u16| d == k.into();
    s_cmpk_lg_u32      |Old(d): Old<u32>, k: u16| d != k.into();
    s_cmpk_gt_u32      |Old(d): Old<u32>, k: u16| d > k.into();
    s_cmpk_ge_u32      |Old(d): Old<u32>, k: u16| d >= k.into();
    s_cmpk_lt_u32      |Old(d): Old<u32>, k: u16| d < k.into();
    s_cmpk_le_u32      |Old(d): Old<u32>, k: u16| d <= k.into();
    s_addk_i32         |Old(d): Old<i32>, k: i16| d.overflowing_add(k.into());
    s_mulk_i32         |Old(d): Old<i32>, k: i16| d.wrapping_mul(k.into());
    @special
    s_call_b64         Alu::leaving(Signature::new(&[Source(I16)], Some(U64)), scalar::call);
    s_getreg_b32       Alu::special(Signature::new(&[Source(U16)], Some(U32)), system::get_register);
    s_setreg_b32       Alu::leaving(Signature::new(&[Source(U16), Param::Old(U32)], None), system::set_register);
    s_setreg_imm32_b32 Alu::leaving(Signature::new(&[Source(U16), Param::Literal(U32)], None), system::set_register);
    s_waitcnt_vscnt    Alu::nothing(Signature::new(&[Param::Old(U32), Source(U16)], None));
}

operations! { scalar;
    s_mov_b32              |a: u32| a;
    s_mov_b64              |a: u64| a;
    s_cmov_b32             |a: u32, Old(d): Old<u32>, scc: bool| if scc { a } else { d };
    s_cmov_b64             |a: u64, Old(d): Old<u64>, scc: bool| if scc { a } else { d };
    s_not_b32              |a: u32| nonzero(!a);
    s_not_b64              |a: u64| nonzero(!a);
    s_wqm_b32              |a: u32| nonzero(whole_quads(a.into()) as u32);
    s_wqm_b64              |a: u64| nonzero(whole_quads(a));
    s_brev_b32             u32::reverse_bits;
    s_brev_b64             u64::reverse_bits;
    s_bcnt0_i32_b32        |a: u32| nonzero(a.count_zeros());
    s_bcnt0_i32_b64        |a: u64| nonzero(a.count_zeros());
    s_bcnt1_i32_b32        |a: u32| nonzero(a.count_ones());
    s_bcnt1_i32_b64        |a: u64| nonzero(a.count_ones());
    s_ff0_i32_b32          |a: u32| found(a.trailing_ones(), 32);
    s_ff0_i32_b64          |a: u64| found(a.trailing_ones(), 64);
    s_ff1_i32_b32          |a: u32| found(a.trailing_zeros(), 32);
    s_ff1_i32_b64          |a: u64| found(a.trailing_zeros(), 64);
    s_flbit_i32_b32        |a: u32| found(a.leading_zeros(), 32);
    s_flbit_i32_b64        |a: u64| found(a.leading_zeros(), 64);
    s_flbit_i32            |a: i32| found((a ^ a >> 31).leading_zeros(), 32);
    s_flbit_i32_i64        |a: i64| found((a ^ a >> 63).leading_zeros(), 64);
    s_sext_i32_i8          |a: i32| i32::from(a as i8);
    s_sext_i32_i16         |a: i32| i32::from(a as i16);
    s_bitset0_b32          |a: u32, Old(d): Old<u32>| d & !(1 << (a & 31));
    s_bitset0_b64          |a: u32, Old(d): Old<u64>| d & !(1 << (a & 63));
    s_bitset1_b32          |a: u32, Old(d): Old<u32>| d | 1 << (a & 31);
    s_bitset1_b64          |a: u32, Old(d): Old<u64>| d | 1 << (a & 63);
    s_abs_i32              |a: i32| nonzero(a.wrapping_abs());
    s_quadmask_b32         |a: u32| nonzero(quad_mask(a.into()) as u32);
    s_quadmask_b64         |a: u64| nonzero(quad_mask(a));
    s_bitreplicate_b64_b32 |a: u32| set_bits(a.into()).map(|bit| 3u64 << (2 * bit)).sum::<u64>();
    @special
    s_getpc_b64            Alu::special(Signature::new(&[], Some(U64)), scalar::get_pc);
    s_setpc_b64            Alu::leaving(Signature::new(&[Source(U64)], None), scalar::set_pc);
    s_swappc_b64           Alu::leaving(WIDE, scalar::swap_pc);
    s_movrels_b32          Alu::special(NARROW, indexed::scalar::<1, true>);
    s_movrels_b64          Alu::special(WIDE, indexed::scalar::<2, true>);
    s_movreld_b32          Alu::special(NARROW, indexed::scalar::<1, false>);
    s_movreld_b64          Alu::special(WIDE, indexed::scalar::<2, false>);
    s_set_gpr_idx_on       Alu::leaving(Signature::new(&[Source(U32), Immediate], None), indexed::turn_on);
    s_sendmsg_rtn_b32      Alu::special(Signature::new(&[Immediate], Some(U32)), system::ask::<1>);
    s_sendmsg_rtn_b64      Alu::special(Signature::new(&[Immediate], Some(U64)), system::ask::<2>);
}

/// Defines instructions that combine a source with EXEC, each for 32 and for 64 lanes.
macro_rules! exec_operations {
    ($($narrow:ident $wide:ident $result:ident $combine:expr;)*) => {
        operations! { written; $(
            $narrow Alu::special(NARROW, |wave, op| scalar::update_exec::<1>(wave, op, $result, $combine));
            $wide Alu::special(WIDE, |wave, op| scalar::update_exec::<2>(wave, op, $result, $combine));
        )* }
    };
}

exec_operations! {
    s_and_saveexec_b32   s_and_saveexec_b64   OldExec |a, exec| a & exec;
    s_or_saveexec_b32    s_or_saveexec_b64    OldExec |a, exec| a | exec;
    s_xor_saveexec_b32   s_xor_saveexec_b64   OldExec |a, exec| a ^ exec;
    s_andn2_saveexec_b32 s_andn2_saveexec_b64 OldExec |a, exec| a & !exec;
    s_orn2_saveexec_b32  s_orn2_saveexec_b64  OldExec |a, exec| a | !exec;
    s_nand_saveexec_b32  s_nand_saveexec_b64  OldExec |a, exec| !(a & exec);
    s_nor_saveexec_b32   s_nor_saveexec_b64   OldExec |a, exec| !(a | exec);
    s_xnor_saveexec_b32  s_xnor_saveexec_b64  OldExec |a, exec| !(a ^ exec);
    s_andn1_saveexec_b32 s_andn1_saveexec_b64 OldExec |a, exec| !a & exec;
    s_orn1_saveexec_b32  s_orn1_saveexec_b64  OldExec |a, exec| !a | exec;
    s_andn1_wrexec_b32   s_andn1_wrexec_b64   NewExec |a, exec| !a & exec;
    s_andn2_wrexec_b32   s_andn2_wrexec_b64   NewExec |a, exec| a & !exec;
}

operations! { scalar;
    s_add_f32            |a: f32, b: f32| a + b;
    s_sub_f32            |a: f32, b: f32| a - b;
    s_mul_f32            |a: f32, b: f32| a * b;
    s_min_f32            min::<f32>;
    s_max_f32            max::<f32>;
    s_fmaak_f32          |a: f32, b: f32, Literal(k): Literal<f32>| a.mul_add(b, k);
    s_fmamk_f32          |a: f32, Literal(k): Literal<f32>, b: f32| a.mul_add(k, b);
    s_fmac_f32           |a: f32, b: f32, Old(d): Old<f32>| a.mul_add(b, d);
    s_ceil_f32           f32::ceil;
    s_floor_f32          f32::floor;
    s_trunc_f32          f32::trunc;
    s_rndne_f32          f32::round_ties_even;
    s_add_f16            |Half(a), Half(b)| Half(a + b);
    s_sub_f16            |Half(a), Half(b)| Half(a - b);
    s_mul_f16            |Half(a), Half(b)| Half(a * b);
    s_min_f16            |Half(a), Half(b)| Half(min(a, b));
    s_max_f16            |Half(a), Half(b)| Half(max(a, b));
    s_fmac_f16           |Half(a), Half(b), Old(Half(d))| Half(a * b + d);
    s_ceil_f16           |Half(a)| Half(a.ceil());
    s_floor_f16          |Half(a)| Half(a.floor());
    s_trunc_f16          |Half(a)| Half(a.trunc());
    s_rndne_f16          |Half(a)| Half(a.round_ties_even());
    s_cvt_f32_i32        |a: i32| a as f32;
    s_cvt_f32_u32        |a: u32| a as f32;
    s_cvt_i32_f32        |a: f32| a as i32;
    s_cvt_u32_f32        |a: f32| a as u32;
    s_cvt_f16_f32        |a: f32| Half(a.into());
    s_cvt_f32_f16        |Half(a)| a as f32;
    s_cvt_hi_f32_f16     |a: u32| Half::from_bits((a >> 16) as u16).0 as f32;
    s_cvt_pk_rtz_f16_f32 pack_truncated;
}

operations! { scalar;
    s_cmp_eq_i32  |a: i32, b: i32| a == b;
    s_cmp_lg_i32  |a: i32, b: i32| a != b;
    s_cmp_gt_i32  |a: i32, b: i32| a > b;
    s_cmp_ge_i32  |a: i32, b: i32| a >= b;
    s_cmp_lt_i32  |a: i32, b: i32| a < b;
    s_cmp_le_i32  |a: i32, b: i32| a <= b;
    s_cmp_eq_u32  |a: u32, b: u32| a == b;
    s_cmp_lg_u32  |a: u32, b: u32| a != b;
    s_cmp_gt_u32  |a: u32, b: u32| a > b;
    s_cmp_ge_u32  |a: u32, b: u32| a >= b;
    s_cmp_lt_u32  |a: u32, b: u32| a < b;
    s_cmp_le_u32  |a: u32, b: u32| a <= b;
    s_bitcmp0_b32 |a: u32, b: u32| a >> (b & 31) & 1 == 0;
    s_bitcmp1_b32 |a: u32, b: u32| a >> (b & 31) & 1 == 1;
    s_bitcmp0_b64 |a: u64, b: u32| a >> (b & 63) & 1 == 0;
    s_bitcmp1_b64 |a: u64, b: u32| a >> (b & 63) & 1 == 1;
    s_cmp_eq_u64  |a: u64, b: u64| a == b;
    s_cmp_lg_u64  |a: u64, b: u64| a != b;
}

// The one source is the instruction's 16-bit immediate.
operations! { written;
    s_nop             Alu::nothing(IMMEDIATE);
    s_endpgm          Alu::leaving(BARE, |_, _| Flow::End);
    s_branch          Alu::leaving(IMMEDIATE, |wave, op| scalar::branch_if(true, wave, op));
    s_wakeup          Alu::nothing(BARE);
    s_cbranch_scc0    Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(!wave.scc(), wave, op));
    s_cbranch_scc1    Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.scc(), wave, op));
    s_cbranch_vccz    Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.vcc() == 0, wave, op));
    s_cbranch_vccnz   Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.vcc() != 0, wave, op));
    s_cbranch_execz   Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.exec() == 0, wave, op));
    s_cbranch_execnz  Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.exec() != 0, wave, op));
    s_barrier         Alu::leaving(BARE, |_, _| Flow::Barrier);
    s_sleep           Alu::leaving(IMMEDIATE, |_, _| Flow::Sleep);
    s_trap            Alu::leaving(IMMEDIATE, scalar::trap);
    s_icache_inv      Alu::leaving(BARE, |_, _| Flow::InvalidateCode);
    s_sendmsg         Alu::special(IMMEDIATE, system::send_message);
    s_round_mode      Alu::leaving(IMMEDIATE, system::set_mode::<0>);
    s_denorm_mode     Alu::leaving(IMMEDIATE, system::set_mode::<4>);
    s_set_gpr_idx_off Alu::leaving(BARE, indexed::turn_off);
}

const BARE: Signature = Signature::new(&[], None);
const IMMEDIATE: Signature = Signature::new(&[Source(U16)], None);
const NARROW: Signature = Signature::new(&[Source(U32)], Some(U32));
const WIDE: Signature = Signature::new(&[Source(U64)], Some(U64));

fn shift_add<const SHIFT: u32>(a: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << SHIFT) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

/// Sets all four bits of each group in which any is set.
fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}

/// One bit for each group of four in which any is set.
fn quad_mask(mask: u64) -> u64 {
    set_bits(mask).fold(0, |quads, bit| quads | 1 << (bit / 4))
}
