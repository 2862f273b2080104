//! `--verify` finds the program's differences, and only those.

use rstest::rstest;

use super::{Recording, assert_verifies, cases};
use crate::support::{Gcc, Gcc12, Gcc16};

fn with_two_teams(compiler: Gcc, case: &str) -> Recording {
    let recording = Recording::new(&cases().compiler(compiler));
    let run = recording
        .record(&["--kernel", "count_teams,round_off"])
        .arg(case);
    let outcome = run.env("GCN_NUM_TEAMS", "2").finish();
    outcome.assert_passed().assert_offloaded();
    recording
}

#[rstest]
fn a_difference_is_given_with_its_place_and_values(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let recording = with_two_teams(compiler, "count");
    let outcome = recording.replay(&["--verify", "--teams", "2,3"]).finish();
    outcome.assert_error(&[
        "recorded with --teams 2",
        "with 3 teams of 1 thread, differs",
        "allocation 1 (",
        "(argument 1 + 40): recorded 0x00000002, replayed 0x00000003",
        "variable teams_seen (16 bytes",
        "offset 12: recorded 0x00000066, replayed 0x00000067",
        "a heap block (",
        "offset 20: recorded 0x000000ca, replayed 0x000000cb",
        "as int32: 202 and 203",
        r#"output: recorded "2 teams\n" in line 1, replayed "3 teams\n""#,
    ]);
    outcome.assert_prints(&["  matches\n", "  differs\n"]);
    // Not the libraries' state, nor the buffer in which printf prepared that line.
    let places = outcome.stderr.matches(": recorded ").count();
    outcome.check(places == 4, "expected four differences");
}

#[rstest]
fn a_tolerance_covers_rounding(#[values(Gcc12)] compiler: Gcc) {
    let recording = with_two_teams(compiler, "round");
    let run = recording.replay(&["--verify", "--teams", "3"]);
    let values = "1.000000000002 and 1.000000000003";
    run.clone().finish().assert_error(&[values]);
    let strict = run.clone().args(["--tolerance", "f64:1e-13"]);
    strict.finish().assert_error(&[values]);
    assert_verifies(run.args(["--tolerance", "f64:1e-11"]), 1);
}

#[rstest]
fn emulated_threads_may_print_in_any_order(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let recording = Recording::of(&cases().compiler(compiler), &["chatter"], &[]);
    for seed in ["1", "2"] {
        let run = recording.replay(&["--verify", "--repeat", "2"]);
        assert_verifies(run.emulator(["--seed", seed]), 1);
    }
}

#[test]
fn an_exit_with_status_0_succeeds_but_hides_nothing() {
    let recording = Recording::new(&cases());
    let original = recording.record(&[]).arg("quit").env("GCN_NUM_TEAMS", "2");
    original.finish().assert_status(0).assert_offloaded();
    let replay = |options: &[&str]| recording.replay(options).finish();
    let same = replay(&["--verify"]);
    same.assert_status(0).assert_says(&["in the same way"]);
    replay(&["--verify", "--teams", "1,2"]).assert_error(&["differs", "in the same way"]);
    replay(&["--save-output", "saved"]).assert_error(&["--save-output keeps nothing"]);
}
