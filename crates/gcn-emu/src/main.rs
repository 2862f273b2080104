//! Runs a command with the emulated GPU driver preloaded.
//!
//! The command replaces this process, so its exit status, its signals and its process id are what
//! the caller sees.

#![forbid(unsafe_code)]

mod options;
mod preload;

use std::fs::OpenOptions;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;

use crate::options::Options;

/// The status for a failure of our own, as with `env` and `timeout`.
const OWN_FAILURE: u8 = 125;

fn main() -> ExitCode {
    tool_docs::write_if_asked::<Options>();
    match prepare(&Options::parse()) {
        Ok(mut command) => tool_exec::exec("gcn-emu", &mut command),
        Err(error) => {
            eprintln!("gcn-emu: {error:#}");
            ExitCode::from(OWN_FAILURE)
        }
    }
}

fn prepare(options: &Options) -> Result<Command> {
    let (program, arguments) = options.command.split_first().context("no command")?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env("GCN_EMU_MACHINE", options.machine()?)
        .env("LD_PRELOAD", preload::list()?);
    for (variable, path) in [
        ("GCN_EMU_REPORT", &options.report),
        ("GCN_EMU_STACK_REPORT", &options.stack_report),
    ] {
        match path {
            Some(path) => command.env(variable, report_file(path)?),
            None => command.env_remove(variable),
        };
    }
    // A test script under `gcn-offload check` may start the emulator itself, and stays checked.
    command.envs(options.findings.iter().map(|it| ("GCN_EMU_FINDINGS", it)));
    Ok(command)
}

/// Creates the report now, so that a bad path is found before the run and not after it. Returns
/// a path that stays right when the command changes directory.
fn report_file(path: &Path) -> Result<PathBuf> {
    let opened = OpenOptions::new().append(true).create(true).open(path);
    opened
        .and_then(|_| path::absolute(path))
        .with_context(|| format!("cannot write the report {}", path.display()))
}
