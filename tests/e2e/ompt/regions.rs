//! Target constructs, and the operations within them.

use std::collections::BTreeMap;

use rstest::rstest;
use serde_json::{Value, json};

use super::events::{Events, number};
use super::{bare_program, program, tool, with_tool};
use crate::support::{Gcc, Gcc16, Program};

const TO_DEVICE: u64 = 2;
const FROM_DEVICE: u64 = 3;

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

/// The tool checks the order of each thread's events.
#[rstest]
fn a_crowd_of_regions_nests_on_the_emulated_gpu(#[values("emi", "plain in-a-row")] mode: &str) {
    let events = Events::of(&with_tool(&program(), mode).arg("crowd").pass());
    assert_eq!(events.table("target", &["kind"]), json!(vec![[9]; 60]));
}

#[test]
fn a_region_that_is_never_awaited_ends_with_the_program() {
    let events = Events::of(&with_tool(&program(), "trace").arg("unawaited").pass());
    assert_eq!(events.table("target", &["kind"]), json!([[9]]));
    assert_eq!(events.named("submit_record").count(), 1);
}

#[rstest]
fn the_newest_compilers_code_is_reported_too(
    #[values("constructs", "team")] case: &str,
    #[values(Gcc16)] compiler: Gcc,
) {
    let source = Program::openmp("ompt/program.c")
        .compiler(compiler)
        .with_extension();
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
    let run = Program::host("libraries/interpreter.c")
        .run()
        .extended()
        .arg(library);
    let run = run.env("OMP_TOOL_LIBRARIES", tool().build());
    let events = Events::of(&run.libgomp(libgomp).devices(2).pass());
    assert_eq!(
        events.table("target", &["device", "caller"]),
        json!([[1, "first_next"], [1, "first_next"]])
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
    let run = with_tool(&Program::openacc("profile/queues.c"), "trace");
    let events = Events::of(&run.extended().pass());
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
