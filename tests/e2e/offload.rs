//! Ordinary programs give the right answers: with both plugins, and under every libgomp.

use rstest::rstest;

use crate::support::{Gcc, Gcc14, Gcc15, Gcc16, Plugin, Program, Run};

/// The programs under `offload/` that need one device and work with GCC's plugin too.
const PROGRAMS: [&str; 14] = [
    "loops.c",
    "reductions.c",
    "simd.c",
    "atomics.c",
    "libm.c",
    "globals.c",
    "heap.c",
    "printf.c",
    "nowait.c",
    "copies.c",
    "constructors.cc",
    "io.f90",
    "acc_loops.c",
    "acc_stencil.f90",
];

/// GCC's plugin has races between async queues.
const SEVERAL_QUEUES: &str = "acc_queues.c";

fn program(name: &str) -> Program {
    let path = format!("offload/{name}");
    if name.starts_with("acc_") {
        Program::openacc(&path)
    } else {
        Program::openmp(&path)
    }
}

fn expected_output(name: &str) -> String {
    match name {
        "printf.c" => format!(
            "host first\n\
             device -42 2.500 text 0x10000000000 100%\n\
             the host starts a line, the device ends it\n\
             host again\n\
             {:0300}\n\
             PASS\n",
            -42
        ),
        "io.f90" => "host first\ndevice 100 338350.00\n list         100\nPASS\n".into(),
        "constructors.cc" => "PASS\ndevice destructor after 1 constructor\n".into(),
        _ => "PASS\n".into(),
    }
}

/// Checks every program that `plugin` can run, as `prepare` sets it up.
fn check_all(plugin: Plugin, prepare: impl Fn(Program) -> Run) {
    let extra = (plugin == Plugin::Ours).then_some(SEVERAL_QUEUES);
    for name in PROGRAMS.into_iter().chain(extra) {
        prepare(program(name))
            .plugin(plugin)
            .env("GFORTRAN_UNBUFFERED_PRECONNECTED", "y")
            .pass()
            .assert_stdout(&expected_output(name));
    }
}

#[rstest]
fn programs_pass(
    #[values(Plugin::Ours, Plugin::Stock)] plugin: Plugin,
    #[values("-O0", "-O2", "-O3")] level: &str,
) {
    check_all(plugin, |program| program.flag(level).run());
}

#[rstest]
fn programs_pass_on_emulated_gfx900(#[values(Plugin::Ours, Plugin::Stock)] plugin: Plugin) {
    check_all(plugin, |program| program.isa("gfx900").run());
}

#[rstest]
fn two_emulated_devices(
    #[values(Plugin::Ours, Plugin::Stock)] plugin: Plugin,
    #[values("-O0", "-O2", "-O3")] level: &str,
) {
    let program = program("two_devices.c").flag(level);
    program.run().plugin(plugin).devices(2).pass();
}

#[test]
fn default_launch_sizes_suit_a_large_gpu() {
    for name in ["loops.c", "acc_loops.c"] {
        program(name).run().on_large_gpu().pass();
    }
}

/// Without this, every other test here could be passing on the host.
#[test]
fn programs_fail_on_the_host() {
    for name in PROGRAMS
        .into_iter()
        .chain([SEVERAL_QUEUES, "two_devices.c"])
    {
        let outcome = program(name).run().without_gpu().finish();
        outcome.assert_says(&["ran on the host"]);
        outcome.check(outcome.status != 0, "expected a failure");
    }
}

mod emulated_isas {
    use super::*;

    #[rstest]
    #[case::gfx908(Gcc14, "gfx908", "gfx908")]
    #[case::gfx90a(Gcc15, "gfx90a", "gfx90a")]
    #[case::gfx9_generic(Gcc16, "gfx9-generic", "gfx906")]
    #[case::gfx9_4_generic(Gcc16, "gfx9-4-generic", "gfx942")]
    fn programs_pass(#[case] compiler: Gcc, #[case] image: &str, #[case] gpu: &str) {
        for name in ["loops.c", "simd.c", "printf.c", "acc_loops.c"] {
            let run = program(name).compiler(compiler).isa(image).run();
            run.emulator(["--arch", gpu])
                .pass()
                .assert_stdout(&expected_output(name));
        }
    }
}
