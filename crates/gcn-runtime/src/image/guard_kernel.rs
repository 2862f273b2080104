//! A kernel of our own that paints or checks the guards between stacks, with a wave for each.

use crate::isa::Generation;

/// A guard is a whole number of these.
pub const GUARD_GRANULE: usize = 512;

#[repr(C)]
pub struct GuardArguments {
    pub first_guard: usize,
    pub stride: u32,
    pub guard_size: u32,
    /// The address of a word that is cleared if a guard differs from the paint, or zero to paint.
    pub intact: usize,
    pub paint: u64,
}

/// Each row is a word for gfx9, gfx10 and gfx11. s2 is the wave's number, and v0 the lane's.
#[rustfmt::skip]
const CODE: [[u32; 3]; 27] = [
    [0xc00e_0100, 0xf40c_0100, 0xf40c_0100], // s_load_dwordx8 s[4:11], s[0:1], 0x0
    [0x0000_0000, 0xfa00_0000, 0xf800_0000],
    [0x2400_0083, 0x3400_0083, 0x3000_0083], // v_lshlrev_b32 v0, 3, v0
    [0xbf8c_c07f, 0xbf8c_c07f, 0xbf89_fc07], // s_waitcnt lgkmcnt(0)
    [0x9202_0602, 0x9302_0602, 0x9602_0602], // s_mul_i32 s2, s2, s6
    [0x8004_0204, 0x8004_0204, 0x8004_0204], // s_add_u32 s4, s4, s2
    [0x8205_8005, 0x8205_8005, 0x8205_8005], // s_addc_u32 s5, s5, 0
    [0x8087_ff07, 0x8087_ff07, 0x8087_ff07], // next: s_sub_u32 s7, s7, 0x200
    [0x0000_0200, 0x0000_0200, 0x0000_0200],
    [0xbf85_0010, 0xbf85_0010, 0xbfa2_0010], // s_cbranch_scc1 end
    [0x2802_0007, 0x3802_0007, 0x3802_0007], // v_or_b32 v1, s7, v0
    [0xbf13_8008, 0xbf13_8008, 0xbf11_8008], // s_cmp_lg_u64 s[8:9], 0
    [0xbf85_0005, 0xbf85_0005, 0xbfa2_0005], // s_cbranch_scc1 check
    [0x7e04_020a, 0x7e04_020a, 0x7e04_020a], // v_mov_b32 v2, s10
    [0x7e06_020b, 0x7e06_020b, 0x7e06_020b], // v_mov_b32 v3, s11
    [0xdc74_8000, 0xdc74_8000, 0xdc6e_0000], // global_store_dwordx2 v1, v[2:3], s[4:5]
    [0x0004_0201, 0x0004_0201, 0x0004_0201],
    [0xbf82_fff5, 0xbf82_fff5, 0xbfa0_fff5], // s_branch next
    [0xdc54_8000, 0xdc34_8000, 0xdc56_0000], // check: global_load_dwordx2 v[2:3], v1, s[4:5]
    [0x0204_0001, 0x0204_0001, 0x0204_0001],
    [0xbf8c_0f70, 0xbf8c_3f70, 0xbf89_03f7], // s_waitcnt vmcnt(0)
    [0x7dda_040a, 0x7dca_040a, 0x7cba_040a], // v_cmp_ne_u64 vcc, s[10:11], v[2:3]
    [0xbf86_fff0, 0xbf86_fff0, 0xbfa3_fff0], // s_cbranch_vccz next
    [0x7e02_0280, 0x7e02_0280, 0x7e02_0280], // v_mov_b32 v1, 0
    [0xdc70_8000, 0xdc70_8000, 0xdc6a_0000], // global_store_dword v1, v1, s[8:9]
    [0x0008_0101, 0x0008_0101, 0x0008_0101],
    [0xbf81_0000, 0xbf81_0000, 0xbfb0_0000], // end: s_endpgm
];

pub fn code(generation: Generation) -> Vec<u32> {
    CODE.iter().map(|row| row[generation as usize]).collect()
}
