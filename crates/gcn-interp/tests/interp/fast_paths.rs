//! Each fast path against the general one.

use fastrand::Rng;
use gcn_interp::{
    Access, Arch, CodeCache, Fault, Lent, Memory, Schedule, Status, StopReason, WaveSize, Window,
    WorkGroup, decode,
};

use crate::state::{Snippet, State};
use crate::support::{CODE, DATA, Ram, SHARED_APERTURE, assemble, dispatch, run};

const MASKS: [u64; 7] = [
    u64::MAX,
    0,
    1,
    1 << 40,
    5,
    0xffff_ffff,
    0x0f0f_0000_ffff_0001,
];

/// Registers that are full of words whose sums are about to carry.
fn carrying_state(random: &mut Rng, exec: u64) -> State {
    let mut state = State::new(exec);
    let mut word = |is_small| match random.u8(..6) {
        _ if is_small => random.u32(..) >> 1,
        0 => 0,
        1 => 1,
        2 => u32::MAX,
        3 => i32::MAX as u32,
        _ => random.u32(..),
    };
    // Some rows lack the top bit throughout, as those of addresses do.
    for row in &mut state.vectors {
        let is_small = word(false) % 2 == 0;
        row.fill_with(|| word(is_small));
    }
    state.scalars[..State::EXEC].fill_with(|| word(false));
    state.scalars[State::SCC] = word(false) & 1;
    state
}

/// One of the sequences that are joined, or a near miss. So few registers make them overlap often.
fn idiom(random: &mut Rng, arch: Arch, size: WaveSize) -> Vec<String> {
    let mut pick = |choices: &str| {
        random
            .choice(choices.split(' ').collect::<Vec<_>>())
            .unwrap()
            .to_owned()
    };
    let vectors = "v0 v1 v2 v3 v4 v5";
    let narrow = "v0 v1 v2 v3 v4 v5 0 0 -1";
    let scalars = "s0 s1 s2 s3 s4 s5 vcc_lo exec_lo scc 0 -1 7";
    let any = &format!("{vectors} {scalars}");
    let masks = match size {
        WaveSize::Wave64 => "vcc vcc vcc s[0:1] s[2:3] exec",
        WaveSize::Wave32 => "vcc_lo vcc_lo s0",
    };
    match &*pick("scalar vector vector vector exec lanes branch") {
        "branch" => {
            let (size, operands) = match &*pick("narrow wide") {
                "narrow" => (32, scalars),
                _ => (64, "s[0:1] s[2:3] exec 0 1 -1"),
            };
            let (test, [a, b]) = (pick("eq lg"), [(); 2].map(|()| pick(operands)));
            vec![
                format!("s_cmp_{test}_u{size} {a}, {b}"),
                format!("s_cbranch_scc{} 1f", pick("0 1")),
                "s_brev_b32 s8, s8\n 1:".into(),
            ]
        }
        "lanes" => Vec::from_iter((0..4).map(|_| {
            let (vector, lane) = (pick(vectors), pick("0 1 33 63 -2 m0"));
            match &*pick("read write") {
                "read" => format!("v_readlane_b32 {}, {vector}, {lane}", pick("s0 s1 vcc_lo")),
                _ => format!("v_writelane_b32 {vector}, {}, {lane}", pick("s0 s1 scc 7")),
            }
        })),
        "scalar" => {
            let mut words: [Vec<String>; 2] = Default::default();
            for choices in [
                "s0,s1 s1,s2 s2,s3 s0,s2 exec_lo,exec_hi",
                "s0,s1 s1,s2 s2,s3 s3,s4 s4,0 scc,s1",
                "s0,s1 s4,s5 64,0 -9,-1 0x12345,0x54321 s4,scc",
            ] {
                let pair = pick(choices);
                (words.iter_mut().zip(pair.split(',')))
                    .for_each(|(all, word)| all.push(word.into()));
            }
            let [low, high] = words.map(|words| words.join(", "));
            vec![format!("s_add_u32 {low}"), format!("s_addc_u32 {high}")]
        }
        "vector" => {
            // Only RDNA has room for a scalar besides the mask.
            let (with_carry, high) = match arch.features().is_rdna() {
                true => ("v_add_co_ci_u32", any.as_str()),
                false => ("v_addc_co_u32", narrow),
            };
            let mask = pick(masks);
            let [flag_out, flag_in] =
                [(); 2].map(|()| pick(&format!("{} {masks}", [&*mask; 40].join(" "))));
            let [low_dest, copy_dest, high_dest] = [(); 3].map(|()| pick(vectors));
            let mut low = [pick(any), pick(narrow)];
            let copied_or_not = format!("{copy_dest} {}", pick(narrow));
            let mut high = [pick(high), pick(&copied_or_not)];
            for pair in [&mut low, &mut high] {
                pair.rotate_left(pick("0 1").parse().unwrap());
            }
            let [low, high] = [low, high].map(|pair| pair.join(", "));
            let mut lines = vec![
                format!("v_add_co_u32 {low_dest}, {mask}, {low}"),
                format!("v_mov_b32 {copy_dest}, {}", pick(any)),
                format!("{with_carry} {high_dest}, {flag_out}, {high}, {flag_in}"),
            ];
            match &*pick("move move none wait") {
                "none" => drop(lines.remove(1)),
                "wait" => lines[1] = "s_nop 0".into(),
                _ => {}
            }
            lines
        }
        _ => {
            let dest = pick("exec exec exec s[2:3]");
            let compare = if arch.features().is_rdna() {
                ""
            } else {
                "vcc,"
            };
            vec![match &*pick("move move compare") {
                "move" => format!("s_mov_b64 {dest}, {}", pick("-1 1 63 exec vcc s[2:3]")),
                _ => format!("v_cmpx_ne_u32 {compare} {}, {}", pick(any), pick(vectors)),
            }]
        }
    }
}

#[test]
fn joined_instructions_do_what_they_do_apart() {
    let mut random = Rng::with_seed(1);
    for (arch, size, count) in [
        (Arch::Gfx906, WaveSize::Wave64, 1200),
        (Arch::Gfx1030, WaveSize::Wave64, 1200),
        (Arch::Gfx1030, WaveSize::Wave32, 200),
    ] {
        // A branch ends a trace, and so keeps its neighbours apart.
        let sources: Vec<String> = (0..count)
            .flat_map(|_| {
                let lines: Vec<_> = (0..3)
                    .flat_map(|_| idiom(&mut random, arch, size))
                    .collect();
                ["\n", "\ns_branch 0\n"].map(|gap| format!("s_branch 0\n{}{gap}", lines.join(gap)))
            })
            .collect();
        let sources: Vec<&str> = sources.iter().map(String::as_str).collect();
        let mut snippets = Snippet::many_for(arch, size, &sources);
        for source in sources.iter().step_by(2) {
            let [mut joined, mut apart] = [(); 2].map(|()| snippets.next().unwrap());
            for exec in [u64::MAX, 1 << 9, random.choice(MASKS).unwrap()] {
                let state = carrying_state(&mut random, exec);
                let is_same = joined.run(&state) == apart.run(&state);
                assert!(is_same, "{arch}, with EXEC {exec:#x}:\n{source}");
            }
        }
    }
}

#[test]
fn joined_instructions_are_counted_and_located_one_by_one() {
    let sum = "s_add_u32 s2, s2, 1\n s_addc_u32 s3, s3, 0\n s_mov_b64 exec, 3";
    let run = |last| {
        let code = assemble(Arch::Gfx906, &format!("{sum}\n {last}"));
        run(&dispatch(Arch::Gfx906, 64), &mut Ram::new(code))
    };
    assert_eq!(run("s_endpgm"), Ok(4));
    assert_eq!(run("flat_load_dword v0, v[2:3]").unwrap_err().pc, CODE + 12);
}

#[test]
fn a_shift_of_64_bits_by_a_constant_is_as_one_by_a_register() {
    let sources = Vec::from_iter([0, 1, 2, 31, 32, 33].into_iter().flat_map(|count| {
        ["v[2:3]", "v[3:4]", "v[1:2]"]
            .into_iter()
            .flat_map(move |dest| {
                [count.to_string(), "s0".into()]
                    .map(|by| format!("s_mov_b32 s0, {count}\n v_lshlrev_b64 {dest}, {by}, v[2:3]"))
            })
    }));
    let sources: Vec<&str> = sources.iter().map(String::as_str).collect();
    let (mut snippets, mut random) = (Snippet::many(Arch::Gfx906, &sources), Rng::with_seed(4));
    for source in sources.iter().step_by(2) {
        let [mut constant, mut register] = [(); 2].map(|()| snippets.next().unwrap());
        for exec in MASKS {
            let mut state = State::new(exec);
            state
                .vectors
                .as_flattened_mut()
                .fill_with(|| random.u32(..));
            assert!(constant.run(&state) == register.run(&state), "{source}");
        }
    }
}

#[test]
fn a_load_that_would_replace_its_addresses_keeps_them_when_it_faults() {
    let source = "v_lshlrev_b32 v0, 2, v0\n s_add_u32 s0, s0, 0x20000 - 4 * 37
        v_add_co_u32 v2, vcc, s0, v0\n v_mov_b32 v3, s1\n v_addc_co_u32 v3, vcc, 0, v3, vcc
        flat_load_dword v2, v[2:3]";
    let mut ram = Ram::new(assemble(Arch::Gfx906, source));
    let (dispatch, memory) = (dispatch(Arch::Gfx906, 64), &mut Exact(&mut ram));
    let mut group = WorkGroup::new(&dispatch, [0; 3], 0, Schedule::default()).unwrap();
    let progress = group.run(memory, &mut CodeCache::new(), 1000);
    assert_eq!(
        (progress.instructions, group.faulting_lane(memory)),
        (6, Some(37))
    );
}

/// Many lanes read scalars, constants and modified vectors in another way than one lane does.
#[test]
fn every_kind_of_source_reads_alike_in_one_lane_and_in_all() {
    const NEG: u32 = 1 << 29;
    let (mut random, mut state) = (Rng::with_seed(2), State::new(u64::MAX));
    // Which of two NaNs survives is up to the host, so no exponent is all ones.
    let mut word = || random.u32(..) & !(1 << 23 | 1 << 20 | 1 << 26 | 1 << 10);
    state.vectors.as_flattened_mut().fill_with(&mut word);
    state.scalars[..State::EXEC].fill_with(&mut word);
    let mut one_lane = state.clone();
    one_lane.set_pair(State::EXEC, 1 << 37);
    let (arch, mut checked) = (Arch::Gfx90a, 0);
    let (mut snippet, slot) = Snippet::blank(arch);
    for opcode in 0..0x300 {
        // v8 from three of v2, v4, v6, s10 and the constant 5, with `abs` and `neg` bits.
        for ([a, b, c], abs, neg) in [
            ([10, 260, 262], 0, 0),
            ([258, 10, 133], 0, 0),
            ([133, 133, 10], 0, 0),
            ([258, 260, 262], 0, NEG),
            ([258, 260, 262], 3 << 8, 2 * NEG),
            ([10, 10, 262], 1 << 8, 3 * NEG),
        ] {
            let words = [0xd000_0008 | opcode << 16 | abs, a | b << 9 | c << 18 | neg];
            let name = decode(arch, &words).map(|found| found.to_string());
            let Some(name) = name.ok().filter(|name| !name.contains("lane")) else {
                continue;
            };
            snippet.ram.code[slot..slot + 2].copy_from_slice(&words);
            let (all, one) = (snippet.run(&state), snippet.run(&one_lane));
            assert_eq!(all.lane_pair(8, 37), one.lane_pair(8, 37), "{name}");
            for mask in [0, 2, 8] {
                assert_eq!(all.pair(mask) >> 37 & 1, one.pair(mask) >> 37 & 1, "{name}");
            }
            checked += 1;
        }
    }
    assert!(checked > 1500, "only {checked} instructions");
}

/// Faults at the first bad byte of an access, having done those before, and takes the shortcuts.
struct Exact<'a>(&'a mut Ram);

impl Memory for Exact<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        ((address..).zip(bytes.chunks_mut(1))).try_for_each(|(at, byte)| self.0.read(at, byte))
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        ((address..).zip(bytes.chunks(1))).try_for_each(|(at, byte)| self.0.write(at, byte))
    }

    fn window(&mut self, address: u64, access: Access) -> Option<Window<'_>> {
        self.0.window(address, access)
    }

    fn lend(&mut self, address: u64, length: usize, access: Access) -> Option<Lent<'_>> {
        self.0.lend(address, length, access)
    }

    fn compare_exchange_u32(&mut self, _: u64, _: u32, _: u32) -> Result<u32, Fault> {
        unreachable!("the snippets have no atomics")
    }

    fn compare_exchange_u64(&mut self, _: u64, _: u64, _: u64) -> Result<u64, Fault> {
        unreachable!("the snippets have no atomics")
    }

    fn fetch(&mut self, address: u64) -> Result<u32, Fault> {
        self.0.fetch(address)
    }

    fn clock(&mut self) -> u64 {
        0
    }
}

/// Ways for the lanes' addresses to lie, for elements of `size` bytes in data that ends at `end`.
fn address_patterns(size: u64, end: u64) -> Vec<[u64; 64]> {
    let series = |start: u64, step: u64| std::array::from_fn(|lane| start + step * lane as u64);
    let array: [u64; 64] = series(DATA + 64, size);
    let except = |lane: usize, address: u64| {
        let mut addresses = array;
        addresses[lane] = address;
        addresses
    };
    vec![
        array,
        series(DATA + 1, size),
        series(DATA, 3 * size),
        // These overlap.
        series(DATA, 0),
        series(DATA, size / 2),
        std::array::from_fn(|lane| DATA + (lane as u64 * 37 % 23) * size),
        except(0, DATA),
        except(63, DATA),
        // The last of these just fits.
        except(5, end - 8 - size),
        // These fault.
        except(5, end - 7 - size),
        except(9, DATA - 9),
        series(end - 41 * size - 9, size),
        except(17, end),
        except(40, array[40] + (1 << 32)),
        except(21, DATA + 8 + (1 << 32)),
        // As offsets of 32 bits, these wrap around.
        series(DATA - 20 * size, size),
        // These are in LDS, if the instruction is a flat one.
        series(SHARED_APERTURE, size),
        except(0, SHARED_APERTURE),
        except(33, SHARED_APERTURE + 8),
    ]
}

/// Runs a snippet on `data` with its fast paths, and with announced accesses, which are made lane by
/// lane. Both must leave the same memory and registers. Returns whether they faulted.
fn compare_with_one_by_one(
    snippet: &mut Snippet,
    cache: &mut CodeCache,
    data: &[u8],
    state: &State,
    case: &str,
) -> bool {
    let [together, apart] = [false, true].map(|announces| {
        snippet.ram.data.copy_from_slice(data);
        snippet.ram.origins.clear();
        snippet.load(state);
        snippet.dispatch.announces_accesses = announces;
        let mut group = WorkGroup::new(&snippet.dispatch, [0; 3], 0, Schedule::default()).unwrap();
        let progress = group.run(&mut Exact(&mut snippet.ram), cache, 1000);
        (progress, snippet.ram.data.clone())
    });
    assert_eq!(together.0, apart.0, "{case}");
    assert!(together.1 == apart.1, "{case}");
    matches!(apart.0.status, Status::Stopped(stop) if matches!(stop.reason, StopReason::Fault(_)))
}

#[test]
fn lanes_together_access_memory_as_they_do_one_by_one() {
    let sizes = [
        (1, "ubyte", "byte", "v2"),
        (2, "ushort", "short", "v2"),
        (4, "dword", "dword", "v2"),
        (8, "dwordx2", "dwordx2", "v[2:3]"),
        (16, "dwordx4", "dwordx4", "v[2:5]"),
    ];
    let modes = [
        ("flat", "v[2:3]", ""),
        ("global", "v[2:3]", ", off"),
        ("global", "v2", ", s[4:5]"),
    ];
    let mut cases = Vec::new();
    for (size, load, store, dest) in sizes {
        let data = dest.replace('2', "8").replace('3', "9").replace('5', "11");
        for (prefix, address, base) in modes {
            // A load overwrites its own address.
            cases.push((
                size,
                format!("{prefix}_load_{load} {dest}, {address}{base} offset:8"),
            ));
            cases.push((
                size,
                format!("{prefix}_store_{store} {address}, {data}{base} offset:8"),
            ));
        }
    }
    let sources: Vec<&str> = cases.iter().map(|(_, source)| source.as_str()).collect();
    let (mut random, mut faults) = (Rng::with_seed(3), 0);
    for ((size, source), mut snippet) in cases.iter().zip(Snippet::many(Arch::Gfx906, &sources)) {
        let mut before = snippet.ram.data.clone();
        random.fill(&mut before);
        let mut cache = CodeCache::new();
        for addresses in address_patterns(*size, DATA + before.len() as u64) {
            for exec in MASKS {
                let mut state = carrying_state(&mut random, exec);
                let wraps = addresses[0] < DATA;
                state.set_pair(4, if wraps { DATA + 4096 - (1 << 32) } else { DATA });
                for (lane, address) in addresses.into_iter().enumerate() {
                    state.set_lane_pair(2, lane, address);
                }
                let case = format!("{source}, with EXEC {exec:#x}, at {addresses:x?}");
                faults += usize::from(compare_with_one_by_one(
                    &mut snippet,
                    &mut cache,
                    &before,
                    &state,
                    &case,
                ));
            }
        }
    }
    assert!((200..1500).contains(&faults), "{faults} faults");
}

#[test]
fn an_access_that_joins_its_sum_does_what_the_two_do_apart() {
    let mut cases = Vec::new();
    for (size, access) in [
        (4, "flat_load_dword v2, v[2:3] offset:8"),
        (4, "global_load_dword v9, v[2:3], off offset:8"),
        (8, "flat_load_dwordx2 v[1:2], v[2:3] offset:8"),
        (4, "flat_store_dword v[2:3], v8 offset:8"),
        (8, "global_store_dwordx2 v[2:3], v[2:3], off offset:8"),
    ] {
        for (offsets, high, copy) in [("v12", "0", "v3"), ("v12", "v13", "v7"), ("v2", "v3", "v7")]
        {
            let source = format!(
                "v_add_co_u32 v2, s[6:7], s4, {offsets}\n v_mov_b32 {copy}, s5
                 v_addc_co_u32 v3, s[6:7], {high}, {copy}, s[6:7]\n {access}"
            );
            cases.push((size, source));
        }
    }
    let sources: Vec<&str> = cases.iter().map(|(_, source)| source.as_str()).collect();
    let (mut random, mut outcomes) = (Rng::with_seed(5), [0; 2]);
    for ((size, source), mut snippet) in cases.iter().zip(Snippet::many(Arch::Gfx906, &sources)) {
        let (mut before, mut cache) = (snippet.ram.data.clone(), CodeCache::new());
        random.fill(&mut before);
        for addresses in address_patterns(*size, DATA + before.len() as u64) {
            // With these, no lane carries, some do, all do, and the high words do.
            for base in [DATA, DATA + 32, DATA - 100, SHARED_APERTURE, u64::MAX << 32] {
                for exec in [u64::MAX, random.choice(MASKS).unwrap()] {
                    let mut state = carrying_state(&mut random, exec);
                    state.set_pair(4, base);
                    for (lane, address) in addresses.into_iter().enumerate() {
                        state.set_lane_pair(2, lane, address.wrapping_sub(base));
                        state.set_lane_pair(12, lane, address.wrapping_sub(base));
                    }
                    let case =
                        format!("{source}, with EXEC {exec:#x}, at {addresses:x?} from {base:#x}");
                    let has_faulted =
                        compare_with_one_by_one(&mut snippet, &mut cache, &before, &state, &case);
                    outcomes[usize::from(has_faulted)] += 1;
                }
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
}
