//! AMD's and LLVM's own software, which was written for hardware, with no variable set.
//! HIP and LLVM are also the controls for `--strict`.
//!
//! The usual forky root lacks it, so these tests run on request; `docs/emulator.md` says how.

use std::path::{Path, PathBuf};

use crate::support::{Run, System, built, source, succeed};

const GPUS: [&str; 5] = ["gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100"];

fn compile(file: &str, name: &str, command: &str) -> PathBuf {
    built(name, |output| {
        let mut words = command.split_whitespace();
        succeed(
            System::Forky
                .command(words.next().unwrap())
                .args([&source(file), Path::new("-o"), output])
                .args(words),
        );
    })
}

#[track_caller]
fn run(gpu: &str, options: &str, program: &Path, stdout: &str) -> Run {
    let run = System::Forky.emulate(&format!("--arch {gpu} {options}"), &[program]);
    assert_eq!((run.status, &*run.stdout), (0, stdout), "{run:#?}");
    assert!(run.counter("wave_instructions") > 0);
    run
}

#[test]
#[ignore = "needs hipcc and libamdhip64-dev in the forky root"]
fn hip() {
    for gpu in GPUS {
        let command = format!("hipcc -O2 --offload-arch={gpu}");
        let program = compile("features.hip", &format!("hip-{gpu}"), &command);
        run(
            gpu,
            "--strict",
            &program,
            "thread 1 says hello and 2.5\npassed\n",
        );
        let failed =
            System::Forky.emulate(&format!("--arch {gpu}"), &[&program, Path::new("assert")]);
        let is_named = failed
            .stderr
            .contains("assertion `threadIdx.x < limit' failed");
        assert!(failed.status != 0 && is_named, "{failed:#?}");
    }
}

#[test]
#[ignore = "needs rocm-opencl-icd and ocl-icd-opencl-dev in the forky root"]
fn opencl() {
    let program = compile("opencl.c", "opencl", "gcc-16 -lOpenCL");
    for gpu in GPUS {
        run(gpu, "", &program, "passed\n");
    }
}

#[test]
#[ignore = "needs LLVM in the forky root, as `cargo xtask bench` installs it"]
fn llvms_openmp() {
    for gpu in GPUS {
        let command =
            format!("clang-21 -O2 -fopenmp --offload-arch={gpu} -Wl,-rpath,/usr/lib/llvm-21/lib");
        let program = compile("offload.c", &format!("llvm-{gpu}"), &command);
        let run = run(gpu, "--strict", &program, crate::gcc::OFFLOAD_OUTPUT);
        assert_eq!(run.counter("regions"), 2);
    }
}
