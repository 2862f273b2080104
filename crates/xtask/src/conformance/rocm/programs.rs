//! Our own programs for HIP, OpenCL, LLVM's OpenMP and hipBLAS.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::kernels;
use crate::command::Run;
use crate::conformance::emulation::Emulation;
use crate::conformance::job::{Job, Subject};
use crate::conformance::outcome::{Evidence, Outcome, Verdict};
use crate::conformance::suite::Test;
use crate::paths;

pub struct Program {
    name: &'static str,
    /// Its path in the checkout.
    source: &'static str,
    /// The compiler, then its options. `GPU` stands for the GPU's name.
    compiler: &'static str,
    /// Whether it always runs in strict mode, as a control for that mode's rules.
    is_control: bool,
    arguments: &'static [&'static str],
    expected: Expected,
}

enum Expected {
    /// It succeeds, with this output.
    Output(&'static str),
    /// Likewise, and its kernels are OpenMP regions.
    OutputOfRegions(&'static str),
    /// It succeeds, and runs a kernel with this in its name.
    Kernel(&'static str),
    /// It fails, with this among its messages.
    Complaint(&'static str),
}

const HIP: Program = Program {
    name: "hip",
    source: "crates/xtask/src/conformance/rocm/programs/features.hip",
    compiler: "hipcc -O2 --offload-arch=GPU",
    is_control: true,
    arguments: &[],
    expected: Expected::Output("thread 1 says hello and 2.5\npassed\n"),
};

pub const RUNTIMES: [Program; 4] = [
    HIP,
    Program {
        name: "hip-assert",
        arguments: &["assert"],
        expected: Expected::Complaint("assertion `threadIdx.x < limit' failed"),
        ..HIP
    },
    Program {
        name: "opencl",
        source: "crates/xtask/src/conformance/rocm/programs/opencl.c",
        compiler: "clang-21 -lOpenCL",
        // After a copy engine has filled a buffer, ROCm's OpenCL acquires at agent scope only.
        is_control: false,
        arguments: &[],
        expected: Expected::Output("passed\n"),
    },
    Program {
        name: "llvm-openmp",
        source: "crates/gcn-emu/tests/programs/offload.c",
        compiler: "clang-21 -O2 -fopenmp --offload-arch=GPU -Wl,-rpath,/usr/lib/llvm-21/lib",
        is_control: true,
        arguments: &[],
        expected: Expected::OutputOfRegions("sum 4498500\nlast 8994001, 0 on the host\n"),
    },
];

pub const HIPBLAS: [Program; 1] = [Program {
    name: "dgemm",
    source: "crates/xtask/src/conformance/rocm/programs/dgemm.hip",
    compiler: "hipcc -O2 --offload-arch=GPU -lhipblas",
    is_control: true,
    arguments: &[],
    // rocBLAS names a kernel after its matrix instruction.
    expected: Expected::Kernel("_MI16x16x4"),
}];

pub fn names(programs: &[Program]) -> Vec<String> {
    programs.iter().map(|program| program.name.into()).collect()
}

pub fn run(job: &Job, subject: Subject, test: &Test, scratch: &Path) -> Result<Outcome> {
    let mut programs = RUNTIMES.iter().chain(&HIPBLAS);
    let program = programs
        .find(|it| it.name == test.name)
        .context("a program's name")?;
    let executable = program.build(job, scratch)?;
    let subject = Subject {
        is_strict: subject.is_strict || program.is_control,
        ..subject
    };
    let run = kernels::trace(job, subject, scratch, |emulator| {
        emulator.arg(executable).args(program.arguments);
    })?;
    let verdict = program.expected.judge(&run);
    Ok(run.outcome(test, verdict))
}

impl Program {
    /// Compiles it into `scratch`, unless an earlier test of the batch has.
    fn build(&self, job: &Job, scratch: &Path) -> Result<PathBuf> {
        let source = paths::workspace().join(self.source);
        let executable = scratch.join(source.file_stem().context("a file's name")?);
        if !executable.exists() {
            let words = self.compiler.replace("GPU", job.suite.gpu.name());
            let (compiler, options) = words.split_once(' ').context("a compiler's options")?;
            job.command(compiler)
                .args([&source, Path::new("-o"), &executable])
                .args(options.split(' '))
                .env("TMPDIR", scratch)
                .read()?;
        }
        Ok(executable)
    }
}

impl Expected {
    fn judge(&self, run: &Emulation) -> Verdict {
        match (self, run.failure()) {
            (Self::Complaint(text), Some(_)) if run.stderr.contains(text) && !run.timed_out() => {
                kernels::verdict(run)
            }
            (_, Some(failure)) => failure,
            (Self::Complaint(_), None) => Verdict::Fail("succeeds, but should fail".into()),
            (Self::Output(text) | Self::OutputOfRegions(text), None) if run.stdout != *text => {
                Verdict::Fail("prints the wrong output".into())
            }
            (Self::Kernel(name), None)
                if !kernels::names(&run.stderr).any(|it| it.contains(name)) =>
            {
                Verdict::Fail(format!("runs no kernel with {name} in its name"))
            }
            (Self::OutputOfRegions(_), None) => Evidence::read(&run.report).verdict(true),
            (Self::Output(_) | Self::Kernel(_), None) => kernels::verdict(run),
        }
    }
}
