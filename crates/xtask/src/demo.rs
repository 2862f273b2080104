//! `cargo xtask demo`: builds and runs the programs in `docs/examples`, showing each command.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::command::{Run, describe};
use crate::setup::host;
use crate::{files, gpu, install, paths, workspace};

/// The GPUs for which Debian's GCC 12 has device libraries, and which the plugin supports.
const SUPPORTED: [&str; 2] = ["gfx900", "gfx906"];
const EMULATED: &str = "gfx906";
const OFFLOAD_COMPILER: &str = "x86_64-linux-gnu-accel-amdgcn-amdhsa-gcc-12";

pub fn run() -> Result<()> {
    host::install(host::TO_RUN)?;
    let demo = Demo {
        prefix: install::stage()?,
        directory: workspace::target_dir()?.join("demo"),
        hardware: usable_gpu(),
    };
    files::fresh_dir(&demo.directory)?;
    demo.offloaded("OpenMP, in C", "gcc-12", "-fopenmp", "openmp.c")?;
    demo.offloaded(
        "OpenACC, in Fortran",
        "gfortran-12",
        "-fopenacc",
        "openacc.f90",
    )?;
    demo.bare()?;
    println!(
        "\nAll three ran. The tools are in {}.",
        demo.prefix.display()
    );
    Ok(())
}

/// The ISA of the default GPU, if the examples can run on it. Says what they will run on.
fn usable_gpu() -> Option<String> {
    let obstacle = match gpu::default_architecture() {
        None => "this machine has no AMD GPU".into(),
        Some(arch) if !SUPPORTED.contains(&arch.as_str()) => {
            format!("GCC 12 cannot build for this machine's {arch}")
        }
        Some(arch) => match gpu::obstacle() {
            Some(obstacle) => obstacle,
            None => {
                println!("Using this machine's AMD GPU, a {arch}.");
                return Some(arch);
            }
        },
    };
    println!("Using an emulated {EMULATED}, since {obstacle}.");
    None
}

struct Demo {
    prefix: PathBuf,
    /// Where the examples are built.
    directory: PathBuf,
    /// The ISA of the real GPU in use.
    hardware: Option<String>,
}

impl Demo {
    fn offloaded(&self, title: &str, compiler: &str, model: &str, source: &str) -> Result<()> {
        println!("\n== {title}");
        let program = Path::new(".").join(source).with_extension("");
        self.show_and_run(
            Command::new(compiler)
                .args(["-O2", "-no-pie", model, "-foffload=amdgcn-amdhsa"])
                .arg(format!("-foffload-options=-march={}", self.arch()))
                .arg(example(source))
                .arg("-o")
                .arg(&program),
        )?;
        let libraries = self.prefix.join("lib");
        self.show_and_run(self.on_gpu(&program).env("LD_LIBRARY_PATH", libraries))
    }

    fn bare(&self) -> Result<()> {
        println!("\n== A bare GPU program, with gcn-run");
        let march = format!("-march={}", self.arch());
        self.show_and_run(
            Command::new("gcc-12")
                .args(["-O2", "-fno-pie", "-fopenmp", "-foffload=amdgcn-amdhsa"])
                .arg("-c")
                .arg(example("bare.c")),
        )?;
        self.show_and_run(
            Command::new(OFFLOAD_COMPILER)
                .args([&march, "-O2", "-xlto", "-foffload-abi=lp64"])
                .args(["-S", "bare.o", "-o", "bare.s"]),
        )?;
        self.show_and_run(Command::new(OFFLOAD_COMPILER).args([&march, "bare.s", "-o", "bare"]))?;
        let gcn_run = self.prefix.join("bin/gcn-run");
        self.show_and_run(self.on_gpu(&gcn_run).args(["bare", "one", "two"]))
    }

    fn arch(&self) -> &str {
        self.hardware.as_deref().unwrap_or(EMULATED)
    }

    fn on_gpu(&self, program: &Path) -> Command {
        if self.hardware.is_some() {
            return Command::new(program);
        }
        let mut command = Command::new(self.prefix.join("bin/gcn-emu"));
        command.args(["--arch", EMULATED, "--"]).arg(program);
        command
    }

    fn show_and_run(&self, command: &mut Command) -> Result<()> {
        println!("$ {}", describe(command));
        command.current_dir(&self.directory).run()
    }
}

fn example(file: &str) -> PathBuf {
    paths::workspace().join("docs/examples").join(file)
}
