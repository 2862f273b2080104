//! How seldom the host waits for the device, and the programs that this must not break.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Program, Run};

const MODE: &str = "GCN_COPY";

#[rstest]
fn shortcuts_change_no_answer(
    #[values(Gcc12, Gcc16)] compiler: Gcc,
    #[values("blocking", "engines")] mode: &str,
) {
    let program = Program::openmp("round_trips/shortcuts.c").compiler(compiler);
    program.run().env(MODE, mode).pass();
}

#[test]
fn a_region_that_has_yet_to_start_holds_up_no_other() {
    let program = Program::openmp("round_trips/team_gate.c");
    program.run().env("GCN_NOWAIT", "ordered").pass();
}

fn chain(compiler: Gcc, ending: &str) -> Run {
    let program = Program::openacc("round_trips/chains.c").compiler(compiler);
    let run = program.run().arg(ending).env("GCN_MEMORY_CACHE", "0");
    run.env("GCN_STACK_SIZE", "32K")
}

#[rstest]
fn a_chain_keeps_its_output_and_copies_in_order(
    #[values(Gcc12, Gcc16)] compiler: Gcc,
    #[values("blocking", "engines")] mode: &str,
) {
    let outcome = chain(compiler, "normal").env(MODE, mode).pass();
    outcome.assert_stdout("3\n6\nPASS\n");
}

#[rstest]
fn nothing_is_seen_of_the_kernels_behind_one_that_exits(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let outcome = chain(compiler, "exit").finish();
    outcome.assert_libraries();
    outcome.assert_status(7).assert_stdout("3\n");
}

#[rstest]
#[case("abort", "fail._omp_fn.0 (1 team of 1 thread) called abort", 134)]
#[case("trap", "in kernel fail._omp_fn.0 ", 1)]
#[case("overflow", "GCN_STACK_SIZE", 1)]
fn a_destructive_failure_in_a_chain_names_its_kernel(
    #[case] ending: &str,
    #[case] message: &str,
    #[case] status: i32,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let outcome = chain(compiler, ending).finish();
    let is_cut_short = outcome.stdout.starts_with("3\n") && !outcome.stdout.contains('6');
    outcome.assert_libraries();
    outcome.assert_status(status).assert_says(&[message]);
    outcome.check(is_cut_short, "expected the earlier output alone");
}

mod emulated {
    use super::*;
    use crate::support::Plugin;

    fn counted(program: &str, compiler: Gcc) -> Run {
        let program = match program {
            "openmp" => Program::openmp("round_trips/openmp.c"),
            _ => Program::openacc("round_trips/openacc.c"),
        };
        let run = program
            .compiler(compiler)
            .run()
            .env("GCN_NOWAIT", "ordered");
        run.emulator(["--latency", "10000", "--doorbell", "trap"])
    }

    #[rstest]
    fn each_construct_takes_the_fewest(
        #[values("openmp", "openacc")] program: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
        #[values("blocking", "engines")] mode: &str,
    ) {
        counted(program, compiler).env(MODE, mode).pass();
    }

    #[rstest]
    fn so_it_does_under_every_release(
        #[values("openmp", "openacc")] program: &str,
        #[values(13, 14, 15)] libgomp: u32,
    ) {
        let run = counted(program, Gcc12).libgomp(libgomp);
        run.env(MODE, "engines").pass();
    }

    /// Shows that the count can be too high.
    #[test]
    fn the_stock_plugin_takes_more() {
        let run = counted("openacc", Gcc16).plugin(Plugin::Stock);
        let outcome = run.env(MODE, "engines").finish();
        outcome.assert_says(&["a region with scalars takes 2 round trips"]);
    }

    #[rstest]
    fn engines_copy_both_ways_beside_a_kernel(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let program = Program::openacc("round_trips/overlap.c").compiler(compiler);
        let run = program.run().emulator(["--latency", "200000"]);
        run.env(MODE, "engines").pass();
    }

    #[test]
    fn an_early_upload_hides_no_end_that_is_awaited() {
        let program = Program::openacc("round_trips/full_gpu.c").compiler(Gcc16);
        program.run().pass();
    }

    #[test]
    fn many_small_uploads_pin_little_memory() {
        let program = Program::openmp("round_trips/deep_copy.f90").compiler(Gcc16);
        program.run().env(MODE, "engines").pass();
    }

    #[rstest]
    fn pinned_memory_is_near_its_gpu(#[values(("0", "1"), ("1", "0"))] nodes: (&str, &str)) {
        let (gpu, cpu) = nodes;
        let program = Program::openmp("round_trips/near.c").compiler(Gcc16);
        let run = program.with_rocr().run().arg(cpu).devices(2);
        let run = run.emulator(["--two-sockets"]);
        run.env("ROCR_VISIBLE_DEVICES", gpu).pass();
    }
}
