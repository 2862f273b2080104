//! The analysis and our own machine code, against LLVM's assembler for each generation.

use std::process::Command;

use super::decode::{Operation, decode, register};
use super::{CodeProfile, Image, StackGrowth, guard_kernel, own_stack};
use crate::isa::Generation;

const PROCESSORS: [(&str, Generation); 4] = [
    ("gfx906", Generation::Gfx9),
    ("gfx90a", Generation::Gfx9),
    ("gfx1030", Generation::Gfx10),
    ("gfx1100", Generation::Gfx11),
];

/// Shorthands for what GCC writes.
const MACROS: &str = r"
    .macro function name, frame
    .text
    .p2align 8
    .globl \name
    .protected \name
    .type \name,@function
    \name: s_add_u32 s16, s16, \frame
    .endm
    .macro address low, high, name
    s_getpc_b64 s[\low:\high]
    s_add_u32 s\low, s\low, \name@rel32@lo+4
    s_addc_u32 s\high, s\high, \name@rel32@hi+12
    .endm
    .macro call name
    address 2, 3, \name
    s_swappc_b64 s[18:19], s[2:3]
    .endm
    .macro return
    s_setpc_b64 s[18:19]
    .endm
";

fn run(command: &mut Command) {
    let output = command.output();
    let output = output.expect("LLVM's tools are needed: run `cargo xtask test`");
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaints}");
}

/// A linked image. `;` separates lines.
fn link(processor: &str, source: &str) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    let path = |name| dir.path().join(name);
    std::fs::write(
        path("a.s"),
        format!("{MACROS}{}", source.replace(';', "\n")),
    )
    .unwrap();
    run(Command::new("llvm-mc-19")
        .args(["--triple=amdgcn-amd-amdhsa", "--mattr=+wavefrontsize64"])
        .args([
            "--amdhsa-code-object-version=4",
            "--filetype=obj",
            "--mcpu",
            processor,
            "-o",
            "a.o",
            "a.s",
        ])
        .current_dir(&dir));
    // This is the LLD that GCC 12's offload compiler brings.
    run(Command::new("/usr/amdgcn-amdhsa/bin/ld")
        .args(["-shared", "a.o", "-o", "a.so"])
        .current_dir(&dir));
    std::fs::read(path("a.so")).unwrap()
}

fn words(processor: &str, source: &str) -> Vec<u32> {
    let elf = link(processor, &format!(".globl start; start:; {source}; end:"));
    let image = Image::parse_as_loaded(&elf).unwrap();
    let [start, end] = ["start", "end"].map(|name| image.symbol(name).unwrap().offset);
    let code = super::File::parse(&elf).unwrap().loaded_bytes(start);
    let words = code.unwrap()[..end - start].as_chunks().0.iter();
    words.map(|&word| u32::from_le_bytes(word)).collect()
}

/// An image with the kernel `k`, whose frame has one byte and whose body starts `source`.
fn with_kernel(processor: &str, source: &str) -> Vec<u8> {
    let descriptor = ".rodata; .globl k.kd; k.kd: .quad 0, 0, k@rel64+16, 0, 0, 0, 0, 0";
    link(processor, &format!("{descriptor}; function k, 1; {source}"))
}

/// The kernel's profile, which has to be the same for every processor.
#[track_caller]
fn profile(source: &str) -> CodeProfile {
    let profiles = PROCESSORS.map(|(processor, _)| {
        let image = Image::parse(&with_kernel(processor, source)).unwrap();
        image.kernel("k").unwrap().profile
    });
    assert_eq!(profiles, [profiles[0]; 4]);
    profiles[0]
}

#[track_caller]
fn bound(source: &str) -> Option<usize> {
    let profile = profile(source);
    (profile.growth == StackGrowth::None).then_some(profile.deepest_frames)
}

#[test]
fn the_deepest_chain_counts_and_a_diamond_is_no_recursion() {
    let diamond = "call a; call b; s_endpgm
        function a, 10; call c; return
        function b, 100; call c; return
        function c, 1000; s_sub_u32 s16, s16, 1000; return";
    assert_eq!(bound(diamond), Some(1101));
    assert_eq!(profile(diamond).longest_unwritten_stretch(), 1100);
}

#[test]
fn recursion_and_growing_frames_have_no_bound() {
    for body in [
        "call a",
        "call b",
        "s_add_u32 s16, s16, s2",
        "s_mov_b64 s[16:17], s[32:33]",
        "v_readlane_b32 s16, v4, 0",
        "again: s_add_u32 s16, s16, 64; s_cbranch_scc1 again",
        // No instruction of any generation.
        ".long 0xfc000000",
    ] {
        let source = format!(
            "call a; s_endpgm; function a, 8; {body}; return; function b, 8; call a; return"
        );
        assert_eq!(bound(&source), None, "{body}");
    }
}

#[test]
fn an_address_is_followed_through_loops_moves_and_far_branches() {
    let source = "address 32, 33, a; s_cbranch_scc1 again; address 32, 33, b
        again: s_mov_b64 s[34:35], s[32:33]; s_swappc_b64 s[18:19], s[34:35]
        s_cbranch_vccz out; address 20, 21, again; s_setpc_b64 s[20:21]
        out: s_endpgm
        function a, 10; return
        function b, 100; return";
    assert_eq!(bound(source), Some(101));
}

#[test]
fn a_register_that_is_overwritten_on_any_path_makes_the_call_indirect() {
    let with = |instruction: &str| {
        format!(
            "address 34, 35, a; again: s_swappc_b64 s[18:19], s[34:35]; {instruction}
            s_cbranch_scc1 again; s_endpgm
            function a, 10; return
            function big, 5000; return
            .data; .quad big"
        )
    };
    assert_eq!(bound(&with("v_readlane_b32 s36, v4, 0")), Some(11));
    for instruction in [
        "v_readlane_b32 s34, v4, 0",
        "v_readfirstlane_b32 s34, v4",
        "s_load_dwordx2 s[34:35], s[2:3], 0",
        "s_load_dwordx4 s[32:35], s[2:3], 0",
        "s_cselect_b64 s[34:35], s[2:3], s[12:13]",
        "s_movk_i32 s34, 0",
        "s_mov_b32 s34, s37",
        "s_add_u32 s34, s34, 8",
        "v_cmp_eq_u32_e64 s[34:35], v0, v1",
        "v_add_co_u32_e64 v0, s[34:35], v0, v1",
        "v_mad_u64_u32 v[0:1], s[34:35], v0, v1, v[2:3]",
    ] {
        let found = profile(&with(instruction));
        assert_eq!(found.growth, StackGrowth::Unlimited, "{instruction}");
        assert_eq!(found.deepest_frames, 5011, "{instruction}");
        assert!(found.longest_unwritten_stretch() >= 5000, "{instruction}");
    }
}

#[test]
fn a_constant_is_never_taken_for_an_instruction() {
    // It is `s_add_u32 s16, s16, s2`.
    let source = "s_mov_b32 s2, 0x80100210; v_mov_b32 v0, 0x80100210; s_cmp_eq_u32 s2, 0x80100210
        v_add_f32 v0, 0x80100210, v0; s_endpgm";
    assert_eq!(bound(source), Some(1));
}

#[test]
fn instructions_with_extra_words_have_their_length() {
    let cases = [
        ("gfx906", "v_madak_f32 v0, v1, v2, 0x1234"),
        ("gfx906", "v_mov_b32_sdwa v0, v1 src0_sel:BYTE_1"),
        ("gfx906", "v_mov_b32_dpp v0, v1 row_shr:1"),
        ("gfx906", "s_setreg_imm32_b32 hwreg(1), 0x1234"),
        ("gfx1030", "v_fmaak_f32 v0, v1, v2, 0x1234"),
        ("gfx1030", "v_mov_b32_dpp v0, v1 dpp8:[0,1,2,3,4,5,7,6]"),
        ("gfx1030", "v_fma_f32 v0, v1, v2, 0x1234"),
        ("gfx1030", "v_pk_add_u16 v0, v1, 0x1234"),
        ("gfx1030", "s_setreg_imm32_b32 hwreg(1), 0x1234"),
        ("gfx1100", "v_add_co_ci_u32 v0, vcc, v1, v2, vcc"),
        ("gfx1100", "v_fmamk_f32 v0, v1, 0x1234, v2"),
        ("gfx1100", "v_fma_f32_e64_dpp v0, v1, v2, v3 row_shr:1"),
        ("gfx1100", "s_setreg_imm32_b32 hwreg(1), 0x1234"),
    ];
    for (processor, instruction) in cases {
        let generation = PROCESSORS.iter().find(|it| it.0 == processor).unwrap().1;
        let words = words(processor, instruction);
        let decoded = decode(generation, [words[0], *words.get(1).unwrap_or(&0)]).unwrap();
        assert_eq!(decoded.words, words.len(), "{instruction}");
    }
    let compare = words(
        "gfx906",
        "v_cmp_eq_u32_sdwa s[34:35], v0, v1 src0_sel:BYTE_0",
    );
    let decoded = decode(Generation::Gfx9, [compare[0], compare[1]]).unwrap();
    assert!(matches!(decoded.operation, Operation::Other { writes, .. } if writes == register(34)));
}

#[test]
fn a_parallel_body_runs_on_top_of_libgomp() {
    let with_runner = |name: &str, linkage: &str| {
        format!(
            "call gomp_gcn_enter_kernel; address 24, 25, k._omp_fn.1; call {name}; s_endpgm
            function k._omp_fn.1, 1000; return
            function gomp_gcn_enter_kernel, 10; s_swappc_b64 s[18:19], s[32:33]; return
            {linkage}; .type {name},@function
            {name}: s_add_u32 s16, s16, 100; s_swappc_b64 s[18:19], s[24:25]; return"
        )
    };
    let libgomps = ".globl GOMP_parallel; .protected GOMP_parallel";
    assert_eq!(bound(&with_runner("GOMP_parallel", libgomps)), Some(1101));
    // The program's own functions get no such trust, whatever they are called.
    assert_eq!(bound(&with_runner("GOMP_parallel", "")), None);
    let own = ".globl GOMP_parallel_r; .protected GOMP_parallel_r";
    assert_eq!(bound(&with_runner("GOMP_parallel_r", own)), None);
}

#[test]
fn exit_is_found_behind_a_pointer() {
    let source = "address 24, 25, quit; call apply; s_endpgm
        function apply, 8; s_swappc_b64 s[18:19], s[24:25]; return
        function quit, 8; call exit
        function exit, 8; s_endpgm";
    assert!(profile(source).calls_exit);
    assert!(!profile(&source.replace("address 24, 25, quit", "")).calls_exit);
}

#[test]
fn a_long_chain_of_calls_takes_little_host_stack() {
    const LENGTH: usize = 20_000;
    let link = |n| format!("call f{n}; return; function f{n}, 8;");
    let chain: String = (0..LENGTH).map(link).collect();
    let elf = with_kernel("gfx906", &format!("{chain} return"));
    let small = std::thread::Builder::new().stack_size(64 << 10);
    let parse = move || Image::parse(&elf).unwrap().kernel("k").unwrap().profile;
    let profile = small.spawn(parse).unwrap().join().unwrap();
    assert_eq!(profile.growth, StackGrowth::None);
    assert_eq!(profile.deepest_frames, 1 + 8 * LENGTH);
}

#[test]
fn a_recorded_image_keeps_its_layout_with_or_without_our_segment() {
    let original = with_kernel("gfx906", "s_endpgm");
    let guard_kernel = |image: &Image| image.kernel("k").unwrap().guard_kernel_offset;
    let loaded = Image::parse(&original).unwrap();
    let recorded = Image::parse_as_loaded(loaded.elf()).unwrap();
    assert_eq!(recorded.memory_size(), loaded.memory_size());
    assert_eq!(
        guard_kernel(&recorded),
        Some(guard_kernel(&loaded).unwrap())
    );

    let plain = Image::parse_as_loaded(&original).unwrap();
    assert_eq!((&**plain.elf(), guard_kernel(&plain)), (&*original, None));
}

#[test]
fn the_guard_kernel_is_what_its_comments_say() {
    let source = "s_load_dwordx8 s[4:11], s[0:1], 0x0; v_lshlrev_b32 v0, 3, v0
        s_waitcnt lgkmcnt(0); s_mul_i32 s2, s2, s6; s_add_u32 s4, s4, s2; s_addc_u32 s5, s5, 0
        next: s_sub_u32 s7, s7, 0x200; s_cbranch_scc1 last; v_or_b32 v1, s7, v0
        s_cmp_lg_u64 s[8:9], 0; s_cbranch_scc1 check; v_mov_b32 v2, s10; v_mov_b32 v3, s11
        global_store_dwordx2 v1, v[2:3], s[4:5]; s_branch next
        check: global_load_dwordx2 v[2:3], v1, s[4:5]; s_waitcnt vmcnt(0)
        v_cmp_ne_u64 vcc, s[10:11], v[2:3]; s_cbranch_vccz next
        v_mov_b32 v1, 0; global_store_dword v1, v1, s[8:9]
        last: s_endpgm";
    for (processor, generation) in PROCESSORS.into_iter().chain([("gfx942", Generation::Gfx9)]) {
        assert_eq!(guard_kernel::code(generation), words(processor, source));
    }
}

#[test]
fn the_entry_routine_is_what_its_comments_say() {
    let source = "s_load_dword s2, s[4:5], 0x14; s_load_dword s3, s[8:9], 0x34
        s_load_dwordx2 s[0:1], s[8:9], 0x28; v_readfirstlane_b32 s11, v2; s_waitcnt lgkmcnt(0)
        s_mul_i32 s2, s2, s10; s_add_u32 s11, s11, s2; s_mul_i32 s11, s11, s3
        s_add_u32 s4, s8, 64; s_addc_u32 s5, s9, 0
        s_getpc_b64 s[2:3]; base: s_sub_u32 s2, s2, 0x1000 + base - start; s_subb_u32 s3, s3, 0
        s_setpc_b64 s[2:3]";
    for processor in ["gfx900", "gfx906", "gfx908"] {
        assert_eq!(
            own_stack::code(0x3000, 0x2000).unwrap(),
            words(processor, source)
        );
    }
}
