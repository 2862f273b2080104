//! No code and no descriptor may make the interpreter panic.

use std::cell::{Cell, RefCell};

use gcn_interp::{Arch, CodeCache, KernelDescriptor, Schedule, Status, WorkGroup, decode};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::state::{Snippet, State};
use crate::support::{DATA, PRIVATE_APERTURE, Ram, SHARED_APERTURE, assemble, dispatch};

/// A runner with a fixed seed, unless `PROPTEST_RNG_SEED` gives another.
pub fn seeded(cases: u32) -> TestRunner {
    let config = Config::default();
    let rng_seed = if config.rng_seed == RngSeed::Random {
        RngSeed::Fixed(1)
    } else {
        config.rng_seed
    };
    TestRunner::new(Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..config
    })
}

/// Two words that start with some encoding's prefix. The masks steer many of them toward low
/// register numbers and no modifiers, or else few would get as far as executing.
fn instructions() -> impl Strategy<Value = [u32; 2]> {
    let shapes: &[[u32; 4]] = &[
        // The fixed and the free bits of each word.
        [0, !0, 0, !0],
        [0x0000_0000, 0x7e1e_1f0f, 0, !0],
        [0x0000_00f8, 0x7e1e_1e03, 0, 0xffff_ff0f],
        [0x7c00_0000, 0x01fe_1f8f, 0, !0],
        [0x7e00_0000, 0x001e_ff8f, 0, !0],
        [0x7e00_00f8, 0x001e_fe03, 0, 0xffff_ff0f],
        [0x8000_0000, 0x3f8e_8e8e, 0, !0],
        [0xbe80_0000, 0x007f_3fff, 0, !0],
        [0xbf00_0000, 0x009f_0e0e, 0, !0],
        [0xc000_0000, 0x03ff_4306, 0, 0x0e00_000f],
        [0xd000_0000, 0x03ff_000e, 0, 0x063b_1d8e],
        [0xd000_0000, 0x03ff_fe0e, 0, 0xfe3b_1d8e],
        [0xd380_0000, 0x007f_ff0e, 0, 0xfe3b_1d8e],
        [0xd800_0000, 0x03fe_ffff, 0, 0x0f0f_0f0f],
        [0xdc00_0000, 0x01fd_e0ff, 0, 0x0f8e_0f0f],
        [0xdc00_0000, 0x01fd_ffff, 0x007f_0000, 0x0f00_0f0f],
        [0xe000_0000, 0x01fc_70ff, 0, 0x8f03_0f0f],
        // RDNA's own.
        [0x7e00_00e8, 0x001e_fe03, 0, 0xffff_ff0f],
        [0xc800_0000, 0x03fe_1f0f, 0, 0x0f0e_1f0f],
        [0xcc00_0000, 0x003f_ff0e, 0, 0xfe3b_1d8e],
        [0xd400_0000, 0x03ff_000e, 0, 0x063b_1d8e],
        [0xd400_0000, 0x03ff_fe0e, 0, 0xfe3b_1dff],
        [0xdc00_0000, 0x01ff_40ff, 0x007c_0000, 0x0f81_0f0f],
        [0xf400_0000, 0x00fc_4306, 0, 0xfe00_000f],
    ];
    (prop::sample::select(shapes), any::<[u32; 2]>())
        .prop_map(|([a, free_a, b, free_b], [x, y])| [a | x & free_a, b | y & free_b])
}

/// Register pairs that are valid addresses, or the edge cases of arithmetic.
fn values() -> impl Strategy<Value = u64> {
    let bases = vec![
        0,
        DATA,
        SHARED_APERTURE,
        PRIVATE_APERTURE,
        1 << 63,
        1 << 31,
        1 << 32,
        0x7ff << 52,
        0x7f80_0000_8000_0000,
    ];
    prop_oneof![
        any::<u64>(),
        (prop::sample::select(bases), -2..3i64)
            .prop_map(|(base, steps)| base.wrapping_add_signed(steps * steps * steps))
    ]
}

#[test]
fn any_words_decode_or_fail() {
    let check = |words: [u32; 2]| {
        for arch in Arch::DISTINCT {
            let words = [words[0], words[1], words[1]];
            if let Ok(instruction) = decode(arch, &words) {
                prop_assert!(words.starts_with(instruction.words()));
                prop_assert!(!instruction.to_string().is_empty());
                prop_assert_eq!(
                    decode(arch, &words[..1]).is_ok(),
                    instruction.words().len() == 1
                );
            }
        }
        Ok(())
    };
    seeded(100_000).run(&instructions(), check).unwrap();
}

#[test]
fn any_instruction_runs_or_stops() {
    let (cases, finished) = (80_000, Cell::new(0));
    let shared = RefCell::new((Arch::DISTINCT.map(Snippet::blank), CodeCache::new()));
    let masks = prop_oneof![
        Just(0),
        Just(1),
        Just(1 << 63),
        Just(6),
        Just(u64::MAX),
        any::<u64>()
    ];
    let inputs = (
        prop::sample::select(&Arch::DISTINCT[..]),
        instructions(),
        prop::array::uniform8(values()),
        masks,
        0..5u32,
        any::<bool>(),
    );
    let check = |(arch, mut words, values, exec, step, flushes): (
        Arch,
        [u32; 2],
        [u64; 8],
        u64,
        u32,
        bool,
    )| {
        let (snippets, cache) = &mut *shared.borrow_mut();
        let &mut (ref mut snippet, slot) = snippets
            .iter_mut()
            .find(|it| it.0.dispatch.arch == arch)
            .unwrap();
        if decode(arch, &words[..1]).is_ok() {
            words[1] = 0xbf80_0000;
        }
        let mut state = State::new(exec);
        for (pair, value) in values.into_iter().enumerate() {
            state.set_pair(2 * pair, value);
            (0..64).for_each(|lane| {
                state.set_lane_pair(2 * pair, lane, value.wrapping_add((lane as u64) << step))
            });
        }
        snippet.ram.code[slot..slot + 2].copy_from_slice(&words);
        snippet.load(&state);
        let mut dispatch = dispatch(arch, 64);
        dispatch.descriptor.rsrc1 &= if flushes { 0xffff } else { !0 };
        dispatch.descriptor.properties |= (step as u16 & 1) << 10;
        cache.invalidate();
        let progress = WorkGroup::new(&dispatch, [0; 3], 0, Schedule::default())
            .unwrap()
            .run(&mut snippet.ram, cache, 500);
        finished.set(finished.get() + u32::from(progress.status == Status::Finished));
        Ok(())
    };
    seeded(cases).run(&inputs, check).unwrap();
    assert!(
        finished.get() > cases / 5,
        "only {} instructions were valid",
        finished.get()
    );
}

#[test]
fn any_descriptor_and_shape_runs_or_is_refused() {
    let code = assemble(
        Arch::Gfx900,
        "v_mov_b32 v3, v0\n s_barrier\n v_mov_b32 v255, 0\n s_endpgm",
    );
    let ram = RefCell::new(Ram::new(code));
    let size = prop_oneof![8 => 0..12u16, 1 => any::<u16>()];
    let grid = prop_oneof![0..40u32, any::<u32>()];
    let shape = (
        prop::array::uniform3(size),
        prop::array::uniform3(grid),
        prop::array::uniform3(0..3u32),
    );
    let inputs = (
        prop::sample::select(&Arch::DISTINCT[..]),
        any::<[u32; 5]>(),
        shape,
        any::<Option<u64>>(),
    );
    let check = |(arch, [rsrc1, rsrc2, rsrc3, properties, slot], (size, grid, id), seed): (
        Arch,
        [u32; 5],
        _,
        _,
    )| {
        let mut dispatch = dispatch(arch, 1);
        dispatch.descriptor = KernelDescriptor {
            entry_offset: 64,
            rsrc1: rsrc1 & !0xe000,
            rsrc2,
            rsrc3,
            properties: properties as u16,
        };
        (dispatch.workgroup_size, dispatch.grid_size) = (size, grid);
        if let Ok(mut group) = WorkGroup::new(
            &dispatch,
            id,
            slot,
            Schedule {
                quantum: slot % 3,
                seed,
            },
        ) {
            let status = group
                .run(&mut *ram.borrow_mut(), &mut CodeCache::new(), 1000)
                .status;
            prop_assert!(matches!(status, Status::Finished | Status::Stopped(_)));
        }
        Ok(())
    };
    seeded(5000).run(&inputs, check).unwrap();
}
