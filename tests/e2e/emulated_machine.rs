//! What the other tests trust the emulator for, seen through programs that know nothing of it.

use rstest::rstest;

use crate::support::{Gcc, Plugin, Program, Run};

#[test]
fn rocminfo_lists_the_gpus() {
    let outcome = Run::new("rocminfo")
        .emulator(["--arch", "gfx900,gfx906"])
        .finish();
    let isas = ["amdgcn-amd-amdhsa--gfx900", "amdgcn-amd-amdhsa--gfx906"];
    outcome.assert_status(0).assert_prints(&isas);
}

#[rstest]
fn the_host_cannot_touch_vram(#[values(Plugin::Ours, Plugin::Stock)] plugin: Plugin) {
    const SEGMENTATION_FAULT: i32 = 128 + 11;
    let outcome = Program::openmp("runtime/touch_vram.c")
        .run()
        .plugin(plugin)
        .finish();
    outcome.assert_status(SEGMENTATION_FAULT).assert_libraries();
}

#[rstest]
fn skipped_kernels_complete_without_running(#[values(Plugin::Ours, Plugin::Stock)] plugin: Plugin) {
    let run = Program::openmp("runtime/probe.c")
        .run()
        .arg("0")
        .plugin(plugin);
    let outcome = run.emulator(["--skip-kernels"]).pass();
    assert_eq!(outcome.counter("wave_instructions"), 0);
}

#[test]
fn the_stock_plugin_meets_a_real_memory_fault() {
    let program = Program::openmp("failures/faults.c").with_rocr();
    let outcome = program.run().arg("host").plugin(Plugin::Stock).finish();
    outcome.assert_says(&["Memory access fault by GPU"]);
}

#[rstest]
fn constructors_are_no_evidence_of_offloading(
    #[values(Plugin::Ours, Plugin::Stock)] plugin: Plugin,
) {
    let program = Program::openmp("runtime/no_region.cc").compiler(Gcc::Gcc16);
    let on_host = program.run().plugin(plugin).finish();
    assert!(on_host.assert_passed().counter("kernels") > 0);
    let evidence = std::panic::catch_unwind(|| _ = on_host.assert_offloaded());
    assert!(
        evidence.is_err(),
        "a run with no region counts as offloaded"
    );

    let on_device = program.run().arg("device").plugin(plugin).pass();
    assert_eq!(on_device.counter("regions"), 1);
}

#[rstest]
fn no_fence_is_missing(
    #[values(Plugin::Ours, Plugin::Stock)] plugin: Plugin,
    #[values(Gcc::Gcc12, Gcc::Gcc16)] compiler: Gcc,
) {
    let program = Program::openmp("runtime/probe.c").compiler(compiler);
    let run = program
        .run()
        .args(["0", "1", "0"])
        .plugin(plugin)
        .devices(2);
    run.emulator(["--peer-access"]).pass();
}

/// The last region may call `exit`, for which each line would otherwise wait for the host.
#[rstest]
fn without_pcie_atomics_output_hangs_no_kernel(#[values(Gcc::Gcc12, Gcc::Gcc16)] compiler: Gcc) {
    let program = Program::openmp("runtime/few_words.c").compiler(compiler);
    let run = program.run().emulator(["--no-pcie-atomics"]);
    run.finish()
        .assert_status(0)
        .assert_stdout("first\nsecond\nPASS\n");
    let doctor = program.run_tool("gcn-offload").arg("doctor");
    let outcome = doctor.emulator(["--no-pcie-atomics"]).finish();
    outcome
        .assert_status(0)
        .assert_prints(&["device 0 has no PCIe atomics"]);
}

#[test]
fn too_much_lds_is_not_taken_for_a_lack_of_memory() {
    let program = Program::openmp("runtime/probe.c").compiler(Gcc::Gcc16);
    let rocr = Program::host("runtime/more_lds.c").build_as_rocr();
    let run = program.run().arg("0").env("HSA_RUNTIME_LIB", rocr);
    run.finish()
        .assert_error(&["more LDS than the GPU has", "GOMP_GCN_LOWLAT_POOL"]);
}
