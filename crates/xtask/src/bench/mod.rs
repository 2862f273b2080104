//! `cargo xtask bench`: the same programs with our plugin and with GCC's, and the floor.

mod build;
mod device;
mod report;
mod rows;
mod runs;
mod statistics;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, PathBuf};

use anyhow::{Result, bail, ensure};

use self::build::Builder;
use self::device::{Device, Kernels};
use self::rows::{Kind, ROWS, Row};
use self::runs::{Job, Runner, Runs, Subject};
use crate::gcc::Gcc;
use crate::paths::Cache;
use crate::progress::{self, Meter};
use crate::{files, install, setup, workspace};

/// How long a run may take before it counts as hung, in seconds.
const SHORT_LIMIT: u32 = 15;
const LONG_LIMIT: u32 = 180;

#[derive(clap::Parser)]
pub struct Options {
    /// The rows to measure [default: all]
    #[arg(long, value_name = "ROW", value_delimiter = ',')]
    rows: Vec<Row>,
    /// The releases of GCC whose compiler, libgomp and plugin to use
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "12,16")]
    gcc: Vec<Gcc>,
    /// How many processes measure each time. The slow rows take fewer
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

/// The runs of each job with one compiler.
type Results = BTreeMap<Job, Runs>;

/// Fails if a run fails that does not use GCC's plugin. A missed ceiling is only reported.
pub fn run(options: &Options) -> Result<()> {
    let device = Device::choose(options.preload.as_deref(), options.emulator)?;
    let selected = |row: &&Row| {
        options.rows.is_empty() || options.rows.iter().any(|other| other.name == row.name)
    };
    let rows: Vec<Row> = ROWS.iter().filter(selected).copied().collect();
    let plan = plan(&rows, &device, options.rounds);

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
        let builder = Builder {
            cache: &cache,
            gcc,
            march,
            directory: directory.join(format!("gcc-{}-{march}", gcc as u32)),
        };
        let programs = BTreeSet::from_iter(plan.iter().map(|entry| entry.job.case.program));
        match programs.iter().try_for_each(|&each| builder.build(each)) {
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
        let runner = Runner {
            builder: &builder,
            device: &device,
            prefix: &prefix,
        };
        let results = measure(&runner, &plan, options.rounds)?;
        publish(report::section(gcc, &rows, &device, &results))?;
        let ours = results
            .iter()
            .filter(|(job, _)| job.subject != Subject::Theirs);
        our_failures += ours.map(|(_, runs)| runs.failures.len()).sum::<usize>();
    }
    ensure!(measured, "no compiler builds for this GPU; try --march");
    if our_failures > 0 {
        bail!("{our_failures} runs failed that did not use GCC's plugin");
    }
    Ok(())
}

/// A job, and how often and how long it runs.
struct Planned {
    job: Job,
    rounds: u32,
    limit_seconds: u32,
}

/// Lists the jobs so that those which are compared run next to each other.
fn plan(rows: &[Row], device: &Device, rounds: u32) -> Vec<Planned> {
    let mut plan: Vec<Planned> = Vec::new();
    for row in rows {
        let (rounds, limit_seconds) = match (row.kind, device) {
            (Kind::Cost { .. } | Kind::Scaling { .. }, _) => (rounds, SHORT_LIMIT),
            (Kind::Stream { .. }, Device::Hardware { .. }) => (rounds.div_ceil(3), LONG_LIMIT),
            _ => (1, LONG_LIMIT),
        };
        for job in jobs(row.kind, device) {
            // Several rows stand on one floor.
            if plan.iter().all(|entry| entry.job != job) {
                plan.push(Planned {
                    job,
                    rounds,
                    limit_seconds,
                });
            }
        }
    }
    plan
}

/// The jobs of a row: ours first, then that of GCC's plugin, then the floor.
fn jobs(kind: Kind, device: &Device) -> Vec<Job> {
    let timed = |case, subject| Job {
        case,
        subject,
        kernels: Kernels::MayBeSkipped,
    };
    let executed_with_both = |case| {
        let job = |subject| Job {
            case,
            subject,
            kernels: Kernels::MustRun,
        };
        vec![job(Subject::Ours), job(Subject::Theirs)]
    };
    match (kind, device) {
        (Kind::Cost { case, floor, .. }, _) => {
            let plugins = [Subject::Ours, Subject::Theirs].map(|subject| timed(case, subject));
            let floor = floor.map(|case| timed(case, Subject::Floor));
            plugins.into_iter().chain(floor).collect()
        }
        (Kind::Scaling { tenth, full }, _) => {
            vec![timed(tenth, Subject::Ours), timed(full, Subject::Ours)]
        }
        (Kind::Memory(case), _) => vec![timed(case, Subject::Ours)],
        // A stand-in driver need not run kernels.
        (Kind::Waiting(_) | Kind::Stream { .. }, Device::Preloaded(_)) => Vec::new(),
        (Kind::Waiting(case), _) => executed_with_both(case),
        (Kind::Stream { bandwidth, .. }, Device::Hardware { .. }) => executed_with_both(bandwidth),
        (Kind::Stream { placement, .. }, Device::Emulator { .. }) => executed_with_both(placement),
    }
}

/// Runs every job once in each round, so that a change in the machine's load meets all alike.
fn measure(runner: &Runner<'_>, plan: &[Planned], rounds: u32) -> Result<Results> {
    let total = plan.iter().map(|entry| entry.rounds as usize).sum();
    let mut meter = Meter::start(format!("runs with {}", runner.builder.gcc), total);
    let mut results = Results::new();
    for round in 0..rounds {
        let mut due: Vec<_> = plan.iter().filter(|entry| round < entry.rounds).collect();
        // Neither plugin always follows the other.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hardware_is_asked_for_a_bandwidth() {
        let asks = |device| {
            let plan = plan(ROWS, &device, 3);
            plan.iter().any(|entry| entry.job.case.name == "bandwidth")
        };
        let (isa, because) = ("gfx90a".into(), String::new());
        assert!(asks(Device::Hardware { isa }));
        assert!(!asks(Device::Emulator { because }));
        assert!(!asks(Device::Preloaded("driver.so".into())));
    }
}
