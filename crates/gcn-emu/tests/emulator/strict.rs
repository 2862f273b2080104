//! `--strict` accepts each sufficient fence, and names both parties if one is narrower.

use crate::support::{Run, System, passes};

const ABORTED: i32 = 128 + libc::SIGABRT;

fn options(release: u8, acquire: u8) -> String {
    format!("RELEASE={release} ACQUIRE={acquire} --strict --compute-units 1")
}

#[track_caller]
fn refused(case: &str, release: u8, acquire: u8, facts: &[&str]) -> Run {
    refused_with(case, &options(release, acquire), facts)
}

/// The case must pass without `--strict`.
#[track_caller]
fn refused_with(case: &str, options: &str, facts: &[&str]) -> Run {
    let run = System::Forky.run_case("strict", case, options);
    let is_named = facts.iter().all(|fact| run.stderr.contains(fact));
    assert!(run.status == ABORTED && is_named, "{run:#?}");
    let lenient = System::Forky.run_case("strict", case, &options.replace("--strict", ""));
    assert_eq!(lenient.status, 0, "{lenient:#?}");
    run
}

#[test]
fn kernels_of_one_gpu_need_agent_scope() {
    passes("strict", "kernel_to_kernel", &options(1, 1));
    let parties = ["kernel copy_word", "lane 0", "kernel answer"];
    refused(
        "kernel_to_kernel",
        0,
        2,
        &[&parties[..], &["no release of agent scope"]].concat(),
    );
    refused(
        "kernel_to_kernel",
        2,
        0,
        &[&parties[..], &["no acquire of agent scope"]].concat(),
    );
}

#[test]
fn a_copy_engine_needs_a_release_of_system_scope() {
    passes("strict", "kernel_to_engine", &options(2, 0));
    passes("strict", "a_later_barrier_releases", &options(0, 0));
    let facts = [
        "a copy engine",
        "kernel answer",
        "no release of system scope",
    ];
    let run = refused("kernel_to_engine", 1, 2, &facts);
    assert_eq!(run.stdout, "neighbour read\n");
    refused("engine_over_kernel", 1, 2, &["overwrites", "kernel answer"]);
}

#[test]
fn a_kernel_needs_an_acquire_of_system_scope_after_a_copy_engine() {
    passes("strict", "engine_to_kernel", &options(0, 2));
    let facts = [
        "kernel copy_word",
        "a copy engine",
        "no acquire of system scope",
    ];
    refused("engine_to_kernel", 2, 1, &facts);
}

#[test]
fn a_running_kernel_and_a_copy_engine_need_fences_between_them() {
    passes("strict", "running_kernel_to_engine", &options(2, 0));
    let facts = ["a copy engine", "kernel talk", "no release of system"];
    refused("running_kernel_to_engine", 1, 2, &facts);
    passes("strict", "engine_to_running_kernel", &options(0, 2));
    let facts = ["kernel talk", "a copy engine", "no acquire of system"];
    refused("engine_to_running_kernel", 2, 1, &facts);
    passes(
        "strict",
        "copy_kernels_and_a_running_kernel",
        &options(0, 0),
    );
}

#[test]
fn the_host_needs_system_scope_through_a_large_bar() {
    let options = |release, acquire| options(release, acquire) + " --large-bar";
    passes("strict", "kernel_to_host", &options(2, 0));
    let facts = ["the host accesses", "kernel answer", "no release of system"];
    let run = refused_with("kernel_to_host", &options(1, 2), &facts);
    assert_eq!(run.stdout, "neighbour holds 0\n");

    passes("strict", "host_to_kernel", &options(0, 2));
    let facts = ["kernel copy_word", "the host wrote", "no acquire of system"];
    let run = refused_with("host_to_kernel", &options(2, 1), &facts);
    assert_eq!(run.stdout, "read 5\nread 5\n");
}

#[test]
fn a_peer_needs_system_scope_on_both_sides() {
    let options = |release, acquire| options(release, acquire) + " --devices 2 --peer-access";
    passes("strict", "kernel_to_peer", &options(2, 2));
    for (release, acquire, missing) in [(1, 2, "no release of system"), (2, 1, "no acquire of")] {
        let facts = ["copy_word (GPU 1", "answer (GPU 0", missing];
        refused_with("kernel_to_peer", &options(release, acquire), &facts);
    }
}

#[test]
fn a_running_kernels_signal_must_stay() {
    passes("strict", "signal_counts_two_packets", &options(2, 2));
    refused("signal_reused", 2, 2, &["still that of a running packet"]);
    refused("signal_completed_early", 2, 2, &["completed by another"]);
    refused("signal_destroyed", 2, 2, &["has been destroyed"]);
}

#[test]
fn a_queue_does_not_drain_for_more_scratch() {
    let harmless = "scratch_grows_beside_a_kernel_that_has_none";
    passes("strict", harmless, &options(2, 2));
    let facts = ["free the scratch of kernel meet"];
    refused("scratch_grows_under_a_kernel", 2, 2, &facts);
}

#[test]
fn arguments_go_stale_without_an_acquire() {
    passes("strict", "arguments_reused", &options(2, 1));
    refused("arguments_reused", 2, 0, &["kernel answer", "scalar cache"]);
}

#[test]
fn a_running_kernels_arguments_and_packet_must_stay() {
    passes("strict", "slot_is_given_back_at_once", &options(2, 2));
    refused("arguments_changed", 2, 2, &["arguments of kernel meet"]);
    refused(
        "slot_changed",
        2,
        2,
        &["the packet at", "changed while it ran"],
    );
}

#[test]
fn the_profiling_bit_is_read_at_the_first_dispatch() {
    passes("strict", "profiling_starts_too_late", &options(2, 2));
}

#[test]
fn rocrs_copy_kernels_wait_for_wave_slots() {
    passes("strict", "copies_wait_for_wave_slots", &options(2, 2));
}
