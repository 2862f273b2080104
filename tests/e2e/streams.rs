//! Standard streams that are closed, redirected or broken, and paths that are not UTF-8.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use rstest::rstest;

use crate::support::{Program, Run, installed, scratch_dir};

const SIGPIPE: i32 = 128 + 13;

fn printing() -> Run {
    Program::openmp("process/order.cc")
        .flag("-fno-exceptions")
        .run()
}

fn in_shell(run: Run, script: &str) -> Run {
    run.through(["bash", "-c", script, "bash"])
}

#[test]
fn output_never_lands_in_our_files() {
    let run = in_shell(printing(), r#"exec "$@" <&- >&- 2>&-"#);
    let run = run
        .env("GCN_TRACE", "t.json")
        .env("GCN_RECORD", "recording");
    let outcome = run.finish();
    outcome.assert_status(0).assert_kernels_ran();
    let trace = outcome.json("t.json");
    assert_ne!(trace["traceEvents"], serde_json::json!([]));
    let replay = Run::tool("gcn-offload").args(["replay", "--verify"]);
    let replayed = replay.arg(outcome.dir().join("recording")).finish();
    replayed.assert_status(0);
}

#[rstest]
#[case::trace("GCN_TRACE", "ignoring GCN_TRACE")]
#[case::tool_log("OMP_TOOL_VERBOSE_INIT", "no tool was found")]
fn a_log_is_not_truncated(#[case] variable: &str, #[case] message: &str) {
    let run = in_shell(printing(), r#"echo earlier; exec "$@" 2>&1"#);
    let outcome = run.env(variable, "/dev/stdout").finish();
    outcome.assert_passed().assert_prints(&[message]);
    outcome.check(outcome.stdout.starts_with("earlier\n"), "the log was lost");
}

#[test]
fn paths_need_not_be_utf8() {
    let scratch = scratch_dir();
    let dir = scratch.path().join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&dir).unwrap();
    printing()
        .env("GCN_TRACE", dir.join("trace"))
        .env("GCN_RECORD", dir.join("by-variable"))
        .env("OMP_TOOL_VERBOSE_INIT", dir.join("log"))
        .pass();
    let command = installed("bin/gcn-offload");
    let recorded = printing().through([dir.join("by-option")]);
    let recorded = recorded.through(["record", "-o"]).through([command]);
    recorded.pass();
    for file in [
        "trace",
        "log",
        "by-variable/data.pack",
        "by-option/data.pack",
    ] {
        assert!(dir.join(file).exists(), "{file} is missing");
    }
    let replay = Run::tool("gcn-offload").args(["replay", "--verify"]);
    replay.arg(dir.join("by-option")).finish().assert_status(0);
}

#[test]
fn gcn_run_notices_output_that_goes_nowhere() {
    let run = Program::standalone("standalone/endings.c").run();
    // The reader has ended before the program starts.
    let broken = |prelude| {
        let script = format!(r#"{prelude} exec 3> >(:); wait $!; exec "$@" >&3"#);
        in_shell(run.clone(), &script).finish()
    };
    broken("").assert_status(SIGPIPE);
    broken("trap '' PIPE;").assert_error(&["could not be written"]);
}

#[rstest]
#[case::offload("gcn-offload", &["run", "--"])]
#[case::emulator("gcn-emu", &["--"])]
fn launchers_pass_on_ignored_signals(#[case] tool: &str, #[case] words: &[&str]) {
    let raise = ["sh", "-c", "kill -PIPE $$; kill -HUP $$"];
    let run = Run::tool(tool).args(words).args(raise);
    run.clone().finish().assert_status(SIGPIPE);
    let outcome = in_shell(run, r#"trap '' PIPE HUP; exec "$@""#).finish();
    outcome.assert_status(0);
}
