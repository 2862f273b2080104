//! Exits, signals and output at awkward moments: under `dlopen`, during a copy, and after `fork`.

use std::path::PathBuf;

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Outcome, Program, Run};

fn interrupted(compiler: Gcc) -> Run {
    let program = Program::openmp("process/interrupted.c");
    program.compiler(compiler).run()
}

#[rstest]
fn a_slow_handler_runs_to_its_end(
    #[values("fork", "signal")] case: &str,
    #[values(Gcc12)] compiler: Gcc,
) {
    let outcome = interrupted(compiler).args([case, "0", "slow"]).finish();
    outcome.assert_status(0).assert_quiet().assert_libraries();
    outcome.assert_stdout("slow handler\nearly handler\ndestructor\n");
}

/// The copying thread all but always holds the device's lock. If it did not, the exit is whole.
#[track_caller]
fn assert_whole_or_failed(outcome: &Outcome, status: i32, cause: &str) {
    outcome.assert_libraries();
    if outcome.stdout.ends_with("destructor\n") {
        outcome.assert_status(status).assert_quiet();
    } else {
        outcome.assert_status(status.max(1));
        outcome.assert_says(&["cannot finish", cause]);
    }
}

#[rstest]
#[case::signal_with_an_error("signal-in-copy", 3, "signal handler")]
#[case::signal_with_success("signal-in-copy", 0, "signal handler")]
#[case::fork("fork-in-copy", 0, "forked")]
fn exit_during_a_copy_ends_the_process(
    #[case] case: &str,
    #[case] status: i32,
    #[case] cause: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let run = interrupted(compiler).args([case, &status.to_string()]);
    let outcome = run.finish();
    assert_whole_or_failed(&outcome, status, cause);
    outcome.assert_prints(&["early handler"]);
}

#[test]
fn a_late_handler_that_uses_the_device_does_not_hang_the_exit() {
    let outcome = interrupted(Gcc12).args(["alarm-in-copy", "0"]).finish();
    assert_whole_or_failed(&outcome, 0, "signal handler");
    outcome.assert_prints(&["early handler"]);
}

#[test]
fn exit_during_a_copy_ends_the_process_though_libgomp_spins() {
    let run = interrupted(Gcc12).args(["signal-in-copy", "0"]);
    let outcome = run.env("OMP_WAIT_POLICY", "active").finish();
    assert_whole_or_failed(&outcome, 0, "signal handler");
}

#[rstest]
fn cancellation_waits_for_the_region(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = interrupted(compiler);
    for run in [run.clone(), run.extended()] {
        let outcome = run.clone().arg("cancel").pass();
        outcome.assert_stdout("tick\ntick\ntick\nPASS\n");
        run.arg("cancel-on-host").pass();
    }
}

fn constructor() -> PathBuf {
    Program::host("process/constructor.c").shared().build()
}

fn busy_loader() -> Program {
    Program::openmp("process/busy_loader.c")
}

#[rstest]
fn a_region_does_not_wait_for_the_loader(#[values("inside", "elsewhere")] place: &str) {
    let run = busy_loader().run().arg(place).arg(constructor());
    // Trying a tool's library takes the loader's lock.
    let outcome = run.env("OMP_TOOL_LIBRARIES", "libm.so.6").pass();
    outcome.assert_stdout("host\ndevice\nPASS\nhandler\n");
}

#[test]
fn telling_two_libgomps_apart_does_not_wait_for_the_loader() {
    let library = Program::openmp("libraries/library.c").shared();
    let library = library.flag("-DNAME=first_next").flag("-DFIRST=1000");
    let program = busy_loader().flag("-l:libgomp.a").flag("-Wl,--as-needed");
    let run = program.run().arg("elsewhere").arg(constructor());
    run.arg(library.build()).pass();
}

#[test]
fn a_queued_kernel_exits_under_dlopen() {
    let outcome = busy_loader().run().arg("exit").arg(constructor()).finish();
    outcome.assert_status(7).assert_stdout("host\nhandler\n");
}

#[rstest]
fn device_output_follows_fortrans(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openmp("process/order.f90").compiler(compiler);
    program.run().pass().assert_stdout(
        "host 1\ndevice 1\nhost 2\ndevice 2\nwithin\nresult 42\nhost 3\ndevice 3\nPASS\n",
    );
}

#[test]
fn device_output_follows_couts() {
    let outcome = Program::openmp("process/order.cc")
        .flag("-fno-exceptions")
        .run()
        .pass();
    outcome.assert_stdout("host 1\ndevice 1\nhost 2\ndevice 2\nhost 3\ndevice 3\nPASS\n");
}

mod destructive {
    use super::*;

    #[test]
    fn a_fault_under_dlopen_is_reported() {
        let outcome = busy_loader().run().arg("fault").arg(constructor()).finish();
        outcome
            .assert_error(&["memory fault"])
            .assert_stdout("host\n");
    }
}
