//! `cargo xtask demo`: builds and runs the programs in `docs/examples`, showing each command.

mod target;
mod toolchain;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use self::target::Target;
use self::toolchain::Toolchain;
use crate::command::{Run, describe};
use crate::{files, install, paths, workspace};

pub fn run() -> Result<()> {
    toolchain::install()?;
    let bin = install::stage()?.join("bin");
    let gcc = Toolchain::find(&bin.join("gcn-offload"))?;
    let demo = Demo {
        target: Target::choose(&bin, gcc.release)?,
        directory: workspace::target_dir()?.join("demo"),
        bin,
    };
    files::fresh_dir(&demo.directory)?;
    demo.offloaded("OpenMP, in C", &gcc.c, "-fopenmp", "openmp.c")?;
    demo.offloaded(
        "OpenACC, in Fortran",
        &gcc.fortran,
        "-fopenacc",
        "openacc.f90",
    )?;
    demo.bare(&gcc)?;
    println!("\nAll three ran. The tools are in {}.", demo.bin.display());
    Ok(())
}

struct Demo {
    /// Where our tools are.
    bin: PathBuf,
    /// Where the examples are built.
    directory: PathBuf,
    target: Target,
}

impl Demo {
    fn offloaded(&self, title: &str, compiler: &str, model: &str, source: &str) -> Result<()> {
        println!("\n== {title}");
        let program = Path::new(".").join(source).with_extension("");
        self.show_and_run(
            Command::new(compiler)
                .args(["-O2", "-no-pie", model])
                .args(&self.target.flags)
                .arg(example(source))
                .arg("-o")
                .arg(&program),
        )?;
        self.show_and_run(self.tool("gcn-offload").args(["run", "--"]).arg(program))
    }

    fn bare(&self, gcc: &Toolchain) -> Result<()> {
        println!("\n== A bare GPU program, with gcn-run");
        let march = self.target.march()?;
        self.show_and_run(
            Command::new(&gcc.c)
                .args(["-O2", "-fno-pie", "-fopenmp", "-foffload=amdgcn-amdhsa"])
                .arg("-c")
                .arg(example("bare.c")),
        )?;
        self.show_and_run(
            Command::new(&gcc.offload)
                // From GCC 13 on, the compiler insists on a place for its `requires` directives.
                .env("GCC_OFFLOAD_OMP_REQUIRES_FILE", "/dev/null")
                .args([march, "-O2", "-xlto", "-foffload-abi=lp64"])
                .args(["-S", "bare.o", "-o", "bare.s"]),
        )?;
        self.show_and_run(Command::new(&gcc.offload).args([march, "bare.s", "-o", "bare"]))?;
        self.show_and_run(self.tool("gcn-run").args(["bare", "one", "two"]))
    }

    fn tool(&self, name: &str) -> Command {
        self.target.command(self.bin.join(name))
    }

    fn show_and_run(&self, command: &mut Command) -> Result<()> {
        println!("$ {}", describe(command));
        command.current_dir(&self.directory).run()
    }
}

fn example(file: &str) -> PathBuf {
    paths::workspace().join("docs/examples").join(file)
}
