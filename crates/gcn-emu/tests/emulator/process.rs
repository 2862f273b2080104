//! The life of a process: fork, signals, repeated start-up, and ways to end.

use std::path::Path;
use std::process::Command;

use crate::support::{System, built, cases, passes, source, succeed};

cases! {
    "process":
    restarts_leak_nothing "" "--devices 2 --doorbell trap",
    own_fault_handler_keeps_working "--doorbell poll" "--doorbell trap",
}

#[test]
fn children_get_their_own_driver_or_none() {
    for run in passes("process", "children_get_their_own_driver_or_none", "") {
        // The early child, the child that called exec, and the parent; not the refused child.
        let kernels: Vec<_> = run.reports.iter().map(|it| &it["kernels"]).collect();
        assert_eq!(kernels, [1, 1, 2], "{run:#?}");
    }
}

#[test]
fn kernels_run_inside_dlopen() {
    built("library.so", |output| {
        succeed(Command::new("gcc-12").args(["-shared", "-fPIC"]).args([
            &source("library.c"),
            Path::new("-o"),
            output,
        ]));
    });
    for doorbell in ["--doorbell poll", "--doorbell trap"] {
        passes("process", "kernels_run_inside_dlopen", doorbell);
    }
}

#[test]
fn the_report_is_written_once_however_the_process_ends() {
    let ends = [
        ("end_by_exit_handler", 0),
        ("end_by_underscore_exit", 3),
        ("end_by_abort", 128 + libc::SIGABRT),
        ("end_by_handled_abort", 128 + libc::SIGABRT),
        ("end_by_termination", 128 + libc::SIGTERM),
    ];
    for (case, status) in ends {
        let run = System::Host.run_case("process", case, "");
        assert_eq!(
            (run.status, run.counter("kernels")),
            (status, 1),
            "{run:#?}"
        );
    }
}

#[test]
fn exactly_the_chosen_request_fails() {
    let run_with = |options: &str| System::Host.run_case("process", "count_requests", options);
    let whole = run_with("");
    assert!(whole.stdout.starts_with("started"), "{whole:#?}");

    let first = run_with("--fail-request 1");
    assert!(first.stdout.starts_with("failed after 1\n"), "{first:#?}");

    let requests = whole.counter("driver_requests");
    for (request, failures) in [(requests, 1), (requests + 1, 0)] {
        let run = run_with(&format!("--fail-request {request}"));
        assert_eq!(run.counter("injected_failures"), failures, "{run:#?}");
    }
}
