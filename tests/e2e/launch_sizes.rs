//! A launch size never changes an answer.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16, Outcome, Program, Run};

fn openmp(compiler: Gcc) -> Run {
    let program = Program::openmp("settings/counted.c");
    program.compiler(compiler).run()
}

fn openacc(compiler: Gcc) -> Run {
    let program = Program::openacc("settings/counted.c");
    program.compiler(compiler).run()
}

/// The answer is right, and the kernel's two launches have led to one warning.
#[track_caller]
fn assert_one_warning(outcome: &Outcome, region: &str, reason: &str) {
    outcome.assert_passed().assert_offloaded();
    outcome.assert_says(&[&format!("kernel {region}._omp_fn.0"), reason]);
    outcome.check(outcome.stderr.lines().count() == 1, "expected one warning");
}

#[rstest]
fn a_region_without_teams_runs_once(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = openmp(compiler).arg("plain");
    let outcome = run.clone().env("GCN_NUM_TEAMS", "8").finish();
    assert_one_warning(&outcome, "plain", "no teams construct");
    run.env("GCN_NUM_TEAMS", "1").pass();
}

/// Code from GCC 15 on runs its teams in turn, and older code needs a work-group for each.
#[rstest]
fn every_demanded_team_runs(#[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    let run = openmp(compiler).args(["teams", "300"]);
    let run = run.env("GCN_NUM_THREADS", "2");
    run.clone().pass();
    run.clone().env("GCN_NUM_TEAMS", "310").pass();
    let fewer = run.env("GCN_NUM_TEAMS", "3");
    if compiler < Gcc15 {
        assert_one_warning(&fewer.finish(), "teams", "demands 300 teams");
    } else {
        fewer.pass();
    }
}

#[rstest]
fn a_constant_num_threads_is_met(
    #[values((Gcc12, "-O0"), (Gcc12, "-O2"), (Gcc16, "-O0"), (Gcc16, "-O2"))] build: (Gcc, &str),
) {
    let program = Program::openmp("settings/num_threads.c").compiler(build.0);
    let run = program.flag(build.1).run();
    let outcome = run.clone().env("GCN_NUM_THREADS", "4").finish();
    assert_one_warning(&outcome, "by_number", "has num_threads(8)");
    outcome.assert_prints(&["4 threads\n"]);
    let enough = run.env("GCN_NUM_THREADS", "9").pass();
    enough.assert_prints(&["9 threads\n"]);
}

#[rstest]
#[case::one_worker("gangs", "num_workers(1)")]
#[case::constant("constant", "num_gangs(5) and num_workers(6)")]
#[case::gangs_at_run_time("redundant", "num_gangs(7)")]
#[case::serial("serial", "num_gangs(1) and num_workers(1)")]
fn openacc_code_keeps_the_size_that_it_needs(
    #[case] region: &str,
    #[case] reason: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let run = openacc(compiler).args([region, "7"]);
    let run = run.env("GCN_NUM_GANGS", "3").env("GCN_NUM_WORKERS", "4");
    assert_one_warning(&run.finish(), region, reason);
}

mod emulated {
    use super::*;

    /// Arenas of 1 MiB take more than half of this GPU, and GCC 12's of 64 KiB do with more teams.
    #[rstest]
    #[case(Gcc12, "2200", "64K")]
    #[case(Gcc14, "140", "1M")]
    fn demanded_teams_may_take_most_of_the_memory(
        #[case] compiler: Gcc,
        #[case] teams: &str,
        #[case] arena: &str,
    ) {
        let run = openmp(compiler).args(["teams", teams]);
        let run = run.env("GCN_HEAP_SIZE", "8M").env("GCN_NUM_THREADS", "1");
        let run = run.env("GCN_TEAM_ARENA_SIZE", arena);
        run.emulator(["--vram", "256M", "--zero-vram"]).pass();
    }

    /// Stacks for 16 threads in each team would take 300 MiB.
    #[test]
    fn threads_make_way_for_demanded_teams() {
        let run = openmp(Gcc14).args(["teams", "20"]);
        let run = run.env("GCN_STACK_SIZE", "1M");
        run.emulator(["--vram", "256M"]).pass();
    }

    #[test]
    fn gcc_12s_teams_that_cannot_all_run_are_refused() {
        let outcome = openmp(Gcc12).args(["teams", "40000"]).finish();
        outcome.assert_error(&["teams._omp_fn.0", "40000 teams", "ask for fewer teams"]);
    }

    /// GCC 14's own plugin runs this loop, with fewer teams.
    #[test]
    fn gcc_14s_teams_that_cannot_all_run_get_a_warning() {
        let outcome = openmp(Gcc14).args(["distributed", "1000000"]).finish();
        assert_one_warning(&outcome, "distributed", "demands 1000000 teams, but gets 8");
    }

    /// The code would leave out the iterations of the workers that cannot start.
    #[test]
    fn more_compiled_workers_than_the_registers_allow_are_refused() {
        let with = |clause: &str| {
            let program = Program::openacc("settings/registers.c").compiler(Gcc12);
            program.flag(format!("-DCLAUSE={clause}")).run()
        };
        let outcome = with("num_workers(16)").finish();
        outcome.assert_error(&["main._omp_fn", "compiled for 16 workers"]);
        let advice = outcome.stderr.split("rebuild it with ").nth(1).unwrap();
        with(advice.split(',').next().unwrap()).pass();
    }
}
