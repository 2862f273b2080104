//! OMPT, with a tool that is written against LLVM's `omp-tools.h`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use rstest::rstest;
use serde_json::{Value, json};

use crate::peer::{extended, linked_ahead, with_appended, with_other_plugin};
use crate::support::{Gcc16, Outcome, Program, Run, scratch_dir};

/// After GCC's own headers, which that directory has rivals to.
const HEADERS: &str = "-idirafter/usr/lib/llvm-19/lib/clang/19/include";

const BEGIN: u64 = 1;
const END: u64 = 2;
const BOTH: u64 = 3;
const TO_DEVICE: u64 = 2;
const FROM_DEVICE: u64 = 3;

fn tool() -> Program {
    Program::host("ompt/tool.c").flag(HEADERS).shared()
}

fn program() -> Program {
    linked_ahead(Program::openmp("ompt/program.c").flag("-rdynamic"))
}

/// The program has no extension library, so it must not call an asynchronous routine.
fn bare_program() -> Program {
    Program::openmp("ompt/program.c").flag("-Wl,--defsym=omp_target_memcpy_async=main")
}

fn with_tool(program: &Program, mode: &str) -> Run {
    let run = program.run().env("OMP_TOOL_LIBRARIES", tool().build());
    run.env("TOOL_MODE", mode)
}

struct Events(Vec<Value>);

fn number(event: &Value, key: &str) -> u64 {
    event[key]
        .as_u64()
        .unwrap_or_else(|| panic!("no {key} in {event}"))
}

impl Events {
    /// Also checks that each begin has its end, and each operation lies within its region.
    fn of(outcome: &Outcome) -> Self {
        outcome.assert_passed().assert_libraries();
        let lines = outcome.stdout.lines().filter(|line| line.starts_with('{'));
        let events: Vec<Value> = lines
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        let mut open = BTreeMap::new();
        for event in &events {
            let key = match event["event"].as_str().unwrap() {
                "target" => number(event, "target"),
                "data_op" | "submit" => {
                    let region = number(event, "target");
                    outcome.check(region == 0 || open.contains_key(&region), event);
                    number(event, "op")
                }
                _ => continue,
            };
            let is_paired = match number(event, "end") {
                BEGIN => open.insert(key, &event["target"]).is_none(),
                END => open.remove(&key) == Some(&event["target"]),
                _ => true,
            };
            outcome.check(key != 0 && is_paired, event);
        }
        outcome.check(open.is_empty(), "a begin has no end");
        Self(events)
    }

    /// The events of one name, without those that only begin something.
    fn named(&self, name: &str) -> impl Iterator<Item = &Value> {
        let is_wanted = move |event: &&Value| event["event"] == name && event["end"] != BEGIN;
        self.0.iter().filter(is_wanted)
    }

    fn table(&self, name: &str, columns: &[&str]) -> Value {
        let row = |event: &Value| Value::from_iter(columns.iter().map(|&key| event[key].clone()));
        self.named(name).map(row).collect()
    }

    fn in_region<'a>(
        &'a self,
        name: &'a str,
        region: &'a Value,
    ) -> impl Iterator<Item = &'a Value> {
        self.named(name)
            .filter(|event| event["target"] == region["target"])
    }

    fn names(&self) -> Vec<&str> {
        self.0
            .iter()
            .map(|event| event["event"].as_str().unwrap())
            .collect()
    }
}

#[rstest]
fn constructs_are_regions_that_hold_their_operations(
    #[values(12, 13, 14, 15, 16)] libgomp: u32,
    #[values("emi", "plain")] mode: &str,
) {
    let events = Events::of(&with_tool(&program(), mode).libgomp(libgomp).pass());
    let names = events.names();
    assert_eq!(
        names[..4],
        ["initialize", "device_initialize", "device_load", "target"]
    );
    assert!(names.ends_with(&["target", "device_unload", "device_finalize", "finalize"]));
    assert_eq!(
        events.table("initialize", &["target", "data_op"]),
        json!([[5, 5]])
    );
    assert_eq!(events.table("finalize", &["data"]), json!([[42]]));
    assert_eq!(
        events.table("device_load", &["module"]),
        events.table("device_unload", &["module"])
    );
    assert_eq!(events.table("submit", &["teams"]), json!([[3]]));

    let summary = |region: &Value| {
        assert_eq!(
            (&region["caller"], &region["device"]),
            (&json!("constructs"), &json!(0))
        );
        let operations = events.in_region("data_op", region);
        let large = operations.filter(|operation| number(operation, "bytes") >= 40_000);
        let kinds: Value = large.map(|operation| operation["kind"].clone()).collect();
        json!([
            region["kind"],
            kinds,
            events.in_region("submit", region).count()
        ])
    };
    assert_eq!(
        Value::from_iter(events.named("target").map(summary)),
        json!([
            [2, [1, 2], 0],
            [1, [], 1],
            [4, [3], 0],
            [3, [4], 0],
            [2, [1, 2], 0],
            [3, [3, 4], 0]
        ])
    );
    assert!(
        events
            .named("data_op")
            .all(|operation| operation["caller"] == "constructs")
    );
}

#[rstest]
fn nowait_regions_keep_their_operations(
    #[values(12, 16)] libgomp: u32,
    #[values("deferred", "team")] case: &str,
) {
    let events = Events::of(&with_tool(&program(), "").libgomp(libgomp).arg(case).pass());
    assert!(
        events
            .named("data_op")
            .all(|operation| operation["target"] != 0)
    );
    let mut seen = BTreeMap::<_, Vec<_>>::new();
    for region in events.named("target") {
        let operations = events.in_region("data_op", region);
        let copies: Value = operations
            .filter(|operation| [TO_DEVICE, FROM_DEVICE].contains(&number(operation, "kind")))
            .filter(|copy| number(copy, "bytes") >= 40_000)
            .map(|copy| json!([copy["kind"], copy["bytes"]]))
            .collect();
        let summary = json!([
            region["kind"],
            copies,
            events.in_region("submit", region).count()
        ]);
        seen.entry(region["caller"].as_str().unwrap())
            .or_default()
            .push(summary);
    }
    let round_trip =
        |bytes: u32| vec![json!([9, [[TO_DEVICE, bytes], [FROM_DEVICE, bytes]], 1]); 3];
    assert_eq!(seen["on_a"], round_trip(40_000));
    assert_eq!(seen["on_b"], round_trip(40_004));
    let chain = [
        json!([10, [[TO_DEVICE, 40_008]], 0]),
        json!([9, [], 1]),
        json!([12, [[FROM_DEVICE, 40_008]], 0]),
        json!([11, [[FROM_DEVICE, 40_008]], 0]),
    ];
    assert_eq!(seen["on_c"], [&chain[..]; 3].concat());
}

#[rstest]
fn nowait_stays_asynchronous_on_the_emulated_gpu(#[values(12, 16)] libgomp: u32) {
    let events = Events::of(
        &with_tool(&program(), "")
            .libgomp(libgomp)
            .arg("overlap")
            .pass(),
    );
    assert_eq!(events.table("target", &["kind"]), json!(vec![[9]; 100]));
}

#[test]
fn a_region_that_is_never_awaited_ends_with_the_program() {
    let events = Events::of(&with_tool(&program(), "trace").arg("unawaited").pass());
    assert_eq!(events.table("target", &["kind"]), json!([[9]]));
    assert_eq!(events.named("submit_record").count(), 1);
}

#[rstest]
fn the_newest_compilers_code_is_reported_too(#[values("constructs", "team")] case: &str) {
    let source = linked_ahead(Program::openmp("ompt/program.c").compiler(Gcc16));
    let run = with_tool(&source, "").env("OMP_TARGET_OFFLOAD", "mandatory");
    // In a team that was made before its first device call, libgomp 16 has no default device.
    let events = Events::of(&run.env("OMP_DEFAULT_DEVICE", "0").arg(case).pass());
    assert_eq!(
        events.named("target").count(),
        if case == "team" { 18 } else { 6 }
    );
    assert!(
        events
            .named("data_op")
            .all(|operation| operation["target"] != 0)
    );
}

#[rstest]
fn a_local_libgomp_is_reported_on_emulated_gpus(#[values(12, 16)] libgomp: u32) {
    let library = Program::openmp("peer/library.c").shared().build();
    let run = extended(Program::host("libraries/interpreter.c").build()).arg(library);
    let run = run.env("OMP_TOOL_LIBRARIES", tool().build());
    let events = Events::of(&run.libgomp(libgomp).devices(2).pass());
    assert_eq!(
        events.table("target", &["device", "caller"]),
        json!([[1, "first_next"], [1, "first_next"]])
    );
}

#[rstest]
fn routines_are_outside_regions_and_a_copy_between_emulated_gpus_is_one_operation(
    #[values(12, 16)] libgomp: u32,
    #[values("emi", "plain")] mode: &str,
    #[values(None, Some("--peer-access"))] peers: Option<&str>,
) {
    let run = with_tool(&program(), mode).libgomp(libgomp).arg("routines");
    let events = Events::of(&run.devices(2).emulator(peers).finish());
    assert_eq!(
        events.table("data_op", &["kind", "from_device", "to_device", "bytes"]),
        json!([
            [1, 2, 1, 100],
            [1, 2, 0, 200],
            [2, 2, 1, 10],
            [3, 1, 1, 20],
            [3, 1, 0, 30],
            [3, 0, 1, 6],
            [3, 1, 2, 40],
            [5, 2, 1, 50],
            [6, 2, 1, 0],
            [4, 1, 2, 100],
            [4, 0, 2, 200]
        ])
    );
    let operations: Vec<_> = events.named("data_op").collect();
    assert!(
        operations
            .iter()
            .all(|op| op["target"] == 0 && op["caller"] == "routines")
    );
    let [first, second] = [0, 1].map(|index| number(operations[index], "to"));
    assert_eq!(
        ["from", "to"].map(|key| number(operations[4], key)),
        [first, second]
    );
    assert_eq!(
        ["to", "end"].map(|key| number(operations[7], key)),
        [first + 8, BOTH]
    );
    assert_eq!(events.named("target").count(), 0);
    assert_eq!(
        events.table("device_finalize", &["device"]),
        json!([[0], [1]])
    );
}

#[rstest]
fn an_emulated_gpu_after_another_plugin_has_openmps_number(#[values(12, 16)] libgomp: u32) {
    let dir = scratch_dir();
    let run = with_other_plugin(&program(), libgomp, dir.path()).arg("routines");
    let events = Events::of(&run.env("OMP_TOOL_LIBRARIES", tool().build()).finish());
    assert_eq!(events.table("initialize", &["host"]), json!([[3]]));
    assert_eq!(events.table("device_initialize", &["device"]), json!([[2]]));
    let copies = events.table("data_op", &["from_device", "to_device", "bytes"]);
    assert_eq!(
        [&copies[3], &copies[4]],
        [&json!([2, 0, 30]), &json!([0, 2, 6])]
    );
}

#[test]
fn memset_is_reported() {
    let events = Events::of(&with_tool(&program(), "").libgomp(16).arg("memset").finish());
    assert_eq!(
        events.table("data_op", &["kind", "bytes", "caller"])[1],
        json!([8, 60, "main"])
    );
}

#[rstest]
fn the_plugin_alone_says_what_it_cannot_deliver(#[values(12, 16)] libgomp: u32) {
    let events = Events::of(&with_tool(&bare_program(), "").libgomp(libgomp).pass());
    assert_eq!(
        events.table("initialize", &["host", "target", "data_op"]),
        json!([[1, 1, 4]])
    );
    assert_eq!(
        events.table("submit", &["target", "teams"]),
        json!([[0, 3]])
    );
    assert!(events.named("data_op").any(|copy| copy["bytes"] == 40_004));
    assert!(
        events
            .names()
            .ends_with(&["device_unload", "device_finalize", "finalize"])
    );
}

#[test]
fn a_preloaded_extension_counts_before_its_first_call_and_devices_restart() {
    let run = extended(Program::openacc("profile/queues.c").build()).env("TOOL_MODE", "trace");
    let events = Events::of(&run.env("OMP_TOOL_LIBRARIES", tool().build()).pass());
    assert_eq!(events.table("initialize", &["target"]), json!([[5]]));
    let mut names = events.names();
    names.retain(|name| name.starts_with("device"));
    let life = [
        "device_initialize",
        "device_load",
        "device_unload",
        "device_finalize",
    ];
    assert_eq!(names, [life; 2].concat());
    assert_eq!(events.named("submit_record").count(), 4);
}

#[rstest]
fn records_match_callbacks_and_have_device_times(
    #[values(12, 16)] libgomp: u32,
    #[values("constructs", "deferred")] case: &str,
) {
    let events = Events::of(
        &with_tool(&program(), "trace")
            .libgomp(libgomp)
            .arg(case)
            .pass(),
    );
    let sorted = |name: &str, columns: &[&str]| {
        let table = events.table(name, columns);
        let mut rows = Vec::from_iter(table.as_array().unwrap().iter().map(Value::to_string));
        rows.sort();
        rows
    };
    let data = [
        "target",
        "op",
        "kind",
        "from",
        "from_device",
        "to",
        "to_device",
        "bytes",
        "caller",
    ];
    for (name, columns) in [
        ("target", &["target", "kind"][..]),
        ("data_op", &data),
        ("submit", &["target", "op", "teams"]),
    ] {
        assert!(events.named(name).count() > 0);
        assert_eq!(
            sorted(&format!("{name}_record"), columns),
            sorted(name, columns)
        );
    }
    for kernel in events.named("submit_record") {
        let is_of_region = |event: &&Value| {
            event["event"] == "target_record" && event["target"] == kernel["target"]
        };
        let region: Vec<_> = events.0.iter().filter(is_of_region).collect();
        let times = [
            (region[0], "time"),
            (kernel, "time"),
            (kernel, "end_time"),
            (region[1], "time"),
        ];
        assert!(
            times
                .map(|(event, key)| number(event, key))
                .is_sorted_by(|a, b| a < b),
            "{times:?}"
        );
        assert_eq!(kernel["granted"], kernel["teams"]);
    }
}

#[test]
fn a_tool_can_pause_filter_flush_and_stop_its_trace_and_end_itself() {
    let run = program().flag(HEADERS).flag("-DWITH_TOOL").run();
    let events = Events::of(&run.env("TOOL_MODE", "trace").arg("steer").pass());
    let names = events.names();
    let stretches = names.split(|&name| name == "control");
    let has =
        |stretch: &[&str]| ["submit_record", "data_op_record"].map(|name| stretch.contains(&name));
    let found: Vec<_> = stretches.map(has).collect();
    let (all, kernels, none) = ([true; 2], [true, false], [false; 2]);
    assert_eq!(
        found,
        [
            all, all, none, none, none, all, none, kernels, none, none, none
        ]
    );
    assert!(names.ends_with(&["device_finalize", "finalize", "control"]));
}

mod discovery {
    use super::*;

    fn is_active(run: Run) -> bool {
        Events::of(&run.pass()).named("submit").count() == 1
    }

    fn declining_tool() -> PathBuf {
        tool().flag("-DDECLINE").build()
    }

    #[test]
    fn a_tool_in_the_executable_need_not_be_exported() {
        assert!(is_active(
            bare_program().flag(HEADERS).flag("-DWITH_TOOL").run()
        ));
    }

    #[test]
    fn a_tool_in_the_process_comes_before_the_list() {
        let run = with_appended("LD_PRELOAD", &tool().build(), &program());
        let outcome = run
            .env("OMP_TOOL_LIBRARIES", "absent.so")
            .env("OMP_TOOL_VERBOSE_INIT", "stderr")
            .finish();
        outcome.assert_says(&["in the process accepted", "the tool is active"]);
        assert!(!outcome.stderr.contains("absent.so"));
        assert_eq!(Events::of(&outcome).named("submit").count(), 1);
    }

    #[rstest]
    fn the_list_is_tried_in_order(#[values("STDOUT", "log.%r")] destination: &str) {
        let [declining, accepting] =
            [declining_tool(), tool().build()].map(|path| path.display().to_string());
        let list = format!("absent.so:libm.so.6::{declining}:{accepting}:unreached.so");
        let run = program().run().env("OMP_TOOL_LIBRARIES", list);
        let outcome = run.env("OMP_TOOL_VERBOSE_INIT", destination).pass();
        let log = match destination {
            "STDOUT" => outcome.stdout.clone(),
            _ => fs::read_to_string(outcome.dir().join("log.0")).unwrap(),
        };
        let expected = [
            "the process has no ompt_start_tool",
            "cannot open absent.so",
            "libm.so.6 has no ompt_start_tool",
            &format!("{declining} declined"),
            &format!("{accepting} accepted"),
            "the tool is active",
        ];
        let lines: Vec<_> = log.lines().filter(|line| line.contains("OMPT")).collect();
        assert_eq!(lines.len(), expected.len(), "{log}");
        assert!(
            lines
                .iter()
                .zip(expected)
                .all(|(line, fact)| line.contains(fact)),
            "{log}"
        );
    }

    #[test]
    fn omp_tool_can_forbid_the_search() {
        assert!(is_active(
            with_tool(&program(), "").env("OMP_TOOL", "enabled")
        ));
        with_tool(&program(), "")
            .env("OMP_TOOL", "Disabled")
            .pass()
            .assert_stdout("PASS\n");
        let outcome = with_tool(&program(), "").env("OMP_TOOL", "maybe").finish();
        outcome
            .assert_passed()
            .assert_says(&["OMP_TOOL", "enabled or disabled"]);
    }

    #[test]
    fn a_tool_whose_initialiser_fails_hears_no_more() {
        let events = Events::of(&with_tool(&program(), "inactive").pass());
        assert_eq!(events.names(), ["initialize"]);
    }
}
