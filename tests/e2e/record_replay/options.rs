//! Choosing what to record and how to replay it.

use std::fs;

use rstest::rstest;

use super::{Recording, assert_verifies, cases, launches, list, pointers};
use crate::support::{Gcc12, Program, scratch_dir};

#[test]
fn the_first_launch_of_each_kernel_is_taken_and_listed() {
    let recording = Recording::of(&pointers(), &[], &[]);
    let expected = ["build._omp_fn.0, launch 1", "walk._omp_fn.0, launch 1"];
    assert_eq!(recording.launches(), expected);
    let isa = recording.program.target_isa();
    let facts = ["1 team of 4 threads (OpenMP)", &isa, "total", "40 bytes"];
    list(&recording.path()).assert_prints(&facts);
}

#[test]
fn kernels_and_launches_are_chosen_in_both_commands() {
    let recording = Recording::of(&pointers(), &[], &["--kernel", "w*", "--launch", "2-"]);
    let expected = ["walk._omp_fn.0, launch 2", "walk._omp_fn.0, launch 3"];
    assert_eq!(recording.launches(), expected);
    let options = ["--verify", "--kernel", "walk", "--launch", "3"];
    assert_verifies(recording.replay(&options), 1).assert_prints(&["step 3"]);
    let refused = recording.replay(&["--kernel", "build"]).finish();
    refused.assert_status(125).assert_says(&["no such launch"]);
}

#[test]
fn a_filter_that_matches_nothing_is_explained() {
    let recording = Recording::new(&pointers());
    let outcome = recording.record(&["--kernel", "wlak"]).finish();
    let facts = ["nothing was recorded", "wlak", "walk"];
    outcome.assert_passed().assert_says(&facts);
    assert!(!recording.path().exists());
}

#[test]
fn variables_give_each_rank_a_recording() {
    let home = scratch_dir();
    for (pattern, rank, name) in [("r", "0", "r.0"), ("r", "1", "r.1"), ("%r/r", "5", "5/r")] {
        let run = pointers().run().env("OMPI_COMM_WORLD_RANK", rank);
        run.env("GCN_RECORD", home.path().join(pattern))
            .env("GCN_RECORD_KERNEL", "walk")
            .env("GCN_RECORD_LAUNCH", "2")
            .pass();
        let found = launches(&home.path().join(name));
        assert_eq!(found, ["walk._omp_fn.0, launch 2"]);
    }
}

#[test]
fn a_relative_directory_is_the_callers() {
    let run = pointers().run().through(["env", "--chdir=/"]);
    let outcome = run.under("record", &["--output", "here"]).pass();
    assert_eq!(launches(&outcome.dir().join("here")).len(), 2);
}

/// The kernel changes its variables and its list, so it would not match twice without that.
#[test]
fn each_run_starts_from_the_recorded_memory() {
    let recording = Recording::of(&pointers(), &[], &["--kernel", "walk"]);
    let options = ["--verify", "--repeat", "3", "--threads", "1,4,2"];
    let outcome = assert_verifies(recording.replay(&options), 1);
    outcome.assert_says(&["warning", "recorded with --threads 4"]);
    outcome.check(outcome.stdout.matches("step 1").count() == 1, "repeated");

    let rows = outcome.stdout.lines().filter(|l| l.ends_with("  matches"));
    let numbers = |row: &str| row.split_whitespace().flat_map(str::parse).collect();
    let rows: Vec<Vec<f64>> = rows.map(numbers).collect();
    let mut sizes: Vec<_> = rows.iter().map(|row| &row[..3]).collect();
    sizes.sort_by(|a, b| a[1].total_cmp(&b[1]));
    assert_eq!(sizes, [[1., 1., 3.], [1., 2., 3.], [1., 4., 3.]]);
    let is_ranked = rows.is_sorted_by_key(|row| row[3]) && rows[0][3] > 0.0;
    outcome.check(is_ranked, "expected the fastest first");

    let unchanged = recording.replay(&["--teams", "1", "--threads", "4"]);
    let unchanged = unchanged.finish();
    unchanged
        .assert_quiet()
        .assert_prints(&["1 team of 4 threads: ", " ms"]);
}

#[rstest]
#[case::no_teams(
    Program::openmp,
    "plain",
    "--teams 1 and --threads 1 to 2",
    "1 team of 2"
)]
#[case::demanded(Program::openmp, "teams", "--teams 20 or more", "20 teams of 4")]
#[case::one_worker(Program::openacc, "gangs", "--threads 1,", "8 teams of 1")]
fn a_sweep_keeps_to_the_sizes_that_the_kernel_can_take(
    #[case] model: fn(&str) -> Program,
    #[case] region: &str,
    #[case] limits: &str,
    #[case] size: &str,
) {
    let program = model("settings/counted.c").compiler(Gcc12);
    let recording = Recording::of(&program, &[region, "20"], &["--kernel", region]);
    let options = ["--verify", "--teams", "8", "--threads", "4"];
    let outcome = assert_verifies(recording.replay(&options), 1);
    let kernel = format!("{region}._omp_fn.0");
    outcome.assert_says(&[&kernel, "can only run with", limits]);
    outcome.assert_prints(&[size]);
}

#[test]
fn the_emulated_device_is_chosen_or_found() {
    let recording = Recording::of(&pointers(), &[], &["--kernel", "build"]);
    let on = |options: &[&str]| {
        let run = recording.replay(options);
        run.emulator(["--arch", "gfx90a,gfx906,gfx906"]).finish()
    };
    on(&[]).assert_status(0).assert_prints(&["on device 1"]);
    let chosen = on(&["--device", "2", "--verify"]);
    chosen
        .assert_status(0)
        .assert_prints(&["on device 2", super::VERIFIED]);
    for (device, fact) in [("0", "device 0 is a gfx90a"), ("3", "no device 3")] {
        let refused = on(&["--device", device]);
        refused.assert_status(125).assert_says(&[fact]);
    }
    let absent = recording.replay(&[]).without_gpu().finish();
    let fact = "gcn-emu --arch gfx906";
    absent.assert_status(125).assert_says(&[fact]);
}

#[test]
fn results_are_saved_without_being_compared() {
    let recording = Recording::of(&cases(), &["count"], &["--kernel", "count_teams"]);
    let saved = recording.home.path().join("saved");
    let run = recording.replay(&["--teams", "5,7"]);
    let run = run.arg("--save-output").arg(&saved);
    run.clone().finish().assert_status(0);

    let read = |name| fs::read(saved.join("1-7x1").join(name)).unwrap();
    let holds = |name, value: i32| read(name).as_chunks().0.contains(&value.to_le_bytes());
    assert_eq!(read("output.txt"), b"7 teams\n");
    assert_eq!(read("variable-teams_seen.bin")[12..], 107_i32.to_le_bytes());
    assert!(holds("allocation-1.bin", 7) && holds("heap-1.bin", 207));
    assert!(saved.join("1-5x1").is_dir());
    run.finish().assert_status(125).assert_says(&["not empty"]);
}

#[test]
fn a_plain_replay_reads_nothing_from_the_emulated_gpu() {
    let recording = Recording::of(&cases(), &["zeros", "4"], &[]);
    let read_back = |options| {
        let outcome = recording.replay(options).finish();
        outcome.assert_status(0).assert_kernels_ran();
        outcome.counter("bytes_device_to_host")
    };
    assert_eq!(read_back(&[]), 0);
    assert!(read_back(&["--verify"]) >= 4 << 20);
}

/// With one team, this kernel runs; with more, it writes through a bad pointer.
#[test]
fn a_destructive_size_does_not_cost_the_times_of_the_others() {
    let recording = Recording::new(&cases());
    let run = recording.record(&[]).arg("lonely");
    run.env("GCN_NUM_TEAMS", "1").pass();
    let outcome = recording.replay(&["--teams", "1,2"]).finish();
    outcome.assert_error(&["memory fault", "2 teams", "the kernel ended normally"]);
    outcome.assert_prints(&["1 team of 1 thread: "]);
}

#[test]
fn a_report_that_cannot_be_written_is_a_failure() {
    let recording = Recording::of(&pointers(), &[], &["--kernel", "build"]);
    for option in ["--list", "--verify"] {
        let run = recording.replay(&[option]);
        let outcome = run
            .through(["sh", "-c", r#""$@" >/dev/full"#, "sh"])
            .finish();
        outcome.assert_status(125).assert_says(&["No space left"]);
    }
}

/// `cat` ends when the last process has let go of the pipe. A worker that went on would hang this.
#[test]
fn killing_a_replay_ends_its_worker() {
    let recording = Recording::of(&pointers(), &[], &["--kernel", "walk"]);
    let script = r#"sh -c 'echo $$; exec "$@"' sh "$@" |
        { read pid; read title; kill -KILL $pid; echo "$title"; cat; }"#;
    let run = recording.replay(&["--repeat", "4000000000"]);
    let outcome = run.through(["sh", "-c", script, "sh"]).finish();
    outcome.assert_status(0).assert_prints(&["on device"]);
}
