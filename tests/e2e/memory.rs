//! Where device memory lies, how it is reused, and what it costs in driver requests.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc16, HsaCall, Plugin, Program, Run, hsa_calls};

#[rstest]
fn zero_bytes_and_hundreds_of_mappings(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    for program in [Program::openmp, Program::openacc] {
        program("memory/extremes.c")
            .compiler(compiler)
            .flag("-O0")
            .run()
            .pass();
    }
}

#[rstest]
fn rocr_knows_our_pointers(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let program = Program::openmp("memory/pointer_info.c").with_rocr();
    program.compiler(compiler).run().pass();
}

#[rstest]
fn all_of_the_heap_is_usable(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let size = (4 << 20).to_string();
    let run = Program::openmp("memory/exhaustion.c")
        .compiler(compiler)
        .run();
    run.args(["whole-heap", &size])
        .env("GCN_HEAP_SIZE", &size)
        .pass();
}

mod emulated {
    use super::*;

    #[rstest]
    fn warm_operations_make_no_memory_ioctl(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        for program in [Program::openmp, Program::openacc] {
            let outcome = program("memory/warm.c").compiler(compiler).run().pass();
            let counts: Vec<_> = outcome
                .stdout
                .lines()
                .filter(|line| *line != "PASS")
                .collect();
            let free = counts.len() >= 3 && counts.iter().all(|line| line.ends_with(": 0"));
            outcome.check(free, "expected no ioctl for any operation");
        }
    }

    /// Shows that the counters behind the test above do count.
    #[test]
    fn the_stock_plugin_makes_4_and_20_memory_ioctls_a_region() {
        let program = Program::openmp("memory/warm.c");
        let outcome = program.run().plugin(Plugin::Stock).pass();
        let expected = "empty region: 400\nthree arrays: 2000\n";
        outcome.check(outcome.stdout.starts_with(expected), expected);
    }

    #[rstest]
    fn data_is_in_each_gpus_vram_and_kernargs_are_not(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let program = Program::openmp("memory/placement.c").compiler(compiler);
        program.run().devices(3).pass();
    }

    #[test]
    fn blocks_are_assigned_to_their_gpu_and_filled_by_hsa_memory_copy() {
        let run = Program::openmp("offload/copies.c").run().with_shim();
        let outcome = run.env("GCN_COPY", "").pass();
        let calls = hsa_calls(&outcome);
        let named = |name| {
            calls
                .iter()
                .filter(move |call: &&HsaCall| call.name == name)
        };

        let copied: u64 = named("hsa_memory_copy").map(|call| call.arguments[2]).sum();
        let moved: u64 = [
            "bytes_host_to_device",
            "bytes_device_to_host",
            "bytes_within_device",
        ]
        .map(|name| outcome.counter(name))
        .iter()
        .sum();
        // ROCr uploads the code itself.
        let image = Program::openmp("offload/copies.c")
            .build()
            .metadata()
            .unwrap()
            .len();
        assert!(
            copied > 50 << 20 && moved <= copied + image,
            "{copied} of {moved} bytes"
        );

        let assigned: Vec<_> = named("hsa_memory_assign_agent").collect();
        for large in named("hsa_memory_copy").filter(|call| call.arguments[2] >= 5 << 20) {
            let within_block = |address: &u64| {
                assigned
                    .iter()
                    .any(|call| address.wrapping_sub(call.arguments[0]) <= 64)
            };
            assert!(large.arguments[..2].iter().any(within_block), "{large:?}");
        }
    }

    mod cache {
        use super::*;

        fn run() -> Run {
            Program::openmp("memory/cache.c").run()
        }

        #[test]
        fn a_large_block_is_reused() {
            run().arg("reuse").pass();
        }

        #[rstest]
        fn keeps_no_more_than_its_bound(#[values("0", "200")] mib: &str) {
            run()
                .args(["bounded", mib])
                .env("GCN_MEMORY_CACHE", format!("{mib}M"))
                .pass();
        }

        #[rstest]
        fn is_released_by_a_pause(#[values(Gcc12, Gcc16)] compiler: Gcc) {
            let program = Program::openmp("memory/cache.c").compiler(compiler);
            program.run().arg("paused").devices(2).extended().pass();
        }

        #[test]
        fn is_released_by_a_pause_in_fortran() {
            let program = Program::openmp("memory/pause.f90");
            program.run().extended().pass();
        }

        #[test]
        fn is_released_before_an_allocation_fails() {
            let run = run().arg("released").env("GCN_MEMORY_CACHE", "1G");
            run.emulator(["--vram", "1G"])
                .finish()
                .assert_passed()
                .assert_offloaded();
        }
    }

    mod scale {
        use super::*;

        fn program() -> Program {
            Program::openmp("memory/scale.c")
        }

        #[test]
        fn driver_work_does_not_grow_with_allocations() {
            program().run().arg("allocations").pass();
        }

        #[test]
        fn driver_work_does_not_grow_with_queues() {
            Program::openacc("memory/many_queues.c").run().pass();
        }

        #[test]
        fn driver_work_does_not_grow_with_kernels() {
            Program::openmp("memory/many_kernels.c")
                .flag("-O0")
                .run()
                .pass();
        }

        #[test]
        fn memory_is_flat_over_a_million_launches() {
            let run = program().run().args(["launches", "1000000"]);
            run.emulator(["--skip-kernels", "--doorbell", "trap"])
                .pass();
        }

        #[rstest]
        fn outgrown_stacks_and_arenas_are_released(#[values(Gcc12, Gcc16)] compiler: Gcc) {
            let run = program()
                .compiler(compiler)
                .run()
                .arg("sizes")
                .env("GCN_MEMORY_CACHE", "0");
            run.on_large_gpu().emulator(["--skip-kernels"]).pass();
        }
    }
}
