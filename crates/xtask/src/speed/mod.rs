//! `cargo xtask emulator-speed`: how fast the whole emulator runs GCC's code.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::command::{Run, cargo};
use crate::gcc::Gcc;
use crate::paths::{self, Cache};
use crate::{files, workspace};

#[derive(clap::Args)]
pub struct Options {
    /// Also measure the emulator of this Git revision or installed prefix
    #[arg(long, value_name = "REVISION|PREFIX")]
    against: Option<String>,
    /// Run everything this many times, and keep the best
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Arrays have this number squared of elements
    #[arg(long, default_value = "512", value_parser = ["256", "512", "1024", "2048"])]
    side: String,
    /// The kernels to run, such as `triad` [default: all]
    kernels: Vec<String>,
}

/// Millions of wave instructions, and CPU seconds.
type Sample = (f64, f64);

pub fn run(options: &Options) -> Result<()> {
    let (cache, target) = (Cache::locate()?, workspace::target_dir()?);
    let directory = target.join("emulator-speed");
    files::create_dir(&directory)?;
    let mut emulators = vec![build_emulator(paths::workspace(), &target)?];
    if let Some(other) = &options.against {
        emulators.push(other_emulator(other, &directory)?);
    }
    let mut best = BTreeMap::<(Gcc, String), [Option<Sample>; 2]>::new();
    for (gcc, arch) in [(Gcc::V12, "gfx906"), (Gcc::V16, "gfx90a")] {
        for model in ["openmp", "openacc"] {
            let program = directory.join(format!("{model}-{}", gcc as u32));
            (gcc.system().command(&cache, format!("gcc-{}", gcc as u32)))
                .args(["-O3", "-no-pie", "-foffload=amdgcn-amdhsa"])
                .arg(format!("-foffload-options=amdgcn-amdhsa=-march={arch}"))
                .args([format!("-f{model}"), format!("-DSIDE={}", options.side)])
                .arg(paths::workspace().join("crates/xtask/src/speed/kernels.c"))
                .arg("-o")
                .arg(&program)
                .run()?;
            // The emulators take turns, so that a change in the machine's load reaches both.
            for (column, emulator) in (0..options.runs).flat_map(|_| emulators.iter().enumerate()) {
                // GCC's own plugin serves both, so that nothing else differs.
                let output = (gcc.system().command(&cache, emulator))
                    .args(["--arch", arch, "--host-threads", "1", "--doorbell", "trap"])
                    .arg(&program)
                    .args(&options.kernels)
                    .env("OMP_WAIT_POLICY", "passive")
                    .env_remove("LD_LIBRARY_PATH")
                    .read()?;
                for line in output.lines() {
                    let (kernel, sample) = parse(line)?;
                    let kept = &mut best.entry((gcc, kernel.into())).or_default()[column];
                    *kept = kept.filter(|kept| kept.1 < sample.1).or(Some(sample));
                }
            }
        }
    }
    ensure!(!best.is_empty(), "there is no such kernel in kernels.c");
    println!("Million wave instructions per second of CPU time, on the emulator:");
    for ((gcc, kernel), [ours, other]) in best {
        let (instructions, seconds) = ours.context("a kernel ran on one emulator only")?;
        let comparison = other.map_or(String::new(), |(other_instructions, other_seconds)| {
            let (rate, ratio) = (other_instructions / other_seconds, other_seconds / seconds);
            format!("  against {rate:>4.0}: {ratio:.2} times as fast")
        });
        println!(
            "{gcc}  {kernel:<12}{:>4.0}{comparison}",
            instructions / seconds
        );
    }
    Ok(())
}

fn parse(line: &str) -> Result<(&str, Sample)> {
    let [kernel, instructions, seconds] = line.split(' ').collect::<Vec<_>>()[..] else {
        bail!("a program printed {line:?}, which is no measurement");
    };
    Ok((
        kernel,
        (instructions.parse::<f64>()? / 1e6, seconds.parse()?),
    ))
}

fn build_emulator(source: &Path, target: &Path) -> Result<PathBuf> {
    cargo()
        .current_dir(source)
        .args([
            "build",
            "--release",
            "-p",
            "gcn-emu",
            "-p",
            "kfd-emu",
            "--target-dir",
        ])
        .arg(target)
        .run()?;
    Ok(target.join("release/gcn-emu"))
}

/// A revision is built once, under `directory`.
fn other_emulator(name: &str, directory: &Path) -> Result<PathBuf> {
    let installed = path::absolute(name)?.join("bin/gcn-emu");
    if installed.is_file() {
        return Ok(installed);
    }
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(paths::workspace());
        git
    };
    let commit = git()
        .args(["rev-parse", "--verify", "--end-of-options"])
        .arg(format!("{name}^{{commit}}"))
        .read()
        .with_context(|| format!("{name} is neither a revision nor a prefix with bin/gcn-emu"))?;
    let (commit, archive) = (commit.trim(), directory.join("source.tar"));
    let source = directory.join(commit);
    files::create_dir(&source)?;
    git().args(["archive", commit, "-o"]).arg(&archive).run()?;
    let mut tar = Command::new("tar");
    tar.arg("-xf").arg(&archive).current_dir(&source).run()?;
    build_emulator(&source, &source.join("target"))
}
