//! `gcn-offload run`: a command, with our libraries in the dynamic loader's sight.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use tool_exec::exec;

use crate::installation::Installation;
use crate::{NAME, default_device};

const AFTER_HELP: &str = "\
The caller's LD_PRELOAD and LD_LIBRARY_PATH are kept, so this nests inside gcn-emu and mpirun.
If the first GPU cannot run the program and another can, that one becomes its default device,
unless OMP_DEFAULT_DEVICE or ACC_DEVICE_NUM is set.
The exit status is the command's; 125 if gcn-offload itself fails, 126 if the command cannot be
run, and 127 if it is not found.

Example:
  GCN_PROFILE=1 gcn-offload run -- ./saxpy 1000000";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// The command to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    Ok(exec(NAME, &mut offloading_command(&options.command)?))
}

/// A program and its arguments, set up to use our plugin and extension library.
pub fn offloading_command(words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no command")?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .envs(Installation::locate()?.environment()?)
        .envs(default_device::variables_for(words));
    Ok(command)
}
