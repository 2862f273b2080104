//! Copies, and what host and GPU may and may not touch.

use crate::support::{System, cases, passes};

cases! {
    "memory":
    blits_copy_and_fill "" "HSA_USE_SVM=0" "--arch gfx90a --doorbell trap" "--arch gfx1030",
    copy_engine_waits_and_copies "" "--arch gfx90a --doorbell trap" "--arch gfx1030",
    a_large_bar_lets_the_host_in "--large-bar" "--large-bar --devices 2",
    copy_engine_copies_boxes "" "--arch gfx1030",
    places_are_known "--devices 2",
    vram_runs_out_and_comes_back "--vram 64M",
    peers_copy_directly "--devices 2 --peer-access",
    strangers_cannot_map_each_other "--devices 2",
    unmapped_host_memory_faults "" "--arch gfx90a" "HSA_XNACK=1 --arch gfx906",
    freeing_under_a_wave_faults "",
    pinning_refuses_read_only_pages "HSA_USE_SVM=0",
    svm_attributes_open_pages "",
    svm_attributes_go_with_their_pages "",
    xnack_reaches_any_valid_page "HSA_XNACK=1 --arch gfx90a",
    wild_address_faults "" "HSA_XNACK=1 --arch gfx90a",
}

#[test]
fn blits_are_recognised_on_gpus_that_only_rocr_6_knows() {
    for system in [System::Trixie, System::Forky] {
        for arch in ["--arch gfx942", "--arch gfx1100"] {
            let run = system.run_case("memory", "blits_copy_and_fill", arch);
            assert_eq!(run.stdout, "passed\n", "{run:#?}");
        }
    }
}

#[test]
fn new_vram_is_junk_unless_zeros_are_asked_for() {
    for (options, words) in [("", "cdcdcdcd cdcdcdcd\n"), ("--zero-vram", "0 0\n")] {
        for run in passes("memory", "new_vram", options) {
            assert!(run.stdout.starts_with(words), "{run:#?}");
        }
    }
}

#[test]
fn the_host_cannot_touch_vram() {
    for system in System::ALL {
        for doorbell in ["--doorbell poll", "--doorbell trap"] {
            let run = system.run_case("memory", "host_touches_vram", doorbell);
            assert_eq!(run.status, 128 + libc::SIGSEGV, "{run:#?}");
            assert_eq!(run.counter("blits"), 1, "it crashed too early: {run:#?}");
        }
    }
}
