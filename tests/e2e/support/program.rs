//! Compiles the programs under `tests/programs`, and keeps the results between runs.

use std::ffi::OsStr;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::run::Run;
use super::setup::{self, Root};

/// A release of GCC with its offload compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gcc {
    Gcc12 = 12,
    Gcc13,
    Gcc14,
    Gcc15,
    Gcc16,
}

impl Gcc {
    pub fn release(self) -> u32 {
        self as u32
    }

    /// The system that has this compiler.
    pub fn root(self) -> Root {
        match self {
            Self::Gcc12 => Root::Host,
            Self::Gcc13 => Root::Trixie,
            _ => Root::Forky,
        }
    }

    /// GCC 12, unless the tests run on a GPU that it does not know.
    fn usual() -> Self {
        match setup::hardware().as_deref() {
            None | Some("gfx900" | "gfx906") => Self::Gcc12,
            Some(_) => Self::Gcc16,
        }
    }

    fn usual_isa(self) -> String {
        // Debian's GCC 16 has no libraries for gfx906.
        let emulated = if self < Self::Gcc16 {
            "gfx906"
        } else {
            "gfx90a"
        };
        setup::hardware().unwrap_or_else(|| emulated.into())
    }

    fn device_driver(self) -> String {
        format!(
            "x86_64-linux-gnu-accel-amdgcn-amdhsa-gcc-{}",
            self.release()
        )
    }

    /// The exact package version, so that an upgrade rebuilds the programs.
    fn identity(self) -> &'static [u8] {
        static IDENTITIES: [OnceLock<Vec<u8>>; 5] = [const { OnceLock::new() }; 5];
        IDENTITIES[self as usize - Self::Gcc12 as usize].get_or_init(|| {
            let driver = self.device_driver();
            match self.root().command(&driver).arg("--version").output() {
                Ok(output) if output.status.success() => output.stdout,
                _ => setup::missing(&driver),
            }
        })
    }
}

/// The path of a file under `tests/programs`.
pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/programs")
        .join(name)
}

/// The `file:line` in the source `name` whose comment is `mark`.
pub fn place(name: &str, mark: &str) -> String {
    let text = fs::read_to_string(source(name)).unwrap();
    let comments = ["//", "!"].map(|start| format!("{start} {mark}"));
    let is_marked = |line: &str| comments.iter().any(|it| line.ends_with(it));
    let line = text
        .lines()
        .position(is_marked)
        .expect("no line has the mark")
        + 1;
    format!("{}:{line}", name.rsplit('/').next().unwrap())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Model {
    OpenMp,
    OpenAcc,
    Host,
    Standalone,
}

/// A C, C++ or Fortran source file, and how to compile it. The default is GCC 12 at `-O2`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Program {
    source: PathBuf,
    model: Model,
    compiler: Gcc,
    isa: Option<String>,
    flags: Vec<String>,
}

impl Program {
    fn new(name: &str, model: Model) -> Self {
        Self {
            source: source(name),
            model,
            compiler: Gcc::usual(),
            isa: None,
            flags: Vec::new(),
        }
    }

    pub fn openmp(name: &str) -> Self {
        Self::new(name, Model::OpenMp)
    }

    pub fn openacc(name: &str) -> Self {
        Self::new(name, Model::OpenAcc)
    }

    /// A program with no device code, which is not linked with libgomp.
    pub fn host(name: &str) -> Self {
        Self::new(name, Model::Host)
    }

    /// A GCN executable for `gcn-run`. Its whole source must be `declare target`.
    pub fn standalone(name: &str) -> Self {
        Self::new(name, Model::Standalone)
    }

    pub fn compiler(mut self, compiler: Gcc) -> Self {
        self.compiler = compiler;
        self
    }

    /// Sets `-march` for the device, and with it the GPU that is emulated by default.
    pub fn isa(mut self, isa: &str) -> Self {
        self.isa = Some(isa.into());
        self
    }

    /// Adds an argument after the source file: an option, or a library to link with.
    pub fn flag(mut self, flag: impl AsRef<OsStr>) -> Self {
        self.flags.push(flag.as_ref().to_string_lossy().into());
        self
    }

    /// Makes a shared library.
    pub fn shared(self) -> Self {
        self.flag("-shared").flag("-fPIC")
    }

    /// Links with ROCr, for a program that calls it directly.
    pub fn with_rocr(self) -> Self {
        self.flag("-lhsa-runtime64")
    }

    /// Builds with the host's Open MPI.
    pub fn with_mpi(self) -> Self {
        let flags = ["--showme:compile", "--showme:link"].map(|part| {
            let output = Command::new("mpicc.openmpi").arg(part).output();
            output.unwrap_or_else(|_| setup::missing("Open MPI")).stdout
        });
        let flags = String::from_utf8(flags.concat()).expect("a flag is not text");
        flags.split_whitespace().fold(self, Self::flag)
    }

    /// Links with the extension library, ahead of libgomp.
    pub fn with_extension(self) -> Self {
        self.flag(format!("-L{}", setup::installed("lib").display()))
            .flag("-lgomp-gcn-ext")
    }

    /// Prepares a run in the compiler's system, through `gcn-run` if the program is standalone.
    pub fn run(&self) -> Run {
        match self.model {
            Model::Standalone => self.run_tool("gcn-run").arg(self.build()),
            _ => Run::new(self.build()).built_for(self.compiler.root(), self.target_isa()),
        }
    }

    /// Prepares a run of one of our commands on the system and the GPU that this program would get.
    pub fn run_tool(&self, name: &str) -> Run {
        Run::tool(name).built_for(self.compiler.root(), self.target_isa())
    }

    /// The ISA of the device code.
    pub fn target_isa(&self) -> String {
        self.isa
            .clone()
            .unwrap_or_else(|| self.compiler.usual_isa())
    }

    /// Compiles the program, unless the cache has it, and returns its path.
    pub fn build(&self) -> PathBuf {
        let stem = self.source.file_stem().expect("a source has a name");
        let name = format!("{}-{:016x}", stem.display(), self.fingerprint());
        let dir = setup::cache().join("programs").join(name);
        fs::create_dir_all(&dir).expect("cannot write to the test cache");

        let binary = dir.join(stem);
        let _lock = setup::lock(&dir.join("lock"));
        if !binary.exists() {
            let work = tempfile::tempdir_in(&dir).expect("cannot write to the test cache");
            for mut step in self.steps() {
                let output = step.current_dir(&work).output().expect("cannot start GCC");
                let log = String::from_utf8_lossy(&output.stderr);
                assert!(output.status.success(), "{step:?} failed:\n{log}");
            }
            fs::rename(work.path().join("a.out"), &binary).expect("GCC wrote no output");
        }
        binary
    }

    /// Covers all that decides the output, but not where the checkout is.
    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let checkout = env!("CARGO_MANIFEST_DIR");
        for step in self.steps() {
            for argument in step.get_args() {
                argument
                    .to_string_lossy()
                    .replace(checkout, "")
                    .hash(&mut hasher);
            }
        }
        self.compiler.identity().hash(&mut hasher);
        hash_with_includes(&self.source, &mut hasher);
        for other_source in self.flags.iter().filter(|flag| flag.ends_with(".c")) {
            hash_with_includes(other_source.as_ref(), &mut hasher);
        }
        hasher.finish()
    }

    /// The commands that leave `a.out` in their working directory.
    fn steps(&self) -> Vec<Command> {
        let march = format!("-march={}", self.target_isa());
        let language = self.source.extension().and_then(OsStr::to_str);
        let driver = match language {
            Some("cc") => "g++",
            Some("f90") => "gfortran",
            _ => "gcc",
        };
        let root = self.compiler.root();
        let mut compile = root.command(format!("{driver}-{}", self.compiler.release()));
        compile.args(["-O2", "-Wall", "-I"]).arg(source("include"));
        if driver != "gfortran" {
            compile.args(["-D_GNU_SOURCE", "-pthread"]);
        }
        compile.arg(&self.source).args(&self.flags);

        match self.model {
            Model::Host => vec![compile],
            Model::OpenMp | Model::OpenAcc => {
                let openmp = self.model == Model::OpenMp;
                compile.arg(if openmp { "-fopenmp" } else { "-fopenacc" });
                compile.args(["-foffload=amdgcn-amdhsa", "-lm", "-foffload-options=-lm"]);
                compile.arg(format!("-foffload-options={march}"));
                if driver == "gfortran" {
                    compile.arg("-foffload-options=-lgfortran");
                }
                vec![compile]
            }
            // Debian has no C compiler for amdgcn, so the offload compiler finishes the job.
            Model::Standalone => {
                compile.args(["-fno-pie", "-fopenmp", "-foffload=amdgcn-amdhsa"]);
                compile.args(["-c", "-o", "a.o"]);
                let mut lower = root.command(self.compiler.device_driver());
                lower.env("GCC_OFFLOAD_OMP_REQUIRES_FILE", "requires");
                lower.args([&march, "-O2", "-xlto", "-foffload-abi=lp64", "a.o"]);
                lower.args(["-S", "-o", "a.s"]);
                let mut link = root.command(self.compiler.device_driver());
                link.args([&march, "a.s", "-lm"]);
                vec![compile, lower, link]
            }
        }
    }
}

/// Hashes a source file and the headers of ours that it includes.
fn hash_with_includes(file: &Path, hasher: &mut DefaultHasher) {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    text.hash(hasher);
    let includes = text
        .lines()
        .filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'));
    for name in includes {
        let beside = file.with_file_name(name);
        let shared = source("include").join(name);
        hash_with_includes(if beside.exists() { &beside } else { &shared }, hasher);
    }
}
