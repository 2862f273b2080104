//! Ordinary programs give the right answers: with both plugins, and under every libgomp.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16, Plugin, Program, Root, Run};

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

/// Without SVM, ROCr 6 pins host pages as ROCr 5 does, and cannot pin read-only ones.
#[rstest]
fn copies_work_without_svm(#[values(Gcc16)] compiler: Gcc) {
    for name in ["offload/copies.c", "features/rectangles.c"] {
        Program::openmp(name)
            .compiler(compiler)
            .run()
            .env("HSA_USE_SVM", "0")
            .pass();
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

/// Each libgomp with the images of its own release, and of every older one.
mod matrix {
    use super::*;

    #[rstest]
    fn images_run_under_libgomp(
        #[values(
            (Gcc12, 12), (Gcc12, 13), (Gcc12, 14), (Gcc12, 15), (Gcc12, 16),
            (Gcc13, 13), (Gcc13, 14), (Gcc13, 15), (Gcc13, 16),
            (Gcc14, 14), (Gcc14, 15), (Gcc14, 16),
            (Gcc15, 15), (Gcc15, 16),
            (Gcc16, 16),
        )]
        pair: (Gcc, u32),
    ) {
        let (compiler, libgomp) = pair;
        check_all(Plugin::Ours, |program| {
            program.compiler(compiler).run().libgomp(libgomp)
        });
    }

    #[rstest]
    #[ignore = "Debian's snapshots come and go; see `cargo xtask test --snapshot`"]
    fn images_run_under_the_snapshot(
        #[values(
            (Gcc12, Plugin::Ours), (Gcc13, Plugin::Ours), (Gcc14, Plugin::Ours),
            (Gcc15, Plugin::Ours), (Gcc16, Plugin::Ours), (Gcc16, Plugin::Stock),
        )]
        pair: (Gcc, Plugin),
    ) {
        let (compiler, plugin) = pair;
        check_all(plugin, |program| {
            program.compiler(compiler).run().snapshot()
        });
    }

    #[rstest]
    fn images_run_on_rocr_6_1(#[values(Gcc12, Gcc13)] compiler: Gcc) {
        check_all(Plugin::Ours, |program| {
            program.compiler(compiler).run().root(Root::Trixie)
        });
    }

    #[rstest]
    fn the_newest_stock_plugin_passes_too(#[values(Gcc16)] compiler: Gcc) {
        check_all(Plugin::Stock, |program| program.compiler(compiler).run());
    }

    #[rstest]
    fn two_emulated_devices(
        #[values((Gcc12, 13), (Gcc12, 16), (Gcc13, 13), (Gcc14, 14), (Gcc15, 15), (Gcc16, 16))]
        pair: (Gcc, u32),
    ) {
        let (compiler, libgomp) = pair;
        let program = program("two_devices.c").compiler(compiler);
        program.run().libgomp(libgomp).devices(2).pass();
    }

    /// Releases 14 to 16 share an image format, so libgomp also accepts a newer image.
    #[rstest]
    fn a_newer_image_runs_under_libgomp_14(#[values(Gcc15, Gcc16)] compiler: Gcc) {
        program("globals.c")
            .compiler(compiler)
            .run()
            .libgomp(14)
            .pass();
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
