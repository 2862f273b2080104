//! What the benchmark's programs claim, apart from times.

mod emulated {
    use rstest::rstest;

    use crate::support::{Gcc, Gcc12, Gcc16, Program};

    fn stream(compiler: Gcc) -> Program {
        let program = Program::openmp("../../crates/xtask/src/bench/programs/stream.c");
        program.compiler(compiler).flag("-O3")
    }

    #[rstest]
    fn every_array_access_of_stream_lands_in_vram(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        const LENGTH: i64 = 1 << 14;
        // The emulator counts the adjacent accesses of a wave's lanes as one.
        const LANES: i64 = 64;
        let run = stream(compiler).run();
        let outcome = run.args(["placement", &LENGTH.to_string()]).finish();
        outcome.assert_status(0).assert_offloaded();

        let figure = |name: String| {
            let mut lines = outcome.stdout.lines();
            lines.find_map(|line| line.strip_prefix(&name)?.trim().parse::<i64>().ok())
        };
        let kernels = [
            ("copy", 2),
            ("scale", 2),
            ("add", 3),
            ("triad", 3),
            ("dot", 2),
        ];
        for (kernel, arrays) in kernels {
            let [vram, host] = ["vram", "host"].map(|place| figure(format!("{kernel}_{place}")));
            outcome.check(
                vram >= Some(arrays * LENGTH / LANES) && host == Some(0),
                format!("{kernel} made {vram:?} accesses to VRAM and {host:?} to the host"),
            );
        }
    }

    #[test]
    fn stream_gives_no_bandwidth() {
        let outcome = stream(Gcc12).run().args(["bandwidth", "1000"]).finish();
        outcome.assert_status(1).assert_stdout("");
        outcome.assert_says(&["emulator", "no bandwidth"]);
    }

    #[test]
    fn nothing_is_measured_on_the_host() {
        let run = stream(Gcc12).run().devices(0);
        let outcome = run.args(["bandwidth", "1000"]).finish();
        outcome.assert_status(1).assert_stdout("");
        outcome.assert_says(&["ran on the host"]);
    }
}
