//! A recording is never overwritten, never looks more complete than it is, and is never trusted.

use std::ffi::OsStr;
use std::fs;

use super::{Recording, assert_verifies, cases, list, pointers, replay};
use crate::support::{Gcc12, Program, Run};

#[test]
fn an_existing_recording_is_left_alone() {
    let recording = Recording::of(&pointers(), &[], &["--kernel", "build"]);
    let refused = recording.record(&[]).finish();
    let facts = ["never overwrites", "recording"];
    refused
        .assert_status(125)
        .assert_says(&facts)
        .assert_stdout("");
    // In a batch job, the program's own work comes first.
    let job = pointers().run().env("GCN_RECORD", recording.path());
    job.finish().assert_passed().assert_says(&facts);
    assert_verifies(recording.replay(&["--verify"]), 1);
}

#[test]
fn an_unwritable_directory_is_noticed_as_the_emulated_program_starts() {
    let recording = Recording::new(&pointers());
    let home = recording.home.path();
    let read_only = |run: Run| {
        let sandbox = ["bwrap", "--dev-bind", "/", "/", "--ro-bind"];
        run.through([home, home]).through(sandbox).finish()
    };
    let facts = ["cannot be written there", "Read-only file system"];
    let refused = read_only(recording.record(&[]));
    refused
        .assert_status(125)
        .assert_says(&facts)
        .assert_stdout("");

    let job = pointers().run().env("GCN_RECORD", recording.path());
    let outcome = read_only(job.env("GCN_RECORD_LAUNCH", "500"));
    outcome
        .assert_passed()
        .assert_offloaded()
        .assert_says(&facts);
}

#[test]
fn a_damaged_recording_is_refused_with_the_file_and_the_reason() {
    type Damage = fn(Vec<u8>) -> Vec<u8>;
    fn replace(bytes: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
        String::from_utf8(bytes).unwrap().replace(old, new).into()
    }
    let halve: Damage = |bytes| bytes[..bytes.len() / 2].to_vec();
    let flip: Damage = |mut bytes| {
        bytes[1000..1100].iter_mut().for_each(|byte| *byte ^= 1);
        bytes
    };
    let edit: Damage = |bytes| replace(bytes, "\"teams\": 1", "\"teams\": 2");
    let advance: Damage = |bytes| replace(bytes, "\"version\": 1", "\"version\": 2");

    let recording = Recording::of(&pointers(), &[], &[]);
    for (name, damage, reason) in [
        ("data.pack", halve, "truncated"),
        ("data.pack", flip, "damaged"),
        ("launch-000002.json", halve, "truncated"),
        (
            "launch-000002.json",
            edit,
            "damaged: its text does not match",
        ),
        (
            "recording.json",
            advance,
            "the recording has format version 2",
        ),
    ] {
        let path = recording.path().join(name);
        let intact = fs::read(&path).unwrap();
        fs::write(&path, damage(intact.clone())).unwrap();
        for refusal in [recording.replay(&[]).finish(), list(&recording.path())] {
            refusal.assert_status(125).assert_stdout("");
            refusal.assert_says(&[&format!("{name}: {reason}")]);
        }
        fs::write(&path, intact).unwrap();
    }
}

/// The kernel waits for a second one, which is held back, until the program is killed.
#[test]
fn a_destructive_kill_leaves_a_launch_that_says_it_is_incomplete() {
    let recording = Recording::new(&cases());
    let script = r#""$@" & until grep -qs '"launches": 1' "$0/recording.json"; do
        kill -0 $! || exit; sleep 0.05; done; kill -KILL $!; wait"#;
    let path = recording.path();
    let killer = ["sh", "-c", script].map(OsStr::new);
    let run = recording.record(&["--wait", "300"]).arg("rendezvous");
    run.through([&path]).through(killer).finish();
    list(&path).assert_status(0).assert_prints(&["incomplete"]);
}

/// Runs the program with a small file system for its recording, and copies that out.
fn record_on_small_disk(recording: &Recording, kibibytes: u32) {
    let (path, kept) = (recording.path(), recording.home.path().join("kept"));
    fs::create_dir(&path).unwrap();
    let script = format!(r#""$@" && cp -r '{}' "$0""#, path.display());
    let size = (kibibytes << 10).to_string();
    let run = recording.record(&["--launch", "1-"]).args(["noise", "1"]);
    let outcome = run
        .through([&kept])
        .through(["sh", "-c", &script])
        .through([&path])
        .through(["bwrap", "--dev-bind", "/", "/", "--size", &size, "--tmpfs"])
        .finish();
    let facts = ["recording has stopped", "No space left on device"];
    outcome.assert_passed().assert_says(&facts);
    fs::rename(kept, path).unwrap();
}

#[test]
fn a_full_disk_stops_the_recording_but_not_the_emulated_program() {
    let early = Recording::new(&cases());
    record_on_small_disk(&early, 512);
    assert!(early.launches().is_empty());

    // The first launch's result is one chunk of 64 KiB.
    let whole = Recording::of(&cases(), &["noise", "1"], &[]);
    let late = Recording::new(&cases());
    record_on_small_disk(&late, u32::try_from(whole.size() >> 10).unwrap() - 24);
    list(&late.path()).assert_prints(&["launches: 1;", "incomplete"]);
    late.replay(&[]).finish().assert_status(0);
    let unverifiable = late.replay(&["--verify"]).finish();
    unverifiable.assert_error(&["cannot verify"]);
}

/// A replay with a library from `source` in each of its processes.
fn replay_with(source: &str, recording: &Recording) -> Run {
    let library = Program::host(source).compiler(Gcc12).shared().build();
    replay(&recording.path(), &["--verify"]).appending("LD_PRELOAD", &library)
}

#[test]
fn no_emulated_kernel_runs_at_wrong_addresses() {
    let recording = Recording::of(&pointers(), &[], &["--kernel", "walk"]);
    let outcome = replay_with("record/guard_pages.c", &recording).finish();
    outcome.assert_status(125).assert_says(&["was not run"]);
    assert_eq!(outcome.counter("kernels"), 0);
}

#[test]
fn a_taken_emulated_address_costs_another_process() {
    let recording = Recording::of(&pointers(), &[], &["--kernel", "walk"]);
    let manifest = fs::read(recording.path().join("launch-000001.json")).unwrap();
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
    let address = manifest["body"]["arguments"][0].as_str().unwrap();
    let run = replay_with("record/squatter.c", &recording).env("SQUAT_ADDRESS", address);

    let outcome = assert_verifies(run.clone().env("SQUAT_COUNT", "4"), 1);
    assert!(fs::read(outcome.dir().join("processes")).unwrap().len() > 4);
    let hopeless = run.env("SQUAT_COUNT", "1000").finish();
    hopeless.assert_status(125).assert_stdout("");
    hopeless.assert_says(&["its addresses were taken"]);
}
