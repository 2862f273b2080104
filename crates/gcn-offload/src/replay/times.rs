//! How long the runs took, by the GPU's own clock.

use std::time::Duration;

use gcn_runtime::Geometry;
use serde::{Deserialize, Serialize};

/// The runs at one launch size.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub teams: u32,
    pub threads: u32,
    pub times: Vec<Duration>,
    /// `None` unless they were verified.
    pub matches: Option<bool>,
}

impl Trial {
    pub fn geometry(&self) -> Geometry {
        let (teams, threads) = (self.teams, self.threads);
        Geometry { teams, threads }
    }

    /// The median, the fastest and the slowest.
    pub fn summary(&self) -> [Duration; 3] {
        let mut times = self.times.clone();
        times.sort_unstable();
        let at = |place| times.get(place).copied().unwrap_or_default();
        let last = times.len().saturating_sub(1);
        [(at(last / 2) + at(times.len() / 2)) / 2, at(0), at(last)]
    }
}

/// One line for a single run, or else a table with the fastest size first.
pub fn report(mut trials: Vec<Trial>) -> Vec<String> {
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    if let [trial] = &trials[..]
        && let [time] = trial.times[..]
    {
        return vec![format!(
            "{}: {:.3} ms",
            trial.geometry(),
            milliseconds(time)
        )];
    }
    trials.sort_by_cached_key(Trial::summary);
    let is_verified = trials.iter().any(|trial| trial.matches.is_some());
    let heading = format!(
        "  teams  threads   runs    median ms   fastest ms   slowest ms{}",
        if is_verified { "  result" } else { "" }
    );
    let row = |trial: &Trial| {
        let (teams, threads, runs) = (trial.teams, trial.threads, trial.times.len());
        let [median, fastest, slowest] = trial.summary().map(milliseconds);
        let result = match trial.matches {
            None => "",
            Some(true) => "  matches",
            Some(false) => "  differs",
        };
        format!(
            "{teams:>7} {threads:>8} {runs:>6} {median:>12.3} {fastest:>12.3} {slowest:>12.3}{result}"
        )
    };
    [heading]
        .into_iter()
        .chain(trials.iter().map(row))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_median_comes_first() {
        let trial = |teams, times: &[u64], matches| Trial {
            teams,
            threads: 4,
            times: times.iter().copied().map(Duration::from_millis).collect(),
            matches: Some(matches),
        };
        let table = report(vec![trial(1, &[9, 1, 8], true), trial(60, &[4, 3], false)]);
        let expected = [
            "  teams  threads   runs    median ms   fastest ms   slowest ms  result",
            "     60        4      2        3.500        3.000        4.000  differs",
            "      1        4      3        8.000        1.000        9.000  matches",
        ];
        assert_eq!(table, expected);
    }
}
