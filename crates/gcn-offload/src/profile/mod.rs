//! `gcn-offload profile`: where a command's time on the GPU goes, and which copies are needless.

mod findings;
mod html;
mod listing;
mod report;
mod text;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gcn_profile::Measurements;
use gcn_runtime::ProcessIdentity;
use gcn_runtime::settings::Environment;
use gcn_runtime::stdio::{self, Standard};

use crate::run::offloading_command;
use crate::{NAME, OWN_FAILURE};
use report::Report;

const AFTER_HELP: &str = "\
The report goes to standard error when the command has ended. The output and the exit status are the
command's. Compile and link with -g to see lines and the names of local variables.

Each MPI rank gets its own report and files: %r in FILE stands for the rank, which otherwise goes
before the extension. On several nodes, put this command after mpirun or srun.

Example:
  gcn-offload profile --html report.html -- ./model short.nml";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// Also write the whole report as JSON
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    json: Option<PathBuf>,

    /// Also write it as one page for a browser, with the source
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    html: Option<PathBuf>,

    /// Print this many rows of each table
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,

    /// The command to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let own = ProcessIdentity::read(&Environment::of_process());
    let files = [&options.json, &options.html].map(|it| it.as_ref().map(|it| own.output_path(it)));
    ensure!(
        files[0].is_none() || files[0] != files[1],
        "--json and --html name the same file"
    );
    // The job has not begun, so nothing is lost by refusing.
    files
        .iter()
        .flatten()
        .try_for_each(|it| check_writable(it))?;

    let directory = tempfile::Builder::new().prefix("gcn-profile-").tempdir();
    let directory = directory.context("cannot make a temporary directory")?;
    let mut command = offloading_command(&options.command)?;
    command.env(gcn_profile::DIRECTORY, path::absolute(directory.path())?);
    let mut status = match tool_exec::run(NAME, &mut command) {
        Ok(status) => status,
        Err(not_started) => return Ok(not_started),
    };

    let mut ranks = read_ranks(directory.path())?;
    if ranks.is_empty() {
        let advice = format!("`{NAME} doctor PROGRAM` may say why");
        stdio::complain(
            NAME,
            format_args!("the command used no GPU with this plugin; {advice}"),
        );
        // A file from an earlier run must not pass for this one's.
        ranks.insert(own.rank, Measurements::default());
    }
    let is_only_rank = ranks.len() == 1;
    for (rank, measurements) in ranks {
        let report = Report::new(&options.command, rank, measurements);
        if !report.is_empty() {
            stdio::complain(NAME, text::Text(&report, options.top));
        }
        if let Err(error) = save(options, &report, own.of_rank(rank, is_only_rank)) {
            stdio::complain(NAME, format_args!("{error:#}"));
            status = OWN_FAILURE.into();
        }
    }
    Ok(status)
}

/// Leaves the file as it is.
fn check_writable(path: &Path) -> Result<()> {
    let is_new = path.symlink_metadata().is_err();
    if let Some(stream) = Standard::stored_at(path) {
        anyhow::bail!(
            "{} is the command's {stream}; give the report a file of its own",
            path.display()
        );
    }
    let opened = OpenOptions::new().append(true).create(true).open(path);
    opened.with_context(|| format!("cannot write {}", path.display()))?;
    if is_new {
        // Another rank may have come first.
        let _ = fs::remove_file(path);
    }
    Ok(())
}

/// The devices of a rank are added up, and so are the processes of a script.
fn read_ranks(directory: &Path) -> Result<BTreeMap<Option<u32>, Measurements>> {
    let mut ranks = BTreeMap::<_, Measurements>::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == "json") {
            let read = || anyhow::Ok(serde_json::from_slice::<Measurements>(&fs::read(&path)?)?);
            let measurements = read().with_context(|| format!("cannot read {}", path.display()))?;
            *ranks.entry(measurements.rank).or_default() += measurements;
        }
    }
    Ok(ranks)
}

fn save(options: &Options, report: &Report, identity: ProcessIdentity) -> Result<()> {
    let write = |pattern: &Path, text: String| {
        let path = identity.output_path(pattern);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    };
    if let Some(pattern) = &options.json {
        write(pattern, serde_json::to_string_pretty(report)? + "\n")?;
    }
    if let Some(pattern) = &options.html {
        write(pattern, html::page(report).into_string())?;
    }
    Ok(())
}
