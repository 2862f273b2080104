//! An incorrect program ends promptly, with its earlier output and a message that gives the cause.

use rstest::rstest;

use crate::support::{ABORTED, Gcc, Gcc12, Gcc16, Outcome, Program, Run};

const EARLIER_OUTPUT: &str = "host output\ndevice output\n";

fn endings() -> Program {
    Program::openmp("failures/endings.c")
}

#[track_caller]
fn check_exit_and_abort(situation: &str, compiler: Gcc) {
    let program = match situation {
        "on_a_queue" => Program::openacc("failures/acc_endings.c"),
        _ => endings(),
    };
    let run = program.compiler(compiler).run().arg(situation);
    let exited = run.clone().arg("exit").finish();
    exited.assert_status(7).assert_offloaded();
    let aborted = run.arg("abort").finish();
    aborted
        .assert_status(ABORTED)
        .assert_says(&["abort", &format!("doomed_{situation}")]);

    for outcome in [exited, aborted] {
        // The second line comes from the device's C library.
        let output = outcome
            .stdout
            .replace("chatter\n", "")
            .replace("GCN Kernel Aborted\n", "");
        outcome.check(output == EARLIER_OUTPUT, "output was lost or invented");
    }
}

#[rstest]
fn exit_and_abort_end_the_program(
    #[values("alone", "nowait", "on_a_queue")] situation: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    check_exit_and_abort(situation, compiler);
}

/// Idle threads abort once their leader has gone, and overwrite the status that it stored.
#[rstest]
fn a_leader_ends_the_program_among_idle_threads(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    for (call, status) in [("exit", 7), ("abort", ABORTED)] {
        let outcome = endings()
            .compiler(compiler)
            .run()
            .args(["among_idlers", call])
            .finish();
        outcome.assert_status(status);
        outcome.check(
            outcome.stdout.starts_with(EARLIER_OUTPUT),
            "output was lost",
        );
    }
}

/// libgomp holds the device's lock meanwhile, and its exit handler wants that lock.
#[rstest]
fn exit_in_a_device_constructor_ends_the_program(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = endings().compiler(compiler).flag("-DIN_CONSTRUCTOR");
    program
        .run()
        .finish()
        .assert_status(7)
        .assert_stdout(EARLIER_OUTPUT);
}

mod destructive {
    use super::*;

    #[rstest]
    fn exit_and_abort_do_not_wait_for_other_waves(
        #[values("among_spinners", "among_printers")] situation: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        check_exit_and_abort(situation, compiler);
    }

    fn faults(compiler: Gcc) -> Run {
        let program = Program::openmp("failures/faults.c").with_rocr();
        // Cached blocks stay mapped, so only without the cache does a freed one fault.
        program
            .compiler(compiler)
            .run()
            .env("GCN_MEMORY_CACHE", "0")
    }

    #[track_caller]
    fn assert_blames(outcome: &Outcome, kernel: &str, cause: &str) {
        outcome.assert_error(&[cause, kernel, "3 teams", "5 threads"]);
        let kept = outcome.stdout.starts_with("host output\n")
            && outcome.stdout.ends_with("device output\n");
        outcome.check(kept, "earlier output was lost");
    }

    #[track_caller]
    fn assert_fault(outcome: &Outcome, what_lies_there: &str) {
        assert_blames(outcome, "scribble", "memory fault");
        let page = outcome
            .stdout
            .lines()
            .find_map(|line| line.strip_prefix("page "));
        outcome.assert_says(&[page.expect("the program prints the page"), what_lies_there]);
    }

    #[rstest]
    #[case::host("host", "never mapped")]
    #[case::freed("freed", "freed")]
    #[case::overrun("overrun", "past the end")]
    fn a_fault_says_what_lies_at_the_page(
        #[case] target: &str,
        #[case] what_lies_there: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        assert_fault(&faults(compiler).arg(target).finish(), what_lies_there);
    }

    #[rstest]
    fn a_fault_is_reported_beside_another_handler(
        #[values("rival-first", "rival-last")] order: &str,
        #[values("decline", "swallow")] rival: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        assert_fault(
            &faults(compiler).args([order, rival]).finish(),
            "never mapped",
        );
    }

    #[rstest]
    fn a_fault_names_every_kernel_in_flight(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let outcome = faults(compiler).arg("several").finish();
        outcome.assert_error(&["memory fault", "bystander", "culprit"]);
    }

    #[rstest]
    #[case::trap("trap", "give_up", "trap")]
    #[case::illegal("illegal", "run_garbage", "illegal instruction")]
    fn a_queue_error_names_the_kernel(
        #[case] case: &str,
        #[case] kernel: &str,
        #[case] cause: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        assert_blames(&faults(compiler).arg(case).finish(), kernel, cause);
    }

    #[rstest]
    #[case::frame_of_50_kb(&["-DFRAME=50000"])]
    #[case::frame_of_500_kb(&["-DFRAME=500000"])]
    #[case::shallow_recursion(&["-DFRAME=50000", "-DRECURSIVE"])]
    #[case::deep_recursion(&["-DFRAME=500000", "-DRECURSIVE"])]
    fn a_hungry_kernel_is_right_or_names_the_stack_size(
        #[case] flags: &[&str],
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        let program = Program::openmp("failures/stack.c").compiler(compiler);
        // On a small GPU, ROCr happens to give GCC 12 far more stack than it asks for.
        let run = flags
            .iter()
            .fold(program, Program::flag)
            .run()
            .on_large_gpu();

        let outcome = run.clone().finish();
        if outcome.status == 0 {
            outcome.assert_passed().assert_offloaded();
        } else {
            let wrong_answer = outcome.stderr.contains("FAIL");
            outcome.assert_says(&["GCN_STACK_SIZE", "hungry"]);
            outcome.check(!wrong_answer, "the program went on with a wrong answer");
        }
        run.env("GCN_STACK_SIZE", "1M").pass();
    }

    #[rstest]
    #[case::fault("heap-fault", 1)]
    #[case::abort("heap-abort", ABORTED)]
    fn a_full_heap_is_named(
        #[case] case: &str,
        #[case] status: i32,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        let run = Program::openmp("memory/exhaustion.c")
            .compiler(compiler)
            .run()
            .arg(case);
        let outcome = run.clone().env("GCN_HEAP_SIZE", "37M").finish();
        outcome
            .assert_status(status)
            .assert_says(&["GCN_HEAP_SIZE", "37 MiB"]);
        run.env("GCN_HEAP_SIZE", "201M").pass();
    }

    mod emulated {
        use super::*;

        fn with_1_gib(compiler: Gcc) -> Run {
            let program = Program::openmp("memory/exhaustion.c").compiler(compiler);
            program.run().emulator(["--vram", "1G"])
        }

        #[rstest]
        fn the_program_goes_on_after_a_refused_allocation(#[values(Gcc12, Gcc16)] compiler: Gcc) {
            with_1_gib(compiler)
                .arg("alloc")
                .finish()
                .assert_passed()
                .assert_offloaded();
        }

        #[rstest]
        fn a_mapping_that_does_not_fit_gives_the_sizes(#[values(Gcc12, Gcc16)] compiler: Gcc) {
            let outcome = with_1_gib(compiler).arg("map").finish();
            outcome.assert_error(&["3.0 GiB", "1 GiB", "in use", "GCN_"]);
        }

        #[rstest]
        #[case::heap("GCN_HEAP_SIZE", "2G")]
        #[case::stacks("GCN_STACK_SIZE", "7M")]
        fn a_setting_that_does_not_fit_is_named(
            #[case] setting: &str,
            #[case] size: &str,
            #[values(Gcc12, Gcc16)] compiler: Gcc,
        ) {
            let run = Program::openmp("settings/sizes.c").compiler(compiler).run();
            let run = run.env(setting, size).emulator(["--vram", "200M"]);
            let outcome = run.finish();
            // A plugin may also choose a smaller launch, since the program asks for no size.
            if outcome.status == 0 && setting == "GCN_STACK_SIZE" {
                outcome.assert_passed().assert_offloaded();
            } else {
                outcome.assert_error(&[setting]);
            }
        }

        /// ROCr needs the only queue for its copies.
        #[rstest]
        fn a_gpu_without_a_free_queue_names_the_limit(#[values(Gcc12, Gcc16)] compiler: Gcc) {
            let run = Program::openmp("runtime/probe.c")
                .compiler(compiler)
                .run()
                .arg("0");
            let outcome = run.emulator(["--max-queues", "1"]).finish();
            outcome.assert_error(&["queue", "GCN_MAX_QUEUES"]);
        }
    }
}
