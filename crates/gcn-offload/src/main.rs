//! `gcn-offload`: runs and diagnoses programs that offload to AMD GPUs.

mod doctor;
mod embedded;
mod installation;
mod record;
mod replay;
mod run;
mod stacks;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

const NAME: &str = "gcn-offload";

/// The status for a failure of our own, as with `env` and `timeout`.
const OWN_FAILURE: u8 = 125;

const EXAMPLE: &str = "\
Example:
  gcc -fopenmp -foffload-options=-march=gfx906 saxpy.c -o saxpy
  gcn-offload doctor ./saxpy
  gcn-offload run -- ./saxpy";

/// Runs and diagnoses programs that offload to AMD GPUs with GCC's OpenMP or OpenACC
#[derive(Parser)]
#[command(name = NAME, version, propagate_version = true, after_help = EXAMPLE)]
enum Task {
    /// Run a command with this plugin and its extension library
    Run(run::Options),
    /// Show the runtime, plugin and GPUs that a program would get, and what is wrong
    Doctor(doctor::Options),
    /// Run a command, and save some of its kernel launches
    Record(record::Options),
    /// Run recorded launches again, without their program
    Replay(replay::Options),
    /// Show how much stack each kernel of a program needs
    Stacks(stacks::Options),
}

fn main() -> ExitCode {
    tool_docs::write_if_asked::<Task>();
    let outcome = match Task::parse() {
        Task::Run(options) => run::run(&options),
        Task::Doctor(options) => doctor::run(&options),
        Task::Record(options) => record::run(&options),
        Task::Replay(options) => replay::run(&options),
        Task::Stacks(options) => stacks::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("{NAME}: {error:#}");
        ExitCode::from(OWN_FAILURE)
    })
}

/// Writes whole lines to standard output. A reader that has seen enough, like `head`, is no error.
fn print(lines: &str) -> Result<()> {
    match io::stdout().write_all(lines.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the report"),
    }
}
