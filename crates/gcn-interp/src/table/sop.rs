//! The scalar ALU and control flow. A `bool` in a row is SCC.

use super::{Alu, Table};
use crate::exec::{Flow, scalar};
use crate::integer::{
    add_carry, extract_signed, field, found, mul_high_signed, mul_high_unsigned, nonzero, ones,
    pack, sub_borrow,
};
use crate::operation::Param::Source;
use crate::operation::Type::{I16, U16, U64};
use crate::operation::{Old, Signature};

pub static SOP2: Table<Alu> = table! { scalar;
    s_add_u32         0x00 u32::overflowing_add;
    s_sub_u32         0x01 u32::overflowing_sub;
    s_add_i32         0x02 i32::overflowing_add;
    s_sub_i32         0x03 i32::overflowing_sub;
    s_addc_u32        0x04 add_carry;
    s_subb_u32        0x05 sub_borrow;
    s_min_i32         0x06 |a: i32, b: i32| (a.min(b), a < b);
    s_min_u32         0x07 |a: u32, b: u32| (a.min(b), a < b);
    s_max_i32         0x08 |a: i32, b: i32| (a.max(b), a > b);
    s_max_u32         0x09 |a: u32, b: u32| (a.max(b), a > b);
    s_cselect_b32     0x0a |a: u32, b: u32, scc: bool| if scc { a } else { b };
    s_cselect_b64     0x0b |a: u64, b: u64, scc: bool| if scc { a } else { b };
    s_and_b32         0x0c |a: u32, b: u32| nonzero(a & b);
    s_and_b64         0x0d |a: u64, b: u64| nonzero(a & b);
    s_or_b32          0x0e |a: u32, b: u32| nonzero(a | b);
    s_or_b64          0x0f |a: u64, b: u64| nonzero(a | b);
    s_xor_b32         0x10 |a: u32, b: u32| nonzero(a ^ b);
    s_xor_b64         0x11 |a: u64, b: u64| nonzero(a ^ b);
    s_andn2_b32       0x12 |a: u32, b: u32| nonzero(a & !b);
    s_andn2_b64       0x13 |a: u64, b: u64| nonzero(a & !b);
    s_orn2_b32        0x14 |a: u32, b: u32| nonzero(a | !b);
    s_orn2_b64        0x15 |a: u64, b: u64| nonzero(a | !b);
    s_nand_b32        0x16 |a: u32, b: u32| nonzero(!(a & b));
    s_nand_b64        0x17 |a: u64, b: u64| nonzero(!(a & b));
    s_nor_b32         0x18 |a: u32, b: u32| nonzero(!(a | b));
    s_nor_b64         0x19 |a: u64, b: u64| nonzero(!(a | b));
    s_xnor_b32        0x1a |a: u32, b: u32| nonzero(!(a ^ b));
    s_xnor_b64        0x1b |a: u64, b: u64| nonzero(!(a ^ b));
    s_lshl_b32        0x1c |a: u32, b: u32| nonzero(a << (b & 31));
    s_lshl_b64        0x1d |a: u64, b: u32| nonzero(a << (b & 63));
    s_lshr_b32        0x1e |a: u32, b: u32| nonzero(a >> (b & 31));
    s_lshr_b64        0x1f |a: u64, b: u32| nonzero(a >> (b & 63));
    s_ashr_i32        0x20 |a: i32, b: u32| nonzero(a >> (b & 31));
    s_ashr_i64        0x21 |a: i64, b: u32| nonzero(a >> (b & 63));
    s_bfm_b32         0x22 |a: u32, b: u32| (ones(a & 31) as u32) << (b & 31);
    s_bfm_b64         0x23 |a: u32, b: u32| ones(a & 63) << (b & 63);
    s_mul_i32         0x24 i32::wrapping_mul;
    s_bfe_u32         0x25 |a: u32, b: u32| nonzero(a >> (b & 31) & ones(field(b, 16, 7)) as u32);
    s_bfe_i32         0x26 |a: i32, b: u32| nonzero(extract_signed(a.into(), b & 31, field(b, 16, 7)) as i32);
    s_bfe_u64         0x27 |a: u64, b: u32| nonzero(a >> (b & 63) & ones(field(b, 16, 7)));
    s_bfe_i64         0x28 |a: i64, b: u32| nonzero(extract_signed(a, b & 63, field(b, 16, 7)));
    s_absdiff_i32     0x2a |a: i32, b: i32| nonzero(a.wrapping_sub(b).wrapping_abs());
    s_mul_hi_u32      0x2c mul_high_unsigned;
    s_mul_hi_i32      0x2d mul_high_signed;
    s_lshl1_add_u32   0x2e shift_add::<1>;
    s_lshl2_add_u32   0x2f shift_add::<2>;
    s_lshl3_add_u32   0x30 shift_add::<3>;
    s_lshl4_add_u32   0x31 shift_add::<4>;
    s_pack_ll_b32_b16 0x32 |a: u32, b: u32| pack(a as u16, b as u16);
    s_pack_lh_b32_b16 0x33 |a: u32, b: u32| pack(a as u16, (b >> 16) as u16);
    s_pack_hh_b32_b16 0x34 |a: u32, b: u32| pack((a >> 16) as u16, (b >> 16) as u16);
};

/// The one source is the instruction's 16-bit immediate.
pub static SOPK: Table<Alu> = table! { scalar;
    s_movk_i32    0x00 |k: i16| i32::from(k);
    s_cmovk_i32   0x01 |Old(d): Old<i32>, k: i16, scc: bool| if scc { k.into() } else { d };
    s_cmpk_eq_i32 0x02 |Old(d): Old<i32>, k: i16| d == k.into();
    s_cmpk_lg_i32 0x03 |Old(d): Old<i32>, k: i16| d != k.into();
    s_cmpk_gt_i32 0x04 |Old(d): Old<i32>, k: i16| d > k.into();
    s_cmpk_ge_i32 0x05 |Old(d): Old<i32>, k: i16| d >= k.into();
    s_cmpk_lt_i32 0x06 |Old(d): Old<i32>, k: i16| d < k.into();
    s_cmpk_le_i32 0x07 |Old(d): Old<i32>, k: i16| d <= k.into();
    s_cmpk_eq_u32 0x08 |Old(d): Old<u32>, k: u16| d == k.into();
    s_cmpk_lg_u32 0x09 |Old(d): Old<u32>, k: u16| d != k.into();
    s_cmpk_gt_u32 0x0a |Old(d): Old<u32>, k: u16| d > k.into();
    s_cmpk_ge_u32 0x0b |Old(d): Old<u32>, k: u16| d >= k.into();
    s_cmpk_lt_u32 0x0c |Old(d): Old<u32>, k: u16| d < k.into();
    s_cmpk_le_u32 0x0d |Old(d): Old<u32>, k: u16| d <= k.into();
    s_addk_i32    0x0e |Old(d): Old<i32>, k: i16| d.overflowing_add(k.into());
    s_mulk_i32    0x0f |Old(d): Old<i32>, k: i16| d.wrapping_mul(k.into());
    @special
    s_call_b64    0x15 Alu::leaving(Signature::new(&[Source(I16)], Some(U64)), scalar::call);
};

pub static SOP1: Table<Alu> = table! { scalar;
    s_mov_b32            0x00 |a: u32| a;
    s_mov_b64            0x01 |a: u64| a;
    s_cmov_b32           0x02 |a: u32, Old(d): Old<u32>, scc: bool| if scc { a } else { d };
    s_cmov_b64           0x03 |a: u64, Old(d): Old<u64>, scc: bool| if scc { a } else { d };
    s_not_b32            0x04 |a: u32| nonzero(!a);
    s_not_b64            0x05 |a: u64| nonzero(!a);
    s_wqm_b32            0x06 |a: u32| nonzero(whole_quads(a.into()) as u32);
    s_wqm_b64            0x07 |a: u64| nonzero(whole_quads(a));
    s_brev_b32           0x08 u32::reverse_bits;
    s_brev_b64           0x09 u64::reverse_bits;
    s_bcnt0_i32_b32      0x0a |a: u32| nonzero(a.count_zeros());
    s_bcnt0_i32_b64      0x0b |a: u64| nonzero(a.count_zeros());
    s_bcnt1_i32_b32      0x0c |a: u32| nonzero(a.count_ones());
    s_bcnt1_i32_b64      0x0d |a: u64| nonzero(a.count_ones());
    s_ff0_i32_b32        0x0e |a: u32| found(a.trailing_ones(), 32);
    s_ff0_i32_b64        0x0f |a: u64| found(a.trailing_ones(), 64);
    s_ff1_i32_b32        0x10 |a: u32| found(a.trailing_zeros(), 32);
    s_ff1_i32_b64        0x11 |a: u64| found(a.trailing_zeros(), 64);
    s_flbit_i32_b32      0x12 |a: u32| found(a.leading_zeros(), 32);
    s_flbit_i32_b64      0x13 |a: u64| found(a.leading_zeros(), 64);
    s_flbit_i32          0x14 |a: i32| found((a ^ a >> 31).leading_zeros(), 32);
    s_flbit_i32_i64      0x15 |a: i64| found((a ^ a >> 63).leading_zeros(), 64);
    s_sext_i32_i8        0x16 |a: i32| i32::from(a as i8);
    s_sext_i32_i16       0x17 |a: i32| i32::from(a as i16);
    s_bitset0_b32        0x18 |a: u32, Old(d): Old<u32>| d & !(1 << (a & 31));
    s_bitset0_b64        0x19 |a: u32, Old(d): Old<u64>| d & !(1 << (a & 63));
    s_bitset1_b32        0x1a |a: u32, Old(d): Old<u32>| d | 1 << (a & 31);
    s_bitset1_b64        0x1b |a: u32, Old(d): Old<u64>| d | 1 << (a & 63);
    s_abs_i32            0x30 |a: i32| nonzero(a.wrapping_abs());
    @special
    s_getpc_b64          0x1c Alu::special(Signature::new(&[], Some(U64)), scalar::get_pc);
    s_setpc_b64          0x1d Alu::leaving(Signature::new(&[Source(U64)], None), scalar::set_pc);
    s_swappc_b64         0x1e Alu::leaving(WIDE, scalar::swap_pc);
    s_and_saveexec_b64   0x20 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| a & exec));
    s_or_saveexec_b64    0x21 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| a | exec));
    s_xor_saveexec_b64   0x22 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| a ^ exec));
    s_andn2_saveexec_b64 0x23 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| a & !exec));
    s_orn2_saveexec_b64  0x24 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| a | !exec));
    s_nand_saveexec_b64  0x25 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| !(a & exec)));
    s_nor_saveexec_b64   0x26 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| !(a | exec)));
    s_xnor_saveexec_b64  0x27 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| !(a ^ exec)));
    s_andn1_saveexec_b64 0x33 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| !a & exec));
    s_orn1_saveexec_b64  0x34 Alu::special(WIDE, |wave, op| scalar::save_exec(wave, op, |a, exec| !a | exec));
};

pub static SOPC: Table<Alu> = table! { scalar;
    s_cmp_eq_i32  0x00 |a: i32, b: i32| a == b;
    s_cmp_lg_i32  0x01 |a: i32, b: i32| a != b;
    s_cmp_gt_i32  0x02 |a: i32, b: i32| a > b;
    s_cmp_ge_i32  0x03 |a: i32, b: i32| a >= b;
    s_cmp_lt_i32  0x04 |a: i32, b: i32| a < b;
    s_cmp_le_i32  0x05 |a: i32, b: i32| a <= b;
    s_cmp_eq_u32  0x06 |a: u32, b: u32| a == b;
    s_cmp_lg_u32  0x07 |a: u32, b: u32| a != b;
    s_cmp_gt_u32  0x08 |a: u32, b: u32| a > b;
    s_cmp_ge_u32  0x09 |a: u32, b: u32| a >= b;
    s_cmp_lt_u32  0x0a |a: u32, b: u32| a < b;
    s_cmp_le_u32  0x0b |a: u32, b: u32| a <= b;
    s_bitcmp0_b32 0x0c |a: u32, b: u32| a >> (b & 31) & 1 == 0;
    s_bitcmp1_b32 0x0d |a: u32, b: u32| a >> (b & 31) & 1 == 1;
    s_bitcmp0_b64 0x0e |a: u64, b: u32| a >> (b & 63) & 1 == 0;
    s_bitcmp1_b64 0x0f |a: u64, b: u32| a >> (b & 63) & 1 == 1;
    s_cmp_eq_u64  0x12 |a: u64, b: u64| a == b;
    s_cmp_lg_u64  0x13 |a: u64, b: u64| a != b;
};

/// The one source is the instruction's 16-bit immediate.
pub static SOPP: Table<Alu> = table! { written;
    s_nop            0x00 Alu::nothing(IMMEDIATE);
    s_endpgm         0x01 Alu::leaving(BARE, |_, _| Flow::End);
    s_branch         0x02 Alu::leaving(IMMEDIATE, |wave, op| scalar::branch_if(true, wave, op));
    s_wakeup         0x03 Alu::nothing(BARE);
    s_cbranch_scc0   0x04 Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(!wave.scc(), wave, op));
    s_cbranch_scc1   0x05 Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.scc(), wave, op));
    s_cbranch_vccz   0x06 Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.vcc() == 0, wave, op));
    s_cbranch_vccnz  0x07 Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.vcc() != 0, wave, op));
    s_cbranch_execz  0x08 Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.exec() == 0, wave, op));
    s_cbranch_execnz 0x09 Alu::special(IMMEDIATE, |wave, op| scalar::branch_if(wave.exec() != 0, wave, op));
    s_barrier        0x0a Alu::leaving(BARE, |_, _| Flow::Barrier);
    s_waitcnt        0x0c Alu::nothing(IMMEDIATE);
    s_sleep          0x0e Alu::leaving(IMMEDIATE, |_, _| Flow::Sleep);
    s_setprio        0x0f Alu::nothing(IMMEDIATE);
    s_trap           0x12 Alu::leaving(IMMEDIATE, scalar::trap);
    s_icache_inv     0x13 Alu::leaving(BARE, |_, _| Flow::InvalidateCode);
    s_incperflevel   0x14 Alu::nothing(IMMEDIATE);
    s_decperflevel   0x15 Alu::nothing(IMMEDIATE);
};

const BARE: Signature = Signature::new(&[], None);
const IMMEDIATE: Signature = Signature::new(&[Source(U16)], None);
const WIDE: Signature = Signature::new(&[Source(U64)], Some(U64));

fn shift_add<const SHIFT: u32>(a: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << SHIFT) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

/// Sets all four bits of each group in which any is set.
fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}
