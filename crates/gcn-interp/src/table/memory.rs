//! Loads, stores and atomics. Most names lack the prefix of an encoding, since many share them.

use super::Part::{High, Low, Whole};
use super::Transfer::{CrossLane, LoadPair, StorePair};
use super::{Part, Transfer, Update};
use crate::exec::cross_lane;
use crate::float;

operations! { transfer;
    load_ubyte         load(1);
    load_sbyte         load_part(1, true, Whole);
    load_ushort        load(2);
    load_sshort        load_part(2, true, Whole);
    load_dword         load(4);
    load_dwordx2       load(8);
    load_dwordx3       load(12);
    load_dwordx4       load(16);
    store_byte         store(1);
    store_byte_d16_hi  store_high(1);
    store_short        store(2);
    store_short_d16_hi store_high(2);
    store_dword        store(4);
    store_dwordx2      store(8);
    store_dwordx3      store(12);
    store_dwordx4      store(16);
    load_ubyte_d16     load_part(1, false, Low);
    load_ubyte_d16_hi  load_part(1, false, High);
    load_sbyte_d16     load_part(1, true, Low);
    load_sbyte_d16_hi  load_part(1, true, High);
    load_short_d16     load_part(2, false, Low);
    load_short_d16_hi  load_part(2, false, High);
    load_dwordx8       load(32);
    load_dwordx16      load(64);
    cache_control      Transfer::Fence;
    clock              Transfer::Clock;
}

operations! { transfer;
    atomic_swap        atomic(4, SWAP);
    atomic_cmpswap     atomic2(4, COMPARE_SWAP);
    atomic_add         atomic(4, ADD);
    atomic_sub         atomic(4, SUB);
    atomic_smin        atomic(4, MIN_I32);
    atomic_umin        atomic(4, MIN_UNSIGNED);
    atomic_smax        atomic(4, MAX_I32);
    atomic_umax        atomic(4, MAX_UNSIGNED);
    atomic_and         atomic(4, AND);
    atomic_or          atomic(4, OR);
    atomic_xor         atomic(4, XOR);
    atomic_inc         atomic(4, INC);
    atomic_dec         atomic(4, DEC);
    atomic_swap_x2     atomic(8, SWAP);
    atomic_cmpswap_x2  atomic2(8, COMPARE_SWAP);
    atomic_add_x2      atomic(8, ADD);
    atomic_sub_x2      atomic(8, SUB);
    atomic_smin_x2     atomic(8, MIN_I64);
    atomic_umin_x2     atomic(8, MIN_UNSIGNED);
    atomic_smax_x2     atomic(8, MAX_I64);
    atomic_umax_x2     atomic(8, MAX_UNSIGNED);
    atomic_and_x2      atomic(8, AND);
    atomic_or_x2       atomic(8, OR);
    atomic_xor_x2      atomic(8, XOR);
    atomic_inc_x2      atomic(8, INC);
    atomic_dec_x2      atomic(8, DEC);
    atomic_csub        atomic(4, |old, data, _| old.saturating_sub(data));
    atomic_add_f32     atomic(4, ADD_F32);
    atomic_min_f32     atomic(4, MIN_F32);
    atomic_max_f32     atomic(4, MAX_F32);
    atomic_cmpswap_f32 atomic2(4, COMPARE_SWAP_F32);
    atomic_add_f64     atomic(8, ADD_F64);
    atomic_min_f64     atomic(8, MIN_F64);
    atomic_max_f64     atomic(8, MAX_F64);
    atomic_cmpswap_f64 atomic2(8, COMPARE_SWAP_F64);
}

// What only LDS can do. The operands of a `cmpst` are the other way round from a `cmpswap`'s.
operations! { transfer;
    ds_rsub_u32       atomic(4, REVERSE_SUB);
    ds_rsub_u64       atomic(8, REVERSE_SUB);
    ds_mskor_b32      atomic2(4, MASKED_OR);
    ds_mskor_b64      atomic2(8, MASKED_OR);
    ds_cmpst_b32      atomic2(4, |old, expected, new| COMPARE_SWAP(old, new, expected));
    ds_cmpst_b64      atomic2(8, |old, expected, new| COMPARE_SWAP(old, new, expected));
    ds_cmpst_f32      atomic2(4, |old, expected, new| COMPARE_SWAP_F32(old, new, expected));
    ds_cmpst_f64      atomic2(8, |old, expected, new| COMPARE_SWAP_F64(old, new, expected));
    ds_read2_b32      LoadPair { bytes: 4, stride: 4 };
    ds_read2_b64      LoadPair { bytes: 8, stride: 8 };
    ds_read2st64_b32  LoadPair { bytes: 4, stride: 256 };
    ds_read2st64_b64  LoadPair { bytes: 8, stride: 512 };
    ds_write2_b32     StorePair { bytes: 4, stride: 4 };
    ds_write2_b64     StorePair { bytes: 8, stride: 8 };
    ds_write2st64_b32 StorePair { bytes: 4, stride: 256 };
    ds_write2st64_b64 StorePair { bytes: 8, stride: 512 };
    ds_swizzle_b32    CrossLane { has_data: false, execute: cross_lane::swizzle };
    ds_permute_b32    CrossLane { has_data: true, execute: cross_lane::push };
    ds_bpermute_b32   CrossLane { has_data: true, execute: cross_lane::pull };
}

const fn load(bytes: u8) -> Transfer {
    load_part(bytes, false, Whole)
}

const fn load_part(bytes: u8, signed: bool, part: Part) -> Transfer {
    Transfer::Load {
        bytes,
        signed,
        part,
    }
}

const fn store(bytes: u8) -> Transfer {
    Transfer::Store { bytes, part: Whole }
}

const fn store_high(bytes: u8) -> Transfer {
    Transfer::Store { bytes, part: High }
}

const fn atomic(bytes: u8, update: Update) -> Transfer {
    Transfer::Atomic {
        bytes,
        operands: 1,
        update,
    }
}

const fn atomic2(bytes: u8, update: Update) -> Transfer {
    Transfer::Atomic {
        bytes,
        operands: 2,
        update,
    }
}

// A 4-byte atomic's operands arrive zero-extended, and its result is truncated.
const SWAP: Update = |_, data, _| data;
const ADD: Update = |old, data, _| old.wrapping_add(data);
const SUB: Update = |old, data, _| old.wrapping_sub(data);
const AND: Update = |old, data, _| old & data;
const OR: Update = |old, data, _| old | data;
const XOR: Update = |old, data, _| old ^ data;
const INC: Update = |old, limit, _| if old >= limit { 0 } else { old + 1 };
const DEC: Update = |old, limit, _| {
    if old == 0 || old > limit {
        limit
    } else {
        old - 1
    }
};
const MIN_UNSIGNED: Update = |old, data, _| old.min(data);
const MAX_UNSIGNED: Update = |old, data, _| old.max(data);
const MIN_I32: Update = |old, data, _| (old as i32).min(data as i32) as u64;
const MAX_I32: Update = |old, data, _| (old as i32).max(data as i32) as u64;
const MIN_I64: Update = |old, data, _| (old as i64).min(data as i64) as u64;
const MAX_I64: Update = |old, data, _| (old as i64).max(data as i64) as u64;
const ADD_F32: Update = |old, data, _| on_f32(old, data, |a, b| a + b);
const MIN_F32: Update = |old, data, _| on_f32(old, data, float::min);
const MAX_F32: Update = |old, data, _| on_f32(old, data, float::max);
const ADD_F64: Update = |old, data, _| on_f64(old, data, |a, b| a + b);
const MIN_F64: Update = |old, data, _| on_f64(old, data, float::min);
const MAX_F64: Update = |old, data, _| on_f64(old, data, float::max);
const COMPARE_SWAP: Update = |old, new, expected| if old == expected { new } else { old };
const COMPARE_SWAP_F32: Update = |old, new, expected| {
    let is_equal = f32::from_bits(old as u32) == f32::from_bits(expected as u32);
    if is_equal { new } else { old }
};
const COMPARE_SWAP_F64: Update = |old, new, expected| {
    let is_equal = f64::from_bits(old) == f64::from_bits(expected);
    if is_equal { new } else { old }
};
const REVERSE_SUB: Update = |old, data, _| data.wrapping_sub(old);
const MASKED_OR: Update = |old, mask, data| old & !mask | data;

fn on_f32(a: u64, b: u64, combine: fn(f32, f32) -> f32) -> u64 {
    combine(f32::from_bits(a as u32), f32::from_bits(b as u32))
        .to_bits()
        .into()
}

fn on_f64(a: u64, b: u64, combine: fn(f64, f64) -> f64) -> u64 {
    combine(f64::from_bits(a), f64::from_bits(b)).to_bits()
}
