//! Matrix multiplications, with their operands laid out as AMD documents for each instruction.

use gcn_interp::Arch;

use crate::support::{Ram, assemble, dispatch, run};

/// From a block, a row and a column to an element and its lane.
type Layout = fn(usize, usize, usize) -> (usize, usize);

/// Each instruction's size, depth and blocks, and where its result lies.
const INSTRUCTIONS: [(&str, [usize; 3], Layout); 7] = [
    ("f32", [32, 1, 2], |b, i, j| {
        (16 * b + i / 8 * 4 + i % 4, i / 4 * 32 % 64 + j)
    }),
    ("f32", [16, 1, 4], |b, i, j| (4 * b + i % 4, i / 4 * 16 + j)),
    ("f32", [4, 1, 16], |b, i, j| (i, 4 * b + j)),
    ("f32", [32, 2, 1], |_, i, j| {
        (i / 8 * 4 + i % 4, i / 4 * 32 % 64 + j)
    }),
    ("f32", [16, 4, 1], |_, i, j| (i % 4, i / 4 * 16 + j)),
    ("f64", [16, 4, 1], |_, i, j| (i / 4, i % 4 * 16 + j)),
    ("f64", [4, 4, 4], |b, i, j| (0, 16 * i + 4 * b + j)),
];

/// Multiplies factors that hold their lane's number, and that plus 100, and adds the result to
/// its own first copy. Returns a function from an element and a lane to the value there.
fn multiply(
    ty: &str,
    [size, depth, blocks]: [usize; 3],
    controls: &str,
) -> impl Fn((usize, usize)) -> f64 + use<> {
    let is_wide = ty == "f64";
    let registers = size * size * blocks / 64 * (1 + usize::from(is_wide));
    let (a, b) = if is_wide {
        ("v[2:3]", "v[4:5]")
    } else {
        ("v2", "v4")
    };
    let (name, d) = (
        format!("v_mfma_{ty}_{size}x{size}x{depth}{ty}"),
        format!("a[0:{}]", registers - 1),
    );
    let stores: String = (0..registers)
        .map(|n| format!("global_store_dword v1, a{n}, s[0:1] offset:{}\n", 4 * n))
        .collect();
    let source = format!(
        "v_cvt_{ty}_u32 {a}, v0\n v_add_u32 v1, 100, v0\n v_cvt_{ty}_u32 {b}, v1\n s_mov_b64 exec, 1
         {name} {d}, {a}, {b}, 0 {controls}\n {name} {d}, {a}, {b}, {d} {controls}
         s_mov_b64 exec, -1\n v_lshlrev_b32 v1, 7, v0\n {stores} s_endpgm"
    );
    let mut ram = Ram::new(assemble(Arch::Gfx90a, &source));
    run(&dispatch(Arch::Gfx90a, 64), &mut ram).unwrap();
    move |(element, lane)| match (is_wide, &ram.data[128 * lane..]) {
        (true, data) => f64::from_le_bytes(data.as_chunks().0[element]),
        (false, data) => f32::from_le_bytes(data.as_chunks().0[element]).into(),
    }
}

#[test]
fn every_entry_is_its_sum_of_products() {
    for (ty, shape @ [size, depth, blocks], layout) in INSTRUCTIONS {
        let result = multiply(ty, shape, "");
        for index in 0..blocks * size * size {
            let (block, i, j) = (index / size / size, index / size % size, index % size);
            let first_lanes = (0..depth).map(|k| 64 / depth * k + size * block);
            let sum: usize = first_lanes.map(|lane| (lane + i) * (lane + j + 100)).sum();
            assert_eq!(
                result(layout(block, i, j)),
                2.0 * sum as f64,
                "{ty} {shape:?}"
            );
        }
    }
}

#[test]
fn factors_can_come_from_other_blocks() {
    let (ty, shape, layout) = INSTRUCTIONS[1];
    let result = multiply(ty, shape, "cbsz:1 abid:1 blgp:3");
    assert_eq!(result(layout(0, 2, 1)), 2.0 * 18.0 * 117.0);
    assert_eq!(result(layout(3, 2, 1)), 2.0 * 50.0 * 101.0);
}

/// Each type of factor that is packed: its GPU, the end of its mnemonics, the bytes in one value,
/// and the values in a lane.
const PACKED: [(Arch, &str, usize, usize); 7] = [
    (Arch::Gfx90a, "f16", 2, 4),
    (Arch::Gfx90a, "bf16", 2, 2),
    (Arch::Gfx90a, "bf16_1k", 2, 4),
    (Arch::Gfx90a, "i8", 1, 4),
    (Arch::Gfx942, "_f16", 2, 4),
    (Arch::Gfx942, "_bf16", 2, 4),
    (Arch::Gfx942, "_i8", 1, 8),
];

/// The bits of a small integer in one of those types.
fn encode(value: i32, ty: &str) -> u16 {
    let bits = (value as f32).to_bits();
    match ty.trim_matches('_') {
        "i8" => value as u16,
        "f16" if value != 0 => {
            (bits >> 16 & 0x8000 | (((bits & !(1 << 31)) >> 13) - (112 << 10))) as u16
        }
        _ => (bits >> 16) as u16,
    }
}

#[test]
fn a_lane_holds_consecutive_terms_of_a_packed_factor() {
    const RESULTS: usize = 0x400;
    let factor = |which: usize, lane: usize, term: usize| {
        (lane * (5 + 2 * which) + term * term * 3 + which) as i32 % 23 - 11
    };
    for (arch, ty, bytes, terms) in PACKED {
        for (_, [size, depth, blocks], layout) in &INSTRUCTIONS[..5] {
            // CDNA 3 has other names for the same operations on several blocks.
            if arch == Arch::Gfx942 && *blocks > 1 {
                continue;
            }
            let is_integer = bytes == 1;
            let (result, one) = if is_integer {
                ("i32", "1")
            } else {
                ("f32", "1.0")
            };
            let name = format!("v_mfma_{result}_{size}x{size}x{}{ty}", depth * terms);
            let factors = if bytes * terms == 8 {
                "v[2:3], v[4:5]"
            } else {
                "v2, v4"
            };
            let registers = size * size * blocks / 64;
            let stores: String = (0..registers)
                .map(|n| {
                    format!(
                        "global_store_dword v1, a{n}, s[0:1] offset:{}\n",
                        RESULTS + 4 * n
                    )
                })
                .collect();
            let source = format!(
                "v_lshlrev_b32 v1, 4, v0\n global_load_dwordx4 v[2:5], v1, s[0:1]
                 {name} a[0:{}], {factors}, {one}\n v_lshlrev_b32 v1, 7, v0\n {stores} s_endpgm",
                registers - 1
            );
            let mut ram = Ram::new(assemble(arch, &source));
            for index in 0..128 * terms {
                let (lane, which, term) = (index / terms / 2, index / terms % 2, index % terms);
                let value = encode(factor(which, lane, term), ty).to_le_bytes();
                ram.data[16 * lane + 8 * which + bytes * term..][..bytes]
                    .copy_from_slice(&value[..bytes]);
            }
            run(&dispatch(arch, 64), &mut ram).unwrap();
            for index in 0..blocks * size * size {
                let (block, i, j) = (index / size / size, index / size % size, index % size);
                let products = (0..depth * terms).map(|k| {
                    let lane = 64 / depth * (k / terms) + size * block;
                    factor(0, lane + i, k % terms) * factor(1, lane + j, k % terms)
                });
                let sum = 1 + products.sum::<i32>();
                let expected = if is_integer {
                    sum.to_le_bytes()
                } else {
                    (sum as f32).to_le_bytes()
                };
                let (element, lane) = layout(block, i, j);
                assert_eq!(
                    ram.data[RESULTS + 128 * lane..].as_chunks().0[element],
                    expected,
                    "{name}"
                );
            }
        }
    }
}
