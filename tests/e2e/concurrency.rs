//! Async queues, `nowait` regions and host threads.

use std::env;
use std::time::Duration;

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, Program, Run, hsa_calls};

#[rstest]
#[case::nowait(Program::openmp, "nowait")]
#[case::threads(Program::openmp, "threads")]
#[case::queues(Program::openacc, "queues")]
#[case::copies(Program::openacc, "copies")]
fn independent_work_overlaps(
    #[case] program: fn(&str) -> Program,
    #[case] work: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let program = program("concurrency/overlap.c");
    program.compiler(compiler).run().arg(work).pass();
}

#[rstest]
fn output_arrives_while_the_waiting_thread_sleeps(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    Program::openmp("concurrency/waiting.c")
        .compiler(compiler)
        .run()
        .pass();
}

#[rstest]
fn queued_kernels_see_scalars_as_they_were(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    Program::openacc("concurrency/firstprivate.c")
        .compiler(compiler)
        .run()
        .pass();
}

#[rstest]
fn a_queued_copy_sees_what_a_kernel_wrote_to_its_source(
    #[values("managed", "pinned")] kind: &str,
    #[values(Gcc16)] compiler: Gcc,
) {
    let program = Program::openacc("concurrency/managed_source.c").compiler(compiler);
    program.run().arg(kind).pass();
}

#[test]
fn a_wait_outlives_the_other_queues_entry() {
    Program::openacc("concurrency/late_waiter.c").run().pass();
}

/// The two compilers' systems have the oldest and the newest ROCr.
#[rstest]
fn concurrent_copies_share_host_pages(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    Program::openacc("concurrency/shared_pages.c")
        .compiler(compiler)
        .run()
        .pass();
}

#[rstest]
fn queues_agree_with_a_sequential_model(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openacc("concurrency/queue_model.c").compiler(compiler);
    program.run().arg("100").pass();
    program.run().arg("101").env("GCN_MAX_QUEUES", "1").pass();
}

/// `GCN_SOAK_SECONDS` makes each of these runs last that long.
fn soak(compiler: Gcc) -> Run {
    let seconds = env::var("GCN_SOAK_SECONDS").unwrap_or_else(|_| "0".into());
    let length = seconds
        .parse()
        .expect("GCN_SOAK_SECONDS is no whole number");
    let queues = Program::openacc("concurrency/soak_queues.c")
        .compiler(compiler)
        .shared();
    let program = Program::openmp("concurrency/soak.c")
        .compiler(compiler)
        .flag(queues.build())
        // glibc's checking allocator makes damage to the heap fatal at once.
        .flag("-Wl,--no-as-needed,-lc_malloc_debug");
    program
        .run()
        .env("MALLOC_CHECK_", "3")
        .env("MALLOC_PERTURB_", "165")
        .arg(seconds)
        .lasting(Duration::from_secs(length))
}

#[rstest]
fn soak_threads_and_queues(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    soak(compiler).pass();
}

mod emulated {
    use super::*;

    #[rstest]
    fn soak_three_devices(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        soak(compiler).devices(3).emulator(["--seed", "1"]).pass();
    }

    #[rstest]
    fn queues_agree_with_the_model_under_any_schedule(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let program = Program::openacc("concurrency/queue_model.c").compiler(compiler);
        for seed in (1..=6).map(|seed| seed.to_string()) {
            program.run().arg(&seed).emulator(["--seed", &seed]).pass();
        }
    }

    #[rstest]
    fn hardware_queues_are_few_and_small(#[values("1", "2", "4")] limit: &str) {
        let run = Program::openmp("concurrency/queue_limit.c")
            .run()
            .arg(limit);
        let outcome = run.env("GCN_MAX_QUEUES", limit).with_shim().pass();
        let calls = hsa_calls(&outcome);
        let packets: Vec<_> = calls
            .iter()
            .filter(|call| call.name == "hsa_queue_create")
            .map(|call| call.arguments[1] & u64::from(u32::MAX))
            .collect();
        assert!(
            !packets.is_empty() && packets.iter().all(|&size| size <= 1024),
            "{packets:?}"
        );
    }

    /// Other processes have taken the rest of the GPU's queues.
    #[test]
    fn threads_share_the_queues_that_the_driver_can_give() {
        let run = Program::openmp("concurrency/queue_limit.c").run().arg("4");
        run.emulator(["--max-queues", "3"])
            .finish()
            .assert_passed()
            .assert_offloaded();
    }
}
