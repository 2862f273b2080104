//! The device tracing interface.

use rstest::rstest;
use serde_json::Value;

use super::events::{Events, number};
use super::{HEADERS, program, with_tool};
use crate::support::{Gcc, Gcc12};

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

fn with_own_tool(compiler: Gcc, mode: &str, case: &str) -> Events {
    let program = program().compiler(compiler);
    let run = program.flag(HEADERS).flag("-DWITH_TOOL").run();
    Events::of(&run.env("TOOL_MODE", mode).arg(case).pass())
}

#[rstest]
fn a_trace_that_starts_late_has_true_kernel_times(#[values(Gcc12)] compiler: Gcc) {
    let events = with_own_tool(compiler, "trace late", "late");
    let only = |name| events.0.iter().filter(move |it| it["event"] == name);
    let region = Vec::from_iter(only("target_record").map(|it| number(it, "time")));
    let kernel = only("submit_record").next().unwrap();
    let times = [
        region[0],
        number(kernel, "time"),
        number(kernel, "end_time"),
        region[1],
    ];
    assert!(
        region.len() == 2 && times.is_sorted_by(|a, b| a < b),
        "{times:?}"
    );
}

#[rstest]
fn a_tool_can_pause_filter_flush_and_stop_its_trace_and_end_itself(
    #[values("trace", "trace null")] mode: &str,
    #[values(Gcc12)] compiler: Gcc,
) {
    let events = with_own_tool(compiler, mode, "steer");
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
