//! Running one program on the emulator, and judging the run.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::build::architecture;
use super::case::Case;
use crate::command::describe;
use crate::paths::Cache;
use crate::{files, stack_bounds};

/// The status of `timeout` when it has ended its command.
const TIMED_OUT: i32 = 124;

/// Room for the heap, the queues' scratch memory and twenty workspaces. Those are hardly touched,
/// so they cost little if the emulator need not fill them.
const LITTLE_VRAM: [&str; 3] = ["--vram", "768M", "--zero-vram"];

/// Whose plugin runs the programs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Runtime {
    /// Our plugin alone
    Ours,
    /// Our plugin and the extension library, under `gcn-offload run`
    Extended,
    /// Both, under `gcn-offload check`, which must find nothing but needless results and copies
    Checked,
    /// GCC's plugin
    Gcc,
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ours => "ours",
            Self::Extended => "extended",
            Self::Checked => "checked",
            Self::Gcc => "gcc",
        })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Right,
    Hangs,
    Fails(ExitStatus),
    WrongOutput,
    /// This many regions ran on the device, which is not the program's number.
    WrongRegions(usize),
    /// The emulator measured a deeper stack than we have proved possible.
    WrongBound(String),
    Warned(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Right => f.write_str("is right"),
            Self::Warned(warning) => write!(f, "gets a warning: {warning}"),
            Self::Hangs => f.write_str("hangs"),
            Self::Fails(status) => write!(f, "fails ({status})"),
            Self::WrongOutput => f.write_str("prints wrong values"),
            Self::WrongRegions(count) => write!(f, "runs {count} regions on the device"),
            Self::WrongBound(how) => f.write_str(how),
        }
    }
}

pub struct Outcome {
    pub verdict: Verdict,
    pub output: String,
    pub errors: String,
}

/// The emulator's counters that matter here.
#[derive(Deserialize)]
struct Counters {
    regions: usize,
}

pub struct Runner<'a> {
    pub cache: &'a Cache,
    /// The installed tree under test.
    pub prefix: PathBuf,
    pub emulator: PathBuf,
    pub emulator_options: &'a [OsString],
    /// Each is `NAME=VALUE`.
    pub environment: &'a [String],
    pub timeout_seconds: u64,
}

/// A program that has been built.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub case: &'a Case,
    pub executable: &'a Path,
    pub expected: &'a str,
}

impl Runner<'_> {
    pub fn run(&self, subject: Subject, runtime: Runtime) -> Result<Outcome> {
        let report = tempfile::NamedTempFile::new()?;
        let stacks = tempfile::NamedTempFile::new()?;
        let mut command = self.command(subject, runtime, Some([report.path(), stacks.path()]));
        let run = command
            .arg(subject.case.name())
            .stdin(Stdio::null())
            .output();
        let run = run.with_context(|| format!("cannot start `{}`", describe(&command)))?;
        let output = String::from_utf8_lossy(&run.stdout).into_owned();
        let regions = regions(&files::read_lossy(report.path())?)
            .with_context(|| format!("{} does not count regions", self.emulator.display()))?;
        let (expected, due) = (subject.expected, subject.case.regions);
        let mut verdict = judge(run.status, output == expected, regions, due);
        if verdict == Verdict::Right
            && runtime != Runtime::Gcc
            && regions > 0
            && let Err(error) =
                stack_bounds::check(&self.emulator, subject.executable, stacks.path())
        {
            verdict = Verdict::WrongBound(format!("{error:#}"));
        }
        let errors = String::from_utf8_lossy(&run.stderr).into_owned();
        if let Some(warning) = undue_warning(&errors).filter(|_| verdict == Verdict::Right) {
            verdict = Verdict::Warned(warning.to_owned());
        }
        Ok(Outcome {
            verdict,
            output,
            errors,
        })
    }

    /// Shielded from the user's own offloading settings.
    pub fn command(
        &self,
        subject: Subject,
        runtime: Runtime,
        reports: Option<[&Path; 2]>,
    ) -> Command {
        let mut command = subject.case.gcc.system().command(self.cache, "timeout");
        command.env_clear().env("PATH", "/usr/bin:/bin");
        command.args(["--kill-after=2", &self.timeout_seconds.to_string(), "env"]);
        command.args(self.environment);
        if runtime == Runtime::Ours {
            let mut libraries = OsString::from("LD_LIBRARY_PATH=");
            libraries.push(self.prefix.join("lib"));
            command.arg(libraries);
        }
        if runtime == Runtime::Checked {
            command.arg(self.prefix.join("bin/gcn-offload"));
            command.args(["check", "--"]);
        }
        command.arg(&self.emulator);
        command.args(["--arch", architecture(subject.case.gcc)]);
        if runtime == Runtime::Checked {
            command.arg("--vram=1T");
        } else if subject.case.needs_little_vram {
            command.args(LITTLE_VRAM);
        }
        if let Some([counters, stacks]) = reports {
            command.arg("--report").arg(counters);
            command.arg("--stack-report").arg(stacks);
        }
        command.args(self.emulator_options).arg("--");
        if runtime == Runtime::Extended {
            command.arg(self.prefix.join("bin/gcn-offload"));
            command.args(["run", "--"]);
        }
        command.arg(subject.executable);
        command
    }
}

/// A valid program may compute what it never uses, and copy back what it has not computed.
fn undue_warning(errors: &str) -> Option<&str> {
    const DUE: [&str; 2] = [" [lost]", " replace the host's [uninitialised]"];
    let mut warnings = (errors.lines()).filter_map(|it| it.strip_prefix("gcn-offload: warning: "));
    warnings.find(|warning| !DUE.iter().any(|it| warning.ends_with(it)))
}

/// A program that never opens the driver leaves the report empty.
fn regions(report: &str) -> serde_json::Result<usize> {
    let processes = report.lines().map(serde_json::from_str::<Counters>);
    processes.map(|counters| Ok(counters?.regions)).sum()
}

fn judge(status: ExitStatus, is_output_right: bool, regions: usize, due: usize) -> Verdict {
    if status.code() == Some(TIMED_OUT) || status.signal() == Some(9) {
        Verdict::Hangs
    } else if !status.success() {
        Verdict::Fails(status)
    } else if regions != due {
        Verdict::WrongRegions(regions)
    } else if !is_output_right {
        Verdict::WrongOutput
    } else {
        Verdict::Right
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_right_output_is_not_enough() {
        let (success, failure) = (ExitStatus::from_raw(0), ExitStatus::from_raw(1 << 8));
        assert_eq!(judge(success, true, 5, 5), Verdict::Right);
        assert_eq!(judge(success, false, 5, 5), Verdict::WrongOutput);
        assert_eq!(judge(success, true, 4, 5), Verdict::WrongRegions(4));
        assert_eq!(judge(failure, true, 5, 5), Verdict::Fails(failure));
    }

    #[test]
    fn constructors_are_no_regions() {
        assert_eq!(regions("").unwrap(), 0);
        assert_eq!(regions(r#"{"kernels": 5, "regions": 3}"#).unwrap(), 3);
        assert!(regions(r#"{"kernels": 5}"#).is_err());
    }
}
