//! `gcn-offload tune`: finds launch sizes for a command's costly kernels.

mod costs;
mod sweep;

use std::ffi::OsString;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write as _};
use std::os::fd::AsFd;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use gcn_recording::{Recording, variables};
use gcn_runtime::stdio;

use crate::machine::EMULATED_TIMES;
use crate::record::literal_pattern;
use crate::replay::Tolerance;
use crate::run::offloading_command;
use crate::{NAME, machine};
use costs::Candidate;

const AFTER_HELP: &str = "\
The command runs twice: once to rank its kernels, and once to record the first launch of each costly
one, in a directory beside FILE. Those launches are then replayed at many sizes. FILE gets the sizes
that give the recorded results and beat the default by more than the noise.

Example:
  gcn-offload tune --output sizes.toml -- ./model short.nml
  GCN_LAUNCH_SIZES=sizes.toml gcn-offload run -- ./model long.nml";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// A new file, for GCN_LAUNCH_SIZES
    #[arg(long, short, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: PathBuf,

    /// Time each size this many times
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u32).range(3..))]
    repeat: u32,

    /// Let f32 or f64 data differ by this much, as a reduction's may; as for replay
    #[arg(long, value_name = "TYPE:RELATIVE[:ABSOLUTE]", value_parser = tolerance)]
    tolerance: Vec<String>,

    /// The command to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// Checks it before the command runs, and keeps the text for the replays.
fn tolerance(text: &str) -> Result<String, String> {
    let parsed = text.parse::<Tolerance>();
    parsed
        .map(|_| text.to_owned())
        .map_err(|error| error.to_string())
}

fn tell(text: impl std::fmt::Display) {
    stdio::complain(NAME, text);
}

/// A signal ends the work early, so that the recordings are removed and the sizes so far are kept.
pub fn run(options: &Options) -> Result<ExitCode> {
    let written = write_sizes(options);
    match tool_exec::stop_status() {
        Some(status) => {
            written.unwrap_or_else(|error| tell(format_args!("{error:#}")));
            Ok(status)
        }
        None => written.map(|()| ExitCode::SUCCESS),
    }
}

/// Runs a command to its end, which a signal to this process hastens.
fn finish(command: &mut Command) -> Result<ExitStatus> {
    let status = tool_exec::supervise(command);
    ensure!(tool_exec::stop_status().is_none(), "stopped by a signal");
    status.with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn write_sizes(options: &Options) -> Result<()> {
    let (output, name) = (path::absolute(&options.output)?, options.output.display());
    ensure!(
        output.symlink_metadata().is_err(),
        "{name} exists, and may have been edited; remove it, or name another file"
    );
    // Recordings can be too large for /tmp.
    let home = output.parent().unwrap_or(&output);
    let work = tempfile::Builder::new()
        .prefix("gcn-tune-")
        .tempdir_in(home);
    let work = work.with_context(|| format!("cannot write in {}", home.display()))?;

    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let start = input.stream_position();
    tell("running the command, to rank its kernels");
    let traces = run_command(options, &work.path().join("traces"), "GCN_TRACE", None)?;
    let costly = costs::costliest(&traces)?;
    ensure!(
        !costly.is_empty(),
        "the command launched no kernel with this plugin; `{NAME} doctor PROGRAM` may say why"
    );

    tell(format_args!(
        "running it again, to record {} of them",
        costly.len()
    ));
    if let Ok(start) = start {
        input.seek(SeekFrom::Start(start))?;
    }
    let symbols = Vec::from_iter(costly.iter().map(|kernel| kernel.symbol.as_str())).join(",");
    let directory = work.path().join("recordings");
    let recordings = run_command(options, &directory, variables::DIRECTORY, Some(&symbols));
    let recordings = recordings.with_context(|| match tool_exec::stop_status() {
        Some(_) => "on its second run",
        None => "on its second run; input from a pipe can be read only once",
    })?;

    let mut text = format!("# For GCN_LAUNCH_SIZES, from `{NAME} tune`.\n");
    if machine::is_emulated() {
        writeln!(text, "# Note: {EMULATED_TIMES}.")?;
    }
    let mut saving = 0.0;
    for (kernel, number) in costly.iter().zip(1..) {
        let share = 100.0 * kernel.share;
        tell(format_args!(
            "[{number}/{}] {}, {share:.0}% of the kernels' time",
            costly.len(),
            kernel.label
        ));
        match tune(options, kernel, &recordings, work.path()) {
            Ok(Some(gain)) => {
                tell(format_args!("  {gain}"));
                let (label, symbol) = (&kernel.label, serde_json::to_string(&kernel.symbol)?);
                let (teams, threads) = (gain.best.teams, gain.best.threads);
                write!(
                    text,
                    "\n# {label}: {gain}\n[[kernel]]\nname = {symbol}\nteams = {teams}\nthreads = {threads}\n"
                )?;
                saving += share * gain.saving();
            }
            Ok(None) => tell("  no size beats the default by more than the noise"),
            Err(error) if tool_exec::stop_status().is_none() => {
                tell(format_args!("  not tuned: {error:#}"));
            }
            Err(error) if saving == 0.0 => return Err(error),
            Err(error) => {
                tell(format_args!("  {error:#}; the rest are not tuned"));
                break;
            }
        }
    }
    File::create_new(&output)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {name}, which was to hold:\n{text}"))?;
    tell(format_args!(
        "wrote {name}; with it, kernels should take {saving:.0}% less time"
    ));
    if machine::is_emulated() {
        tell(EMULATED_TIMES);
    }
    Ok(())
}

/// Has each of the command's processes write what `variable` asks for into `directory`, and lists
/// that.
fn run_command(
    options: &Options,
    directory: &Path,
    variable: &str,
    kernels: Option<&str>,
) -> Result<Vec<PathBuf>> {
    fs::create_dir(directory)?;
    let mut command = offloading_command(&options.command)?;
    for name in [
        "GCN_LAUNCH_SIZES",
        "GCN_TRACE",
        variables::DIRECTORY,
        variables::LAUNCH,
    ] {
        command.env_remove(name);
    }
    command.env(variable, literal_pattern(directory).join("%r-%p"));
    command.envs(kernels.map(|kernels| (variables::KERNEL, kernels)));
    let program = options.command[0].display();
    let status = finish(tool_exec::prepare(&mut command))?;
    ensure!(status.success(), "{program} ended with {status}");
    let entries = fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Uses the first process that launched the kernel.
fn tune(
    options: &Options,
    kernel: &Candidate,
    recordings: &[PathBuf],
    work: &Path,
) -> Result<Option<sweep::Gain>> {
    for path in recordings {
        let recording = Recording::open(path)?;
        for number in recording.numbers() {
            let launch = recording.launch(number)?;
            if launch.kernel == kernel.symbol {
                return sweep::run(path, &launch, options.repeat, &options.tolerance, work);
            }
        }
    }
    bail!("the second run did not record it")
}
