//! Decoding, compared with LLVM's.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use gcn_interp::{Arch, Family, WaveSize, decode, decode_for};
use goblin::archive::Archive;

use crate::support::{assemble_for, assemble_object, code_sections, llvm_target, output_of};

const S_NOP: u32 = 0xbf80_0000;

/// What LLVM makes of each instruction: its text, unless it finds none, and its length in words.
fn disassemble(
    arch: Arch,
    size: WaveSize,
    instructions: &[Vec<u32>],
) -> Vec<(Option<String>, usize)> {
    // A slot of four words each lets LLVM find its way back after words that it rejects.
    let slots = instructions
        .iter()
        .flat_map(|words| words.iter().copied().chain([S_NOP; 3]).take(4));
    let directory = tempfile::tempdir().unwrap();
    let (raw, object) = (
        directory.path().join("code"),
        directory.path().join("code.o"),
    );
    fs::write(&raw, slots.flat_map(u32::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assemble_object(
        arch,
        size,
        &format!(".incbin \"{}\"", raw.display()),
        &object,
    );
    let listing = output_of(
        Command::new("llvm-objdump-19")
            .arg("-dz")
            .args(llvm_target(arch, size))
            .arg(object),
    );
    let found: Vec<_> = String::from_utf8(listing)
        .unwrap()
        .lines()
        .filter_map(parse_slot)
        .collect();
    assert_eq!(found.len(), instructions.len());
    found
}

/// Parses a line such as `s_nop 0 // 0000000C: BF800000`, if it starts a slot.
fn parse_slot(line: &str) -> Option<(Option<String>, usize)> {
    let (text, encoding) = line.split_once("// ")?;
    let (address, words) = encoding.split_once(':')?;
    let length = words
        .split_whitespace()
        .take_while(|word| u32::from_str_radix(word, 16).is_ok())
        .count();
    let is_valid = !text.contains(".long") && !text.contains("/*") && !words.contains(';');
    u64::from_str_radix(address, 16)
        .ok()?
        .is_multiple_of(16)
        .then(|| (is_valid.then(|| text.trim().to_owned()), length))
}

/// Splits assembly into tokens, without the differences that have no meaning.
fn tokens(text: &str) -> Vec<String> {
    let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
    let mut tokens = vec![mnemonic.trim_end_matches("_e32").to_owned()];
    // LLVM has a syntax of its own for each of these immediates.
    let symbolic = [
        "s_waitcnt",
        "s_delay_alu",
        "s_sendmsg",
        "s_getreg",
        "s_setreg",
        "s_set_gpr_idx_on",
        "s_version",
    ];
    if symbolic.iter().any(|start| mnemonic.starts_with(start)) {
        return tokens;
    }
    for token in operands.split([' ', ',']).filter(|token| !token.is_empty()) {
        let token = token.trim_end_matches(".l");
        let number = token
            .strip_prefix("0x")
            .map_or(token.parse().ok(), |digits| {
                i64::from_str_radix(digits, 16).ok()
            });
        match token {
            "glc" | "sc0" if mnemonic.contains("atomic") => tokens.push("glc".to_owned()),
            "glc" | "slc" | "dlc" | "scc" | "sc0" | "sc1" | "nt" => {}
            "null" if mnemonic.starts_with("s_load") || mnemonic.starts_with("s_buffer") => {
                tokens.push("0".to_owned())
            }
            _ => tokens.push(number.map_or(token.to_owned(), |number| (number as u32).to_string())),
        }
    }
    tokens
}

fn assert_no_differences(differences: &[String]) {
    assert!(
        differences.is_empty(),
        "{} differences:\n{}",
        differences.len(),
        differences[..differences.len().min(40)].join("\n")
    );
}

fn difference(
    arch: Arch,
    size: WaveSize,
    words: &[u32],
    (theirs, length): &(Option<String>, usize),
) -> Option<String> {
    let ours = decode_for(arch, size, words).unwrap();
    let agrees = ours.words().len() == *length
        && theirs.as_deref().map(tokens) == Some(tokens(&ours.to_string()));
    (!agrees).then(|| {
        format!("{arch} {words:08x?}: we read `{ours}`, LLVM {theirs:?} of {length} words")
    })
}

/// Decodes all the code in a directory of libraries, and checks each distinct instruction.
fn check_libraries(arch: Arch, directory: &Path) {
    let entries = fs::read_dir(directory).unwrap_or_else(|error| {
        panic!("{}: {error}; run `cargo xtask setup`", directory.display())
    });
    let mut sections = Vec::new();
    for path in entries.map(|entry| entry.unwrap().path()) {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("o") => sections.extend(code_sections(&fs::read(&path).unwrap())),
            Some("a") => {
                let bytes = fs::read(&path).unwrap();
                let archive = Archive::parse(&bytes).unwrap();
                let members = (0..archive.len()).filter_map(|index| archive.get_at(index));
                sections.extend(members.flat_map(|member| {
                    code_sections(&bytes[member.offset as usize..][..member.size()])
                }));
            }
            _ => {}
        }
    }
    let (mut distinct, mut count) = (HashSet::new(), 0);
    for mut rest in sections.iter().map(Vec::as_slice) {
        while !rest.is_empty() {
            let instruction = decode(arch, rest)
                .unwrap_or_else(|error| panic!("{:08x?}: {error}", &rest[..rest.len().min(2)]));
            distinct.insert(rest.split_off(..instruction.words().len()).unwrap());
            count += 1;
        }
    }
    assert!(
        count > 1_000_000,
        "only {count} instructions in {}",
        directory.display()
    );
    let distinct: Vec<_> = distinct.into_iter().map(<[u32]>::to_vec).collect();
    println!("{count} instructions, {} distinct", distinct.len());
    let listing = disassemble(arch, WaveSize::Wave64, &distinct);
    assert_no_differences(
        &distinct
            .iter()
            .zip(&listing)
            .filter_map(|(words, theirs)| difference(arch, WaveSize::Wave64, words, theirs))
            .collect::<Vec<_>>(),
    );
}

fn gcc_12_libraries(multilib: &str) -> PathBuf {
    Path::new("/usr/lib/gcc/x86_64-linux-gnu/12/accel/amdgcn-amdhsa").join(multilib)
}

fn gcc_16_libraries(multilib: &str) -> PathBuf {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let user_cache =
        || variable("XDG_CACHE_HOME").unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
    let cache =
        variable("GCN_TEST_CACHE").unwrap_or_else(|| user_cache().join("libgomp-plugin-gcn"));
    cache
        .join("roots/forky/usr/lib/gcc/x86_64-linux-gnu/16/accel/amdgcn-amdhsa")
        .join(multilib)
}

#[test]
fn gcc_12_gfx900() {
    check_libraries(Arch::Gfx900, &gcc_12_libraries("gfx900"));
}

#[test]
fn gcc_12_gfx906() {
    check_libraries(Arch::Gfx906, &gcc_12_libraries("gfx906"));
}

#[test]
fn gcc_16_gfx9_generic() {
    check_libraries(Arch::Gfx900, &gcc_16_libraries("gfx9-generic"));
}

#[test]
fn gcc_16_gfx908() {
    check_libraries(Arch::Gfx908, &gcc_16_libraries("gfx908"));
}

#[test]
fn gcc_16_gfx90a() {
    check_libraries(Arch::Gfx90a, &gcc_16_libraries(""));
}

#[test]
fn gcc_16_gfx9_4_generic() {
    check_libraries(Arch::Gfx942, &gcc_16_libraries("gfx9-4-generic"));
}

#[test]
fn gcc_16_gfx10_3_generic() {
    check_libraries(Arch::Gfx1030, &gcc_16_libraries("gfx10-3-generic"));
}

#[test]
fn gcc_16_gfx11_generic() {
    check_libraries(Arch::Gfx1100, &gcc_16_libraries("gfx11-generic"));
}

/// An encoding: its fixed bits, where its opcode lies, how many it has, and ways to fill in the
/// other fields. LLVM insists on zeros in unused fields, so only some fit any one opcode.
struct Encoding(u32, u32, u32, Vec<[u32; 2]>);

fn encodings(family: Family) -> Vec<Encoding> {
    let by_family = |values: [u32; 3]| values[family as usize];
    let off = by_family([0x7f, 0x7d, 0x7c]);
    // Every subset of the given fields.
    let subsets = |fields: &[[u32; 2]]| {
        fields.iter().fold(vec![[0, 0]], |sets, [a, b]| {
            sets.iter()
                .flat_map(|&[c, d]| [[c, d], [a | c, b | d]])
                .collect()
        })
    };
    let (v2, v4, v6, s12) = (258, 260, 262, 12);
    let vop3 = |sources: &[u32], first| {
        sources
            .iter()
            .map(|&second| [first, second])
            .collect::<Vec<_>>()
    };
    let sources = [
        0,
        v2,
        v2 | v4 << 9,
        v2 | v4 << 9 | v6 << 18,
        v2 | s12 << 9,
        s12 | 129 << 9,
        v2 | v4 << 9 | s12 << 18,
        v2 | s12 << 9 | s12 << 18,
    ];
    let flat = |segment: u32, saddr: u32| {
        let fields = subsets(&[[1 << by_family([16, 16, 14]), 0], [0, 4 << 8], [0, 6 << 24]]);
        Encoding(
            0xdc00_0000 | segment << by_family([14, 14, 16]) | 24,
            18,
            128,
            fields
                .into_iter()
                .map(|[a, b]| [a, b | 2 | saddr << 16])
                .collect(),
        )
    };
    let dual = [
        [v2 | 4 << 9, 259 | 7 << 9],
        [v2, 259 | 7 << 9],
        [v2 | 4 << 9, 259],
    ];
    let dual = dual.map(|[x, y]| [x, 8 << 24 | 5 << 17 | y]).to_vec();
    let duals = if family == Family::Gfx11 { 16 } else { 0 };
    vec![
        Encoding(0xc808_0000, 22, duals, dual.clone()),
        Encoding(0xc8c0_0000, 17, 2 * duals, dual),
        Encoding(0x8000_0000, 23, 96, vec![[8 << 16 | 4 << 8 | 2, 0]]),
        Encoding(0xb000_0000, 23, 29, subsets(&[[8 << 16, 0], [0x1234, 0]])),
        Encoding(0xbe80_0000, 8, 256, subsets(&[[8 << 16, 0], [2, 0]])),
        Encoding(0xbf00_0000, 16, 128, vec![[4 << 8 | 2, 0]]),
        Encoding(0xbf80_0000, 16, 128, vec![[0, 0]]),
        Encoding(
            by_family([0xc000_0000, 0xf400_0000, 0xf400_0000]),
            18,
            256,
            subsets(&[
                [16 << 6, 0],
                [
                    by_family([1 << 17, 0, 0]) | 2,
                    by_family([0, off, off]) << 25 | 24,
                ],
            ]),
        ),
        Encoding(0x0000_0000, 25, 62, vec![[8 << 17 | 4 << 9 | v2, 0x1234]]),
        Encoding(0x7c00_0000, 17, 256, vec![[4 << 9 | v2, 0]]),
        Encoding(0x7e00_0000, 9, 256, vec![[0, 0], [8 << 17 | v2, 0]]),
        Encoding(
            by_family([0xd000_0000, 0xd400_0000, 0xd400_0000]),
            16,
            by_family([0x380, 0x400, 0x400]),
            vop3(&sources, 8),
        ),
        Encoding(
            by_family([0xd380_0000, 0xcc00_0000, 0xcc00_0000]),
            16,
            128,
            [
                vop3(&sources.map(|sources| sources | 3 << 27), 1 << 14 | 8),
                vec![[0, v2 | v4 << 9 | 128 << 18]],
            ]
            .concat(),
        ),
        Encoding(
            0xd800_0000,
            by_family([17, 18, 18]),
            256,
            subsets(&[[0, 2], [0, 4 << 8], [0, 6 << 16], [0, 8 << 24]]),
        ),
        flat(0, by_family([0, off, off])),
        flat(1, off | by_family([0, 0, 0x80])),
        flat(2, off),
        Encoding(
            0xe000_0000,
            18,
            by_family([128, 256, 256]),
            subsets(&[
                [
                    by_family([1 << 12, 1 << 12, 0]) | 24,
                    by_family([0, 0, 1 << 22]) | 2 | 4 << 8 | 2 << 16 | s12 << 24,
                ],
                [1 << 14, 0],
            ]),
        ),
    ]
}

/// Tries every opcode of every encoding. What we know, LLVM must know for the same GPU and read
/// alike; what only LLVM knows must be in the list of unsupported instructions.
#[test]
fn every_opcode_on_every_gpu() {
    let (mut differences, mut unsupported) = (Vec::new(), BTreeSet::new());
    let rdna = Arch::DISTINCT
        .into_iter()
        .filter(|arch| arch.features().is_rdna());
    let wide = Arch::DISTINCT.map(|arch| (arch, WaveSize::Wave64));
    for (arch, size) in wide
        .into_iter()
        .chain(rdna.map(|arch| (arch, WaveSize::Wave32)))
    {
        let opcodes: Vec<Vec<Vec<u32>>> = encodings(arch.features().family)
            .iter()
            .flat_map(|Encoding(fixed, shift, count, fillings)| {
                (0..*count).map(move |opcode| {
                    fillings
                        .iter()
                        .map(|&[first, second]| {
                            vec![fixed | opcode << shift | first, second, 0x1234]
                        })
                        .collect()
                })
            })
            .collect();
        let mut listing = disassemble(arch, size, &opcodes.concat()).into_iter();
        for fillings in &opcodes {
            let (ours, others): (Vec<_>, Vec<_>) = fillings
                .iter()
                .zip(listing.by_ref())
                .partition(|(words, _)| decode_for(arch, size, words).is_ok());
            let compared: Vec<_> = ours
                .iter()
                .map(|(words, theirs)| difference(arch, size, words, theirs))
                .collect();
            if compared.is_empty() {
                let names = others
                    .iter()
                    .filter_map(|(_, (text, _))| Some(tokens(text.as_ref()?).swap_remove(0)));
                unsupported.extend(names);
            } else if compared.iter().all(Option::is_some) {
                differences.extend(compared.into_iter().flatten().last());
            }
        }
    }
    // The hardware has this form, but LLVM 19 does not.
    differences.retain(|it| !it.contains("`v_mov_b16_e64"));
    assert_no_differences(&differences);
    let patterns: Vec<_> = include_str!("unsupported.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_whitespace)
        .collect();
    let unlisted: Vec<_> = unsupported
        .iter()
        .filter(|name| !patterns.iter().any(|pattern| name.contains(pattern)))
        .collect();
    assert!(
        unlisted.is_empty(),
        "not decoded, and not listed as unsupported: {unlisted:?}"
    );
    let stale: Vec<_> = patterns
        .iter()
        .filter(|pattern| !unsupported.iter().any(|name| name.contains(*pattern)))
        .collect();
    assert!(
        stale.is_empty(),
        "listed as unsupported, but decoded: {stale:?}"
    );
}

#[test]
fn modifiers_and_addressing_forms_print_as_written() {
    for section in include_str!("forms.txt").split('@').skip(1) {
        let (name, source) = section.split_once('\n').unwrap();
        let arch = Arch::ALL.into_iter().find(|it| it.name() == name).unwrap();
        let size = if arch.features().is_rdna() {
            WaveSize::Wave32
        } else {
            WaveSize::Wave64
        };
        let code = assemble_for(arch, size, source);
        let mut rest = code.as_slice();
        for line in source.lines() {
            let instruction =
                decode_for(arch, size, rest).unwrap_or_else(|error| panic!("{line}: {error}"));
            assert_eq!(instruction.to_string(), line);
            rest = &rest[instruction.words().len()..];
        }
    }
}
