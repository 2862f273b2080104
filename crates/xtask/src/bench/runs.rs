//! Running the programs, each measurement in a process of its own, and keeping their figures.

use std::collections::BTreeMap;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use anyhow::{Context, Result, ensure};

use super::build::{Builder, LLVM_LIBRARIES};
use super::device::{Device, Kernels, assignment};
use super::jobs::{Job, Method, Subject};
use super::statistics::Summary;
use crate::install;

/// The status with which `timeout` says that time ran out.
const TIMED_OUT: i32 = 124;

/// The latencies between which round trips are counted, in microseconds.
const SHORTEST_LATENCY: u32 = 500;
const LONGEST_LATENCY: u32 = 16_000;
/// How long a counted step may wait for the device in all, in microseconds.
const STEP_BUDGET: f64 = 250_000.0;

/// The figures that one run printed, by name.
pub type Sample = BTreeMap<String, f64>;

/// All that became of one job.
#[derive(Default)]
pub struct Runs {
    pub samples: Vec<Sample>,
    /// For each run that crashed or hung, how it ended.
    pub failures: Vec<String>,
}

impl Runs {
    pub fn count(&self) -> usize {
        self.samples.len() + self.failures.len()
    }

    pub fn summary(&self, figure: &str) -> Option<Summary> {
        let samples = self.samples.iter();
        Summary::of(samples.filter_map(|sample| sample.get(figure).copied()))
    }
}

/// The runs of each job with one GCC.
pub type Results = BTreeMap<Job, Runs>;

pub struct Runner<'a> {
    pub builder: &'a Builder<'a>,
    pub device: &'a Device,
    /// Where our plugin and the emulator are installed.
    pub prefix: &'a Path,
}

impl Runner<'_> {
    /// Adds one run to `runs`. A program that fails is counted, and is no error.
    pub fn run(&self, job: Job, limit_seconds: u32, runs: &mut Runs) -> Result<()> {
        let run = |kernels| self.run_once(job, kernels, limit_seconds);
        let skipping = |latency_us| run(Kernels::MayBeSkipped { latency_us });
        let outcome = match job.method {
            Method::Time { latency_us } => skipping(latency_us)?,
            Method::Execute => run(Kernels::MustRun)?,
            Method::Count => {
                let first = skipping(SHORTEST_LATENCY)?;
                let longer = first.as_ref().ok().and_then(latency_to_recount);
                longer.map_or(Ok(first), skipping)?
            }
        };
        match outcome {
            Ok(sample) => runs.samples.push(sample),
            Err(failure) => runs.failures.push(failure),
        }
        Ok(())
    }

    /// The inner error says how the program failed.
    fn run_once(
        &self,
        job: Job,
        kernels: Kernels,
        limit_seconds: u32,
    ) -> Result<Result<Sample, String>> {
        let system = self.builder.gcc.system();
        let mut command = system.command(self.builder.cache, "timeout");
        command.args(["--kill-after=2", &limit_seconds.to_string(), "env"]);
        // The runtime could otherwise run a single region on the host.
        command.arg(match job.subject {
            Subject::Llvm => "OMP_TARGET_OFFLOAD=mandatory",
            _ => "GCN_SUPPRESS_HOST_FALLBACK=1",
        });
        match job.subject {
            Subject::Engines => command.env("GCN_COPY", "engines"),
            _ => command.env_remove("GCN_COPY"),
        };
        command.args(job.case.setting);
        command.arg(assignment("LD_LIBRARY_PATH", &self.libraries(job.subject)));
        command.args(self.device.launcher(self.prefix, self.builder.gcc, kernels));
        command.arg(self.builder.path(job.case.program, job.subject.compiler()));
        command.args([job.case.name, &job.case.scale.to_string()]);
        command.args((job.method == Method::Count).then_some("count"));
        let output = command.stdin(Stdio::null()).output();
        let output = output.context("cannot start a benchmark program")?;
        if !output.status.success() {
            return Ok(Err(failure(&output)));
        }

        let (sample, plugin) = parse(&String::from_utf8_lossy(&output.stdout));
        let directory = plugin.as_deref().and_then(Path::parent);
        let expected = (job.subject != Subject::Floor).then(|| self.libraries(job.subject));
        ensure!(
            directory == expected.as_deref(),
            "a run that was to measure {} loaded {plugin:?}",
            job.subject
        );
        Ok(Ok(sample))
    }

    /// The directory that the plugin is to come from, as the program sees it.
    fn libraries(&self, subject: Subject) -> PathBuf {
        match subject {
            Subject::Ours | Subject::Engines => {
                let mut path = self.prefix.join(install::PLUGIN);
                path.pop();
                path
            }
            Subject::Llvm => LLVM_LIBRARIES.into(),
            Subject::Theirs | Subject::Floor => "/usr/lib/x86_64-linux-gnu".into(),
        }
    }
}

/// Work that is submitted ahead counts as one round trip only if submitting it takes less than
/// the latency. So a step with such work is counted again, at the longest that it can afford.
fn latency_to_recount(counts: &Sample) -> Option<u32> {
    let submits_ahead = counts.get("round_trips")? < counts.get("device_operations")?;
    let round_trips = counts.get("step_round_trips")?;
    let doublings = successors(Some(2 * SHORTEST_LATENCY), |latency| Some(2 * latency));
    let affordable = doublings.take_while(|&latency| {
        latency <= LONGEST_LATENCY && f64::from(latency) * round_trips <= STEP_BUDGET
    });
    affordable.last().filter(|_| submits_ahead)
}

fn failure(output: &Output) -> String {
    if output.status.code() == Some(TIMED_OUT) {
        return "hung".into();
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    match errors.lines().find(|line| !line.trim().is_empty()) {
        Some(line) => format!("{}; {}", output.status, line.trim()),
        None => output.status.to_string(),
    }
}

/// Returns a run's figures, and the plugin that it loaded. Other output is ignored.
fn parse(output: &str) -> (Sample, Option<PathBuf>) {
    let (mut sample, mut plugin) = (Sample::new(), None);
    for (name, value) in output.lines().filter_map(|line| line.split_once(' ')) {
        if name == "plugin" {
            plugin = Some(value.into());
        } else if let Ok(value) = value.parse() {
            sample.insert(name.into(), value);
        }
    }
    (sample, plugin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_that_is_submitted_ahead_is_counted_again() {
        let latency = |trips: u32, operations: u32| {
            let counts = format!(
                "step_round_trips {trips}\nround_trips {trips}\ndevice_operations {operations}"
            );
            latency_to_recount(&parse(&counts).0)
        };
        assert_eq!(latency(5, 5), None);
        assert_eq!(latency(1, 7), Some(LONGEST_LATENCY));
        assert_eq!(latency(43, 94), Some(4000));
        assert_eq!(latency(601, 636), None);
    }

    #[test]
    fn figures_are_picked_out_of_other_output() {
        let (sample, plugin) = parse("a warning\nseconds 2.5e-06\nplugin /my libs/p.so\n");
        assert_eq!(sample, Sample::from([("seconds".into(), 2.5e-6)]));
        assert_eq!(plugin, Some("/my libs/p.so".into()));
    }
}
