//! The parts of the plugin interface beyond launching and copying, under each libgomp that has them.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16, Plugin, Program, Run};

/// Runs `program` under the libgomp of the release that compiles it.
fn release(compiler: Gcc, program: Program) -> Run {
    let run = program.compiler(compiler).run();
    match compiler {
        Gcc12 | Gcc16 => run,
        _ => run.libgomp(compiler.release()),
    }
}

fn openmp(compiler: Gcc, name: &str) -> Run {
    release(compiler, Program::openmp(&format!("features/{name}")))
}

#[rstest]
fn reverse_offload(#[values(Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    let calls = [1, 3, 7, 15].map(|value| format!("device sends {value}\nhost got {value}\n"));
    let expected = calls.concat() + "PASS\n";
    let run = openmp(compiler, "reverse.c");
    run.clone().pass().assert_stdout(&expected);
    // The host's copies must not queue behind the kernel that waits for them.
    run.libgomp(16)
        .env("GCN_MAX_QUEUES", "1")
        .pass()
        .assert_stdout(&expected);
}

#[rstest]
fn indirect_functions(#[values(Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    // Before GCC 16 the first team builds the table, while other teams may already need it.
    let teams = if compiler < Gcc16 {
        "-DTEAMS=1"
    } else {
        "-DTEAMS=4"
    };
    let run = release(compiler, Program::openmp("features/indirect.c").flag(teams));
    run.clone().pass();
    run.libgomp(16).pass();
}

#[rstest]
fn rectangles(#[values(Gcc12, Gcc14, Gcc16)] compiler: Gcc) {
    let run = openmp(compiler, "rectangles.c");
    run.clone().pass();
    // Without the copy engines, ROCr refuses to copy rectangles.
    let run = run.env("HSA_ENABLE_SDMA", "0");
    run.env("GCN_COPY", "blocking").pass();
}

#[rstest]
fn memset_and_queued_device_copies(#[values(Gcc16)] compiler: Gcc) {
    release(compiler, Program::openmp("features/memset.c")).pass();
}

#[rstest]
fn hsa_interop(#[values(Gcc15, Gcc16)] compiler: Gcc) {
    let run = release(
        compiler,
        Program::openmp("features/interop_hsa.c").with_rocr(),
    );
    run.env("HIP_RUNTIME_LIB", "libno-such-hip.so").pass();
}

#[rstest]
fn managed_and_pinned_memory(
    #[values("managed", "pinned")] kind: &str,
    #[values(Gcc16)] compiler: Gcc,
) {
    openmp(compiler, "managed.c").arg(kind).pass();
}

#[rstest]
fn too_much_managed_memory_gives_null(#[values(Gcc16)] compiler: Gcc) {
    openmp(compiler, "managed.c")
        .arg("too-much")
        .finish()
        .assert_passed()
        .assert_offloaded();
}

#[rstest]
fn the_low_latency_heap_has_the_size_set(#[values(Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    let run = openmp(compiler, "low_latency.c").arg("20000");
    run.clone().pass().assert_stdout("served\nPASS\n");
    for (pool, verdict) in [("8192", "refused\nPASS\n"), ("32768", "served\nPASS\n")] {
        run.clone()
            .env("GOMP_GCN_LOWLAT_POOL", pool)
            .pass()
            .assert_stdout(verdict);
    }
}

#[rstest]
fn openacc_profiling_events(#[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc) {
    release(compiler, Program::openacc("features/profiling.c")).pass();
}

mod emulated {
    use super::*;

    #[rstest]
    fn icvs_come_from_the_most_specific_variable(
        #[values(Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc,
    ) {
        let run = openmp(compiler, "icvs.c")
            .devices(2)
            .env("OMP_NUM_TEAMS", "9")
            .env("OMP_NUM_TEAMS_ALL", "8")
            .env("OMP_NUM_TEAMS_DEV", "3")
            .env("OMP_NUM_TEAMS_DEV_1", "5")
            .env("OMP_TEAMS_THREAD_LIMIT_ALL", "4")
            .env("OMP_TEAMS_THREAD_LIMIT_DEV_0", "2")
            .env("OMP_DEFAULT_DEVICE_DEV", "0")
            .env("OMP_DEFAULT_DEVICE_DEV_1", "1");
        let expected = "device 0: default 0, ICVs 3x2, launch 3x2\n\
                        device 1: default 1, ICVs 5x4, launch 5x4\n\
                        device 0: default 0, ICVs 3x2, launch 3x2\n\
                        device 1: default 1, ICVs 7x1, launch 7x1\n\
                        PASS\n";
        run.clone().pass().assert_stdout(expected);
        if compiler == Gcc16 {
            run.plugin(Plugin::Stock).pass().assert_stdout(expected);
        }
    }

    #[rstest]
    fn rectangles_lie_beyond_4_gib(#[values(Gcc14, Gcc16)] compiler: Gcc) {
        openmp(compiler, "rectangles.c")
            .arg("far")
            .emulator(["--vram", "8G"])
            .pass();
    }

    #[rstest]
    fn uids_follow_the_gpu_and_not_its_number(#[values(Gcc15, Gcc16)] compiler: Gcc) {
        let run = openmp(compiler, "uids.c").devices(2);
        let both = run.clone().pass();
        let uids: Vec<_> = both
            .stdout
            .lines()
            .filter(|uid| uid.starts_with("GPU-"))
            .collect();
        both.check(
            uids.len() == 2 && uids[0] != uids[1],
            "expected two UIDs from ROCr",
        );
        let second = run.env("ROCR_VISIBLE_DEVICES", "1").pass();
        second.assert_stdout(&format!("{}\nPASS\n", uids[1]));
    }

    #[rstest]
    fn hip_interop_finds_the_same_gpu(#[values(Gcc15, Gcc16)] compiler: Gcc) {
        let hip = Program::host("features/fake_hip.c").with_rocr().shared();
        let run = openmp(compiler, "interop_hip.c").devices(2);
        run.env("HIP_RUNTIME_LIB", hip.build()).pass();
    }

    /// Python's wheels bundle a HIP of their own, under such a name.
    #[test]
    fn hip_interop_uses_the_hip_that_is_loaded() {
        let hip = Program::host("features/fake_hip.c").with_rocr().shared();
        let directory = crate::support::scratch_dir();
        let bundled = directory.path().join("libamdhip64-1f2e3d4c.so");
        std::fs::copy(hip.build(), &bundled).unwrap();
        let run = openmp(Gcc16, "interop_hip.c").devices(2);
        run.appending("LD_PRELOAD", &bundled).pass();
    }

    #[rstest]
    fn memory_on_two_devices(#[values("managed", "accessible")] case: &str) {
        openmp(Gcc16, "managed.c").arg(case).devices(2).pass();
    }

    #[rstest]
    #[case::gfx90a_and_gcc_15(Gcc15, "gfx90a", "gfx90a")]
    #[case::gfx90a(Gcc16, "gfx90a", "gfx90a")]
    #[case::gfx942(Gcc16, "gfx9-4-generic", "gfx942")]
    fn unified_memory_needs_xnack(#[case] compiler: Gcc, #[case] image: &str, #[case] gpu: &str) {
        let program = Program::openmp("features/unified.c").isa(image);
        let run = release(compiler, program).emulator(["--arch", gpu]);
        run.clone().env("HSA_XNACK", "1").pass();
        if compiler == Gcc16 {
            // The image sets the variable itself.
            run.clone().pass();
        }
        run.env("HSA_XNACK", "0")
            .finish()
            .assert_says(&["ran on the host"]);
    }

    #[rstest]
    fn properties_describe_the_gpu(#[values(Gcc12, Gcc13, Gcc16)] compiler: Gcc) {
        // Each compiler's system has another ROCr, and only the newer ones report free memory.
        let program = Program::openacc("features/properties.c").compiler(compiler);
        let outcome = program.run().emulator(["--vram", "2G"]).pass();
        let lines: Vec<_> = outcome.stdout.lines().collect();
        assert_eq!(
            [lines[0], lines[1], lines[3]],
            [&program.target_isa(), "AMD", "2048 MiB"]
        );
        assert!(lines[2].starts_with("HSA Runtime 1."), "{lines:?}");
    }
}
