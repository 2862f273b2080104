//! Telling the user what a long job is doing, on standard error.

use std::fmt::Display;
use std::time::{Duration, Instant};

/// The least time between two lines of a [`Meter`], which keeps logs readable.
const METER_INTERVAL: Duration = Duration::from_secs(10);

/// Announces a step that is about to start.
pub fn step(what: impl Display) {
    eprintln!("xtask: {what}");
}

/// Shows how far a job of many items has come.
pub struct Meter {
    job: String,
    total: usize,
    done: usize,
    started: Instant,
    shown: Instant,
}

impl Meter {
    pub fn start(job: String, total: usize) -> Self {
        let now = Instant::now();
        let meter = Self {
            job,
            total,
            done: 0,
            started: now,
            shown: now,
        };
        step(format!("{}: {total} to do", meter.job));
        meter
    }

    pub fn advance(&mut self, items: usize) {
        self.done += items;
        if self.shown.elapsed() >= METER_INTERVAL || self.done == self.total {
            self.shown = Instant::now();
            let seconds = self.started.elapsed().as_secs();
            step(format!(
                "{}: {} of {} after {}:{:02}",
                self.job,
                self.done,
                self.total,
                seconds / 60,
                seconds % 60
            ));
        }
    }
}
