//! Runs the files in `cases/`. Each line is `before | instructions | after`.
//!
//! Instructions are separated by `;`. Before and after are lists of `place=value`, and whatever
//! `after` does not list must be unchanged. A line `@gfx90a` sets the GPU for those below it,
//! and `@gfx1100 wave32` the size of a wave too.
//!
//! - Places: `s0`, `v0`, the pairs `S0` and `V0`, `scc`, `vcc`, `exec`, `carry` (VCC's bit in
//!   each active lane), and `m8` or `M8` (4 or 8 bytes at that offset in the data).
//! - Values: integers; floats, which take the place's size; `data+8`, `lds+8` and `private+8`,
//!   which are flat addresses; `lane*4+8`; and `[1,2,_]` for the first lanes, `_` leaving one out.
//!   `after` says nothing about the lanes that a list leaves out.
//!
//! Unless it sets `exec`, a case runs under masks that reach each of the vector executors.

use gcn_interp::{Arch, WaveSize};

use crate::state::{Snippet, State};
use crate::support::{DATA, PRIVATE_APERTURE, SHARED_APERTURE};

const MASKS: [u64; 6] = [
    1,
    1 << 45,
    1 << 63 | 2,
    0x00ff_f0f0_0000_fffe,
    u64::MAX >> 3,
    u64::MAX,
];
/// How much of the data the cases can use.
const CHECKED_BYTES: usize = 0x2000;

/// A value in one lane, or `None` if a list leaves the lane out.
fn evaluate(text: &str, is_pair: bool, lane: usize) -> Option<u64> {
    if let Some(list) = text.strip_prefix('[') {
        let item = list
            .trim_end_matches(']')
            .split(',')
            .nth(lane)
            .filter(|&item| item != "_")?;
        return evaluate(item, is_pair, lane);
    }
    let factor = |text: &str| match text {
        "lane" => lane as u64,
        "data" => DATA,
        "lds" => SHARED_APERTURE,
        "private" => PRIVATE_APERTURE,
        _ if text.starts_with("0x") => u64::from_str_radix(&text[2..], 16).unwrap(),
        _ => text.parse::<i64>().map_or_else(
            |_| {
                if is_pair {
                    text.parse::<f64>().unwrap().to_bits()
                } else {
                    text.parse::<f32>().unwrap().to_bits().into()
                }
            },
            |integer| integer as u64,
        ),
    };
    Some(
        text.split('+')
            .map(|term| term.split('*').map(factor).fold(1, u64::wrapping_mul))
            .fold(0, u64::wrapping_add),
    )
}

/// Makes the assignments in `text`. Vector registers change in `lanes` only, and where a list
/// is silent they take their value from `fallback`.
fn assign(text: &str, lanes: u64, fallback: &State, state: &mut State, data: &mut [u8]) {
    for (place, value) in text
        .split_whitespace()
        .map(|assignment| assignment.split_once('=').unwrap())
    {
        let is_pair = place.starts_with(char::is_uppercase);
        let dwords = 1 + usize::from(is_pair);
        let uniform = || evaluate(value, is_pair, 0).unwrap();
        match (place, place[1..].parse::<usize>()) {
            ("scc", _) => state.scalars[State::SCC] = uniform() as u32,
            ("vcc", _) => state.set_pair(State::VCC, uniform()),
            ("exec", _) => state.set_pair(State::EXEC, uniform()),
            ("carry", _) => state.set_pair(State::VCC, uniform() * lanes),
            (_, Ok(n)) if place.starts_with('s') => state.scalars[n] = uniform() as u32,
            (_, Ok(n)) if place.starts_with('S') => state.set_pair(n, uniform()),
            (_, Ok(n)) if place.starts_with(['m', 'M']) => {
                data[n..][..4 * dwords].copy_from_slice(&uniform().to_le_bytes()[..4 * dwords])
            }
            (_, Ok(n)) => {
                for lane in (0..64).filter(|lane| lanes >> lane & 1 != 0) {
                    for dword in 0..dwords {
                        let word = evaluate(value, is_pair, lane)
                            .map(|value| (value >> (32 * dword)) as u32);
                        state.vectors[n + dword][lane] =
                            word.unwrap_or(fallback.vectors[n + dword][lane]);
                    }
                }
            }
            _ => panic!("unknown place {place}"),
        }
    }
}

fn check(snippet: &mut Snippet, before: &str, after: &str, mask: u64) -> Result<(), String> {
    let mut initial = State::new(mask);
    initial.vectors = [[0xdead_beef; _]; _];
    snippet.ram.data.fill(0);
    assign(
        before,
        u64::MAX,
        &initial.clone(),
        &mut initial,
        &mut snippet.ram.data,
    );
    let (mut expected, mut expected_data) =
        (initial.clone(), snippet.ram.data[..CHECKED_BYTES].to_vec());
    let found = snippet.try_run(&initial).map_err(|stop| stop.to_string())?;
    let sets_exec = before.contains("exec=");
    let all = u64::MAX >> (64 - snippet.dispatch.wave_size().lanes());
    assign(
        after,
        if sets_exec { all } else { mask },
        &found,
        &mut expected,
        &mut expected_data,
    );

    let first_difference = |found: &[u32], expected: &[u32]| {
        let index = found
            .iter()
            .zip(expected)
            .position(|(found, expected)| found != expected)?;
        Some((
            index,
            format!(
                "is {:#x}, not {:#x}, with EXEC {mask:#x}",
                found[index], expected[index]
            ),
        ))
    };
    if let Some((index, text)) = first_difference(&found.scalars, &expected.scalars) {
        return Err(format!("scalar {index} {text}"));
    }
    if let Some((index, text)) = first_difference(
        found.vectors.as_flattened(),
        expected.vectors.as_flattened(),
    ) {
        return Err(format!("lane {} of v{} {text}", index % 64, index / 64));
    }
    let [found, expected] =
        [&snippet.ram.data[..CHECKED_BYTES], &expected_data].map(crate::support::to_words);
    first_difference(&found, &expected).map_or(Ok(()), |(index, text)| {
        Err(format!("m{} {text}", 4 * index))
    })
}

fn check_file(text: &str) {
    let mut failures = Vec::new();
    for section in text.split("\n@").skip(1) {
        let mut lines = section
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let name = lines.next().unwrap();
        let (name, size) = match name.strip_suffix(" wave32") {
            Some(name) => (name, WaveSize::Wave32),
            None => (name, WaveSize::Wave64),
        };
        let arch = (Arch::ALL.into_iter().find(|arch| arch.name() == name)).expect(name);
        // An `abs` modifier is spelled with bars too, but has no spaces around it.
        let cases: Vec<[&str; 3]> = lines
            .map(|line| {
                line.split(" | ")
                    .collect::<Vec<_>>()
                    .try_into()
                    .expect(line)
            })
            .collect();
        let sources: Vec<_> = cases
            .iter()
            .map(|[_, code, _]| code.replace(';', "\n"))
            .collect();
        let snippets = Snippet::many_for(
            arch,
            size,
            &sources.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        for (mut snippet, [before, code, after]) in snippets.zip(cases) {
            if let Err(problem) = MASKS
                .map(|mask| match size {
                    WaveSize::Wave32 => (mask | mask >> 32) & 0xffff_ffff,
                    WaveSize::Wave64 => mask,
                })
                .into_iter()
                .try_for_each(|mask| check(&mut snippet, before, after, mask))
            {
                failures.push(format!("{before} | {code}: {problem}"));
            }
        }
    }
    assert!(
        text.contains("\n@") && failures.is_empty(),
        "{}",
        failures.join("\n")
    );
}

#[test]
fn scalar() {
    check_file(include_str!("cases/scalar.txt"));
}

#[test]
fn integer() {
    check_file(include_str!("cases/integer.txt"));
}

#[test]
fn float() {
    check_file(include_str!("cases/float.txt"));
}

#[test]
fn lanes() {
    check_file(include_str!("cases/lanes.txt"));
}

#[test]
fn memory() {
    check_file(include_str!("cases/memory.txt"));
}

#[test]
fn images() {
    check_file(include_str!("cases/images.txt"));
}

#[test]
fn rdna() {
    check_file(include_str!("cases/rdna.txt"));
}

#[test]
#[should_panic(expected = "lane 0 of v2 is 0x3, not 0xdeadbeef")]
fn an_unlisted_change_fails_a_case() {
    check_file("\n@gfx900\nv1=3 | v_mov_b32 v0, v1; v_mov_b32 v2, v1 | v0=3");
}

/// Lanes 0 to 3 hold operands that are less, equal, greater and, for floats, unordered.
#[test]
fn every_comparison() {
    let floats = "f lt eq le gt lg ge o u nge nlg ngt nle neq nlt tru";
    let integers = "f lt eq le gt ne ge t";
    let types = [
        (
            "f16",
            floats,
            "exec=15 v0=[0xc000,0x3c00,0x4000,0x7e00] v2=0x3c00",
        ),
        ("f32", floats, "exec=15 v0=[-2.0,1.0,2.0,NaN] v2=1.0"),
        ("f64", floats, "exec=15 V0=[-2.0,1.0,2.0,NaN] V2=1.0"),
        ("i16", integers, "exec=7 v0=[0x8000,0x10001,2] v2=1"),
        ("u16", integers, "exec=7 v0=[0x10000,1,0x8000] v2=1"),
        ("i32", integers, "exec=7 v0=[-1,1,0x10000] v2=1"),
        ("u32", integers, "exec=7 v0=[0,1,-1] v2=1"),
        ("i64", integers, "exec=7 V0=[-1,1,0x100000000] V2=1"),
        ("u64", integers, "exec=7 V0=[0,1,0x8000000000000000] V2=1"),
    ];
    let mut cases = "\n@gfx900\n".to_owned();
    for (ty, predicates, before) in types {
        let operands = if ty.ends_with("64") {
            "v[0:1], v[2:3]"
        } else {
            "v0, v2"
        };
        // In this order, a predicate's position is the mask of the relations that satisfy it.
        for (mask, predicate) in predicates.split(' ').enumerate() {
            cases += &format!("{before} | v_cmp_{predicate}_{ty} vcc, {operands} | vcc={mask}\n");
            cases += &format!(
                "{before} | v_cmpx_{predicate}_{ty} s[0:1], {operands} | S0={mask} exec={mask}\n"
            );
        }
    }
    // RDNA has other opcodes for them, lacks a few, and its `v_cmpx` writes only EXEC.
    let gfx9 = cases.replace("\n@gfx900\n", "");
    let is_lacking = |line: &&str| {
        ["_f_i16", "_f_u16", "_t_i16", "_t_u16"]
            .iter()
            .any(|it| line.contains(it))
    };
    let rdna: String = (gfx9.lines().filter(|line| !is_lacking(line)))
        .map(|line| match line.split_once(" | S0=") {
            Some((start, end)) => format!(
                "{} | {}\n",
                start.replace("s[0:1], ", ""),
                end.split_once(' ').unwrap().1
            ),
            None => format!("{line}\n"),
        })
        .collect();
    check_file(&format!(
        "\n@gfx1030\n{rdna}@gfx1100 wave32\n{}",
        rdna.replace("vcc,", "vcc_lo,")
    ));
    for (predicate, outcomes) in [
        ("eq", "010"),
        ("lg", "101"),
        ("gt", "001"),
        ("ge", "011"),
        ("lt", "100"),
        ("le", "110"),
    ] {
        for (ty, values) in [("i32", [-1, 1, 2]), ("u32", [0, 1, -1])] {
            for (value, scc) in values.into_iter().zip(outcomes.chars()) {
                cases += &format!("s0={value} | s_cmp_{predicate}_{ty} s0, 1 | scc={scc}\n");
                cases += &format!("s0={value} | s_cmpk_{predicate}_{ty} s0, 1 | scc={scc}\n");
            }
        }
    }
    check_file(&cases);
}
