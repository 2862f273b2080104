//! Which devices libgomp is offered, and what happens when none suits.

use std::path::Path;

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc14, Gcc15, Gcc16, Program, Run};

fn probe() -> Program {
    Program::openmp("runtime/probe.c")
}

#[derive(Clone, Copy, Debug)]
enum Lack {
    Gpu,
    Rocr,
    RecentRocr,
}

fn lacking(lack: Lack, compiler: Gcc) -> Run {
    let run = probe().compiler(compiler).run().arg("0");
    match lack {
        Lack::Gpu => run.without_gpu(),
        Lack::Rocr => run.env("HSA_RUNTIME_LIB", "libno-such-runtime.so"),
        Lack::RecentRocr => {
            let ancient = Program::host("runtime/ancient.c").compiler(Gcc12).shared();
            run.env("HSA_RUNTIME_LIB", ancient.build())
        }
    }
}

#[rstest]
fn with_no_device_the_host_runs_quietly(
    #[values(Lack::Gpu, Lack::Rocr, Lack::RecentRocr)] lack: Lack,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let outcome = lacking(lack, compiler).finish();
    outcome.assert_passed().assert_quiet().assert_libraries();
    outcome.assert_stdout("0 devices\n0 ran on the host\nPASS\n");
}

#[rstest]
fn the_host_can_be_forbidden(
    #[values(Lack::Gpu, Lack::Rocr, Lack::RecentRocr)] lack: Lack,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    let outcome = lacking(lack, compiler)
        .env("GCN_SUPPRESS_HOST_FALLBACK", "")
        .finish();
    outcome.assert_error(&["GCN_SUPPRESS_HOST_FALLBACK"]);
    outcome.check(!outcome.stdout.contains("ran on"), "the region ran");
}

#[rstest]
fn a_recording_that_lacks_a_device_is_not_passed_over(#[values(Gcc12)] compiler: Gcc) {
    // A machine that has a GPU can only hide it.
    let cause = match Path::new("/dev/kfd").exists() {
        true => "the HSA runtime lists none",
        false => "cannot open /dev/kfd: No such file or directory",
    };
    let run = lacking(Lack::Gpu, compiler).env("GCN_RECORD", "recording");
    let outcome = run.finish();
    outcome.assert_passed().assert_libraries();
    let expected = format!("not recording: no AMD GPU can be used ({cause}");
    outcome.assert_says(&[&expected]);
}

/// Device 0 would be the host if there were no other, and asking for that one is no error.
#[rstest]
fn mandatory_offload_needs_a_device(#[values(Gcc16)] compiler: Gcc) {
    let run = Program::openmp("runtime/workload.c")
        .compiler(compiler)
        .run();
    let run = run.env("OMP_TARGET_OFFLOAD", "mandatory");
    run.clone()
        .without_gpu()
        .finish()
        .assert_error(&["MANDATORY"]);
    run.env("GCN_SUPPRESS_HOST_FALLBACK", "1").pass();
}

mod emulated {
    use super::*;

    /// What a new user of GCC 12 builds first.
    #[test]
    fn an_image_for_fiji_gets_the_flag_to_use() {
        let run = probe()
            .isa("fiji")
            .run()
            .arg("0")
            .emulator(["--arch", "gfx906"]);
        run.finish()
            .assert_error(&["gfx803", "-foffload-options=-march=gfx906"]);
    }

    #[rstest]
    fn of_mixed_gpus_the_matching_one_works(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let program = probe().compiler(compiler);
        let isa = program.target_isa();
        let run = program
            .run()
            .emulator(["--arch", &format!("gfx900,{isa}")])
            .arg("1");
        run.clone()
            .pass()
            .assert_stdout("2 devices\n1 ran on the device\nPASS\n");

        let facts = [&isa, "is a gfx900", "-foffload-options=-march=gfx9"];
        let outcome = run.arg("0").finish();
        outcome
            .assert_error(&facts)
            .assert_stdout("2 devices\n1 ran on the device\n");
    }

    /// The program has no code for the gfx900, so it shows which GPUs got the numbers.
    #[rstest]
    #[case::no_memory(0, "coarse-grained memory")]
    #[case::error(1, "hsa_amd_agent_iterate_memory_pools")]
    fn an_unusable_gpu_disables_no_other(
        #[case] error: u8,
        #[case] reason: &str,
        #[values(Gcc12, Gcc16)] compiler: Gcc,
    ) {
        let rocr = Program::host("runtime/unusable.c").flag(format!("-DERROR={error}"));
        let program = probe().compiler(compiler);
        let gpus = format!("{0},gfx900,{0}", program.target_isa());
        let finish = |run: Run| {
            let run = run.env("HSA_RUNTIME_LIB", rocr.clone().build_as_rocr());
            run.emulator(["--arch", &gpus]).finish()
        };
        let outcome = finish(program.run().args(["0", "1"]));
        outcome.assert_passed().assert_offloaded();
        outcome.assert_stdout("2 devices\n0 ran on the device\n1 ran on the device\nPASS\n");
        outcome.assert_says(&["leaving out a GPU", reason]);

        let doctor = finish(program.run_tool("gcn-offload").args(["doctor", "--json"]));
        doctor
            .assert_status(0)
            .assert_prints(&["unusable-gpu", reason]);
    }

    #[rstest]
    fn rocr_visible_devices_chooses(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let program = probe().compiler(compiler);
        let gpus = format!("gfx900,{},gfx908", program.target_isa());
        let run = program.run().arg("0").emulator(["--arch", &gpus]);
        let outcome = run.clone().env("ROCR_VISIBLE_DEVICES", "1").pass();
        outcome.assert_stdout("1 devices\n0 ran on the device\nPASS\n");

        let outcome = run.env("ROCR_VISIBLE_DEVICES", "-1").finish();
        outcome
            .assert_stdout("0 devices\n0 ran on the host\nPASS\n")
            .assert_quiet();
    }

    #[rstest]
    #[case::gfx1030(Gcc14, "gfx1030", "gfx1030")]
    #[case::gfx1100(Gcc15, "gfx1100", "gfx1100")]
    #[case::gfx10_3_generic(Gcc16, "gfx10-3-generic", "gfx1031")]
    #[case::gfx11_generic(Gcc16, "gfx11-generic", "gfx1100")]
    #[case::gfx90c(Gcc14, "gfx90c", "gfx90c")]
    #[case::integrated(Gcc16, "gfx11-generic", "gfx1151")]
    fn radeon_and_ryzen_gpus_run_regions(
        #[case] compiler: Gcc,
        #[case] image: &str,
        #[case] gpu: &str,
    ) {
        let run = probe().compiler(compiler).isa(image).run().arg("0");
        let run = run.env("OMP_TARGET_OFFLOAD", "mandatory");
        let outcome = run.emulator(["--arch", gpu]).pass();
        outcome.assert_stdout("1 devices\n0 ran on the device\nPASS\n");
    }

    #[test]
    fn a_generic_image_of_another_family_is_refused() {
        let run = probe().compiler(Gcc16).isa("gfx11-generic").run().arg("0");
        let outcome = run.emulator(["--arch", "gfx908"]).finish();
        outcome.assert_error(&["gfx11-generic", "-foffload-options=-march=gfx908"]);
    }
}
