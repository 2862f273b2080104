//! The life of the process: `fork`, `exit`, and other users of ROCr.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Program, Run};

fn fork(compiler: Gcc, child: &str) -> Run {
    let program = Program::openmp("process/fork.c");
    program.compiler(compiler).run().arg(child)
}

#[rstest]
fn a_child_ends_cleanly(
    #[values("exit", "exec", "before-use")] child: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    fork(compiler, child)
        .pass()
        .assert_stdout("child status 0\nPASS\n");
}

#[rstest]
fn a_child_forked_after_use_is_refused(
    #[values("offload", "offload-async")] child: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let outcome = fork(compiler, child).finish();
    outcome
        .assert_passed()
        .assert_offloaded()
        .assert_says(&["fork"]);
    outcome.assert_stdout("child status 1\nPASS\n");
}

#[rstest]
fn exit_drains_the_queues_and_ends_the_process(
    #[values("main", "thread")] caller: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let program = Program::openacc("process/exit.c").compiler(compiler);
    let every_launch: String = (0..20).map(|launch| format!("{launch}\n")).collect();
    let outcome = program.run().arg(caller).finish();
    outcome
        .assert_status(3)
        .assert_stdout(&every_launch)
        .assert_quiet()
        .assert_offloaded();
}

#[rstest]
fn exit_ends_a_process_whose_threads_are_launching(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = Program::openmp("process/busy_exit.c")
        .compiler(compiler)
        .run();
    for _ in 0..5 {
        run.clone().pass();
    }
}

#[rstest]
fn a_region_that_an_exit_overtakes_is_dropped(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openmp("process/late_region.c");
    program.compiler(compiler).run().pass();
}

#[rstest]
fn another_user_of_rocr_is_undisturbed(
    #[values("program-first", "libgomp-first")] order: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let program = Program::openacc("process/other_user.c").with_rocr();
    program.compiler(compiler).run().arg(order).pass();
}
