//! Kernels that fail, kernels that cannot be captured, and a great deal of data.

use std::{env, fs};

use rstest::rstest;

use super::{Recording, assert_verifies, cases, list};
use crate::support::{ABORTED, Gcc, Gcc12, Gcc16, Outcome, Program, Run};

#[rstest]
#[case::abort("abort", ABORTED, "called abort")]
#[case::exit("exit", 7, "called exit(7)")]
#[case::destructive_fault("fault", 1, "memory fault at page 0x5000")]
fn a_failure_is_recorded_and_repeats(
    #[case] how: &str,
    #[case] status: i32,
    #[case] cause: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let recording = Recording::new(&cases().compiler(compiler));
    let original = recording.record(&[]).arg(how).finish();
    let plain = recording.program.run().arg(how).finish();
    original.assert_status(status).assert_stdout(&plain.stdout);
    list(&recording.path()).assert_prints(&[cause]);
    let replayed = recording.replay(&["--verify"]).finish();
    replayed.assert_error(&[cause, "the recorded run ended in the same way"]);
    replayed.assert_prints(&["last words"]);
}

#[track_caller]
fn assert_refused(recording: &Recording, original: Run, reasons: &[&str]) {
    let original = original.finish();
    original.assert_passed().assert_offloaded();
    original.assert_says(&["will not be replayable"]);
    original.assert_says(reasons);
    list(&recording.path()).assert_prints(reasons);
    let replayed = recording.replay(&[]).finish();
    replayed.assert_error(reasons).assert_stdout("");
}

#[rstest]
fn a_reverse_offload_is_reported(#[values(Gcc16)] compiler: Gcc) {
    let recording = Recording::new(&Program::openmp("features/reverse.c").compiler(compiler));
    let run = recording.record(&["--kernel", "main"]);
    assert_refused(&recording, run, &["reverse offload"]);
}

#[test]
fn emulated_unified_memory_is_reported() {
    let recording = Recording::new(&Program::openmp("features/unified.c").compiler(Gcc16));
    let run = recording.record(&[]).env("HSA_XNACK", "1");
    assert_refused(&recording, run, &["unified shared memory"]);
}

#[test]
fn kernels_that_need_each_other_are_reported() {
    let recording = Recording::new(&cases());
    let run = recording.record(&["--launch", "1-", "--wait", "0.05"]);
    let reasons = ["concurrent work", "a concurrent kernel did not end"];
    assert_refused(&recording, run.arg("rendezvous"), &reasons);
}

#[rstest]
fn destructive_use_of_managed_memory_is_foretold(#[values(Gcc16)] compiler: Gcc) {
    let recording = Recording::new(&Program::openmp("features/managed.c").compiler(compiler));
    let original = recording.record(&["--kernel", "share"]).arg("managed");
    let warning = "managed, pinned or unified host memory";
    original.finish().assert_passed().assert_says(&[warning]);
    let replayed = recording.replay(&[]).finish();
    replayed.assert_error(&[warning, "memory fault", "the kernel ended normally"]);
}

#[test]
fn zeros_and_unchanged_data_are_not_stored() {
    let zeros = Recording::of(&cases(), &["zeros", "64"], &["--launch", "1-"]);
    assert_verifies(zeros.replay(&["--verify"]), 3);
    assert!(zeros.size() < 2 << 20, "{} bytes", zeros.size());
    let noise = Recording::of(&cases(), &["noise", "8"], &["--launch", "1-"]);
    let once = 8 << 20..10 << 20;
    assert!(once.contains(&noise.size()), "{} bytes", noise.size());
}

/// The emulated GPU's memory is resident in each process alike. `GCN_TEST_STREAM_MIB` sets its size.
#[test]
fn emulated_device_data_streams_through_little_host_memory() {
    const MOST_EXTRA_MIB: u64 = 64;
    let mebibytes = env::var("GCN_TEST_STREAM_MIB").unwrap_or_else(|_| "128".into());
    let meter = Program::host("record/peak.c").build();
    let peak = |outcome: Outcome| -> u64 {
        let text = fs::read_to_string(outcome.dir().join("peak")).unwrap();
        text.parse().unwrap()
    };
    let (recording, arguments) = (Recording::new(&cases()), ["noise", &mebibytes]);
    let [plain, recorded] = [cases().run(), recording.record(&[])]
        .map(|run| peak(run.args(arguments).through([&meter]).pass()));
    assert!(recording.size() >> 20 >= mebibytes.parse().unwrap());
    let replay = recording.replay(&["--verify", "--save-output", "saved"]);
    let replayed = peak(assert_verifies(replay.through([&meter]), 1));
    println!("peak MiB: {plain} plain, {recorded} recording, {replayed} replaying");
    assert!(recorded.max(replayed) < plain + MOST_EXTRA_MIB);
}
