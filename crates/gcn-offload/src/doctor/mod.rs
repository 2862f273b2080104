//! `gcn-offload doctor`: what a program would find on this machine, and what is wrong with it.
//!
//! Each module examines one part, and adds what it finds amiss to the [`Problems`]. The program
//! under examination is read, never run.

mod driver;
mod gpus;
mod libraries;
mod problems;
mod program;
mod settings;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use self::problems::Problems;
use crate::compilers;
use crate::loader::Object;

const AFTER_HELP: &str = "\
The exit status is 0 if offloading can work, 1 if an error was found, and 125 if PROGRAM cannot be
examined. Warnings leave it 0.

Example:
  gcn-offload doctor ./saxpy
  gcn-emu --arch gfx90a -- gcn-offload doctor --json";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// Print one JSON object, for scripts
    #[arg(long)]
    json: bool,

    /// An executable or shared library whose device code is to be checked too
    program: Option<PathBuf>,
}

/// All the findings. The names of the fields, here and below, are those of `--json`.
#[derive(Serialize)]
struct Report {
    version: &'static str,
    ok: bool,
    rocr: Option<gpus::Rocr>,
    libgomp: Option<libraries::Libgomp>,
    plugin: Option<libraries::Plugin>,
    compilers: Vec<compilers::Compiler>,
    gpus: Vec<gpus::Gpu>,
    program: Option<program::Program>,
    problems: Problems,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let program = options
        .program
        .as_deref()
        .map(crate::program::open)
        .transpose()?;
    let report = examine(program.as_ref())?;
    let output = match options.json {
        true => crate::json(&report)?,
        false => report.to_string(),
    };
    crate::print(&output)?;
    Ok(ExitCode::from(u8::from(!report.ok)))
}

fn examine(program: Option<&Object>) -> Result<Report> {
    let mut problems = Problems::default();
    let settings = settings::read(&mut problems);
    let compilers = compilers::find();
    let (rocr, system) = gpus::discover(&settings.runtime, program, &mut problems)?;
    system
        .iter()
        .for_each(|it| settings::check_against(it, &mut problems));
    let devices = system.as_ref().map_or(&[][..], |system| &system.gpus);
    let gpus = gpus::describe(devices, &compilers, &mut problems);

    let needed = program.map(Object::dependencies).transpose()?;
    let needed = needed.unwrap_or_default();
    // A bare GPU program runs under gcn-run, with neither libgomp nor a plugin.
    let (libgomp, plugin) = match program {
        Some(program) if program.is_device_code() => (None, None),
        _ => libraries::examine(program, &needed, &mut problems)?,
    };
    let program = program.map(|file| program::examine(file, &needed, devices, &mut problems));
    Ok(Report {
        version: env!("CARGO_PKG_VERSION"),
        ok: !problems.has_errors(),
        rocr,
        libgomp,
        plugin,
        compilers,
        gpus,
        program,
        problems,
    })
}
