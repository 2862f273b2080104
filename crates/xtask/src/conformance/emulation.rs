//! One run of a test's program on the emulator.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

use super::job::{Job, Subject};
use super::outcome::{Outcome, Verdict};
use super::suite::Test;
use crate::command;

/// The status of `timeout` when its command ran too long.
const TIMED_OUT: i32 = 124;

pub struct Emulation {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// The file of the emulator's counters.
    pub report: PathBuf,
    milliseconds: u64,
}

impl Emulation {
    /// Runs the emulator in `scratch`. `finish` adds any further options, and the program.
    pub fn of(
        job: &Job,
        subject: Subject,
        scratch: &Path,
        finish: impl FnOnce(&mut Command),
    ) -> Result<Self> {
        let report = scratch.join("report");
        fs::write(&report, "")?;
        let mut command = job.command("timeout");
        command
            .arg("--kill-after=5")
            .arg(job.timeout.as_secs().to_string())
            .arg(subject.emulator())
            .args(subject.emulator_options(job.suite))
            .arg("--report")
            .arg(&report)
            .current_dir(scratch)
            .stdin(Stdio::null());
        finish(&mut command);
        let start = Instant::now();
        let output = command.output().context("cannot start the emulator")?;
        Ok(Self {
            command: command::describe(&command),
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            report,
            milliseconds: start.elapsed().as_millis().try_into()?,
        })
    }

    pub fn timed_out(&self) -> bool {
        self.status.code() == Some(TIMED_OUT)
    }

    /// The verdict, unless the program succeeded.
    pub fn failure(&self) -> Option<Verdict> {
        if self.timed_out() {
            Some(Verdict::Fail("times out".into()))
        } else {
            (!self.status.success()).then(|| Verdict::Fail(format!("ends with {}", self.status)))
        }
    }

    pub fn outcome(self, test: &Test, verdict: Verdict) -> Outcome {
        Outcome {
            test: test.name.clone(),
            verdict,
            milliseconds: self.milliseconds,
            log: format!("{}\n\n{}{}", self.command, self.stdout, self.stderr),
        }
    }
}
