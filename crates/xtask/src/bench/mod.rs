//! `cargo xtask bench`: the same programs with our plugin, GCC's plugin and LLVM's runtime.

pub mod build;
mod device;
mod jobs;
mod report;
mod rows;
mod runs;
mod statistics;

use std::collections::BTreeSet;
use std::path::{self, PathBuf};

use anyhow::{Result, bail, ensure};

use self::build::{Builder, Compiler};
use self::device::Device;
use self::jobs::{Planned, Subject};
use self::runs::{Results, Runner};
use crate::gcc::Gcc;
use crate::paths::Cache;
use crate::progress::{self, Meter};
use crate::{files, install, setup, workspace};

#[derive(clap::Parser)]
pub struct Options {
    /// The rows to measure [default: all]
    #[arg(long, value_name = "ROW", value_delimiter = ',')]
    #[arg(value_parser = rows::name_parser())]
    rows: Vec<String>,
    /// The releases of GCC whose compiler, libgomp and plugin to use. LLVM runs beside 16
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "12,16")]
    gcc: Vec<Gcc>,
    /// How many processes measure each time. The round-trip rows and the slow ones take fewer
    #[arg(long, value_name = "N", default_value_t = 11)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Also write the report, in Markdown, to this file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Use the emulator even if there is a GPU
    #[arg(long)]
    emulator: bool,
    /// Use this library as the driver, with LD_PRELOAD. Its GPU must be a gfx906 for GCC 12
    /// and a gfx90a for GCC 16, or else suit --march
    #[arg(long, value_name = "LIBRARY", conflicts_with = "emulator")]
    preload: Option<PathBuf>,
    /// Compile for this ISA, such as gfx11-generic [default: the GPU's own]
    #[arg(long, value_name = "ISA")]
    march: Option<String>,
    /// Measure the tree that is installed here, instead of building one
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

/// Fails if a run fails that uses neither GCC's plugin nor LLVM.
pub fn run(options: &Options) -> Result<()> {
    let device = Device::choose(options.preload.as_deref(), options.emulator)?;
    let rows = rows::select(&options.rows);

    setup::everything()?;
    let cache = Cache::locate()?;
    let prefix = match &options.prefix {
        Some(prefix) => path::absolute(prefix)?,
        None => install::stage()?,
    };
    let plugin = prefix.join(install::PLUGIN);
    ensure!(plugin.exists(), "{} does not exist", plugin.display());
    let directory = workspace::target_dir()?.join("bench");
    let _lock = files::lock(&directory.join("lock"))?;

    let mut text = String::new();
    let mut publish = |part: String| {
        print!("{part}");
        text.push_str(&part);
        let file = options.report.as_deref().map(path::absolute).transpose()?;
        file.map_or(Ok(()), |file| files::write(&file, &text, files::DATA))
    };
    publish(report::heading(&device, options.rounds))?;

    let (mut measured, mut our_failures) = (false, 0);
    for &gcc in BTreeSet::from_iter(&options.gcc) {
        let march = options.march.as_deref().unwrap_or(device.isa(gcc));
        let builder = Builder::new(&cache, gcc, march, &directory);
        let mut plan = jobs::plan(&rows, &device, options.rounds);
        match build_all(&builder, &plan, Compiler::Gcc) {
            Ok(()) => measured = true,
            // Each compiler knows only some GPUs.
            Err(error) if matches!(device, Device::Hardware { .. }) => {
                progress::step(format!("{error:#}"));
                publish(format!(
                    "\n{gcc} is left out: it cannot build for {march}.\n"
                ))?;
                continue;
            }
            Err(error) => return Err(error),
        }
        let uses_llvm = |entry: &Planned| entry.job.subject == Subject::Llvm;
        // LLVM shares GCC 16's system, and so its ROCr.
        let mut has_llvm = gcc == Gcc::V16 && plan.iter().any(uses_llvm);
        let prepare_llvm =
            || setup::llvm(&cache).and_then(|()| build_all(&builder, &plan, Compiler::Clang));
        if let Some(Err(error)) = has_llvm.then(prepare_llvm) {
            progress::step(format!("{error:#}"));
            publish(format!(
                "\nLLVM is left out: it cannot be installed, or cannot build for {march}.\n"
            ))?;
            has_llvm = false;
        }
        plan.retain(|entry| has_llvm || !uses_llvm(entry));
        let runner = Runner {
            builder: &builder,
            device: &device,
            prefix: &prefix,
        };
        let results = measure(&runner, &plan, options.rounds)?;
        publish(report::section(gcc, &rows, &device, &results))?;
        let ours = results.iter().filter(|(job, _)| !job.subject.is_peer());
        our_failures += ours.map(|(_, runs)| runs.failures.len()).sum::<usize>();
    }
    ensure!(measured, "no compiler builds for this GPU; try --march");
    if our_failures > 0 {
        bail!("{our_failures} runs failed with our plugin or with ROCr alone");
    }
    Ok(())
}

fn build_all(builder: &Builder<'_>, plan: &[Planned], compiler: Compiler) -> Result<()> {
    let jobs = plan.iter().map(|entry| entry.job);
    let jobs = jobs.filter(|job| job.subject.compiler() == compiler);
    let programs = BTreeSet::from_iter(jobs.map(|job| job.case.program));
    programs
        .into_iter()
        .try_for_each(|program| builder.build(program, compiler))
}

/// Runs every job once in each round, so that a change in the machine's load meets all alike.
fn measure(runner: &Runner<'_>, plan: &[Planned], rounds: u32) -> Result<Results> {
    let total = plan.iter().map(|entry| entry.rounds as usize).sum();
    let mut meter = Meter::start(format!("runs with {}", runner.builder.gcc), total);
    let mut results = Results::new();
    for round in 0..rounds {
        let mut due: Vec<_> = plan.iter().filter(|entry| round < entry.rounds).collect();
        // No runtime always follows another.
        if round % 2 == 1 {
            due.reverse();
        }
        for entry in due {
            let runs = results.entry(entry.job).or_default();
            runner.run(entry.job, entry.limit_seconds, runs)?;
            meter.advance(1);
        }
    }
    Ok(results)
}
