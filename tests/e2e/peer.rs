//! The extension library, and copies between GPUs.

use std::fs;
use std::path::Path;

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Plugin, Program, Run, installed, scratch_dir};

/// Puts the two devices of a stand-in for another vendor's plugin before ours.
pub fn with_other_plugin(program: &Program, libgomp: u32, dir: &Path) -> Run {
    let plugin = Program::host("peer/other_plugin.c")
        .shared()
        .flag(format!("-DINTERFACE={}", (libgomp - 11).min(3)));
    fs::copy(plugin.build(), dir.join("libgomp-plugin-nvptx.so.1")).unwrap();
    program
        .run()
        .appending("LD_LIBRARY_PATH", dir)
        .libgomp(libgomp)
}

#[test]
fn a_process_without_libgomp_is_undisturbed() {
    let run = Run::new("sh").extended().args(["-c", "echo one | cat"]);
    let outcome = run.without_gpu().finish();
    outcome
        .assert_status(0)
        .assert_stdout("one\n")
        .assert_quiet();
    let loaded = outcome.loaded_libraries();
    let has = |name| loaded.iter().any(|path| path.ends_with(name));
    assert!(has("libgomp-gcn-ext.so") && !has("libgomp.so.1"));
}

mod emulated {
    use super::*;

    fn limits(case: &str) -> Run {
        let program = Program::openmp("peer/limits.c").with_extension();
        program.run().devices(2).arg(case)
    }

    #[rstest]
    fn every_routine_copies_between_gpus(
        #[values(12, 13, 14, 15, 16)] libgomp: u32,
        #[values("direct", "staged")] route: &str,
    ) {
        let run = Program::openmp("peer/copies.c").with_extension().run();
        let peers = (route == "direct").then_some("--peer-access");
        run.libgomp(libgomp)
            .devices(3)
            .emulator(peers)
            .arg(route)
            .pass();
    }

    #[test]
    fn peers_copy_directly_under_the_oldest_rocr() {
        let run = Program::openmp("peer/copies.c").with_extension().run();
        run.devices(3)
            .emulator(["--peer-access"])
            .arg("direct")
            .pass();
    }

    #[rstest]
    fn fortran_copies_between_gpus(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let program = Program::openmp("peer/copies.f90").compiler(compiler);
        let run = program.flag("-cpp").with_extension().run().devices(2);
        let outcome = run.emulator(["--peer-access"]).pass();
        let expected = if compiler == Gcc12 { 320 } else { 640 };
        assert_eq!(outcome.counter("bytes_between_devices"), expected);
    }

    #[test]
    fn shared_memory_is_left_to_libgomp() {
        let program = Program::openmp("peer/unified.c").compiler(Gcc16);
        let run = program.with_extension().run().env("HSA_XNACK", "1");
        let outcome = run.devices(2).emulator(["--peer-access"]).pass();
        assert_eq!(outcome.counter("bytes_between_devices"), 0);
    }

    #[test]
    fn staging_takes_bounded_memory() {
        limits("large").pass();
    }

    #[test]
    fn an_overrun_is_refused_with_its_cause() {
        let facts = ["on device 1 runs past the end of the block"];
        limits("overrun")
            .finish()
            .assert_passed()
            .assert_says(&facts);
        limits("async-overrun").finish().assert_error(&facts);
    }

    #[test]
    fn gccs_plugin_behaves_as_without_the_library() {
        let library = installed("lib/libgomp-gcn-ext.so");
        let program = Program::openmp("peer/limits.c").with_extension();
        let run = program.run().appending("LD_PRELOAD", &library);
        run.plugin(Plugin::Stock).devices(2).pass();
    }

    #[rstest]
    fn another_plugins_devices_are_reached_through_the_host(#[values(12, 16)] libgomp: u32) {
        let dir = scratch_dir();
        let program = Program::openmp("peer/other_vendor.c").with_extension();
        with_other_plugin(&program, libgomp, dir.path())
            .devices(1)
            .pass();
    }

    #[rstest]
    fn libgomp_may_be_loaded_locally(#[values(12, 16)] libgomp: u32) {
        let library = Program::openmp("peer/library.c").shared().build();
        let run = Program::host("libraries/interpreter.c").run().extended();
        run.arg(library).libgomp(libgomp).devices(2).pass();
    }
}
