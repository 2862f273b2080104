//! `gcn-offload profile`: where a command's time on the GPU goes, and which copies are needless.

mod findings;
mod html;
mod listing;
mod report;
mod text;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use gcn_profile::Measurements;
use gcn_runtime::ProcessIdentity;
use gcn_runtime::settings::Environment;
use gcn_runtime::stdio;

use crate::run::offloading_command;
use crate::{NAME, OWN_FAILURE, json, report_files};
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
    let files = [("--json", &options.json), ("--html", &options.html)];
    report_files::check(files, own, &options.command[0])?;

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
            let (report, top) = (&report, options.top);
            stdio::complain(NAME, text::Text { report, top });
        }
        if let Err(error) = save(options, &report, own.of_rank(rank, is_only_rank)) {
            stdio::complain(NAME, format_args!("{error:#}"));
            status = OWN_FAILURE.into();
        }
    }
    Ok(status)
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
    if let Some(pattern) = &options.json {
        report_files::write(pattern, identity, json(report)?)?;
    }
    if let Some(pattern) = &options.html {
        report_files::write(pattern, identity, html::page(report).into_string())?;
    }
    Ok(())
}
