//! A replay finds everything where the original launch found it.

use std::path::Path;
use std::{env, fs};

use rstest::rstest;

use super::{Recording, assert_verifies, cases, pointers, replay};
use crate::support::{Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16, Program, Root};

const EVERY_LAUNCH: &[&str] = &["--launch", "1-"];
const VERIFY: &[&str] = &["--verify"];

#[rstest]
fn openmp_pointers_stay_valid(#[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    let program = pointers().compiler(compiler);
    let recording = Recording::new(&program);
    let run = recording.record(EVERY_LAUNCH).libgomp(compiler.release());
    let steps = [
        "step 1: sum 385, total 394, last 384615\n",
        "step 2: sum 506, total 903, last 890109\n",
        "step 3: sum 653, total 1560, last 1542456\n",
    ];
    run.pass().assert_stdout(&(steps.concat() + "PASS\n"));
    let replayed = assert_verifies(recording.replay(VERIFY), 4);
    replayed.assert_quiet().assert_prints(&steps);
    // Four launches, each with a heap of 100 MiB and the same image.
    assert!(recording.size() < 2 << 20, "{} bytes", recording.size());
}

#[rstest]
fn openacc_queues_take_turns(#[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    let recording = Recording::new(&Program::openacc("record/queues.c").compiler(compiler));
    let run = recording.record(&["--launch", "2-4,9"]);
    run.libgomp(compiler.release()).pass();
    assert_verifies(recording.replay(VERIFY), 4);
}

#[test]
fn concurrent_regions_take_turns() {
    let recording = Recording::of(&cases(), &["crowd"], &["--launch", "2,3"]);
    assert_verifies(recording.replay(VERIFY), 2);
}

#[rstest]
fn copies_to_an_emulated_gpu_wait(#[values("from-host", "from-peer")] case: &str) {
    let recording = Recording::new(&cases());
    recording.record(&[]).arg(case).devices(2).pass();
    assert_verifies(recording.replay(VERIFY), 1);
    // They do come while the kernel runs.
    let impatient = Recording::new(&cases());
    let run = impatient.record(&["--wait", "0"]).arg(case).devices(2);
    let outcome = run.finish();
    outcome.assert_passed().assert_says(&["concurrent work"]);
}

#[rstest]
fn host_function_pointers_stay_valid(#[values(Gcc14, Gcc16)] compiler: Gcc) {
    let teams = if compiler < Gcc16 { 1 } else { 4 };
    let program = Program::openmp("features/indirect.c").flag(format!("-DTEAMS={teams}"));
    let recording = Recording::of(&program.compiler(compiler), &[], &["--kernel", "main"]);
    assert_verifies(recording.replay(VERIFY), 1);
}

#[rstest]
fn every_image_comes_back(#[values(Gcc12)] compiler: Gcc) {
    let library = |name: &str, first: u32| {
        let library = Program::openmp("libraries/library.c").compiler(compiler);
        let named = library.shared().flag(format!("-DNAME={name}_next"));
        named.flag(format!("-DFIRST={first}")).build()
    };
    let program = Program::openmp("libraries/any_order.c").compiler(compiler);
    let recording = Recording::new(&program.flag(library("linked", 3000)));
    let run = recording.record(&["--launch", "5"]);
    run.arg(library("first", 1000))
        .arg(library("second", 2000))
        .pass();
    assert_verifies(recording.replay(VERIFY), 4);
}

/// `GCN_TEST_REPLAYS` asks for more than a few.
#[rstest]
fn every_new_process_gets_the_addresses_of_an_emulated_gpu(
    #[values(Root::Host, Root::Forky)] recorder: Root,
    #[values(Root::Host, Root::Trixie, Root::Forky)] replayer: Root,
) {
    let count = env::var("GCN_TEST_REPLAYS").map_or(2, |count| count.parse().unwrap());
    let recording = Recording::new(&pointers());
    let run = recording.record(&["--kernel", "walk", "--launch", "3"]);
    run.root(recorder).pass();
    for _ in 0..count {
        assert_verifies(recording.replay(VERIFY).root(replayer), 1);
    }
}

/// As in a debugger. The replayer would otherwise meet the same collision again and again.
#[test]
fn a_replay_needs_no_randomisation_from_its_caller() {
    let recording = Recording::new(&pointers());
    let fixed = ["setarch", "--addr-no-randomize"];
    recording.record(&[]).through(fixed).pass();
    assert_verifies(recording.replay(VERIFY).through(fixed), 2);
}

#[test]
fn a_moved_recording_replays_on_another_emulated_machine() {
    let recording = Recording::new(&pointers());
    let machine = ["--arch", "gfx90a,gfx906", "--compute-units", "60"];
    let run = recording.record(&[]).emulator(machine);
    run.env("OMP_DEFAULT_DEVICE", "1").pass();
    let moved = recording.home.path().join("elsewhere");
    fs::rename(recording.path(), &moved).unwrap();

    let other = ["--compute-units", "1", "--zero-vram"];
    assert_verifies(replay(&moved, VERIFY).emulator(other), 2);
    for file in fs::read_dir(&moved).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|kind| kind == "json") {
            let text = fs::read_to_string(path).unwrap();
            assert!(!text.contains('/'), "a path in {text}");
        }
    }
}

/// The kernel's result says whether it had room in its low-latency heap.
#[rstest]
fn the_lds_size_is_the_recorded_one(#[values(Gcc16)] compiler: Gcc) {
    let recording = Recording::new(&Program::openmp("features/low_latency.c").compiler(compiler));
    let run = recording.record(&["--kernel", "main"]).arg("20000");
    let recorded = run.env("GOMP_GCN_LOWLAT_POOL", "8192").pass();
    recorded.assert_stdout("refused\nPASS\n");
    assert_verifies(recording.replay(VERIFY), 1);
    let overridden = recording.replay(VERIFY).env("GOMP_GCN_LOWLAT_POOL", "32K");
    let facts = ["GOMP_GCN_LOWLAT_POOL overrides the 8 KiB", "differs"];
    overridden.finish().assert_error(&facts);
}

#[rstest]
fn version_1_replays_on_an_emulated_gpu(#[values(Root::Host, Root::Forky)] root: Root) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings/version-1");
    let run = replay(&path, &["--verify", "--save-output", "saved"]);
    let outcome = assert_verifies(run.root(root), 2);
    let calls = fs::read(outcome.dir().join("saved/2/variable-calls.bin")).unwrap();
    assert_eq!(calls, 44_i64.to_le_bytes());
}
