//! `gcn-offload run`.

use std::fs;
use std::path::Path;

use crate::support::{Outcome, Plugin, Program, Run, copy_installation, installed, scratch_dir};

/// Starts without our libraries in sight.
fn launch(prefix: &Path) -> Run {
    let run = Run::new(prefix.join("bin/gcn-offload")).plugin(Plugin::Stock);
    run.args(["run", "--"])
}

#[track_caller]
fn assert_uses(outcome: &Outcome, prefix: &Path) {
    outcome.assert_passed().assert_quiet().assert_kernels_ran();
    let loaded = outcome.loaded_libraries();
    for library in ["lib/libgomp-plugin-gcn.so.1", "lib/libgomp-gcn-ext.so"] {
        let found = loaded.contains(&prefix.join(library).canonicalize().unwrap());
        outcome.check(found, format_args!("{library} is not among {loaded:?}"));
    }
}

#[test]
fn a_program_on_an_emulated_gpu_gets_the_libraries_beside_the_command() {
    let dir = scratch_dir();
    let program = Program::openmp("offload/globals.c");
    let spaced = dir.path().join("my tools");
    copy_installation(&spaced);
    for prefix in [installed(""), spaced] {
        assert_uses(&launch(&prefix).arg(program.build()).finish(), &prefix);
    }
}

#[test]
fn the_callers_entries_are_kept_when_it_nests() {
    let prefix = installed("").canonicalize().unwrap();
    let outcome = launch(&prefix)
        .env("LD_PRELOAD", "libm.so.6")
        .env("LD_LIBRARY_PATH", "/mine")
        .arg(prefix.join("bin/gcn-offload"))
        .args(["run", "printenv", "LD_PRELOAD", "LD_LIBRARY_PATH"])
        .finish();
    let lib = prefix.join("lib");
    outcome.assert_quiet().assert_stdout(&format!(
        "libm.so.6:{0}/libgomp-gcn-ext.so\n{0}:/mine\n",
        lib.display()
    ));
}

#[test]
fn the_status_is_the_commands_or_says_why_it_did_not_start() {
    let run = |words: &[&str]| launch(&installed("")).args(words).finish();
    run(&["sh", "-c", "exit 42"]).assert_status(42);
    run(&["sh", "-c", "kill -TERM $$"]).assert_status(128 + 15);
    run(&["./absent"])
        .assert_status(127)
        .assert_says(&["./absent"]);
    run(&["/"]).assert_status(126);
}

#[test]
fn an_installation_that_cannot_work_is_refused() {
    let dir = scratch_dir();
    let prefix = dir.path().join("a:b");
    copy_installation(&prefix);
    let refusal = launch(&prefix).arg("true").finish();
    refusal.assert_status(125).assert_says(&["a:b/lib", "':'"]);

    fs::remove_file(prefix.join("lib/libgomp-plugin-gcn.so.1")).unwrap();
    let refusal = launch(&prefix).arg("true").finish();
    refusal.assert_status(125).assert_says(&["is missing"]);
}

#[test]
fn a_build_with_address_sanitizer_needs_no_variable() {
    let program = Program::openmp("runtime/probe.c").flag("-fsanitize=address");
    let run = program.run().arg("0");
    run.clone().pass();
    let run = run.extended().through(["env", "-u", "ASAN_OPTIONS"]);
    run.pass().assert_prints(&["ran on the device"]);
}
