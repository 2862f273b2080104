//! `--strict` accepts each sufficient fence, and names both parties if one is narrower.

use crate::support::{Run, System, passes};

const ABORTED: i32 = 128 + libc::SIGABRT;

fn options(release: u8, acquire: u8) -> String {
    format!("RELEASE={release} ACQUIRE={acquire} --strict --compute-units 1")
}

#[track_caller]
fn refused(case: &str, release: u8, acquire: u8, facts: &[&str]) -> Run {
    let options = options(release, acquire);
    let run = System::Forky.run_case("strict", case, &options);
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
fn arguments_go_stale_without_an_acquire() {
    passes("strict", "arguments_reused", &options(2, 1));
    refused("arguments_reused", 2, 0, &["kernel answer", "scalar cache"]);
}

#[test]
fn a_running_kernels_arguments_and_packet_must_stay() {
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
