//! Device code in shared libraries, unusual ways to link libgomp, and restarts of the device.

use std::path::PathBuf;

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16, Program};

/// A library whose function `NAME_next` counts up from `first` on the device.
fn library(compiler: Gcc, isa: &str, name: &str, first: u32) -> PathBuf {
    Program::openmp("libraries/library.c")
        .compiler(compiler)
        .isa(isa)
        .shared()
        .flag(format!("-DNAME={name}_next"))
        .flag(format!("-DFIRST={first}"))
        .build()
}

fn first_library(for_program: &Program, compiler: Gcc) -> PathBuf {
    library(compiler, &for_program.target_isa(), "first", 1000)
}

#[rstest]
fn images_keep_their_state_through_any_order(
    #[values((Gcc12, 12), (Gcc12, 16), (Gcc13, 13), (Gcc14, 14), (Gcc15, 15), (Gcc16, 16))] pair: (
        Gcc,
        u32,
    ),
) {
    let (compiler, libgomp) = pair;
    let program = Program::openmp("libraries/any_order.c").compiler(compiler);
    let isa = program.target_isa();
    program
        .flag(library(compiler, &isa, "linked", 3000))
        .run()
        .libgomp(libgomp)
        .arg(library(compiler, &isa, "first", 1000))
        .arg(library(compiler, &isa, "second", 2000))
        .pass();
}

#[test]
fn images_of_different_compilers_share_an_emulated_device() {
    Program::openmp("libraries/any_order.c")
        .compiler(Gcc16)
        .isa("gfx9-generic")
        .flag(library(Gcc14, "gfx906", "linked", 3000))
        .run()
        .emulator(["--arch", "gfx906"])
        .arg(library(Gcc12, "gfx906", "first", 1000))
        .arg(library(Gcc13, "gfx906", "second", 2000))
        .pass();
}

#[rstest]
fn libgomp_may_be_loaded_locally(#[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    let program = Program::host("libraries/interpreter.c").compiler(compiler);
    let run = program.run().arg(first_library(&program, compiler));
    run.libgomp(compiler.release()).pass();
}

/// The recorder reads a kernel's image when its turn comes, which here is after `dlclose`.
#[rstest]
fn queued_kernels_outlive_their_library(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = |name| Program::openacc(name).compiler(compiler);
    let library = program("libraries/queueing_library.c").shared().build();
    let run = program("libraries/early_close.c").run().arg(library);
    run.clone().pass();
    let run = run.env("GCN_RECORD", "recording");
    let outcome = run.env("GCN_RECORD_KERNEL", "queue_work._omp_fn.1").pass();
    let launch = outcome.dir().join("recording/launch-000001.json");
    outcome.check(launch.exists(), "the kernel was not recorded");
}

#[test]
fn a_librarys_own_acc_create_gets_its_calls_untouched() {
    let source = || Program::host("libraries/namesake.c");
    let library = source().shared().flag("-DLIBRARY").build();
    for program in [source(), source().flag("-Wl,--no-as-needed").flag(&library)] {
        let run = program.run().arg(&library).extended();
        run.finish().assert_passed();
    }
}

#[test]
fn a_routine_leaves_the_loader_alone() {
    let program = Program::openacc("libraries/quiet_routines.c");
    program.run().extended().pass();
}

fn with_static_libgomp(program: Program) -> Program {
    program
        .flag("-l:libgomp.a")
        .flag("-Wl,--as-needed")
        .flag("-s")
}

/// Without `-rdynamic`, the plugin can call nothing in libgomp.
#[rstest]
fn libgomp_may_be_static(
    #[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc,
    #[values("-s", "-rdynamic")] exports: &str,
) {
    for program in [Program::openmp, Program::openacc] {
        let program = program("runtime/workload.c").compiler(compiler);
        let outcome = with_static_libgomp(program).flag(exports).run().pass();
        outcome.assert_stdout("on the device\nPASS\n");
        let shared = outcome
            .loaded_libraries()
            .iter()
            .any(|path| path.ends_with("libgomp.so.1"));
        outcome.check(!shared, "a shared libgomp was loaded");
    }
}

#[rstest]
fn two_libgomps_share_the_plugin(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = with_static_libgomp(Program::openmp("libraries/two_libgomps.c"));
    let program = program.compiler(compiler);
    program
        .run()
        .arg(first_library(&program, compiler))
        .libgomp(16)
        .pass();
}

#[rstest]
fn the_device_restarts_after_acc_shutdown(#[values(Gcc12, Gcc13, Gcc16)] compiler: Gcc) {
    let outcome = Program::openacc("libraries/restart.c")
        .compiler(compiler)
        .run()
        .pass();
    outcome.assert_stdout("0.0\n0.1\n0.2\n1.0\n1.1\n1.2\n2.0\n2.1\n2.2\nPASS\n");
}

mod emulated {
    use super::*;

    #[rstest]
    fn a_thousand_cycles_leak_nothing(
        #[values("dlopen", "acc_init")] cycle: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        let program = Program::openacc("libraries/cycles.c").compiler(compiler);
        program
            .run()
            .args([cycle, "1000"])
            // A worker that the emulator starts late would add half a megabyte to the heap.
            .emulator(["--host-threads", "1"])
            .arg(first_library(&program, compiler))
            .pass();
    }
}
