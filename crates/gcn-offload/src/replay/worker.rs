//! The process that runs one recorded launch, in every size that was asked for.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Result, ensure};
use gcn_recording::{self as format, Recording};
use gcn_runtime::settings::{Environment, start_logging};
use gcn_runtime::{Ending, Failure, Geometry, Launch, Settings};

use super::console::Console;
use super::entry::{Catalogue, Entry};
use super::list::INCOMPLETE;
use super::overrides::{geometries, limits, warn_of_changes};
use super::stage::{self, Reservations, Stage};
use super::supervisor::COLLISION;
use super::times::{self, Trial};
use super::verify::Verifier;
use super::{FAILED, Options, save, say, warn};

/// How the recorded run ended, for the thread that hears of a fault.
static RECORDED_ENDING: OnceLock<format::Ending> = OnceLock::new();
/// The sizes that have run. They are reported even if a later one faults.
static TRIALS: Mutex<Vec<Trial>> = Mutex::new(Vec::new());
static TRIALS_FILE: OnceLock<Option<PathBuf>> = OnceLock::new();

/// Gives the process's exit status.
pub fn run(options: &Options, recording: &Recording, recorded: format::Launch) -> Result<u8> {
    ensure!(recorded.obstacle.is_none(), "it cannot be replayed");
    let Some(reservations) = Reservations::new(&recorded)? else {
        return Ok(COLLISION);
    };
    let entry = &Catalogue::new(recording).name(recorded);
    let recorded = &entry.launch;
    if let Some(outcome) = &recorded.outcome {
        RECORDED_ENDING.get_or_init(|| outcome.ending.clone());
    }
    TRIALS_FILE.get_or_init(|| options.trials.clone());
    let mut env = Environment::of_process();
    start_logging(&mut env, false);
    let settings = Settings::read(&mut env);
    env.into_warnings().into_iter().for_each(warn);
    warn_of_changes(&settings, entry);

    let varies_teams = options.teams.iter().any(|&teams| teams != recorded.teams);
    let gpus = stage::find_gpus(recorded, settings, varies_teams, end_after_fault)?;
    // Waves that outlive an `exit` may still be using the memory.
    let stage = Stage::new(recording, recorded, reservations, &gpus, options.device)?;
    let stage = ManuallyDrop::new(stage);
    let gpu = stage.gpu().info();
    say(format_args!(
        "{entry}, on device {} ({})",
        gpu.ordinal, gpu.processor
    ))?;

    let limits = limits(&stage.kernel, recorded);
    let launches = geometries(options, entry, &limits).into_iter();
    let launches = launches.map(|geometry| stage.launch(geometry, &limits));
    let launches: Vec<_> = launches.collect::<Result<_>>()?;
    let can_verify = options.verify && recorded.outcome.is_some();
    let verifier = can_verify.then(|| Verifier::new(recording, recorded, &options.tolerance));
    let mut runner = Runner {
        options,
        entry,
        stage: &stage,
        verifier: verifier.transpose()?,
        has_sizes: launches.len() > 1,
        has_run: false,
    };
    let mut all_match = true;
    for launch in &launches {
        let progress = runner.try_size(launch);
        match progress.inspect_err(|_| salvage_times())? {
            Progress::Ran(trial) => {
                all_match &= trial.matches != Some(false);
                trials().push(trial);
            }
            Progress::Stopped { succeeded } => {
                report_times()?;
                return Ok(status(succeeded && all_match));
            }
        }
    }
    report_times()?;
    stage.gpu().release_resources();
    if can_verify && all_match {
        say("verified: memory and output match the recording")?;
    } else if options.verify && !can_verify {
        warn(format_args!("cannot verify: {INCOMPLETE}"));
    }
    Ok(status(all_match && can_verify == options.verify))
}

fn trials() -> MutexGuard<'static, Vec<Trial>> {
    TRIALS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn report_times() -> Result<()> {
    let finished = std::mem::take(&mut *trials());
    if finished.is_empty() {
        return Ok(());
    }
    if let Some(Some(path)) = TRIALS_FILE.get() {
        std::fs::write(path, serde_json::to_vec(&finished)?)?;
    }
    say(times::report(finished).join("\n"))
}

/// The same, on the way out after a failure, which matters more than another.
fn salvage_times() {
    let _ = report_times();
}

fn status(succeeded: bool) -> u8 {
    if succeeded { 0 } else { FAILED }
}

struct Runner<'a> {
    options: &'a Options,
    entry: &'a Entry,
    stage: &'a Stage<'a>,
    verifier: Option<Verifier<'a>>,
    /// More than one launch size is being tried.
    has_sizes: bool,
    has_run: bool,
}

enum Progress {
    Ran(Trial),
    /// The kernel did not end normally, so nothing more can be run.
    Stopped {
        succeeded: bool,
    },
}

impl Runner<'_> {
    fn try_size(&mut self, launch: &Launch) -> Result<Progress> {
        let (options, geometry) = (self.options, launch.geometry);
        let mut trial = Trial {
            teams: geometry.teams,
            threads: geometry.threads,
            times: Vec::new(),
            matches: None,
        };
        let mut output = Vec::new();
        for _ in 0..options.repeat {
            self.stage.restore()?;
            let is_first = !std::mem::replace(&mut self.has_run, true);
            let mut console =
                Console::new(is_first, options.verify || options.save_output.is_some());
            let finished = launch.run(&mut console)?;
            output = console.finish();
            if finished.ending != Ending::Normal {
                return Ok(self.stop(launch, finished.ending, &output));
            }
            trial
                .times
                .extend(finished.time.map(|t| t.end.saturating_sub(t.start)));
            // The first difference at each size is enough.
            if let Some(verifier) = self
                .verifier
                .as_ref()
                .filter(|_| trial.matches != Some(false))
            {
                let differences = verifier.compare(self.stage.gpu(), geometry, &output)?;
                trial.matches = Some(self.report(geometry, &differences));
            }
        }
        if let Some(directory) = &options.save_output {
            let size = self.has_sizes.then_some(geometry);
            save::write(directory, self.stage, size, &output)?;
        }
        Ok(Progress::Ran(trial))
    }

    fn stop(&self, launch: &Launch, ending: Ending, output: &[u8]) -> Progress {
        warn(Failure::of_ending(launch, ending));
        let is_as_recorded = compare_ending(&match ending {
            Ending::Normal => format::Ending::Normal,
            Ending::Exit(status) => format::Ending::Exit(status),
            Ending::Signal(signal) => format::Ending::Signal(signal),
            Ending::Returned(value) => format::Ending::BadStatus(value),
        });
        let verifier = self.verifier.as_ref();
        let difference = verifier.and_then(|v| v.compare_output(launch.geometry, output));
        let matches = self.report(launch.geometry, difference.as_slice()) && is_as_recorded;
        let is_unsaved = self.options.save_output.is_some();
        if is_unsaved {
            warn("--save-output keeps nothing of a kernel that does not end normally");
        }
        Progress::Stopped {
            succeeded: ending == Ending::Exit(0)
                && (matches || !self.options.verify)
                && !is_unsaved,
        }
    }

    /// Returns whether there were none.
    fn report(&self, geometry: Geometry, differences: &[String]) -> bool {
        if !differences.is_empty() {
            let (name, list) = (self.entry, differences.join("\n"));
            warn(format_args!(
                "{name}, with {geometry}, differs from the recording:\n  {}",
                list.replace('\n', "\n  ")
            ));
        }
        differences.is_empty()
    }
}

/// Says whether the recorded run came to the same bad end.
fn compare_ending(ending: &format::Ending) -> bool {
    let recorded = RECORDED_ENDING.get();
    match recorded {
        Some(recorded) if recorded == ending => warn("the recorded run ended in the same way"),
        Some(recorded) => warn(format_args!("in the recorded run, the kernel {recorded}")),
        None => warn(format_args!("in the recorded run, {INCOMPLETE}")),
    }
    recorded == Some(ending)
}

#[expect(
    clippy::exit,
    reason = "the main thread is waiting for a GPU that has stopped"
)]
fn end_after_fault(failure: Failure) -> ! {
    warn(&failure);
    compare_ending(&format::Ending::Fault(failure.cause().to_owned()));
    salvage_times();
    std::process::exit(FAILED.into())
}
