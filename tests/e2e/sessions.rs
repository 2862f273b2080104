//! libgomp 17's interface, through a stand-in that makes its calls.

use std::fs;
use std::path::PathBuf;

use rstest::rstest;

use crate::support::{Gcc, Gcc16, Program, scratch_dir};

const SOURCE: &str = "sessions/program.c";

/// `variant` is a macro that chooses what the stand-in asks for.
fn stand_in(compiler: Gcc, variant: &str) -> PathBuf {
    let stand_in = Program::host("sessions/libgomp.c").compiler(compiler);
    stand_in.shared().flag(format!("-D{variant}")).build()
}

fn under_stand_in(program: Program, compiler: Gcc, variant: &str) -> Program {
    program.compiler(compiler).flag(stand_in(compiler, variant))
}

#[rstest]
fn each_kind_of_launch_takes_a_session(
    #[values("TABLE_IN_SESSION", "TABLE_ON_DEVICE")] table: &str,
    #[values(Gcc16)] compiler: Gcc,
) {
    let run = |program| {
        under_stand_in(program, compiler, "KNOWN")
            .run()
            .env(table, "1")
    };
    run(Program::openmp(SOURCE)).pass();
    let outcome = run(Program::openacc(SOURCE)).pass();
    outcome.assert_stdout("not queued\nqueued\nPASS\n");
}

#[rstest]
#[case::known(Some("3"), 3)]
#[case::virtual_machine(Some("-1"), -1)]
#[case::no_file(None, -1)]
fn an_emulated_device_gives_its_node_and_limits(
    #[case] file: Option<&str>,
    #[case] node: i32,
    #[values(Gcc16)] compiler: Gcc,
) {
    let program = Program::openmp("sessions/limits.c").flag("-Wl,--export-dynamic-symbol=open64");
    let outcome = under_stand_in(program, compiler, "KNOWN")
        .run()
        .args(file)
        .pass();
    outcome.assert_stdout(&format!("node {node}\nPASS\n"));
}

#[rstest]
fn a_sessions_work_is_profiled(#[values(Gcc16)] compiler: Gcc) {
    for (program, construct) in [
        (Program::openmp(SOURCE), "target in main+"),
        (Program::openacc(SOURCE), "acc compute in main+"),
    ] {
        let run = under_stand_in(program, compiler, "KNOWN").run();
        let outcome = run.under("profile", &[]).finish();
        outcome.assert_passed().assert_offloaded();
        outcome.assert_says(&["main._omp_fn.0", "main._omp_fn.1", "clause 2", construct]);
    }
}

#[rstest]
fn a_sessions_launches_are_recorded(#[values(Gcc16)] compiler: Gcc) {
    let program = under_stand_in(Program::openmp(SOURCE), compiler, "KNOWN");
    let directory = scratch_dir();
    let recording = directory.path().join("recording");
    let outcome = program.run().env("GCN_RECORD", &recording).finish();
    outcome.assert_passed();
    let replay = program.run_tool("gcn-offload").args(["replay", "--verify"]);
    replay.arg(recording).finish().assert_status(0);
}

#[rstest]
#[case("BRANCH", "does not ask for GOMP_OFFLOAD_get_dev_caps")]
#[case("FUTURE", "asks for GOMP_OFFLOAD_session_end")]
fn an_unknown_interface_is_refused_in_words(
    #[case] variant: &str,
    #[case] difference: &str,
    #[values(Gcc16)] compiler: Gcc,
) {
    let program = under_stand_in(Program::openmp(SOURCE), compiler, variant);
    let outcome = program.run().finish();
    outcome.assert_stdout("refused\n");
    outcome.assert_says(&[difference, "newer release of this plugin"]);

    let directory = scratch_dir();
    let libgomp = directory.path().join("libgomp.so.1");
    fs::copy(stand_in(compiler, variant), libgomp).unwrap();
    let doctor = program.run_tool("gcn-offload").arg("doctor");
    let outcome = doctor
        .appending("LD_LIBRARY_PATH", directory.path())
        .finish();
    outcome.assert_status(1);
    outcome.check(
        outcome.stdout.contains(difference),
        "expected the difference",
    );
}
