//! `cargo xtask emulator-speed`: how fast the whole emulator runs GCC's code.

mod checked;

use std::collections::BTreeMap;
use std::ffi::OsString;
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
    /// Measure what `gcn-offload check` costs instead
    #[arg(long, conflicts_with = "against")]
    check: bool,
    /// Run everything this many times, and keep the best
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Arrays have this number squared of elements
    #[arg(long, default_value = "512", value_parser = ["256", "512", "1024", "2048"])]
    side: String,
    /// The kernels to run, such as `triad` [default: all]
    kernels: Vec<String>,
}

#[derive(Clone, Copy)]
struct Sample {
    million_instructions: f64,
    /// Of CPU time.
    seconds: f64,
    /// The most memory that the process has had.
    peak_bytes: f64,
}

/// A compiler, its GPU and a programming model.
type Build = (Gcc, &'static str, &'static str);

const BUILDS: [Build; 4] = [
    (Gcc::V12, "gfx906", "openmp"),
    (Gcc::V12, "gfx906", "openacc"),
    (Gcc::V16, "gfx90a", "openmp"),
    (Gcc::V16, "gfx90a", "openacc"),
];

/// Each kernel's fastest run, in each of two ways.
type Best = BTreeMap<(Gcc, String), [Option<Sample>; 2]>;

pub fn run(options: &Options) -> Result<()> {
    let (cache, target) = (Cache::locate()?, workspace::target_dir()?);
    let directory = target.join("emulator-speed");
    files::create_dir(&directory)?;
    if options.check {
        return checked::run(options, &cache, &directory);
    }
    let mut emulators = vec![build_emulator(paths::workspace(), &target)?];
    if let Some(other) = &options.against {
        emulators.push(other_emulator(other, &directory)?);
    }
    // GCC's own plugin serves both, so that nothing else differs.
    let words = ["--host-threads", "1", "--doorbell", "trap"].map(OsString::from);
    let sides = Vec::from_iter(emulators.into_iter().map(|it| (it, words.to_vec())));
    let best = measure(options, &cache, &directory, &sides)?;
    println!("Million wave instructions per second of CPU time, on the emulator:");
    for ((gcc, kernel), [ours, other]) in best {
        let ours = ours.context("a kernel ran on one emulator only")?;
        let rate = |it: Sample| it.million_instructions / it.seconds;
        let comparison = other.map_or(String::new(), |other| {
            let ratio = other.seconds / ours.seconds;
            format!("  against {:>4.0}: {ratio:.2} times as fast", rate(other))
        });
        println!("{gcc}  {kernel:<12}{:>4.0}{comparison}", rate(ours));
    }
    Ok(())
}

/// Each side is an emulator, and the words that come before the program.
fn measure(
    options: &Options,
    cache: &Cache,
    directory: &Path,
    sides: &[(PathBuf, Vec<OsString>)],
) -> Result<Best> {
    let mut best = Best::new();
    for (gcc, arch, model) in BUILDS {
        let program = build_kernels(options, cache, directory, (gcc, arch, model))?;
        // The sides take turns, so that a change in the machine's load reaches both.
        let turns = (0..options.runs).flat_map(|_| sides.iter().enumerate());
        for (column, (emulator, words)) in turns {
            let output = (gcc.system().command(cache, emulator))
                .args(["--arch", arch])
                .args(words)
                .arg(&program)
                .args(&options.kernels)
                .env("OMP_WAIT_POLICY", "passive")
                .env_remove("LD_LIBRARY_PATH")
                .read()?;
            keep_best(&mut best, gcc, column, &output)?;
        }
    }
    ensure!(!best.is_empty(), "there is no such kernel in kernels.c");
    Ok(best)
}

fn build_kernels(
    options: &Options,
    cache: &Cache,
    directory: &Path,
    (gcc, arch, model): Build,
) -> Result<PathBuf> {
    let program = directory.join(format!("{model}-{}", gcc as u32));
    (gcc.system().command(cache, format!("gcc-{}", gcc as u32)))
        .args(["-O3", "-no-pie", "-foffload=amdgcn-amdhsa"])
        .arg(format!("-foffload-options=amdgcn-amdhsa=-march={arch}"))
        .args([format!("-f{model}"), format!("-DSIDE={}", options.side)])
        .arg(paths::workspace().join("crates/xtask/src/speed/kernels.c"))
        .arg("-o")
        .arg(&program)
        .run()?;
    Ok(program)
}

fn keep_best(best: &mut Best, gcc: Gcc, column: usize, output: &str) -> Result<()> {
    for line in output.lines() {
        let (kernel, sample) = parse(line)?;
        let kept = &mut best.entry((gcc, kernel.into())).or_default()[column];
        *kept = (kept.filter(|kept| kept.seconds < sample.seconds)).or(Some(sample));
    }
    Ok(())
}

fn parse(line: &str) -> Result<(&str, Sample)> {
    let [kernel, instructions, seconds, kibibytes] = line.split(' ').collect::<Vec<_>>()[..] else {
        bail!("a program printed {line:?}, which is no measurement");
    };
    let sample = Sample {
        million_instructions: instructions.parse::<f64>()? / 1e6,
        seconds: seconds.parse()?,
        peak_bytes: kibibytes.parse::<f64>()? * 1024.0,
    };
    Ok((kernel, sample))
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
