//! `gcn-offload check`: a command on the emulator, and what the checker there has found.

mod consequences;
mod results;
mod sarif;
mod suppressions;
mod text;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use check_findings::{Kind, Severity};
use clap::ValueHint;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use gcn_runtime::ProcessIdentity;
use gcn_runtime::settings::Environment;
use tool_exec::{CANNOT_RUN, NOT_FOUND};

use crate::installation::Installation;
use crate::{NAME, OWN_FAILURE, json, report_files};
use results::Results;
use suppressions::Suppressions;

/// The emulator's largest, since the gaps between objects take addresses though no real memory.
const DEVICE_MEMORY: &str = "1T";

const AFTER_HELP: &str = "\
It needs no GPU: the command runs on the emulator. Build with -g to get lines. The command can be a
test driver or mpirun. In the name of a report, %r stands for the MPI rank and %p for the process id.
The exit status is 1 if there was an error, and otherwise the command's; 125 if gcn-offload itself
fails, 126 if the command cannot be run, and 127 if it is not found.

Example:
  gcn-offload check --skip leak --sarif check.sarif -- ctest";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// Report only these kinds
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', value_parser = kind())]
    only: Vec<Kind>,

    /// Do not report these kinds
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', value_parser = kind())]
    #[arg(hide_possible_values = true)]
    skip: Vec<Kind>,

    /// Count warnings as errors
    #[arg(long)]
    warnings_as_errors: bool,

    /// Leave out the findings that FILE lists, one `KIND PATTERN` on each line
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    suppressions: Vec<PathBuf>,

    /// Write the findings to FILE as JSON
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    json: Option<PathBuf>,

    /// Write the findings to FILE as SARIF 2.1.0
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    sarif: Option<PathBuf>,

    /// GPU model, for code that a program loads only after it has looked for GPUs
    #[arg(long, value_name = "ARCH", default_value = "auto")]
    arch: String,

    /// Number of GPUs
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=16))]
    devices: u8,

    /// The command to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    let values = Kind::ALL.map(|kind| PossibleValue::new(kind.name()).help(kind.meaning()));
    PossibleValuesParser::new(values).try_map(|name| Kind::named(&name).ok_or("no such kind"))
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let suppressions = Suppressions::read(&options.suppressions)?;
    let identity = ProcessIdentity::read(&Environment::of_process());
    let files = [("--json", &options.json), ("--sarif", &options.sarif)];
    report_files::check(files, identity, &options.command[0])?;
    let directory =
        tempfile::tempdir().context("cannot make a directory for the findings; set TMPDIR")?;

    let installation = Installation::locate()?;
    let mut command = Command::new(installation.emulator()?);
    command
        .args(["--vram", DEVICE_MEMORY, "--arch", &options.arch])
        .args(["--devices", &options.devices.to_string(), "--findings"])
        .arg(std::path::absolute(directory.path())?)
        .arg("--")
        .args(&options.command)
        .envs(installation.environment()?);
    let status = match tool_exec::run(NAME, &mut command) {
        Ok(status) => status,
        Err(status) => return Ok(status),
    };

    // The emulator has then said why it could not start the command, so there is nothing to report.
    let not_started = [OWN_FAILURE, CANNOT_RUN, NOT_FOUND].map(ExitCode::from);
    if not_started.contains(&status) && directory.path().read_dir()?.next().is_none() {
        return Ok(status);
    }

    let is_wanted = |kind| {
        (options.only.is_empty() || options.only.contains(&kind)) && !options.skip.contains(&kind)
    };
    let mut results = Results::read(directory.path(), is_wanted, &suppressions)?;
    if options.warnings_as_errors {
        (results.findings.iter_mut()).for_each(|finding| finding.severity = Severity::Error);
    }
    // The status and the files still count if no one reads this.
    let _ = io::stderr().write_all(text::render(&results).as_bytes());
    if let Some(pattern) = &options.json {
        report_files::write(pattern, identity, json(&results)?)?;
    }
    if let Some(pattern) = &options.sarif {
        report_files::write(pattern, identity, json(&sarif::log(&results))?)?;
    }
    Ok(match results.count(Severity::Error) {
        0 => status,
        _ => ExitCode::FAILURE,
    })
}
