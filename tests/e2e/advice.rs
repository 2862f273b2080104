//! What we advise for a GPU works when it is followed.

mod emulated {
    use std::collections::BTreeMap;

    use rstest::rstest;

    use crate::support::{
        Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16, Outcome, Program, Root, Run, scratch_dir, source,
    };

    const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";
    const GPUS: &str = "gfx900 gfx906 gfx908 gfx90a gfx90c gfx942 gfx1030 gfx1031 gfx1032 gfx1033 \
        gfx1034 gfx1035 gfx1036 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153";

    fn example(compiler: Gcc) -> Program {
        Program::openmp("runtime/default_device.c").compiler(compiler)
    }

    /// Under the newest ROCr, which knows the most GPUs.
    fn on(gpus: &str, run: Run) -> Run {
        run.root(Root::Forky).emulator(["--arch", gpus])
    }

    /// The word that follows `prefix`.
    fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
        text.split_once(prefix)?.1.split([' ', ',', '\n']).next()
    }

    fn with_override(run: Run, advice: &str) -> Run {
        match after(advice, &format!("{OVERRIDE}=")) {
            Some(version) => run.env(OVERRIDE, version),
            None => run,
        }
    }

    /// Follows one way out of a message, for code that `compiler` built.
    fn follow(way: &str, gpu: &str, mut program: Program) {
        if let Some(release) = after(way, "GCC ") {
            let mut compilers = [Gcc12, Gcc14, Gcc16].into_iter();
            let named = compilers.find(|it| it.release().to_string() == release);
            program = program.compiler(named.unwrap());
        }
        if let Some(march) = after(way, "-march=") {
            program = program.isa(march);
        }
        with_override(on(gpu, program.run()), way).pass();
    }

    #[rstest]
    fn the_plugins_advice_works_on_every_gpu(
        #[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc,
    ) {
        for gpu in GPUS.split(' ') {
            // The first is a sibling of many, and the second suits the rest.
            let isas = match compiler {
                Gcc12 | Gcc13 => ["gfx900", "gfx906"],
                Gcc14 | Gcc15 => ["gfx1030", "gfx906"],
                Gcc16 => ["gfx908", "gfx90a"],
            };
            let program = example(compiler).isa(isas[usize::from(gpu == isas[0])]);
            let outcome = on(gpu, program.run()).finish();
            outcome.assert_error(&[&format!("is a {gpu}")]);
            let advice = outcome.stderr.split_once("; ").unwrap().1;
            for way in advice.lines().next().unwrap().split(", or ") {
                follow(way, gpu, program.clone());
            }
        }
    }

    fn flags(compiler: Gcc) -> Run {
        let release = compiler.release().to_string();
        let run = Run::tool("gcn-offload").root(compiler.root());
        run.args(["flags", "--gcc", &release])
    }

    /// Builds `file` as the manual says, with the flags of `outcome`.
    fn build(compiler: Gcc, driver: &str, file: &str, flags: &Outcome) -> std::path::PathBuf {
        let program = flags.dir().join("program");
        let mut command = compiler
            .root()
            .command(format!("{driver}-{}", compiler.release()));
        command
            .arg("-fopenmp")
            .args(flags.stdout.split_whitespace());
        let output = command
            .arg(source(file))
            .arg("-lm")
            .arg("-o")
            .arg(&program)
            .current_dir(flags.dir())
            .output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
        program
    }

    #[rstest]
    fn flags_build_a_program_that_runs_on_every_gpu(
        #[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc,
    ) {
        let mut built = BTreeMap::new();
        for gpu in GPUS.split(' ') {
            let flags = flags(compiler).args(["--arch", gpu]).without_gpu().finish();
            if flags.stdout.is_empty() {
                flags
                    .assert_status(125)
                    .assert_says(&["no libraries", "use GCC 1"]);
                assert!(compiler.release() < 14 || gpu == "gfx942", "{gpu}");
                continue;
            }
            let note = flags.stderr.clone();
            let (program, _directory) = built.entry(flags.stdout.clone()).or_insert_with(|| {
                (
                    build(compiler, "gcc", "runtime/default_device.c", &flags),
                    flags,
                )
            });
            let outcome = with_override(on(gpu, Run::new(program)), &note).finish();
            outcome.assert_stdout("device 0\nPASS\n");
        }
        assert!(built.len() >= 2);
    }

    #[rstest]
    fn flags_suit_fortran_and_the_largest_gpu(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        let gpus = ["--arch", "gfx90c,gfx906"];
        let flags = flags(compiler).emulator(gpus).finish();
        flags.assert_status(0).assert_quiet();
        let program = build(compiler, "gfortran", "offload/io.f90", &flags);
        let run = Run::new(program).root(compiler.root()).extended();
        run.emulator(gpus).pass();
    }

    #[test]
    fn flags_say_what_they_lack() {
        let lacking = |run: Run, facts: &[&str]| {
            run.finish()
                .assert_status(125)
                .assert_stdout("")
                .assert_says(facts);
        };
        lacking(flags(Gcc12).without_gpu(), &["no AMD GPU", "--arch gfx90a"]);
        lacking(
            flags(Gcc16).emulator(["--arch", "gfx1201"]),
            &["no GCC can build for a gfx1201"],
        );
        lacking(
            flags(Gcc16).args(["--arch", "gfx1010"]),
            &["no GCC up to 17"],
        );
        lacking(
            flags(Gcc16).root(Root::Host),
            &["gcc-16-offload-amdgcn", "--gcc 12"],
        );
    }

    #[rstest]
    fn run_chooses_the_gpu_that_suits_unless_the_user_has(
        #[values(Program::openmp, Program::openacc)] model: fn(&str) -> Program,
    ) {
        let program = model("runtime/default_device.c").compiler(Gcc16);
        let run = on(
            "gfx1103,gfx1201,gfx90a",
            program.run().through(["env"]).extended(),
        );
        run.clone().pass().assert_stdout("device 1\nPASS\n");
        let chosen = run
            .env("OMP_DEFAULT_DEVICE", "0")
            .env("ACC_DEVICE_NUM", "0");
        chosen
            .finish()
            .assert_error(&["is a gfx1103", "use device 1"]);
    }

    #[test]
    fn a_gpu_that_no_gcc_can_target_is_left_out_unless_there_is_code_for_it() {
        let probe = Program::openmp("runtime/probe.c").compiler(Gcc16);
        let outcome = on("gfx1201,gfx90a", probe.run().arg("0")).pass();
        outcome.assert_stdout("1 devices\n0 ran on the device\nPASS\n");
        let alone = on("gfx1010", example(Gcc16).run().extended()).finish();
        alone
            .assert_stdout("PASS\n")
            .assert_says(&["no GCC can build for a gfx1010"]);

        // A later GCC's work, as far as its header goes.
        const GFX90A: &[u8] = b"\x3f\x05\0\0\x40\0\x38\0";
        const GFX1201: u8 = 0x4e;
        let mut bytes = std::fs::read(probe.build()).unwrap();
        let flags = bytes.windows(GFX90A.len()).position(|it| it == GFX90A);
        bytes[flags.unwrap()] = GFX1201;
        let directory = scratch_dir();
        let later = directory.path().join("later");
        std::fs::copy(probe.build(), &later).unwrap();
        std::fs::write(&later, bytes).unwrap();
        let outcome = on("gfx1201,gfx90a", Run::new(later)).finish();
        outcome.assert_stdout("2 devices\nPASS\n");
    }

    /// The first of these has half as many registers again as the second.
    #[test]
    fn an_override_does_not_change_the_register_limit() {
        let program = Program::openacc("settings/registers.c").compiler(Gcc14);
        let run = program
            .flag("-DFEWER")
            .isa("gfx1100")
            .run()
            .env(OVERRIDE, "11.0.0");
        let threads = ["gfx1100", "gfx1102"].map(|gpu| on(gpu, run.clone()).pass().stdout);
        assert_ne!(threads[0], threads[1]);
    }
}
