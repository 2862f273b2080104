//! A region that runs on the host by surprise gets one line, or is stopped.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Outcome, Program, Run};

const SUPPRESS: &str = "GCN_SUPPRESS_HOST_FALLBACK";

fn workload(program: fn(&str) -> Program) -> Run {
    program("runtime/workload.c").run().extended()
}

#[track_caller]
fn assert_one_line(outcome: &Outcome, cause: &str) {
    outcome.assert_says(&["fall back to the host", cause]);
    outcome.check(outcome.stderr.lines().count() == 1, "expected one line");
}

#[track_caller]
fn assert_explained_or_stopped(run: Run, cause: &str) {
    let outcome = run.clone().finish();
    assert_one_line(outcome.assert_passed().assert_prints(&["host"]), cause);
    let outcome = run.env(SUPPRESS, "1").finish();
    outcome.assert_error(&[SUPPRESS, cause]);
    outcome.check(!outcome.stdout.contains("host"), "a region ran");
}

#[rstest]
fn a_lack_of_devices_is_explained(
    #[values(Program::openmp, Program::openacc)] program: fn(&str) -> Program,
) {
    assert_explained_or_stopped(workload(program).without_gpu(), "no AMD GPU can be used");
    let disabled = workload(program).env("OMP_TARGET_OFFLOAD", "DISABLED");
    assert_explained_or_stopped(disabled, "OMP_TARGET_OFFLOAD");
    workload(program).env(SUPPRESS, "1").pass();
}

#[test]
fn a_plugin_that_is_never_loaded_is_explained() {
    let dir = crate::support::scratch_dir();
    std::fs::write(dir.path().join("libgomp-plugin-gcn.so.1"), "").unwrap();
    let program = Program::openmp("runtime/workload.c");
    let path = format!("LD_LIBRARY_PATH={}", dir.path().display());
    let run = program.run().through(["env", &path]).extended();
    assert_explained_or_stopped(run, "has not loaded the plugin");
}

#[test]
fn a_program_without_regions_on_the_host_is_left_alone() {
    let probe = Program::openmp("runtime/probe.c").run().extended();
    let outcome = probe.without_gpu().finish();
    outcome.assert_passed().assert_quiet();
}

fn without_code(compiler: Gcc) -> Program {
    Program::host("process/no_code.c")
        .compiler(compiler)
        .flag("-fopenmp")
        .flag("-foffload=disable")
}

#[rstest]
fn a_program_without_device_code_is_explained(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = without_code(compiler).flag("-DNAME=main");
    for run in [program.run(), program.run().extended()] {
        assert_explained_or_stopped(run, "-foffload=amdgcn-amdhsa");
    }
    let run = program.flag("-DONLY_MEMORY").run().extended();
    let outcome = run.env(SUPPRESS, "1").finish();
    outcome.assert_passed().assert_quiet().assert_libraries();
}

/// It registers images, as one for another vendor's GPUs does.
#[rstest]
fn a_program_with_other_device_code_is_explained(#[values(Gcc12)] compiler: Gcc) {
    let program = without_code(compiler).flag("-DNAME=main");
    assert_explained_or_stopped(program.flag("-DOTHER_IMAGES").run(), "no code for AMD GPUs");
}

#[rstest]
fn a_library_without_device_code_is_explained(#[values(Gcc12)] compiler: Gcc) {
    let library = without_code(compiler).flag("-DNAME=work").shared().build();
    let program = Program::openmp("process/calls_work.c").compiler(compiler);
    let run = program.flag(library).run().extended();
    assert_explained_or_stopped(run, "a part of this program has no code");
}

mod emulated {
    use super::*;

    #[test]
    fn a_device_that_the_environment_chose_badly_is_explained() {
        for (number, cause) in [("1", "OMP_DEFAULT_DEVICE=1"), ("5", "no device 5")] {
            let run = workload(Program::openmp).env("OMP_DEFAULT_DEVICE", number);
            assert_explained_or_stopped(run, cause);
        }
        let run = workload(Program::openacc).env("ACC_DEVICE_TYPE", "host");
        assert_explained_or_stopped(run, "ACC_DEVICE_TYPE");
    }

    #[rstest]
    fn the_program_may_choose_the_host(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let probe = Program::openmp("runtime/probe.c").compiler(compiler).run();
        let outcome = probe.args(["1", "0"]).extended().env(SUPPRESS, "1").pass();
        outcome.assert_prints(&["1 ran on the host"]);
    }

    #[test]
    fn an_unmet_requirement_is_named() {
        let program = Program::openmp("features/unified.c").compiler(Gcc16);
        let run = program.run().env("HSA_XNACK", "0");
        let requirement = "requires unified shared memory";
        let outcome = run.clone().env(SUPPRESS, "1").finish();
        outcome.assert_error(&[SUPPRESS, requirement]);
        let outcome = run.extended().finish();
        outcome.assert_says(&["fall back to the host", requirement]);
    }
}
