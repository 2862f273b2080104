//! `gcn-offload`: runs and diagnoses programs that offload to AMD GPUs.

mod check;
mod compilers;
mod default_device;
mod doctor;
mod flags;
mod inspect;
mod installation;
mod loader;
mod machine;
mod profile;
mod program;
mod record;
mod replay;
mod report_files;
mod run;
mod stacks;
mod tune;

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use serde::{Serialize, Serializer};

const NAME: &str = "gcn-offload";

/// The status for a failure of our own, as with `env` and `timeout`.
const OWN_FAILURE: u8 = 125;

const EXAMPLE: &str = "\
Example:
  gcc -fopenmp $(gcn-offload flags) saxpy.c -o saxpy
  gcn-offload doctor ./saxpy
  gcn-offload run -- ./saxpy";

/// Runs and diagnoses programs that offload to AMD GPUs with GCC's OpenMP or OpenACC
#[derive(Parser)]
#[command(name = NAME, version, propagate_version = true, after_help = EXAMPLE)]
enum Task {
    /// Print the compiler's options that build for this machine's GPU
    Flags(flags::Options),
    /// Run a command with this plugin and its extension library
    Run(run::Options),
    /// Show the runtime, plugin and GPUs that a program would get, and what is wrong
    Doctor(doctor::Options),
    /// Run a command, and report its costly kernels and needless copies
    Profile(profile::Options),
    /// Run a command on the emulator, and find its mapping mistakes and races
    Check(check::Options),
    /// Run a command, and save some of its kernel launches
    Record(record::Options),
    /// Run recorded launches again, without their program
    Replay(replay::Options),
    /// Find better launch sizes for the costly kernels of a command
    Tune(tune::Options),
    /// Show the line, registers and occupancy of each kernel of a program
    Inspect(inspect::Options),
    /// Show how much stack each kernel of a program needs
    Stacks(stacks::Options),
}

fn main() -> ExitCode {
    tool_docs::write_if_asked::<Task>();
    let outcome = match Task::parse() {
        Task::Flags(options) => flags::run(&options),
        Task::Run(options) => run::run(&options),
        Task::Doctor(options) => doctor::run(&options),
        Task::Profile(options) => profile::run(&options),
        Task::Check(options) => check::run(&options),
        Task::Record(options) => record::run(&options),
        Task::Replay(options) => replay::run(&options),
        Task::Tune(options) => tune::run(&options),
        Task::Inspect(options) => inspect::run(&options),
        Task::Stacks(options) => stacks::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("{NAME}: {error:#}");
        ExitCode::from(OWN_FAILURE)
    })
}

fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}

fn json(report: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}

/// JSON has no way to spell a path that is not UTF-8.
fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// Writes whole lines to standard output. A reader that has seen enough, like `head`, is no error.
fn print(lines: &str) -> Result<()> {
    match io::stdout().write_all(lines.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the report"),
    }
}
