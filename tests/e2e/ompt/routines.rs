//! The `omp_target_*` memory routines.

use rstest::rstest;
use serde_json::json;

use super::events::{BOTH, Events, number};
use super::{program, tool, with_tool};
use crate::peer::with_other_plugin;
use crate::support::scratch_dir;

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
