//! Wave instructions per second of one thread's CPU time. An argument selects kernels by name.

#[expect(dead_code, reason = "the tests use the rest")]
#[expect(
    clippy::cast_possible_truncation,
    reason = "hosts have 64-bit addresses"
)]
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use gcn_interp::{Arch, CodeCache, Schedule, Status, WorkGroup};
use support::{Ram, assemble, dispatch, output_of};

const ARCH: Arch = Arch::Gfx906;
const SAMPLES: usize = 5;
const SAMPLE_TIME: Duration = Duration::from_millis(100);

const SCALAR: &str = "
    s_add_u32 s4, s4, s3
    s_addc_u32 s5, s5, 0
    s_lshl_b64 s[6:7], s[4:5], 3
    s_xor_b32 s8, s6, s7
    s_mul_i32 s3, s8, 77";

const ARITHMETIC: &str = "
    v_add_co_u32 v2, vcc, s2, v0
    v_addc_co_u32 v3, vcc, 0, v3, vcc
    v_lshlrev_b32 v4, 3, v2
    v_mul_lo_u32 v4, v4, v2
    v_cvt_f64_i32 v[6:7], v4
    v_fma_f64 v[8:9], v[6:7], 0.5, v[6:7]
    v_add_f32 v10, 1.0, v10
    v_cmp_lt_f64 vcc, v[6:7], v[8:9]
    v_cndmask_b32 v5, v4, v2, vcc";

const COPY: &str = "
    global_load_dwordx2 v[2:3], v1, s[0:1]
    global_load_dword v4, v0, s[0:1] offset:2048
    global_store_dwordx2 v1, v[2:3], s[0:1] offset:1024
    global_store_dword v0, v4, s[0:1] offset:3072";

const REDUCTION: &str = "
    v_mov_b32 v2, v0 row_shr:1 bound_ctrl:1
    v_add_u32 v3, v2, v0
    v_mov_b32 v2, v3 row_bcast:15 row_mask:0xa
    v_add_u32_sdwa v0, v2, sext(v3) src0_sel:WORD_0 src1_sel:BYTE_1";

fn looped(setup: &str, body: &str) -> String {
    format!(
        "{setup}\n s_movk_i32 s2, 10000\n 1: {body}\n s_sub_u32 s2, s2, 1\n s_cbranch_scc0 1b\n s_endpgm"
    )
}

/// GCC's assembly for `kernels.c`. Debian has no C front end for GCN, so it goes by way of LTO.
fn compile_kernels() -> String {
    let directory = tempfile::tempdir().unwrap();
    let object = directory.path().join("kernels.o");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/kernels.c");
    output_of(
        Command::new("gcc-12")
            .args([
                "-O2",
                "-fno-pie",
                "-fopenmp",
                "-foffload=amdgcn-amdhsa",
                "-c",
                source,
                "-o",
            ])
            .arg(&object),
    );
    let flags = [
        "-march=gfx906",
        "-O2",
        "-fopenmp",
        "-foffload-abi=lp64",
        "-S",
        "-o",
        "-",
        "-xlto",
    ];
    let assembly = output_of(
        Command::new("x86_64-linux-gnu-accel-amdgcn-amdhsa-gcc-12")
            .args(flags)
            .arg(&object),
    );
    let is_needed = |line: &&str| !line.contains(".globl") && !line.contains(".amdgcn_target");
    String::from_utf8(assembly)
        .unwrap()
        .lines()
        .filter(is_needed)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Calls a function as GCC's convention has it: the argument, a stack and the lane numbers.
fn calling(function: &str, assembly: &str) -> String {
    format!(
        "s_mov_b64 s[24:25], s[0:1]\n s_add_u32 s16, s0, 0x10000\n s_mov_b32 s17, s1\n v_mov_b32 v1, v0
         s_call_b64 s[18:19], {function}\n s_endpgm\n {assembly}"
    )
}

fn thread_cpu_time() -> Duration {
    // Yielding makes the scheduler bring its account up to date.
    std::thread::yield_now();
    let statistics = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    Duration::from_nanos(statistics.split(' ').next().unwrap().parse().unwrap())
}

/// The median rate, in millions of instructions per second.
fn measure(source: &str) -> f64 {
    let (dispatch, mut ram, mut cache) = (
        dispatch(ARCH, 64),
        Ram::new(assemble(ARCH, source)),
        CodeCache::new(),
    );
    let mut rates = [(); SAMPLES].map(|()| {
        let (start, mut instructions) = (thread_cpu_time(), 0);
        loop {
            let goal = instructions + 2_000_000;
            while instructions < goal {
                let mut group = WorkGroup::new(&dispatch, [0; 3], 0, Schedule::default()).unwrap();
                let progress = group.run(&mut ram, &mut cache, u64::MAX);
                assert_eq!(progress.status, Status::Finished);
                instructions += progress.instructions;
            }
            let elapsed = thread_cpu_time() - start;
            if elapsed >= SAMPLE_TIME {
                break instructions as f64 / elapsed.as_secs_f64() / 1e6;
            }
        }
    });
    rates.sort_by(f64::total_cmp);
    rates[SAMPLES / 2]
}

fn main() {
    let compiled = compile_kernels();
    let offsets = |shift: u32| format!("v_lshlrev_b32 v0, {shift}, v0\n v_lshlrev_b32 v1, 1, v0");
    let kernels = [
        ("scalar ALU", looped("", SCALAR)),
        (
            "vector ALU, 1 lane",
            looped("s_mov_b64 exec, 1", ARITHMETIC),
        ),
        (
            "vector ALU, 40 lanes",
            looped("s_bfm_b64 exec, 40, 0", ARITHMETIC),
        ),
        ("vector ALU, 64 lanes", looped("", ARITHMETIC)),
        ("DPP and SDWA, 64 lanes", looped("", REDUCTION)),
        ("memory, 1 lane", looped("s_mov_b64 exec, 1", COPY)),
        ("memory, 64 consecutive lanes", looped(&offsets(2), COPY)),
        ("memory, 64 scattered lanes", looped(&offsets(6), COPY)),
        ("GCC: insertion sort", calling("sort", &compiled)),
        ("GCC: Mandelbrot set", calling("mandelbrot", &compiled)),
        ("GCC: vectorised triad", calling("triad", &compiled)),
    ];
    let filter = env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
        .unwrap_or_default();
    for (name, source) in kernels.iter().filter(|(name, _)| name.contains(&filter)) {
        println!("{name:<30} {:>6.1} M wave instructions/s", measure(source));
    }
}
