//! Replays one launch at many sizes, and picks the best.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fmt};

use anyhow::{Context, Result, bail, ensure};
use gcn_recording::Launch;
use gcn_runtime::Geometry;

use crate::replay::Trial;

const TEAMS_PER_UNIT: [u32; 5] = [1, 2, 4, 8, 16];
const THREADS: [u32; 5] = [1, 2, 4, 8, 16];
/// A smaller gain would not survive another input.
const LEAST_SAVING: f64 = 0.03;

pub struct Gain {
    pub best: Geometry,
    default: Geometry,
    /// The median times of those two.
    times: [Duration; 2],
}

impl Gain {
    /// The part of the default's time that goes.
    pub fn saving(&self) -> f64 {
        1.0 - self.times[0].div_duration_f64(self.times[1])
    }
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [new, old] = self.times.map(|time| time.as_secs_f64() * 1e3);
        let (best, default) = (self.best, self.default);
        write!(
            f,
            "{new:.3} ms with {best}, against {old:.3} ms with {default}"
        )
    }
}

/// `launch` is in `recording`. Scratch files go in `work`.
pub fn run(
    recording: &Path,
    launch: &Launch,
    repeat: u32,
    tolerances: &[String],
    work: &Path,
) -> Result<Option<Gain>> {
    if let Some(obstacle) = launch.obstacle {
        bail!("it cannot be replayed: {obstacle}");
    }
    let default = Geometry {
        teams: launch.teams,
        threads: launch.threads,
    };
    let teams = TEAMS_PER_UNIT.map(|count| count * launch.device.compute_units);
    let list = |counts: &[u32], default: u32| {
        Vec::from_iter(counts.iter().chain([&default]).map(u32::to_string)).join(",")
    };
    let results = tempfile::NamedTempFile::new_in(work)?;
    let log = work.join("replay.log");
    let mut trials = Vec::new();
    let mut complaint = String::new();
    let mut counts = Vec::from_iter(THREADS.into_iter().chain([default.threads]));
    if let Some(limits) = &launch.limits {
        counts.retain(|count| limits.threads.contains(count));
    }
    counts.sort_unstable();
    counts.dedup();
    // A size that does not fit ends a replay, so each has only larger ones after it.
    for threads in counts {
        let mut replay = Command::new(env::current_exe().context("cannot find its executable")?);
        replay.args(["replay", "--verify", "--kernel", &launch.kernel]);
        replay.args(["--teams", &list(&teams, default.teams)]);
        replay.args([format!("--threads={threads}"), format!("--repeat={repeat}")]);
        replay.args(tolerances.iter().map(|it| format!("--tolerance={it}")));
        replay.arg("--trials").arg(results.path()).arg(recording);
        results.as_file().set_len(0)?;
        replay.stdin(Stdio::null()).stdout(Stdio::null());
        super::finish(replay.stderr(File::create(&log)?))?;
        if threads == default.threads {
            complaint = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        }
        trials.extend(
            serde_json::from_slice::<Vec<Trial>>(&fs::read(results.path())?).unwrap_or_default(),
        );
    }
    let baseline = trials.iter().find(|trial| trial.geometry() == default);
    let baseline =
        baseline.with_context(|| format!("its replay failed:\n{}", complaint.trim_end()))?;
    ensure!(
        baseline.matches == Some(true),
        "its results vary even at the default size; if it has a reduction, give --tolerance"
    );
    Ok(choose(baseline, &trials))
}

/// The fastest right one, of those whose every run beats every run of `default`.
fn choose(default: &Trial, trials: &[Trial]) -> Option<Gain> {
    let [usual, fastest, _] = default.summary();
    let wins = |trial: &&Trial| trial.matches == Some(true) && trial.summary()[2] < fastest;
    let best = trials.iter().filter(wins).min_by_key(|it| it.summary())?;
    let gain = Gain {
        best: best.geometry(),
        default: default.geometry(),
        times: [best.summary()[0], usual],
    };
    (gain.saving() >= LEAST_SAVING).then_some(gain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_winner_is_right_and_clear_of_the_noise() {
        let trial = |teams, times: [u64; 3], matches| Trial {
            teams,
            threads: 4,
            times: times.map(Duration::from_millis).into(),
            matches: Some(matches),
        };
        let default = trial(1, [100, 101, 130], true);
        let mut trials = vec![
            trial(2, [10, 10, 10], false),
            trial(3, [20, 20, 100], true),
            trial(4, [99, 99, 99], true),
        ];
        assert!(choose(&default, &trials).is_none());
        trials.extend([trial(5, [80, 81, 82], true), trial(6, [50, 70, 90], true)]);
        assert_eq!(choose(&default, &trials).unwrap().best.teams, 6);
    }
}
