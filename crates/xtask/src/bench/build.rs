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

/// Where Debian keeps LLVM's OpenMP libraries.
pub const LLVM_LIBRARIES: &str = "/usr/lib/llvm-21/lib";

const HEADERS: [&str; 3] = ["application.h", "device.h", "harness.h"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    OpenMp,
    OpenAcc,
    ResidentOpenMp,
    ResidentOpenAcc,
    Scalars,
    Solver,
    Stencil,
    Start,
    /// One with this many kernels.
    Kernels(u32),
    Stream,
    /// The one that uses ROCr without libgomp.
    Floor,
}

impl Program {
    /// The first names the program.
    fn sources(self) -> &'static [&'static str] {
        match self {
            Self::OpenMp => &["openmp.c"],
            Self::OpenAcc => &["openacc.c"],
            Self::ResidentOpenMp => &["resident_openmp.c"],
            Self::ResidentOpenAcc => &["resident_openacc.c"],
            Self::Scalars => &["scalars.f90", "application.c"],
            Self::Solver => &["solver.c", "application.c"],
            Self::Stencil => &["stencil.f90", "application.c"],
            Self::Start => &["start.c"],
            Self::Kernels(_) => &["kernels.c"],
            Self::Stream => &["stream.c"],
            Self::Floor => &["floor.c"],
        }
    }

    pub fn is_c_with_openmp(self) -> bool {
        matches!(
            self,
            Self::OpenMp
                | Self::ResidentOpenMp
                | Self::Solver
                | Self::Start
                | Self::Kernels(_)
                | Self::Stream
        )
    }

    /// Whether it has a case called `check`, which verifies the result of some steps.
    pub fn has_check(self) -> bool {
        self.sources().contains(&"application.c")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compiler {
    Gcc,
    Clang,
}

/// Builds for one GPU, with one GCC or with the Clang of its system.
pub struct Builder<'a> {
    pub cache: &'a Cache,
    pub gcc: Gcc,
    pub march: &'a str,
    pub directory: PathBuf,
}

impl<'a> Builder<'a> {
    /// Its programs go in a directory of their own under `parent`.
    pub fn new(cache: &'a Cache, gcc: Gcc, march: &'a str, parent: &Path) -> Self {
        let directory = parent.join(format!("gcc-{}-{march}", gcc as u32));
        Self {
            cache,
            gcc,
            march,
            directory,
        }
    }

    pub fn path(&self, program: Program, compiler: Compiler) -> PathBuf {
        let path = match program {
            Program::Kernels(count) => self.directory.join(format!("kernels-{count}")),
            _ => self.directory.join(program.sources()[0]),
        };
        path.with_extension(match compiler {
            Compiler::Gcc => "",
            Compiler::Clang => "clang",
        })
    }

    pub fn build(&self, program: Program, compiler: Compiler) -> Result<()> {
        let output = self.path(program, compiler);
        let language = match program {
            Program::Scalars | Program::Stencil => "gfortran",
            _ => "gcc",
        };
        let (driver, device_compiler) = match compiler {
            Compiler::Gcc => {
                let driver = format!("{language}-{}", self.gcc as u32);
                (driver, self.device_compiler())
            }
            Compiler::Clang => ("clang-21".into(), "clang-21".into()),
        };
        let mut command = self.command(&driver);
        // gfortran leaves its module files in the working directory.
        command.current_dir(&self.directory);
        command.args(["-O2", "-Wall", "-D_GNU_SOURCE", "-no-pie"]);
        command.args(self.offload_options(program, compiler));
        command.args(program.sources().iter().map(|name| source(name)));
        match program {
            Program::Floor => {
                self.assemble_empty_kernel(&output.with_extension("co"))?;
                command.args(["-Wl,--no-as-needed", "-lhsa-runtime64"])
            }
            Program::Kernels(count) => command.arg(format!("-DKERNELS={count}")),
            // GCC spreads a loop over a wave's lanes only by vectorising it.
            Program::Stream => command.arg("-O3"),
            Program::Solver => command.arg("-lm"),
            _ => &mut command,
        };
        self.make(&output, command, &device_compiler, program.sources())
    }

    fn offload_options(&self, program: Program, compiler: Compiler) -> Vec<String> {
        let model = match program {
            Program::Floor => return Vec::new(),
            _ if program.is_c_with_openmp() => "-fopenmp".into(),
            _ => "-fopenacc".into(),
        };
        match compiler {
            Compiler::Gcc => vec![
                model,
                "-foffload=amdgcn-amdhsa".into(),
                format!("-foffload-options=-march={}", self.march),
            ],
            Compiler::Clang => vec![model, format!("--offload-arch={}", self.march)],
        }
    }

    fn assemble_empty_kernel(&self, output: &Path) -> Result<()> {
        let mut gcc = self.command(&self.device_compiler());
        gcc.arg(format!("-march={}", self.march))
            .args(["-nostdlib", "-Wl,--entry=0"])
            .arg(source("empty.s"));
        self.make(output, gcc, &self.device_compiler(), &["empty.s"])
    }

    fn device_compiler(&self) -> String {
        let release = self.gcc as u32;
        format!("x86_64-linux-gnu-accel-amdgcn-amdhsa-gcc-{release}")
    }

    fn command(&self, program: &str) -> Command {
        self.gcc.system().command(self.cache, program)
    }

    /// Has `compiler` make `output`, unless it, `inputs` and `device_compiler` are as they were.
    fn make(
        &self,
        output: &Path,
        mut compiler: Command,
        device_compiler: &str,
        inputs: &[&str],
    ) -> Result<()> {
        compiler.arg("-o").arg(output);

        let mut hasher = DefaultHasher::new();
        describe(&compiler).hash(&mut hasher);
        let version = self.command(device_compiler).arg("--version").read();
        version?.hash(&mut hasher);
        for input in inputs.iter().chain(&HEADERS) {
            files::read(&source(input))?.hash(&mut hasher);
        }
        let fingerprint = format!("{:016x}", hasher.finish());
        let stamp = output.with_added_extension("stamp");
        if output.exists() && fs::read_to_string(&stamp).is_ok_and(|old| old == fingerprint) {
            return Ok(());
        }

        progress::step(format!("compiling {}", output.display()));
        files::write(&stamp, "", files::DATA)?;
        compiler.read()?;
        files::write(&stamp, fingerprint, files::DATA)
    }
}

fn source(name: &str) -> PathBuf {
    let directory = paths::workspace().join("crates/xtask/src/bench/programs");
    directory.join(name)
}
