//! `gcn-run` and standalone programs.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use rstest::rstest;

use crate::support::{ABORTED, Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16};
use crate::support::{Outcome, Program, Run, scratch_dir, source};

fn endings() -> Program {
    Program::standalone("standalone/endings.c")
}

fn tour_output(program: &Path, arguments: &[&str]) -> String {
    let mut text = format!("constructor\n[{}]\n", program.display());
    for argument in arguments {
        writeln!(text, "[{argument}]").unwrap();
    }
    for line in 0..1100 {
        writeln!(text, "line {line}").unwrap();
    }
    text + "destructor\n"
}

#[rstest]
fn runs_programs_of_every_compiler(#[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    let program = Program::standalone("standalone/tour.c").compiler(compiler);
    let long = "x".repeat(5000);
    let arguments = ["--help", "", "two words", "--", "--debug", "größe", &long];
    program
        .run()
        .args(arguments)
        .finish()
        .assert_status(42)
        .assert_stdout(&tour_output(&program.build(), &arguments))
        .assert_quiet()
        .assert_kernels_ran();
}

/// The control. It cannot run the tour, since it leaves `argv` without its final null pointer.
#[test]
fn the_stock_runner_works_on_the_emulated_gpu() {
    Run::new("/usr/lib/gcc/x86_64-linux-gnu/12/accel/amdgcn-amdhsa/gcn-run")
        .arg(endings().build())
        .arg("exit")
        .finish()
        .assert_status(7)
        .assert_stdout("main\n")
        .assert_kernels_ran();
}

#[rstest]
fn the_status_is_the_programs(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    for (ending, status) in [("return", 0), ("exit", 7), ("negative", 253)] {
        let outcome = endings().compiler(compiler).run().arg(ending).finish();
        outcome
            .assert_status(status)
            .assert_stdout("main\n")
            .assert_quiet();
    }
}

#[test]
fn abort_is_reported_on_stderr() {
    let outcome = endings().run().arg("abort").finish();
    outcome
        .assert_status(ABORTED)
        .assert_stdout("main\nGCN Kernel Aborted\n")
        .assert_says(&["abort"]);
}

#[test]
fn main_does_not_run_after_a_constructor_exits() {
    let outcome = endings().flag("-DEXIT_EARLY").run().finish();
    outcome.assert_status(5).assert_stdout("constructor\n");
}

#[test]
fn the_heap_size_can_be_set() {
    endings().run().arg("heap").finish().assert_status(9);
    let run = endings().run().arg("heap").env("GCN_HEAP_SIZE", "256M");
    run.finish().assert_status(0);
}

#[rstest]
fn the_stack_size_can_be_set(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = endings().compiler(compiler).run().arg("stack");
    run.env("GCN_STACK_SIZE", "4M")
        .finish()
        .assert_status(0)
        .assert_quiet();
}

#[rstest]
fn destructive_recursion_names_the_stack_size(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    // It takes 3 MB, and `main` has 1 MiB.
    let outcome = endings().compiler(compiler).run().arg("stack").finish();
    outcome.assert_says(&["GCN_STACK_SIZE", "1 MiB"]);
    outcome.check(outcome.status != 0, "expected a failure");
}

#[rstest]
#[case::trap("trap", "trap")]
#[case::fault("fault", "0x7654321000")]
fn destructive_failures_are_reported(#[case] ending: &str, #[case] fact: &str) {
    let outcome = endings().run().arg(ending).finish();
    outcome.assert_stdout("main\n").assert_says(&[fact, "main"]);
    outcome.check(outcome.status != 0, "expected a failure");
}

#[test]
fn takes_the_options_of_the_stock_runner() {
    for (option, text) in [
        ("--help", "Usage"),
        ("--version", env!("CARGO_PKG_VERSION")),
    ] {
        let outcome = Run::tool("gcn-run").arg(option).without_gpu().finish();
        outcome.assert_status(0).assert_prints(&[text]);
    }
    let debug = endings()
        .run_tool("gcn-run")
        .arg("--debug")
        .arg(endings().build())
        .arg("exit")
        .finish();
    debug.assert_status(7).assert_stdout("main\n");
    debug.check(!debug.stderr.is_empty(), "expected a log");
}

#[track_caller]
fn assert_refused(outcome: &Outcome, facts: &[&str]) {
    outcome
        .check(
            (1..124).contains(&outcome.status),
            "expected a status from 1 to 123",
        )
        .check(outcome.stderr.lines().count() == 1, "expected one line")
        .assert_says(facts)
        .assert_stdout("");
}

/// The code object that `mkoffload` embeds in a host executable, and whatever follows it.
fn embedded_image(executable: &[u8]) -> &[u8] {
    const AMDGPU_ELF: &[u8] = b"\x7fELF\x02\x01\x01\x40";
    let start = executable
        .windows(AMDGPU_ELF.len())
        .position(|bytes| bytes == AMDGPU_ELF);
    &executable[start.expect("the program has no device image")..]
}

#[test]
fn bad_files_get_one_line_with_the_name_and_the_cause() {
    let good = fs::read(endings().build()).unwrap();
    let host = fs::read(Program::openmp("runtime/probe.c").build()).unwrap();
    let text = fs::read(source("standalone/endings.c")).unwrap();
    let files: [(&[u8], &str); 7] = [
        (b"", "empty"),
        (&good[..20], "truncated"),
        (&good[..good.len() / 2], "truncated"),
        (&good[..good.len() - 1], "truncated"),
        (&text, "ELF"),
        (&host, "host"),
        (embedded_image(&host), "main"),
    ];

    let dir = scratch_dir();
    let refuse = |path: &Path, cause| {
        let outcome = Run::tool("gcn-run").arg(path).finish();
        assert_refused(&outcome, &[path.to_str().unwrap(), cause]);
    };
    let path = dir.path().join("input");
    refuse(&path, "No such file");
    refuse(dir.path(), "directory");
    for (contents, cause) in files {
        fs::write(&path, contents).unwrap();
        refuse(&path, cause);
    }
}

#[test]
fn says_so_when_there_is_no_gpu() {
    assert_refused(&endings().run().without_gpu().finish(), &["GPU"]);
}

mod emulated {
    use super::*;

    #[test]
    fn the_wrong_isa_is_named_with_the_right_one() {
        let outcome = endings().run().emulator(["--arch", "gfx900"]).finish();
        assert_refused(&outcome, &["endings", "gfx906", "gfx900"]);
    }

    #[test]
    fn chooses_the_gpu_that_matches() {
        let run = endings()
            .run()
            .arg("exit")
            .emulator(["--arch", "gfx900,gfx906"]);
        run.finish().assert_status(7).assert_quiet();
    }

    #[test]
    fn the_heap_is_in_vram() {
        let run = endings().run().env("GCN_HEAP_SIZE", "2G");
        run.clone()
            .emulator(["--vram", "3G"])
            .finish()
            .assert_status(0);
        assert_refused(&run.emulator(["--vram", "1G"]).finish(), &["GCN_HEAP_SIZE"]);
    }
}
