//! How a tool is found and started.

use std::fs;
use std::path::PathBuf;

use rstest::rstest;

use super::events::Events;
use super::{HEADERS, bare_program, program, tool, with_tool};
use crate::support::{Gcc, Gcc12, Run};

fn is_active(run: Run) -> bool {
    Events::of(&run.pass()).named("submit").count() == 1
}

fn declining_tool() -> PathBuf {
    tool().flag("-DDECLINE").build()
}

#[rstest]
fn a_tool_in_the_executable_need_not_be_exported(#[values(Gcc12)] compiler: Gcc) {
    let program = bare_program().compiler(compiler);
    assert!(is_active(program.flag(HEADERS).flag("-DWITH_TOOL").run()));
}

#[test]
fn a_tool_in_the_process_comes_before_the_list() {
    let run = program().run().appending("LD_PRELOAD", &tool().build());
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
