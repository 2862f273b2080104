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

#[rstest]
#[case::in_a_loop("loop", "above upper bound of 8")]
#[case::in_the_first_thread("leader", "above upper bound of 8")]
#[case::stop("stop", "STOP 2")]
fn a_fortran_error_shows_only_its_message_and_status(
    #[case] place: &str,
    #[case] message: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let program = Program::openmp("failures/bounds.f90").compiler(compiler);
    let outcome = program.flag("-fcheck=bounds").run().arg(place).finish();
    outcome.assert_status(2).assert_offloaded().assert_quiet();
    let last = outcome.stdout.lines().last().unwrap_or_default();
    let is_alone = last.contains(message) && outcome.stdout.lines().count() <= 2;
    outcome.check(is_alone, "expected the message alone");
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
    #[case::underrun("underrun", "also just before the start of the block")]
    #[case::far_underrun("far-underrun", "also just before the start of the block")]
    #[case::far_overrun("far-overrun", "also just past the end of the block")]
    #[case::index("index", "a null pointer plus an index")]
    fn a_fault_says_what_lies_at_the_page(
        #[case] target: &str,
        #[case] what_lies_there: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        assert_fault(&faults(compiler).arg(target).finish(), what_lies_there);
    }

    /// ROCr reports a reset as a memory fault, though no page is to blame.
    #[rstest]
    fn a_hang_is_not_called_a_memory_fault(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let rocr = Program::host("runtime/hang.c").build_as_rocr();
        let run = faults(compiler).arg("host").env("HSA_RUNTIME_LIB", rocr);
        let outcome = run.finish();
        assert_blames(&outcome, "scribble", "the GPU hung and was reset");
        outcome.assert_says(&["dmesg"]);
        outcome.check(!outcome.stderr.contains("page"), "expected no page");
        let blames_stack = outcome.stderr.contains("GCN_STACK_SIZE");
        outcome.check(!blames_stack, "expected no word of the stack");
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

    /// Whether a foreign block faults depends on what lies around it.
    #[test]
    fn emulated_free_of_another_images_block_is_explained() {
        let program = Program::openmp("libraries/foreign_free.c");
        let library = program.clone().shared().flag("-DLIBRARY").build();
        let run = program.flag(library).run().emulator(["--zero-vram"]);
        let limit = "a block must be freed by the one that allocated it";
        run.finish().assert_error(&["memory fault", limit]);
        let alone = faults(Gcc12).arg("host").finish();
        alone.check(!alone.stderr.contains(limit), "there is only one heap");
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

        /// The stacks of even one team are too large.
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
            run.finish().assert_error(&["out of memory", setting]);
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
