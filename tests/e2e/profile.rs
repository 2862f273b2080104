//! `GCN_PROFILE` and `GCN_TRACE`, in one process and under MPI.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use rstest::rstest;
use serde_json::Value;

use crate::support::{Outcome, Program, Run};

fn work() -> Run {
    Program::openmp("profile/work.c").run()
}

/// The columns that follow `label` in the summary.
#[track_caller]
fn row<'a>(outcome: &'a Outcome, label: &str) -> Vec<&'a str> {
    outcome.assert_says(&[label]);
    let mut lines = outcome.stderr.lines();
    let (_, rest) = lines.find_map(|line| line.split_once(label)).unwrap();
    rest.split_whitespace().collect()
}

struct Trace(Vec<Value>);

impl Trace {
    fn read(path: &Path) -> Self {
        let mut trace: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        Self(serde_json::from_value(trace["traceEvents"].take()).unwrap())
    }

    fn with(&self, key: &str, value: &str) -> Vec<&Value> {
        self.0.iter().filter(|event| event[key] == value).collect()
    }

    /// The names of the slices on each track, none of which may overlap.
    fn tracks(&self) -> BTreeMap<&str, Vec<&str>> {
        let slices = |track: &Value| {
            let mut slices = self.with("ph", "X");
            slices.retain(|slice| slice["tid"] == track["tid"]);
            let mut free_from = 0.0;
            for slice in &slices {
                let [start, duration] = ["ts", "dur"].map(|key| slice[key].as_f64().unwrap());
                assert!(start >= free_from && duration > 0.0, "{slice}");
                free_from = start + duration;
            }
            slices.iter().map(|slice| text(&slice["name"])).collect()
        };
        let tracks = self.with("name", "thread_name").into_iter();
        tracks
            .map(|track| (text(&track["args"]["name"]), slices(track)))
            .collect()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn emulated_the_summary_says_what_the_plugin_itself_moved() {
    let run = Program::openacc("profile/scalars.c").run();
    let outcome = run.env("GCN_PROFILE", "1").finish();
    outcome.assert_passed().assert_offloaded();
    let number = |label, column: usize| row(&outcome, label)[column].parse::<u64>().unwrap();
    let transfers = number("moved by the plugin:", 3);
    // ROCr makes one more for itself, when it loads the code.
    assert_eq!(transfers + 1, outcome.counter("blits"));
    assert!(
        2 * transfers < number("host to device", 0),
        "none were merged"
    );
    assert!(number("moved by the plugin:", 0) > number("host to device", 2));
}

#[rstest]
fn the_summary_counts_the_users_work_alone(#[values(12, 16)] libgomp: u32) {
    let outcome = work().libgomp(libgomp).env("GCN_PROFILE", "1").finish();
    outcome.assert_passed().assert_offloaded();
    let [calls, total, mean, teams, threads, _share] = row(&outcome, "launch._omp_fn.0")[..] else {
        panic!("{}", outcome.stderr);
    };
    assert_eq!([calls, teams, threads], ["3", "2-4", "2"]);
    let [total, mean] = [total, mean].map(|time| time.parse::<f64>().unwrap());
    assert!(total > 0.0 && (total / 3.0 - mean).abs() < 0.002);
    for (route, calls, bytes) in [
        // libgomp copies 8 bytes of arguments for each of the three launches.
        ("host to device", "5", "4024"),
        ("within device", "1", "500"),
        ("device to host", "1", "200"),
    ] {
        let row = row(&outcome, route);
        assert_eq!([row[0], row[2]], [calls, bytes], "{route}");
    }
    assert_eq!(row(&outcome, "program data:")[0], "2097152");
    assert!(
        row(&outcome, "peak device memory:")[0]
            .parse::<u64>()
            .unwrap()
            >= 2 << 20
    );
    assert_eq!(outcome.stderr.matches("_omp_fn").count(), 2);
    assert!(
        !outcome.stderr.contains("_array"),
        "constructors are listed"
    );
}

#[test]
fn zero_turns_the_summary_off() {
    work().env("GCN_PROFILE", "0").pass();
}

#[rstest]
fn the_timeline_has_every_copy_and_kernel(#[values(12, 16)] libgomp: u32) {
    let outcome = work().libgomp(libgomp).env("GCN_TRACE", "t.json").pass();
    let trace = Trace::read(&outcome.dir().join("t.json"));
    let mut tracks = trace.tracks();
    let copies = [
        "host to device",
        "host to device",
        "within device",
        "device to host",
    ];
    let expected = [
        &copies[..],
        &["host to device", "launch._omp_fn.0"].repeat(3),
    ]
    .concat();
    assert_eq!(tracks.remove("synchronous 0").unwrap(), expected);
    assert!(tracks.keys().all(|name| name.starts_with("nowait")));
    assert_eq!(tracks.values().flatten().count(), 4);
    assert_eq!(trace.with("cat", "copy")[0]["args"]["bytes"], 3000);
    assert!(trace.with("ph", "B").is_empty());
}

#[rstest]
fn each_queue_has_a_track_and_restarts_share_a_summary(#[values(12, 16)] libgomp: u32) {
    let run = Program::openacc("profile/queues.c").run().libgomp(libgomp);
    let outcome = run
        .env("GCN_TRACE", "t.json")
        .env("GCN_PROFILE", "1")
        .finish();
    outcome.assert_passed().assert_offloaded();
    assert_eq!(outcome.stderr.matches("profile of device").count(), 1);
    assert_eq!(row(&outcome, "main._omp_fn.0")[0], "4");
    let trace = Trace::read(&outcome.dir().join("t.json"));
    for queue in 0..4 {
        let slices = &trace.tracks()[&*format!("OpenACC queue {queue}")];
        assert!(
            slices.ends_with(&["main._omp_fn.0", "device to host"]),
            "{slices:?}"
        );
    }
}

#[test]
fn emulated_profiling_asks_the_driver_nothing_for_each_copy() {
    let requests = |profile| {
        let outcome = work().arg("long").env("GCN_PROFILE", profile).finish();
        outcome.assert_passed().counter("driver_requests")
    };
    // The program makes 5000 copies.
    assert!(requests("1") < requests("0") + 100);
}

#[test]
fn a_long_trace_takes_no_memory() {
    let outcome = work().arg("long").env("GCN_TRACE", "t.json").pass();
    let trace = Trace::read(&outcome.dir().join("t.json"));
    assert_eq!(trace.with("cat", "copy").len(), 5000 + 1);
}

#[test]
fn a_destructive_fault_leaves_a_trace_and_a_summary() {
    let run = work().arg("fault").env("GCN_TRACE", "t.json");
    let outcome = run.env("GCN_PROFILE", "1").finish();
    outcome.assert_error(&["memory fault", "profile of device 0"]);
    let trace = Trace::read(&outcome.dir().join("t.json"));
    assert_eq!(trace.with("name", "launch._omp_fn.0")[0]["ph"], "X");
    assert!(text(&trace.with("ph", "B")[0]["name"]).starts_with("main._omp_fn"));
}

#[test]
fn an_unwritable_trace_does_not_stop_the_program() {
    let outcome = work().env("GCN_TRACE", "absent/t.json").finish();
    outcome
        .assert_passed()
        .assert_says(&["GCN_TRACE", "absent/t.json", "No such file"]);
}

#[rstest]
#[case("t.%r.json")]
#[case("t.json")]
#[case("t.%p.json")]
fn four_mpi_ranks_share_two_emulated_gpus(#[case] pattern: &str) {
    let program = Program::openmp("../../docs/examples/halo.c").with_mpi();
    let run = program.run().extended().ranks(4);
    let outcome = run.devices(2).env("GCN_TRACE", pattern).finish();
    outcome.assert_status(0).assert_offloaded();

    let (mut traces, mut ids) = (BTreeMap::new(), BTreeSet::new());
    for path in fs::read_dir(outcome.dir())
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            let trace = Trace::read(&path);
            assert_eq!(trace.with("cat", "kernel").len(), 11);
            let process = text(&trace.with("name", "process_name")[0]["args"]["name"]);
            for (name, id) in [("process_name", "pid"), ("thread_name", "tid")] {
                for event in trace.with("name", name) {
                    assert!(ids.insert(event[id].as_u64()), "{event} has another's id");
                }
            }
            traces.insert(process.to_owned(), path);
        }
    }
    assert_eq!(traces.len(), 4);
    for (rank, device) in [(0, 0), (1, 1), (2, 0), (3, 1)] {
        outcome.assert_prints(&[&format!("rank {rank} on GPU {device}: correct")]);
        let path = &traces[&format!("rank {rank}, device {device} (gfx906)")];
        assert_eq!(
            path.ends_with(format!("t.{rank}.json")),
            !pattern.contains("%p")
        );
    }
}
