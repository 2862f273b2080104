//! The opcodes of RDNA 2.

use super::Opcodes;

pub static OPCODES: Opcodes = Opcodes {
    sop1: map! {
        0x03: s_mov_b32, s_mov_b64, s_cmov_b32, s_cmov_b64, s_not_b32, s_not_b64, s_wqm_b32;
        0x0a: s_wqm_b64, s_brev_b32, s_brev_b64, s_bcnt0_i32_b32, s_bcnt0_i32_b64, s_bcnt1_i32_b32;
        0x10: s_bcnt1_i32_b64, s_ff0_i32_b32, s_ff0_i32_b64, s_ff1_i32_b32, s_ff1_i32_b64;
        0x15: s_flbit_i32_b32, s_flbit_i32_b64, s_flbit_i32, s_flbit_i32_i64, s_sext_i32_i8;
        0x1a: s_sext_i32_i16, s_bitset0_b32, s_bitset0_b64, s_bitset1_b32, s_bitset1_b64;
        0x1f: s_getpc_b64, s_setpc_b64, s_swappc_b64;
        0x24: s_and_saveexec_b64, s_or_saveexec_b64, s_xor_saveexec_b64, s_andn2_saveexec_b64;
        0x28: s_orn2_saveexec_b64, s_nand_saveexec_b64, s_nor_saveexec_b64, s_xnor_saveexec_b64;
        0x2c: s_quadmask_b32, s_quadmask_b64, s_movrels_b32, s_movrels_b64, s_movreld_b32;
        0x31: s_movreld_b64;
        0x34: s_abs_i32;
        0x37: s_andn1_saveexec_b64, s_orn1_saveexec_b64, s_andn1_wrexec_b64, s_andn2_wrexec_b64;
        0x3b: s_bitreplicate_b64_b32, s_and_saveexec_b32, s_or_saveexec_b32, s_xor_saveexec_b32;
        0x3f: s_andn2_saveexec_b32, s_orn2_saveexec_b32, s_nand_saveexec_b32, s_nor_saveexec_b32;
        0x43: s_xnor_saveexec_b32, s_andn1_saveexec_b32, s_orn1_saveexec_b32, s_andn1_wrexec_b32;
        0x47: s_andn2_wrexec_b32;
    },
    sop2: map! {
        0x00: s_add_u32, s_sub_u32, s_add_i32, s_sub_i32, s_addc_u32, s_subb_u32, s_min_i32;
        0x07: s_min_u32, s_max_i32, s_max_u32, s_cselect_b32, s_cselect_b64;
        0x0e: s_and_b32, s_and_b64, s_or_b32, s_or_b64, s_xor_b32, s_xor_b64, s_andn2_b32;
        0x15: s_andn2_b64, s_orn2_b32, s_orn2_b64, s_nand_b32, s_nand_b64, s_nor_b32, s_nor_b64;
        0x1c: s_xnor_b32, s_xnor_b64, s_lshl_b32, s_lshl_b64, s_lshr_b32, s_lshr_b64, s_ashr_i32;
        0x23: s_ashr_i64, s_bfm_b32, s_bfm_b64, s_mul_i32, s_bfe_u32, s_bfe_i32, s_bfe_u64;
        0x2a: s_bfe_i64;
        0x2c: s_absdiff_i32;
        0x2e: s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32, s_pack_ll_b32_b16;
        0x33: s_pack_lh_b32_b16, s_pack_hh_b32_b16, s_mul_hi_u32, s_mul_hi_i32;
    },
    sopc: map! {
        0x00: s_cmp_eq_i32, s_cmp_lg_i32, s_cmp_gt_i32, s_cmp_ge_i32, s_cmp_lt_i32, s_cmp_le_i32;
        0x06: s_cmp_eq_u32, s_cmp_lg_u32, s_cmp_gt_u32, s_cmp_ge_u32, s_cmp_lt_u32, s_cmp_le_u32;
        0x0c: s_bitcmp0_b32, s_bitcmp1_b32, s_bitcmp0_b64, s_bitcmp1_b64;
        0x12: s_cmp_eq_u64, s_cmp_lg_u64;
    },
    sopk: map! {
        0x00: s_movk_i32, s_version = s_nop, s_cmovk_i32, s_cmpk_eq_i32, s_cmpk_lg_i32;
        0x05: s_cmpk_gt_i32, s_cmpk_ge_i32, s_cmpk_lt_i32, s_cmpk_le_i32, s_cmpk_eq_u32;
        0x0a: s_cmpk_lg_u32, s_cmpk_gt_u32, s_cmpk_ge_u32, s_cmpk_lt_u32, s_cmpk_le_u32, s_addk_i32;
        0x10: s_mulk_i32;
        0x12: s_getreg_b32, s_setreg_b32;
        0x15: s_setreg_imm32_b32, s_call_b64, s_waitcnt_vscnt, s_waitcnt_vmcnt = s_waitcnt_vscnt;
        0x19: s_waitcnt_expcnt = s_waitcnt_vscnt, s_waitcnt_lgkmcnt = s_waitcnt_vscnt;
    },
    sopp: map! {
        0x00: s_nop, s_endpgm, s_branch, s_wakeup, s_cbranch_scc0, s_cbranch_scc1, s_cbranch_vccz;
        0x07: s_cbranch_vccnz, s_cbranch_execz, s_cbranch_execnz, s_barrier;
        0x0c: s_waitcnt = s_nop;
        0x0e: s_sleep, s_setprio = s_nop, s_sendmsg;
        0x12: s_trap, s_icache_inv, s_incperflevel = s_nop, s_decperflevel = s_nop;
        0x20: s_inst_prefetch = s_nop, s_clause = s_nop, s_wait_idle = s_wakeup;
        0x23: s_waitcnt_depctr = s_nop, s_round_mode, s_denorm_mode;
    },
    vop1: map! {
        0x00: v_nop, v_mov_b32, v_readfirstlane_b32, v_cvt_i32_f64, v_cvt_f64_i32, v_cvt_f32_i32;
        0x06: v_cvt_f32_u32, v_cvt_u32_f32, v_cvt_i32_f32;
        0x0a: v_cvt_f16_f32, v_cvt_f32_f16, v_cvt_rpi_i32_f32, v_cvt_flr_i32_f32, v_cvt_off_f32_i4;
        0x0f: v_cvt_f32_f64, v_cvt_f64_f32, v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2;
        0x14: v_cvt_f32_ubyte3, v_cvt_u32_f64, v_cvt_f64_u32, v_trunc_f64, v_ceil_f64, v_rndne_f64;
        0x1a: v_floor_f64, v_pipeflush = v_nop;
        0x20: v_fract_f32, v_trunc_f32, v_ceil_f32, v_rndne_f32, v_floor_f32, v_exp_f32;
        0x27: v_log_f32;
        0x2a: v_rcp_f32, v_rcp_iflag_f32 = v_rcp_f32;
        0x2e: v_rsq_f32, v_rcp_f64;
        0x31: v_rsq_f64;
        0x33: v_sqrt_f32, v_sqrt_f64, v_sin_f32, v_cos_f32, v_not_b32, v_bfrev_b32, v_ffbh_u32;
        0x3a: v_ffbl_b32, v_ffbh_i32, v_frexp_exp_i32_f64, v_frexp_mant_f64, v_fract_f64;
        0x3f: v_frexp_exp_i32_f32, v_frexp_mant_f32;
        0x42: v_movreld_b32, v_movrels_b32, v_movrelsd_b32;
        0x50: v_cvt_f16_u16, v_cvt_f16_i16, v_cvt_u16_f16, v_cvt_i16_f16, v_rcp_f16, v_sqrt_f16;
        0x56: v_rsq_f16, v_log_f16, v_exp_f16, v_frexp_mant_f16, v_frexp_exp_i16_f16, v_floor_f16;
        0x5c: v_ceil_f16, v_trunc_f16, v_rndne_f16, v_fract_f16, v_sin_f16, v_cos_f16;
        0x62: v_sat_pk_u8_i16;
        0x65: v_swap_b32;
    },
    vop2: map! {
        0x01: v_cndmask_b32, v_dot2c_f32_f16, v_add_f32, v_sub_f32, v_subrev_f32, v_fmac_legacy_f32;
        0x07: v_mul_legacy_f32, v_mul_f32, v_mul_i32_i24, v_mul_hi_i32_i24, v_mul_u32_u24;
        0x0c: v_mul_hi_u32_u24, v_dot4c_i32_i8;
        0x0f: v_min_f32, v_max_f32, v_min_i32, v_max_i32, v_min_u32, v_max_u32;
        0x16: v_lshrrev_b32;
        0x18: v_ashrrev_i32;
        0x1a: v_lshlrev_b32, v_and_b32, v_or_b32, v_xor_b32, v_xnor_b32;
        0x25: v_add_nc_u32 = v_add_u32, v_sub_nc_u32 = v_sub_u32, v_subrev_nc_u32 = v_subrev_u32;
        0x28: v_add_co_ci_u32 = v_addc_co_u32, v_sub_co_ci_u32 = v_subb_co_u32;
        0x2a: v_subrev_co_ci_u32 = v_subbrev_co_u32, v_fmac_f32, v_fmamk_f32, v_fmaak_f32;
        0x2f: v_cvt_pkrtz_f16_f32;
        0x32: v_add_f16, v_sub_f16, v_subrev_f16, v_mul_f16, v_fmac_f16, v_fmamk_f16, v_fmaak_f16;
        0x39: v_max_f16, v_min_f16, v_ldexp_f16;
    },
    vopc: map! {
        0x00: v_cmp_f_f32, v_cmp_lt_f32, v_cmp_eq_f32, v_cmp_le_f32, v_cmp_gt_f32, v_cmp_lg_f32;
        0x06: v_cmp_ge_f32, v_cmp_o_f32, v_cmp_u_f32, v_cmp_nge_f32, v_cmp_nlg_f32, v_cmp_ngt_f32;
        0x0c: v_cmp_nle_f32, v_cmp_neq_f32, v_cmp_nlt_f32, v_cmp_tru_f32;
        0x20: v_cmp_f_f64, v_cmp_lt_f64, v_cmp_eq_f64, v_cmp_le_f64, v_cmp_gt_f64, v_cmp_lg_f64;
        0x26: v_cmp_ge_f64, v_cmp_o_f64, v_cmp_u_f64, v_cmp_nge_f64, v_cmp_nlg_f64, v_cmp_ngt_f64;
        0x2c: v_cmp_nle_f64, v_cmp_neq_f64, v_cmp_nlt_f64, v_cmp_tru_f64;
        0x80: v_cmp_f_i32, v_cmp_lt_i32, v_cmp_eq_i32, v_cmp_le_i32, v_cmp_gt_i32, v_cmp_ne_i32;
        0x86: v_cmp_ge_i32, v_cmp_t_i32, v_cmp_class_f32, v_cmp_lt_i16, v_cmp_eq_i16, v_cmp_le_i16;
        0x8c: v_cmp_gt_i16, v_cmp_ne_i16, v_cmp_ge_i16, v_cmp_class_f16;
        0xa0: v_cmp_f_i64, v_cmp_lt_i64, v_cmp_eq_i64, v_cmp_le_i64, v_cmp_gt_i64, v_cmp_ne_i64;
        0xa6: v_cmp_ge_i64, v_cmp_t_i64, v_cmp_class_f64, v_cmp_lt_u16, v_cmp_eq_u16, v_cmp_le_u16;
        0xac: v_cmp_gt_u16, v_cmp_ne_u16, v_cmp_ge_u16;
        0xc0: v_cmp_f_u32, v_cmp_lt_u32, v_cmp_eq_u32, v_cmp_le_u32, v_cmp_gt_u32, v_cmp_ne_u32;
        0xc6: v_cmp_ge_u32, v_cmp_t_u32, v_cmp_f_f16, v_cmp_lt_f16, v_cmp_eq_f16, v_cmp_le_f16;
        0xcc: v_cmp_gt_f16, v_cmp_lg_f16, v_cmp_ge_f16, v_cmp_o_f16;
        0xe0: v_cmp_f_u64, v_cmp_lt_u64, v_cmp_eq_u64, v_cmp_le_u64, v_cmp_gt_u64, v_cmp_ne_u64;
        0xe6: v_cmp_ge_u64, v_cmp_t_u64, v_cmp_u_f16, v_cmp_nge_f16, v_cmp_nlg_f16, v_cmp_ngt_f16;
        0xec: v_cmp_nle_f16, v_cmp_neq_f16, v_cmp_nlt_f16, v_cmp_tru_f16;
    },
    writes_exec_bit: |_| 0x10,
    vop3: map! {
        0x140: v_fma_legacy_f32;
        0x142: v_mad_i32_i24, v_mad_u32_u24;
        0x148: v_bfe_u32, v_bfe_i32, v_bfi_b32, v_fma_f32, v_fma_f64;
        0x14e: v_alignbit_b32, v_alignbyte_b32;
        0x151: v_min3_f32, v_min3_i32, v_min3_u32, v_max3_f32, v_max3_i32, v_max3_u32, v_med3_f32;
        0x158: v_med3_i32, v_med3_u32, v_sad_u8, v_sad_hi_u8, v_sad_u16, v_sad_u32;
        0x15f: v_div_fixup_f32, v_div_fixup_f64;
        0x164: v_add_f64, v_mul_f64, v_min_f64, v_max_f64, v_ldexp_f64, v_mul_lo_u32, v_mul_hi_u32;
        0x16c: v_mul_hi_i32, v_div_scale_f32, v_div_scale_f64, v_div_fmas_f32, v_div_fmas_f64;
        0x174: v_trig_preop_f64;
        0x176: v_mad_u64_u32, v_mad_i64_i32, v_xor3_b32;
        0x2ff: v_lshlrev_b64, v_lshrrev_b64, v_ashrrev_i64;
        0x303: v_add_nc_u16 = v_add_u16, v_sub_nc_u16 = v_sub_u16, v_mul_lo_u16;
        0x307: v_lshrrev_b16, v_ashrrev_i16, v_max_u16, v_max_i16, v_min_u16, v_min_i16;
        0x30d: v_add_nc_i16 = v_add_i16, v_sub_nc_i16 = v_sub_i16, v_add_co_u32, v_sub_co_u32;
        0x311: v_pack_b32_f16;
        0x314: v_lshlrev_b16;
        0x319: v_subrev_co_u32;
        0x340: v_mad_u16;
        0x344: v_perm_b32, v_xad_u32, v_lshl_add_u32, v_add_lshl_u32;
        0x34b: v_fma_f16;
        0x351: v_min3_f16, v_min3_i16, v_min3_u16, v_max3_f16, v_max3_i16, v_max3_u16, v_med3_f16;
        0x358: v_med3_i16, v_med3_u16;
        0x35e: v_mad_i16, v_div_fixup_f16, v_readlane_b32, v_writelane_b32, v_ldexp_f32, v_bfm_b32;
        0x364: v_bcnt_u32_b32, v_mbcnt_lo_u32_b32, v_mbcnt_hi_u32_b32;
        0x36a: v_cvt_pk_u16_u32, v_cvt_pk_i16_i32;
        0x36d: v_add3_u32;
        0x36f: v_lshl_or_b32;
        0x371: v_and_or_b32, v_or3_b32, v_mad_u32_u16;
        0x375: v_mad_i32_i16, v_sub_nc_i32 = v_sub_i32, v_permlane16_b32, v_permlanex16_b32;
        0x37f: v_add_nc_i32 = v_add_i32;
    },
    vop1_in_vop3: 0x180,
    packed: map! {
        0x00: v_pk_mad_i16 = v_mad_i16, v_pk_mul_lo_u16 = v_mul_lo_u16, v_pk_add_i16 = v_add_i16;
        0x03: v_pk_sub_i16 = v_sub_i16, v_pk_lshlrev_b16 = v_lshlrev_b16;
        0x05: v_pk_lshrrev_b16 = v_lshrrev_b16, v_pk_ashrrev_i16 = v_ashrrev_i16;
        0x07: v_pk_max_i16 = v_max_i16, v_pk_min_i16 = v_min_i16, v_pk_mad_u16 = v_mad_u16;
        0x0a: v_pk_add_u16 = v_add_u16, v_pk_sub_u16 = v_sub_u16, v_pk_max_u16 = v_max_u16;
        0x0d: v_pk_min_u16 = v_min_u16, v_pk_fma_f16 = v_fma_f16, v_pk_add_f16 = v_add_f16;
        0x10: v_pk_mul_f16 = v_mul_f16, v_pk_min_f16 = v_min_f16, v_pk_max_f16 = v_max_f16;
    },
    mixed: map! {
        0x20: v_fma_mix_f32 = v_fma_f32, v_fma_mixlo_f16, v_fma_mixhi_f16 = v_fma_mixlo_f16;
    },
    unpacked: map! {
        0x13: v_dot2_f32_f16, v_dot2_i32_i16, v_dot2_u32_u16, v_dot4_i32_i8, v_dot4_u32_u8;
        0x18: v_dot8_i32_i4, v_dot8_u32_u4;
    },
    matrix: &[],
    dual: &[],
    smem: map! {
        0x00: load_dword, load_dwordx2, load_dwordx4, load_dwordx8, load_dwordx16;
        0x1f: gl1_inv = cache_control, dcache_inv = cache_control;
        0x24: memtime = clock, memrealtime = clock;
    },
    ds: map! {
        0x00: ds_add_u32 = atomic_add, ds_sub_u32 = atomic_sub, ds_rsub_u32;
        0x03: ds_inc_u32 = atomic_inc, ds_dec_u32 = atomic_dec, ds_min_i32 = atomic_smin;
        0x06: ds_max_i32 = atomic_smax, ds_min_u32 = atomic_umin, ds_max_u32 = atomic_umax;
        0x09: ds_and_b32 = atomic_and, ds_or_b32 = atomic_or, ds_xor_b32 = atomic_xor, ds_mskor_b32;
        0x0d: ds_write_b32 = store_dword, ds_write2_b32, ds_write2st64_b32, ds_cmpst_b32;
        0x11: ds_cmpst_f32, ds_min_f32 = atomic_min_f32, ds_max_f32 = atomic_max_f32;
        0x15: ds_add_f32 = atomic_add_f32;
        0x1e: ds_write_b8 = store_byte, ds_write_b16 = store_short, ds_add_rtn_u32 = atomic_add;
        0x21: ds_sub_rtn_u32 = atomic_sub, ds_rsub_rtn_u32 = ds_rsub_u32;
        0x23: ds_inc_rtn_u32 = atomic_inc, ds_dec_rtn_u32 = atomic_dec;
        0x25: ds_min_rtn_i32 = atomic_smin, ds_max_rtn_i32 = atomic_smax;
        0x27: ds_min_rtn_u32 = atomic_umin, ds_max_rtn_u32 = atomic_umax;
        0x29: ds_and_rtn_b32 = atomic_and, ds_or_rtn_b32 = atomic_or, ds_xor_rtn_b32 = atomic_xor;
        0x2c: ds_mskor_rtn_b32 = ds_mskor_b32, ds_wrxchg_rtn_b32 = atomic_swap;
        0x30: ds_cmpst_rtn_b32 = ds_cmpst_b32, ds_cmpst_rtn_f32 = ds_cmpst_f32;
        0x32: ds_min_rtn_f32 = atomic_min_f32, ds_max_rtn_f32 = atomic_max_f32;
        0x35: ds_swizzle_b32, ds_read_b32 = load_dword, ds_read2_b32, ds_read2st64_b32;
        0x39: ds_read_i8 = load_sbyte, ds_read_u8 = load_ubyte, ds_read_i16 = load_sshort;
        0x3c: ds_read_u16 = load_ushort;
        0x40: ds_add_u64 = atomic_add_x2, ds_sub_u64 = atomic_sub_x2, ds_rsub_u64;
        0x43: ds_inc_u64 = atomic_inc_x2, ds_dec_u64 = atomic_dec_x2, ds_min_i64 = atomic_smin_x2;
        0x46: ds_max_i64 = atomic_smax_x2, ds_min_u64 = atomic_umin_x2, ds_max_u64 = atomic_umax_x2;
        0x49: ds_and_b64 = atomic_and_x2, ds_or_b64 = atomic_or_x2, ds_xor_b64 = atomic_xor_x2;
        0x4c: ds_mskor_b64, ds_write_b64 = store_dwordx2, ds_write2_b64, ds_write2st64_b64;
        0x50: ds_cmpst_b64, ds_cmpst_f64, ds_min_f64 = atomic_min_f64, ds_max_f64 = atomic_max_f64;
        0x55: ds_add_rtn_f32 = atomic_add_f32;
        0x60: ds_add_rtn_u64 = atomic_add_x2, ds_sub_rtn_u64 = atomic_sub_x2;
        0x62: ds_rsub_rtn_u64 = ds_rsub_u64, ds_inc_rtn_u64 = atomic_inc_x2;
        0x64: ds_dec_rtn_u64 = atomic_dec_x2, ds_min_rtn_i64 = atomic_smin_x2;
        0x66: ds_max_rtn_i64 = atomic_smax_x2, ds_min_rtn_u64 = atomic_umin_x2;
        0x68: ds_max_rtn_u64 = atomic_umax_x2, ds_and_rtn_b64 = atomic_and_x2;
        0x6a: ds_or_rtn_b64 = atomic_or_x2, ds_xor_rtn_b64 = atomic_xor_x2;
        0x6c: ds_mskor_rtn_b64 = ds_mskor_b64, ds_wrxchg_rtn_b64 = atomic_swap_x2;
        0x70: ds_cmpst_rtn_b64 = ds_cmpst_b64, ds_cmpst_rtn_f64 = ds_cmpst_f64;
        0x72: ds_min_rtn_f64 = atomic_min_f64, ds_max_rtn_f64 = atomic_max_f64;
        0x76: ds_read_b64 = load_dwordx2, ds_read2_b64, ds_read2st64_b64;
        0xa0: ds_write_b8_d16_hi = store_byte_d16_hi, ds_write_b16_d16_hi = store_short_d16_hi;
        0xa2: ds_read_u8_d16 = load_ubyte_d16, ds_read_u8_d16_hi = load_ubyte_d16_hi;
        0xa4: ds_read_i8_d16 = load_sbyte_d16, ds_read_i8_d16_hi = load_sbyte_d16_hi;
        0xa6: ds_read_u16_d16 = load_short_d16, ds_read_u16_d16_hi = load_short_d16_hi;
        0xb2: ds_permute_b32, ds_bpermute_b32;
        0xde: ds_write_b96 = store_dwordx3, ds_write_b128 = store_dwordx4;
        0xfe: ds_read_b96 = load_dwordx3, ds_read_b128 = load_dwordx4;
    },
    transfers: map! {
        0x08: load_ubyte, load_sbyte, load_ushort, load_sshort, load_dword, load_dwordx2;
        0x0e: load_dwordx4, load_dwordx3;
        0x18: store_byte, store_byte_d16_hi, store_short, store_short_d16_hi, store_dword;
        0x1d: store_dwordx2, store_dwordx4, store_dwordx3, load_ubyte_d16, load_ubyte_d16_hi;
        0x22: load_sbyte_d16, load_sbyte_d16_hi, load_short_d16, load_short_d16_hi;
    },
    atomics: map! {
        0x30: atomic_swap, atomic_cmpswap, atomic_add, atomic_sub;
        0x35: atomic_smin, atomic_umin, atomic_smax, atomic_umax, atomic_and, atomic_or, atomic_xor;
        0x3c: atomic_inc, atomic_dec, atomic_fcmpswap = atomic_cmpswap_f32;
        0x3f: atomic_fmin = atomic_min_f32, atomic_fmax = atomic_max_f32;
        0x50: atomic_swap_x2, atomic_cmpswap_x2, atomic_add_x2, atomic_sub_x2;
        0x55: atomic_smin_x2, atomic_umin_x2, atomic_smax_x2, atomic_umax_x2, atomic_and_x2;
        0x5a: atomic_or_x2, atomic_xor_x2, atomic_inc_x2, atomic_dec_x2;
        0x5e: atomic_fcmpswap_x2 = atomic_cmpswap_f64, atomic_fmin_x2 = atomic_min_f64;
        0x60: atomic_fmax_x2 = atomic_max_f64;
    },
    flat: &[],
    global: map! {
        0x34: atomic_csub;
    },
    caches: map! {
        0x71: gl0_inv = cache_control, gl1_inv = cache_control;
    },
    images: map! {
        0x00: image_load;
        0x08: image_store;
        0x20: image_sample;
        0x27: image_sample_lz = image_sample;
    },
};
