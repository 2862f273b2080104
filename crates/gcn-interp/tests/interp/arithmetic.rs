//! Results over many operands.

use gcn_interp::{Arch, decode};
use proptest::prelude::*;
use proptest::strategy::ValueTree;

use crate::robustness::seeded;
use crate::state::{Snippet, State};

/// Bit patterns that favour the ends of the exponent range and fractions that make ties.
fn floats(exponent_bits: u32, fraction_bits: u32) -> impl Strategy<Value = u64> {
    let (top, full) = ((1u64 << exponent_bits) - 1, (1u64 << fraction_bits) - 1);
    any::<[u64; 3]>().prop_map(move |[choice, e, f]| {
        let exponents = [
            e & top,
            e % u64::from(fraction_bits + 5),
            top - e % 4,
            top / 2 - 4 + e % 64,
            0,
        ];
        let fractions = [
            f & full,
            f & full,
            f & full,
            f % 4,
            full - f % 4,
            (f % 8) << (fraction_bits - 3),
        ];
        let (exponent, fraction) = (
            exponents[choice as usize % 5],
            fractions[choice as usize % 6],
        );
        (choice >> 63 << exponent_bits | exponent) << fraction_bits | fraction
    })
}

/// Divides `v[2:3]` by `v[4:5]` into `v[0:1]` with the helper instructions, as compilers do.
fn division(ty: &str) -> Snippet {
    let register = |n: u32| {
        if ty == "f64" {
            format!("v[{n}:{}]", n + 1)
        } else {
            format!("v{n}")
        }
    };
    let [q, n, d, scaled_n, scaled_d, r, e] = [0, 2, 4, 6, 8, 10, 12].map(register);
    let source = format!(
        "v_div_scale_{ty} {scaled_d}, vcc, {d}, {d}, {n}
         v_div_scale_{ty} {scaled_n}, vcc, {n}, {d}, {n}
         v_rcp_{ty} {r}, {scaled_d}
         v_fma_{ty} {e}, -{scaled_d}, {r}, 1.0
         v_fma_{ty} {r}, {e}, {r}, {r}
         v_mul_{ty} {q}, {scaled_n}, {r}
         v_fma_{ty} {e}, -{scaled_d}, {q}, {scaled_n}
         v_fma_{ty} {q}, {e}, {r}, {q}
         v_fma_{ty} {e}, -{scaled_d}, {q}, {scaled_n}
         v_div_fmas_{ty} {q}, {e}, {r}, {q}
         v_div_fixup_{ty} {q}, {q}, {d}, {n}"
    );
    Snippet::new(Arch::Gfx90a, &source)
}

/// Checks `agrees(numerator, denominator, quotient)` in every lane.
fn check_division(
    ty: &str,
    operand: impl Strategy<Value = u64>,
    agrees: fn(u64, u64, u64) -> bool,
) {
    let snippet = std::cell::RefCell::new(division(ty));
    let check = |operands: Vec<u64>| {
        let mut state = State::new(u64::MAX);
        for (index, &operand) in operands.iter().enumerate() {
            state.set_lane_pair(2 + index / 64 * 2, index % 64, operand);
        }
        let after = snippet.borrow_mut().run(&state);
        for lane in 0..64 {
            let [q, n, d] = [0, 2, 4].map(|register| after.lane_pair(register, lane));
            prop_assert!(agrees(n, d, q), "{n:#x} / {d:#x} gave {q:#x}");
        }
        Ok(())
    };
    seeded(4000)
        .run(&prop::collection::vec(operand, 128).no_shrink(), check)
        .unwrap();
}

#[test]
fn single_precision_division_is_correctly_rounded() {
    check_division("f32", floats(8, 23), |n, d, q| {
        let [n, d, q] = [n, d, q].map(|bits| f32::from_bits(bits as u32));
        (n / d).to_bits() == q.to_bits() || (n / d).is_nan() && q.is_nan()
    });
}

#[test]
fn double_precision_division_is_correctly_rounded() {
    check_division("f64", floats(11, 52), |n, d, q| {
        let [n, d, q] = [n, d, q].map(f64::from_bits);
        (n / d).to_bits() == q.to_bits() || (n / d).is_nan() && q.is_nan()
    });
}

#[test]
fn every_half_converts_exactly_and_midpoints_round_to_even() {
    let mut snippet = Snippet::new(
        Arch::Gfx900,
        "v_cvt_f32_f16 v1, v0\n v_cvt_f16_f32 v2, v1
         v_add_u32 v3, 1, v0\n v_cvt_f32_f16 v3, v3\n v_add_f32 v3, v1, v3 div:2\n v_cvt_f16_f32 v4, v3
         v_add_u32 v5, 1, v3\n v_cvt_f16_f32 v5, v5",
    );
    for first in (0..0x7c00).step_by(64) {
        let mut state = State::new(u64::MAX);
        state.vectors[0] = std::array::from_fn(|lane| (first + lane as u32).min(0x7bfe));
        let after = snippet.run(&state).vectors;
        for (lane, &half) in after[0].iter().enumerate() {
            let (exponent, fraction) = (half >> 10, half & 0x3ff);
            let units = if exponent == 0 {
                fraction.into()
            } else {
                u64::from(fraction + 1024) << (exponent - 1)
            };
            assert_eq!(f32::from_bits(after[1][lane]), units as f32 / 16_777_216.0);
            assert_eq!(
                [after[2][lane], after[4][lane], after[5][lane]],
                [half, half.next_multiple_of(2), half + 1]
            );
        }
    }
}

#[test]
fn the_descriptor_decides_whether_denormals_are_flushed() {
    let mut snippet = Snippet::new(
        Arch::Gfx900,
        "v_mul_f32 v2, 4.0, v0\n v_mul_f32 v3, 0.5, v1\n v_mov_b32 v4, v0",
    );
    let (denormal, normal) = (0x0040_0000, 0x0080_0000);
    let mut state = State::new(1);
    (state.vectors[0][0], state.vectors[1][0]) = (denormal, normal);
    for (mode, expected) in [
        [0, 0],
        [2 * normal, 0],
        [0, denormal],
        [2 * normal, denormal],
    ]
    .into_iter()
    .enumerate()
    {
        snippet.dispatch.descriptor.rsrc1 = (mode as u32) << 16 | 7;
        let after = snippet.run(&state).vectors;
        assert_eq!([after[2][0], after[3][0]], expected, "mode {mode}");
        assert_eq!(after[4][0], denormal);
    }
}

/// Each vector instruction is compiled three times: for one lane, for a few and for all.
#[test]
fn a_lanes_result_does_not_depend_on_which_others_are_active() {
    // Which of two NaNs survives is up to the host, so no exponent is all ones.
    let word = any::<u32>().prop_map(|word| word & !(1 << 23 | 1 << 20 | 1 << 26 | 1 << 10));
    let mut runner = seeded(1);
    let mut state = State::new(u64::MAX);
    state
        .vectors
        .as_flattened_mut()
        .fill_with(|| word.new_tree(&mut runner).unwrap().current());
    state.set_pair(State::VCC, 0x9e37_79b9_7f4a_7c15);

    let mut checked = 0;
    for arch in [Arch::Gfx908, Arch::Gfx942] {
        let (mut snippet, slot) = Snippet::blank(arch);
        for opcode in 0..0x3c0 {
            // VOP3 or VOP3P of v8 from v2, v4 and either v6 or VCC, with any carry going to s0.
            let forms =
                [262, 106].map(|third| [0xd000_0008 | opcode << 16, 258 | 260 << 9 | third << 18]);
            let is_lane_by_lane = |words: &[u32; 2]| {
                decode(arch, words).is_ok_and(|found| !found.to_string().contains("lane"))
            };
            let Some(words) = forms.into_iter().find(is_lane_by_lane) else {
                continue;
            };
            snippet.ram.code[slot..slot + 2].copy_from_slice(&words);
            let all = snippet.run(&state);
            for exec in [1 << 6, 1 << 37, 1 << 63 | 3, 0x0f0f_0000_ffff_0001] {
                let mut before = state.clone();
                before.set_pair(State::EXEC, exec);
                let (some, name) = (snippet.run(&before), decode(arch, &words).unwrap());
                for lane in 0..64 {
                    let expected = if exec >> lane & 1 != 0 { &all } else { &state };
                    assert_eq!(
                        some.lane_pair(8, lane),
                        expected.lane_pair(8, lane),
                        "{name}, lane {lane}"
                    );
                }
                for mask in [0, 8] {
                    assert_eq!(some.pair(mask), all.pair(mask) & exec, "{name}");
                }
            }
            checked += 1;
        }
    }
    assert!(checked > 800, "only {checked} instructions");
}
