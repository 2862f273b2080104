//! Lets a GCC 12 kernel run on stacks of ours.
//!
//! GCC 12 keeps its stacks in scratch memory, which the runtime manages and hides, so no guard can
//! be put between them. This entry routine points the scratch registers at stacks from the kernel
//! arguments, as GCC 13 and later do, and jumps to the unchanged kernel.

/// GCC 12's newlib finds the end of its stack from the scratch size in the dispatch packet. So the
/// kernel is shown a copy of its packet, this far into its arguments, and the real one asks for none.
pub const PACKET_COPY: usize = 64;

/// Where `s_getpc_b64` leaves the program counter, in bytes from the routine's start.
const JUMP_BASE: usize = 56;

/// The gfx9 routine at `address` for the kernel at `entry`, unless that is out of its reach.
pub fn code(address: usize, entry: usize) -> Option<Vec<u32>> {
    let back = u32::try_from((address + JUMP_BASE).checked_sub(entry)?).ok()?;
    #[rustfmt::skip]
    let words = vec![
        0xc002_0082, 0x14,    // s_load_dword s2, s[4:5], 0x14        threads per team
        0xc002_00c4, 0x34,    // s_load_dword s3, s[8:9], 0x34        stack bytes per thread
        0xc006_0004, 0x28,    // s_load_dwordx2 s[0:1], s[8:9], 0x28  the stacks
        0x7e16_0502,          // v_readfirstlane_b32 s11, v2          this thread
        0xbf8c_c07f,          // s_waitcnt lgkmcnt(0)
        0x9202_0a02,          // s_mul_i32 s2, s2, s10
        0x800b_020b,          // s_add_u32 s11, s11, s2
        0x920b_030b,          // s_mul_i32 s11, s11, s3               its stack's offset
        0x8004_c008,          // s_add_u32 s4, s8, PACKET_COPY
        0x8205_8009,          // s_addc_u32 s5, s9, 0
        0xbe82_1c00,          // s_getpc_b64 s[2:3]
        0x8082_ff02, back,    // s_sub_u32 s2, s2, BACK
        0x8283_8003,          // s_subb_u32 s3, s3, 0
        0xbe80_1d02,          // s_setpc_b64 s[2:3]
    ];
    Some(words)
}
