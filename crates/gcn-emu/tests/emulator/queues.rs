//! Ordering, concurrency, scratch and errors on AQL queues.

use crate::support::{System, cases, passes};

cases! {
    "queues":
    kernels_run_together "" "--host-threads 1 --compute-units 1" "--seed 1 --doorbell trap",
    copies_overlap_kernels "--host-threads 1" "--doorbell trap",
    barrier_bit_waits "" "--doorbell trap",
    barrier_packets_wait "" "--doorbell trap",
    copies_and_kernels_wait_for_each_other "" "--doorbell trap" "--latency 10" "--latency 300 --doorbell trap",
    doorbells_are_late_but_queued_work_is_not "--latency 100000 --doorbell trap",
    racing_producers_wrap_the_ring "" "--doorbell trap" "--latency 200",
    scratch_is_private "" "--arch gfx1030" "--arch gfx90a --seed 2 --doorbell trap",
    dispatches_are_stamped "",
    new_code_replaces_old "--host-threads 1",
    bad_packets_are_refused "",
    destroying_a_queue_stops_its_waves "",
    queues_run_out_and_come_back "--max-queues 3",
    kernels_are_skipped "--skip-kernels",
}

/// ROCr 5 hears of the errors through a signal, and ROCr 6 as exceptions.
#[test]
fn bad_waves_stop_their_queue_and_an_illegal_instruction_is_named() {
    for run in passes("queues", "bad_waves_stop_their_queue", "") {
        let pc = run.stdout.lines().next().unwrap();
        let ours = |line: &&str| line.starts_with("gcn-emu:");
        let messages: Vec<_> = run.stderr.lines().filter(ours).collect();
        assert_eq!(messages.len(), 1, "{run:#?}");
        for fact in ["illegal instruction bfff0000", pc] {
            assert!(messages[0].contains(fact), "{run:#?}");
        }
        assert_eq!(run.counter("queue_errors"), 3);
    }
}

#[test]
fn a_gpu_that_is_only_listed_says_that_it_runs_no_kernels() {
    for run in passes("queues", "kernels_are_not_interpreted", "--arch gfx1010") {
        let message = "the instructions of gfx1010 are not interpreted";
        assert!(run.stderr.contains(message), "{run:#?}");
    }
}

/// ROCr 5.2 does not know this GPU.
#[test]
fn scratch_is_private_on_gfx11() {
    for system in [System::Trixie, System::Forky] {
        let run = system.run_case("queues", "scratch_is_private", "--arch gfx1100");
        assert_eq!((run.status, &*run.stdout), (0, "passed\n"), "{run:#?}");
    }
}
