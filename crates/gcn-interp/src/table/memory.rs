//! Scalar and vector memory instructions. Mnemonics lack the prefix that names the encoding.

use super::Part::{High, Low, Whole};
use super::{Part, Table, Transfer, Update};
use crate::float;

/// FLAT, GLOBAL, SCRATCH and MUBUF, which share their opcodes.
pub static VECTOR: Table<Transfer> = table! { written;
    load_ubyte         0x10 load(1);
    load_sbyte         0x11 load_part(1, true, Whole);
    load_ushort        0x12 load(2);
    load_sshort        0x13 load_part(2, true, Whole);
    load_dword         0x14 load(4);
    load_dwordx2       0x15 load(8);
    load_dwordx3       0x16 load(12);
    load_dwordx4       0x17 load(16);
    store_byte         0x18 store(1);
    store_byte_d16_hi  0x19 store_high(1);
    store_short        0x1a store(2);
    store_short_d16_hi 0x1b store_high(2);
    store_dword        0x1c store(4);
    store_dwordx2      0x1d store(8);
    store_dwordx3      0x1e store(12);
    store_dwordx4      0x1f store(16);
    load_ubyte_d16     0x20 load_part(1, false, Low);
    load_ubyte_d16_hi  0x21 load_part(1, false, High);
    load_sbyte_d16     0x22 load_part(1, true, Low);
    load_sbyte_d16_hi  0x23 load_part(1, true, High);
    load_short_d16     0x24 load_part(2, false, Low);
    load_short_d16_hi  0x25 load_part(2, false, High);
};

/// The integer atomics of FLAT, GLOBAL and MUBUF, and of SMEM at other opcodes.
pub static ATOMIC: Table<Transfer> = table! { written;
    atomic_swap       0x40 atomic(4, SWAP);
    atomic_cmpswap    0x41 atomic2(4, |old, new, expected| if old == expected { new } else { old });
    atomic_add        0x42 atomic(4, ADD);
    atomic_sub        0x43 atomic(4, SUB);
    atomic_smin       0x44 atomic(4, MIN_I32);
    atomic_umin       0x45 atomic(4, MIN_UNSIGNED);
    atomic_smax       0x46 atomic(4, MAX_I32);
    atomic_umax       0x47 atomic(4, MAX_UNSIGNED);
    atomic_and        0x48 atomic(4, AND);
    atomic_or         0x49 atomic(4, OR);
    atomic_xor        0x4a atomic(4, XOR);
    atomic_inc        0x4b atomic(4, INC);
    atomic_dec        0x4c atomic(4, DEC);
    atomic_swap_x2    0x60 atomic(8, SWAP);
    atomic_cmpswap_x2 0x61 atomic2(8, |old, new, expected| if old == expected { new } else { old });
    atomic_add_x2     0x62 atomic(8, ADD);
    atomic_sub_x2     0x63 atomic(8, SUB);
    atomic_smin_x2    0x64 atomic(8, MIN_I64);
    atomic_umin_x2    0x65 atomic(8, MIN_UNSIGNED);
    atomic_smax_x2    0x66 atomic(8, MAX_I64);
    atomic_umax_x2    0x67 atomic(8, MAX_UNSIGNED);
    atomic_and_x2     0x68 atomic(8, AND);
    atomic_or_x2      0x69 atomic(8, OR);
    atomic_xor_x2     0x6a atomic(8, XOR);
    atomic_inc_x2     0x6b atomic(8, INC);
    atomic_dec_x2     0x6c atomic(8, DEC);
};

/// The floating-point atomics of GLOBAL and MUBUF.
pub static GLOBAL_FLOAT_ATOMIC: Table<Transfer> = table! { written;
    atomic_add_f32(FROM_908) 0x4d atomic(4, ADD_F32);
    atomic_add_f64(FROM_90A) 0x4f atomic(8, ADD_F64);
    atomic_min_f64(FROM_90A) 0x50 atomic(8, MIN_F64);
    atomic_max_f64(FROM_90A) 0x51 atomic(8, MAX_F64);
};

pub static FLAT_FLOAT_ATOMIC: Table<Transfer> = table! { written;
    atomic_add_f32(FROM_942) 0x4d atomic(4, ADD_F32);
    atomic_add_f64(FROM_90A) 0x4f atomic(8, ADD_F64);
    atomic_min_f64(FROM_90A) 0x50 atomic(8, MIN_F64);
    atomic_max_f64(FROM_90A) 0x51 atomic(8, MAX_F64);
};

pub static BUFFER_CACHE: Table<Transfer> = table! { written;
    wbl2(FROM_90A)  0x28 Transfer::Fence;
    invl2(ONLY_90A) 0x29 Transfer::Fence;
    inv(FROM_942)   0x29 Transfer::Fence;
    wbinvl1         0x3e Transfer::Fence;
    wbinvl1_vol     0x3f Transfer::Fence;
};

/// Each load and store has an `s_buffer_` form, whose opcode is 8 more.
pub static SCALAR: Table<Transfer> = table! { written;
    load_dword     0x00 load(4);
    load_dwordx2   0x01 load(8);
    load_dwordx4   0x02 load(16);
    load_dwordx8   0x03 load(32);
    load_dwordx16  0x04 load(64);
    store_dword    0x10 store(4);
    store_dwordx2  0x11 store(8);
    store_dwordx4  0x12 store(16);
    dcache_inv     0x20 Transfer::Fence;
    dcache_wb      0x21 Transfer::Fence;
    dcache_inv_vol 0x22 Transfer::Fence;
    dcache_wb_vol  0x23 Transfer::Fence;
    memtime        0x24 Transfer::Clock;
    memrealtime    0x25 Transfer::Clock;
};

pub(super) const fn load(bytes: u8) -> Transfer {
    load_part(bytes, false, Whole)
}

pub(super) const fn load_part(bytes: u8, signed: bool, part: Part) -> Transfer {
    Transfer::Load {
        bytes,
        signed,
        part,
    }
}

pub(super) const fn store(bytes: u8) -> Transfer {
    Transfer::Store { bytes, part: Whole }
}

pub(super) const fn store_high(bytes: u8) -> Transfer {
    Transfer::Store { bytes, part: High }
}

pub(super) const fn atomic(bytes: u8, update: Update) -> Transfer {
    Transfer::Atomic {
        bytes,
        operands: 1,
        update,
    }
}

pub(super) const fn atomic2(bytes: u8, update: Update) -> Transfer {
    Transfer::Atomic {
        bytes,
        operands: 2,
        update,
    }
}

// A 4-byte atomic's operands arrive zero-extended, and its result is truncated.
pub(super) const SWAP: Update = |_, data, _| data;
pub(super) const ADD: Update = |old, data, _| old.wrapping_add(data);
pub(super) const SUB: Update = |old, data, _| old.wrapping_sub(data);
pub(super) const AND: Update = |old, data, _| old & data;
pub(super) const OR: Update = |old, data, _| old | data;
pub(super) const XOR: Update = |old, data, _| old ^ data;
pub(super) const INC: Update = |old, limit, _| if old >= limit { 0 } else { old + 1 };
pub(super) const DEC: Update = |old, limit, _| {
    if old == 0 || old > limit {
        limit
    } else {
        old - 1
    }
};
pub(super) const MIN_UNSIGNED: Update = |old, data, _| old.min(data);
pub(super) const MAX_UNSIGNED: Update = |old, data, _| old.max(data);
pub(super) const MIN_I32: Update = |old, data, _| (old as i32).min(data as i32) as u64;
pub(super) const MAX_I32: Update = |old, data, _| (old as i32).max(data as i32) as u64;
pub(super) const MIN_I64: Update = |old, data, _| (old as i64).min(data as i64) as u64;
pub(super) const MAX_I64: Update = |old, data, _| (old as i64).max(data as i64) as u64;
pub(super) const ADD_F32: Update = |old, data, _| on_f32(old, data, |a, b| a + b);
pub(super) const MIN_F32: Update = |old, data, _| on_f32(old, data, float::min);
pub(super) const MAX_F32: Update = |old, data, _| on_f32(old, data, float::max);
pub(super) const ADD_F64: Update = |old, data, _| on_f64(old, data, |a, b| a + b);
pub(super) const MIN_F64: Update = |old, data, _| on_f64(old, data, float::min);
pub(super) const MAX_F64: Update = |old, data, _| on_f64(old, data, float::max);

fn on_f32(a: u64, b: u64, combine: fn(f32, f32) -> f32) -> u64 {
    combine(f32::from_bits(a as u32), f32::from_bits(b as u32))
        .to_bits()
        .into()
}

fn on_f64(a: u64, b: u64, combine: fn(f64, f64) -> f64) -> u64 {
    combine(f64::from_bits(a), f64::from_bits(b)).to_bits()
}
