//! Compiling the benchmark's programs, which are kept until their sources change.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::command::{Run, describe};
use crate::gcc::Gcc;
use crate::paths::{self, Cache};
use crate::{files, progress};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    OpenMp,
    OpenAcc,
    Start,
    /// One with this many kernels.
    Kernels(u32),
    Stream,
    /// The one that uses ROCr without libgomp.
    Floor,
}

impl Program {
    fn source(self) -> &'static str {
        match self {
            Self::OpenMp => "openmp.c",
            Self::OpenAcc => "openacc.c",
            Self::Start => "start.c",
            Self::Kernels(_) => "kernels.c",
            Self::Stream => "stream.c",
            Self::Floor => "floor.c",
        }
    }
}

/// Builds with one compiler for one GPU.
pub struct Builder<'a> {
    pub cache: &'a Cache,
    pub gcc: Gcc,
    pub march: &'a str,
    pub directory: PathBuf,
}

impl Builder<'_> {
    pub fn path(&self, program: Program) -> PathBuf {
        match program {
            Program::Kernels(count) => self.directory.join(format!("kernels-{count}")),
            _ => self.directory.join(program.source()).with_extension(""),
        }
    }

    pub fn build(&self, program: Program) -> Result<()> {
        let output = self.path(program);
        let mut gcc = self.command(&format!("gcc-{}", self.gcc as u32));
        gcc.args(["-O2", "-Wall", "-D_GNU_SOURCE", "-no-pie"]);
        match program {
            Program::Floor => {
                self.assemble_empty_kernel(&output.with_extension("co"))?;
                gcc.args(["-Wl,--no-as-needed", "-lhsa-runtime64"])
            }
            Program::OpenAcc => gcc.arg("-fopenacc"),
            Program::Kernels(count) => gcc.arg("-fopenmp").arg(format!("-DKERNELS={count}")),
            // GCC spreads a loop over a wave's lanes only by vectorising it.
            Program::Stream => gcc.args(["-fopenmp", "-O3"]),
            Program::OpenMp | Program::Start => gcc.arg("-fopenmp"),
        };
        if program != Program::Floor {
            gcc.arg("-foffload=amdgcn-amdhsa")
                .arg(format!("-foffload-options=-march={}", self.march));
        }
        self.make(&output, gcc, &[program.source(), "harness.h", "device.h"])
    }

    fn assemble_empty_kernel(&self, output: &Path) -> Result<()> {
        let mut gcc = self.command(&self.device_compiler());
        gcc.arg(format!("-march={}", self.march))
            .args(["-nostdlib", "-Wl,--entry=0"]);
        self.make(output, gcc, &["empty.s"])
    }

    fn device_compiler(&self) -> String {
        let release = self.gcc as u32;
        format!("x86_64-linux-gnu-accel-amdgcn-amdhsa-gcc-{release}")
    }

    fn command(&self, program: &str) -> Command {
        self.gcc.system().command(self.cache, program)
    }

    /// Has `compiler` make `output` from the first of `inputs`, unless nothing has changed.
    fn make(&self, output: &Path, mut compiler: Command, inputs: &[&str]) -> Result<()> {
        let sources = paths::workspace().join("crates/xtask/src/bench/programs");
        compiler.arg(sources.join(inputs[0])).arg("-o").arg(output);

        let mut hasher = DefaultHasher::new();
        describe(&compiler).hash(&mut hasher);
        let version = self
            .command(&self.device_compiler())
            .arg("--version")
            .read();
        version?.hash(&mut hasher);
        for input in inputs {
            files::read(&sources.join(input))?.hash(&mut hasher);
        }
        let fingerprint = format!("{:016x}", hasher.finish());
        let stamp = output.with_added_extension("stamp");
        if output.exists() && fs::read_to_string(&stamp).is_ok_and(|old| old == fingerprint) {
            return Ok(());
        }

        progress::step(format!("compiling {} with {}", inputs[0], self.gcc));
        files::write(&stamp, "", files::DATA)?;
        compiler.read()?;
        files::write(&stamp, fingerprint, files::DATA)
    }
}
