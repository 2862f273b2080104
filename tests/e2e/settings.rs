//! Environment variables, and the launch sizes that they and the program ask for.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc13, Gcc16, Outcome, Program, Run};

fn openmp_sizes(compiler: Gcc) -> Run {
    Program::openmp("settings/sizes.c").compiler(compiler).run()
}

fn openacc_sizes(compiler: Gcc) -> Run {
    Program::openacc("settings/acc_sizes.c")
        .compiler(compiler)
        .run()
}

/// The teams and threads that one of those programs was launched with.
#[track_caller]
fn launch_size(outcome: &Outcome) -> (u64, u64) {
    outcome.assert_passed().assert_offloaded();
    let size = outcome
        .stdout
        .lines()
        .next()
        .and_then(|line| line.split_once('x'));
    let (teams, threads) = size.expect("the program prints its size");
    (teams.parse().unwrap(), threads.parse().unwrap())
}

#[rstest]
fn the_launch_size_can_be_set(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    for run in [openmp_sizes(compiler), openacc_sizes(compiler)] {
        let run = run.env("GCN_NUM_GANGS", "3").env("GCN_NUM_WORKERS", "2");
        assert_eq!(launch_size(&run.clone().finish()), (3, 2));
        let run = run.env("GCN_NUM_TEAMS", "5").env("GCN_NUM_THREADS", "4");
        assert_eq!(launch_size(&run.finish()), (5, 4));
    }
}

/// libgomp's device code would hand work to threads that were never launched.
#[rstest]
fn no_setting_undercuts_a_thread_limit(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openmp("settings/thread_limit.c").compiler(compiler);
    for run in [program.run(), program.run().arg("on the device")] {
        for variable in ["GCN_NUM_THREADS", "OMP_TEAMS_THREAD_LIMIT_DEV"] {
            assert_eq!(launch_size(&run.clone().env(variable, "2").pass()), (1, 8));
        }
    }
}

#[rstest]
fn gomp_openacc_dim_is_the_default_size(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = openacc_sizes(compiler).env("GOMP_OPENACC_DIM", "7:3");
    assert_eq!(launch_size(&run.clone().pass()), (7, 3));
    assert_eq!(launch_size(&run.args(["2", "4"]).pass()), (2, 4));
}

#[rstest]
fn too_many_workers_are_clamped(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let (gangs, workers) = launch_size(&openacc_sizes(compiler).arg("100").finish());
    assert!(
        gangs >= 1 && (1..=16).contains(&workers),
        "{gangs}x{workers}"
    );
    let (_, threads) = launch_size(&openmp_sizes(compiler).env("GCN_NUM_THREADS", "99").finish());
    assert!((1..=16).contains(&threads), "{threads}");
}

/// GCC 13 and later compute a wave's stack offset in 32 bits.
#[rstest]
fn stacks_beyond_4_gib_are_refused(#[values(Gcc13, Gcc16)] compiler: Gcc) {
    let run = openacc_sizes(compiler).env("GCN_STACK_SIZE", "4M");
    // The first is just too many, and the second wraps around to nothing.
    for gangs in ["257", "1073741824"] {
        let outcome = run.clone().args([gangs, "4"]).finish();
        outcome.assert_error(&[gangs, "GCN_STACK_SIZE"]);
    }
}

/// The kernel needs over 100 of the 256 vector registers that these GPUs have.
#[rstest]
#[case::gfx906(Gcc12, "gfx906")]
#[case::gfx908(Gcc16, "gfx908")]
fn emulated_threads_stay_within_the_register_limit(#[case] compiler: Gcc, #[case] isa: &str) {
    let program = Program::openacc("settings/registers.c")
        .compiler(compiler)
        .isa(isa);
    let outcome = program.run().env("GCN_NUM_THREADS", "16").finish();
    outcome.assert_passed().assert_offloaded();
    outcome.check(
        !outcome.stdout.starts_with("16\n"),
        "the kernel cannot have 16 workers",
    );
}

#[rstest]
fn the_low_latency_pool_leaves_a_kernel_its_own_lds(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openacc("settings/gang_private.c").compiler(compiler);
    let run = program
        .flag("-foffload-options=-mgang-private-size=8192")
        .run();
    run.env("GOMP_GCN_LOWLAT_POOL", "64").pass();
}

/// The image sets `GCN_STACK_SIZE` in a constructor, so the plugin must not read it too early.
#[rstest]
fn the_stack_size_can_be_compiled_in(#[values(Gcc13, Gcc16)] compiler: Gcc) {
    let program = Program::openmp("failures/stack.c").compiler(compiler);
    let program = program.flag("-DFRAME=500000").flag("-DRECURSIVE");
    program
        .flag("-foffload-options=-mstack-size=1048576")
        .run()
        .pass();
}

#[rstest]
fn the_arena_size_can_be_set(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = Program::openmp("offload/loops.c").compiler(compiler).run();
    for size in ["4096", "1M"] {
        run.clone().env("GCN_TEAM_ARENA_SIZE", size).pass();
    }
}

#[rstest]
fn a_size_of_zero_is_ignored(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = Program::openmp("offload/heap.c").compiler(compiler).run();
    run.env("GCN_HEAP_SIZE", "0")
        .env("GCN_STACK_SIZE", "0")
        .env("GCN_TEAM_ARENA_SIZE", "0")
        .pass();
}

#[rstest]
fn a_malformed_value_gets_one_warning(
    #[values(
        "GCN_NUM_TEAMS",
        "GCN_NUM_GANGS",
        "GCN_NUM_THREADS",
        "GCN_NUM_WORKERS",
        "GCN_HEAP_SIZE",
        "GCN_STACK_SIZE",
        "GCN_TEAM_ARENA_SIZE",
        "GOMP_GCN_LOWLAT_POOL",
        "GCN_STACK_GUARDS",
        "GCN_MEMORY_CACHE",
        "GCN_MAX_QUEUES"
    )]
    variable: &str,
) {
    let run = Program::openmp("runtime/workload.c").run();
    for value in ["many", "3x", "-1", "99999999999999999999999"] {
        let outcome = run.clone().env(variable, value).finish();
        outcome
            .assert_stdout("on the device\nPASS\n")
            .assert_says(&[variable]);
        outcome.check(
            outcome.stderr.trim().lines().count() == 1,
            "expected one warning",
        );
    }
}

#[rstest]
#[case::log("GCN_LOG", "info")]
#[case::debug("GCN_DEBUG", "")]
fn logs_go_to_stderr(#[case] variable: &str, #[case] value: &str) {
    let program = Program::openmp("offload/globals.c");
    let outcome = program.run().env(variable, value).finish();
    outcome
        .assert_stdout("PASS\n")
        .assert_says(&[&program.target_isa()]);
}
