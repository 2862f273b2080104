//! Each program makes one party late, and so fails if a fence, barrier or wait of ours is missing.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Program};

const MODE: &str = "GCN_COPY";

#[rstest]
fn a_late_engine_is_waited_for(
    #[values("pageable", "pinned", "download", "rectangle", "signal")] case: &str,
    #[values(Gcc16)] compiler: Gcc,
) {
    let program = Program::openmp("ordering/late_engine.c").compiler(compiler);
    let run = program.with_rocr().run().arg(case);
    run.env(MODE, "engines").pass();
}

#[rstest]
#[case(Gcc12, "kernel")]
#[case(Gcc16, "kernel")]
#[case(Gcc16, "guards")]
#[case(Gcc16, "copy")]
fn a_late_kernel_is_waited_for(#[case] compiler: Gcc, #[case] follower: &str) {
    let program = Program::openacc("ordering/late_kernel.c").compiler(compiler);
    let run = program.run().arg(follower);
    run.env("GCN_STACK_SIZE", "16K").pass();
}

#[rstest]
fn an_exit_waits_for_nowait_regions(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openmp("ordering/late_exit.c").compiler(compiler);
    program.run().pass();
}

mod emulated {
    use super::*;

    /// The last setup leaves no hardware queue for fences.
    #[rstest]
    fn a_running_kernel_and_the_host_exchange_data(
        #[values("whole", "rows", "peer")] way: &str,
        #[values(("blocking", "128"), ("engines", "128"), ("engines", "3"))] setup: (&str, &str),
    ) {
        let (mode, queues) = setup;
        let program = Program::openmp("ordering/exchange.c").compiler(Gcc16);
        let run = program.run().extended().arg(way).devices(2);
        let run = run.emulator(["--peer-access", "--max-queues", queues]);
        run.env(MODE, mode).pass();
    }

    #[rstest]
    fn interop_waits_for_its_queue(#[values("kernel", "full ring")] work: &str) {
        let program = Program::openmp("ordering/interop_queue.c").compiler(Gcc16);
        program.with_rocr().run().arg(work).pass();
    }

    /// On one host thread, the later of two kernels that may run together ends first.
    #[test]
    fn guards_are_painted_before_their_kernel_starts() {
        let program = Program::openmp("ordering/overflow.c").compiler(Gcc16);
        let run = program.run().emulator(["--host-threads", "1"]);
        let outcome = run.env("GCN_STACK_SIZE", "16K").finish();
        outcome.assert_error(&["GCN_STACK_SIZE"]);
    }
}
