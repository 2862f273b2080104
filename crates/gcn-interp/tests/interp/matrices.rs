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
