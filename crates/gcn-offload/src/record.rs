//! `gcn-offload record`: a command, with the variables that make our plugin record it.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use gcn_recording::{LaunchRange, Writer, variables};
use gcn_runtime::settings::Environment;
use gcn_runtime::{KernelPattern, ProcessIdentity};

use crate::NAME;
use crate::run::offloading_command;

const AFTER_HELP: &str = "\
The output and the exit status are the command's, as with `gcn-offload run`. In a batch script,
GCN_RECORD, GCN_RECORD_KERNEL, GCN_RECORD_LAUNCH and GCN_RECORD_WAIT do the work of the options.

Example:
  gcn-offload record --output step500 --kernel advect --launch 500 -- ./model input.nml";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// A new or empty directory; %r stands for the MPI rank, and %p for the process id
    #[arg(long, short, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    output: PathBuf,

    /// Functions or FILE:LINE of kernels, with * and ?, separated by commas [default: all]
    #[arg(long, value_name = "PATTERN")]
    kernel: Option<KernelPattern>,

    /// Which launches of each kernel, such as 3, 3-5, 3- or 1,10 [default: 1]
    #[arg(long, value_name = "RANGE")]
    launch: Option<LaunchRange>,

    /// How long a recorded launch and concurrent work wait for each other [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,

    /// The command to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration> {
    let parse = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    parse().context("expected a number of seconds, such as 30 or 0.5")
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let pattern = absolute_pattern(&options.output)?;
    // The plugin would only warn. Here the job has not begun, so nothing is lost by refusing.
    let directory = ProcessIdentity::read(&Environment::of_process()).output_path(&pattern);
    Writer::check_vacant(&directory)?;

    let mut command = offloading_command(&options.command)?;
    let seconds = options.wait.map(|wait| wait.as_secs_f64());
    for (name, value) in [
        (variables::DIRECTORY, Some(pattern)),
        (variables::KERNEL, text(options.kernel.as_ref())),
        (variables::LAUNCH, text(options.launch.as_ref())),
        (variables::WAIT, text(seconds)),
    ] {
        command.envs(value.map(|value| (name, value)));
    }
    Ok(tool_exec::exec(NAME, &mut command))
}

fn text(value: Option<impl ToString>) -> Option<OsString> {
    value.map(|value| value.to_string().into())
}

/// The command may start its programs in other directories.
fn absolute_pattern(pattern: &Path) -> Result<OsString> {
    if pattern.is_absolute() {
        return Ok(pattern.into());
    }
    let here = env::current_dir().context("cannot find the working directory")?;
    Ok(literal_pattern(&here).join(pattern).into())
}

/// The pattern that stands for `path`, whatever `%` signs that has.
pub fn literal_pattern(path: &Path) -> PathBuf {
    let pieces = path
        .as_os_str()
        .as_encoded_bytes()
        .split(|&byte| byte == b'%');
    OsString::from_vec(Vec::from_iter(pieces).join(&b"%%"[..])).into()
}
