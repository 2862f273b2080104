//! A kernel gets the right answer, or ends the program with a message that names `GCN_STACK_SIZE`.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc14, Gcc16, Outcome, Program, Run};

fn frames(compiler: Gcc) -> Run {
    Program::openmp("stacks/frames.c").compiler(compiler).run()
}

/// Any large frame behind a pointer would make room for those of the other routes as well.
fn without_pointers(compiler: Gcc) -> [Run; 2] {
    let program = Program::openmp("stacks/frames.c").compiler(compiler);
    let run = program.flag("-DNO_POINTERS").run();
    ["task", "variable"].map(|route| run.clone().arg(route))
}

fn recursion(compiler: Gcc) -> Run {
    let program = Program::openmp("failures/stack.c").compiler(compiler);
    program.flag("-DFRAME=500000").flag("-DRECURSIVE").run()
}

/// The program ended at the overflow, before it could use a result.
#[track_caller]
fn assert_overflow(outcome: &Outcome, kernel: &str) {
    outcome.assert_error(&["GCN_STACK_SIZE", kernel]);
    let went_on = outcome.stdout.contains("PASS") || outcome.stderr.contains("FAIL");
    outcome.check(!went_on, "the program went on");
}

#[rstest]
fn a_fixed_frame_fits_whatever_the_setting(
    #[values("direct", "table", "names")] route: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let run = frames(compiler).arg(route);
    run.clone().pass();
    run.env("GCN_STACK_SIZE", "8K").pass();
}

#[rstest]
fn the_frame_of_an_indirect_function_fits(#[values(Gcc14, Gcc16)] compiler: Gcc) {
    let run = frames(compiler).arg("indirect");
    run.env("GCN_STACK_SIZE", "8K").pass();
}

#[rstest]
fn a_frame_of_500_kb_fits(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openmp("failures/stack.c").compiler(compiler);
    program.flag("-DFRAME=500000").run().on_large_gpu().pass();
}

/// GCC 12's plugin gives each thread 1 MiB on a small GPU.
#[rstest]
fn a_stack_that_grows_has_room_by_default(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    for run in without_pointers(compiler) {
        run.pass();
    }
    recursion(compiler).pass();
}

#[rstest]
fn guards_hold_back_no_other_kernel(
    #[values("1", "2", "4")] queues: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let program = Program::openacc("stacks/meeting.c").compiler(compiler);
    program.run().env("GCN_MAX_QUEUES", queues).pass();
}

/// The bytes and the kind that `gcn-offload stacks` gives each kernel of `program`.
fn listing(program: &Program) -> Vec<(u64, String, String)> {
    let run = Run::tool("gcn-offload").arg("stacks").arg(program.build());
    let outcome = run.without_gpu().finish();
    let row = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        (words[0].parse().unwrap(), words[1].into(), words[2].into())
    };
    outcome.assert_status(0).stdout.lines().map(row).collect()
}

/// The emulator does not need to run the code for this.
#[rstest]
#[case(Gcc12, "gfx906")]
#[case(Gcc16, "gfx90a")]
#[case(Gcc16, "gfx10-3-generic")]
#[case(Gcc16, "gfx11-generic")]
fn the_code_of_each_generation_is_read(#[case] compiler: Gcc, #[case] isa: &str) {
    let program = Program::openmp("stacks/kinds.c").compiler(compiler);
    let rows = listing(&program.isa(isa));
    for (name, kind, frames) in [
        ("everyday", "proved", 0),
        ("calling", "proved", 100_000),
        ("pointing", "guarded", 100_000),
        ("recursive", "guarded", 0),
        ("variable", "guarded", 0),
        // libgomp calls a task through a pointer, which for all we know may be any.
        ("tasking", "guarded", 100_000),
    ] {
        let row = rows.iter().find(|row| row.2.starts_with(name)).unwrap();
        let is_close = (frames..frames + 40_000).contains(&row.0);
        assert!(row.1 == kind && is_close, "{row:?}");
    }
}

#[test]
fn a_program_without_device_code_has_no_stacks_to_list() {
    let run = Run::tool("gcn-offload").args(["stacks", "/bin/sh"]);
    let outcome = run.without_gpu().finish();
    outcome
        .assert_status(125)
        .assert_says(&["no code for an AMD GPU"]);
}

mod destructive {
    use super::*;

    fn late(model: fn(&str) -> Program, compiler: Gcc) -> Run {
        let run = model("stacks/late.c").compiler(compiler).run();
        run.env("GCN_STACK_SIZE", "32K")
    }

    /// The threads overwrite each other's frames, so the end may also be a fault or an abort.
    #[rstest]
    fn too_small_a_stack_is_named(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let [task, variable] = without_pointers(compiler);
        for run in [task, variable, recursion(compiler)] {
            let outcome = run.clone().env("GCN_STACK_SIZE", "32K").finish();
            outcome.assert_says(&["GCN_STACK_SIZE", "hungry"]);
            let went_on = outcome.status == 0 || outcome.stderr.contains("FAIL");
            outcome.check(!went_on, "the program went on");
            run.env("GCN_STACK_SIZE", "1M").pass();
        }
    }

    /// With one hardware queue the check follows the kernel's end; with more it is sent ahead.
    #[rstest]
    fn a_late_overflow_ends_the_program_at_once(
        #[values("1", "4")] queues: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        let run = late(Program::openacc, compiler).env("GCN_MAX_QUEUES", queues);
        run.clone().arg("shallow").pass();
        let outcome = run.arg("deep").finish();
        assert_overflow(&outcome, "dive");
        outcome.assert_says(&["overflowed its stack of 32 KiB"]);
    }

    #[rstest]
    #[case::openmp(Program::openmp)]
    #[case::openacc(Program::openacc)]
    fn an_overflow_that_nobody_waits_for_is_not_lost(#[case] model: fn(&str) -> Program) {
        let run = model("stacks/late.c").run().env("GCN_STACK_SIZE", "32K");
        assert_overflow(&run.arg("background").finish(), "dive");
    }

    #[rstest]
    fn an_overflow_is_found_in_a_kernel_that_never_ends(#[values("1", "4")] queues: &str) {
        let run = Program::openacc("stacks/late.c").run().arg("hang");
        let run = run.env("GCN_STACK_SIZE", "32K");
        assert_overflow(&run.env("GCN_MAX_QUEUES", queues).finish(), "dive");
    }

    #[rstest]
    #[case("gfx10-3-generic", "gfx1030")]
    #[case("gfx11-generic", "gfx1100")]
    fn guards_work_on_an_emulated_radeon(#[case] isa: &str, #[case] gpu: &str) {
        let program = Program::openacc("stacks/late.c").compiler(Gcc16).isa(isa);
        let run = program.run().emulator(["--arch", gpu]);
        let run = run.env("GCN_STACK_SIZE", "32K");
        run.clone().arg("shallow").pass();
        assert_overflow(&run.arg("deep").finish(), "overflowed its stack of 32 KiB");
    }

    #[test]
    fn guards_can_be_turned_off_on_the_emulated_gpu() {
        let run = late(Program::openacc, Gcc16).arg("shallow");
        let extra_kernels = |run: Run| {
            let outcome = run.pass();
            outcome.counter("kernels") - outcome.counter("regions")
        };
        let without = extra_kernels(run.clone().env("GCN_STACK_GUARDS", "0"));
        // The guards are painted once, and checked after each launch.
        assert_eq!(extra_kernels(run) - without, 101);
    }
}

mod emulated {
    use super::*;

    #[rstest]
    fn many_callbacks_are_not_taken_for_one_chain(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let run = Program::openmp("stacks/callbacks.c")
            .compiler(compiler)
            .run();
        let run = run.emulator(["--compute-units", "24", "--vram", "256M"]);
        run.pass().assert_prints(&["24 teams"]);
    }

    #[rstest]
    fn a_bound_that_does_not_fit_gives_way_to_guards(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let run = Program::openacc("stacks/unused_frame.c").compiler(compiler);
        let run = run.run().emulator(["--vram", "1G"]);
        let outcome = run.clone().finish();
        outcome.assert_passed().assert_offloaded();
        outcome.assert_says(&["main._omp_fn", "no room for full stack guards"]);
        run.clone().env("GCN_STACK_GUARDS", "0").pass();
        let outcome = run.arg("use it").finish();
        assert_overflow(&outcome, "overflowed its stack of 32 KiB");
    }

    #[rstest]
    fn guards_are_not_copied_to_the_host(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let run = Program::openacc("stacks/power.f90")
            .compiler(compiler)
            .run();
        let run = run.emulator(["--compute-units", "104", "--skip-kernels"]);
        let outcome = run.pass();
        assert!(outcome.counter("bytes_device_to_host") < 16_000);
        // Only the kernel that prints has guards. The other takes its place, so they are repainted.
        let extra_kernels = outcome.counter("kernels") - outcome.counter("regions");
        assert!((20..60).contains(&extra_kernels), "{extra_kernels}");
    }
}
