//! `gcn-offload replay`: recorded launches, without their program.

mod console;
mod entry;
mod list;
mod overrides;
mod placement;
mod save;
mod stage;
mod supervisor;
mod times;
mod verify;
mod worker;

use std::collections::HashSet;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::value_parser;
use gcn_recording::{LaunchRange, Recording};
use gcn_runtime::{KernelPattern, stdio};

use crate::{NAME, OWN_FAILURE};
use entry::{Catalogue, Entry};
pub use times::Trial;
pub use verify::Tolerance;

/// A kernel failed, differed from its recording, or cannot be replayed.
const FAILED: u8 = 1;

const AFTER_HELP: &str = "\
The exit status is 1 if a kernel fails, differs from the recording or cannot be replayed, and 125
if gcn-offload itself fails or the recording is damaged.

Examples:
  gcn-offload replay --verify --tolerance f64:1e-12 step500
  gcn-offload replay --teams 60,120,240 --threads 4,8,16 --repeat 5 step500";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// The recording
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    recording: PathBuf,

    /// Show what the recording holds, and run nothing
    #[arg(long, conflicts_with_all = ["device", "teams", "threads", "repeat", "verify", "save_output"])]
    list: bool,

    /// Functions or FILE:LINE of kernels, with * and ?, separated by commas [default: all]
    #[arg(long, value_name = "PATTERN")]
    kernel: Option<KernelPattern>,

    /// Which launches of each kernel, as numbered in the original run [default: all]
    #[arg(long, value_name = "RANGE")]
    launch: Option<LaunchRange>,

    /// Use this GPU [default: the first that can run the code]
    #[arg(long, value_name = "N")]
    device: Option<usize>,

    /// Numbers of teams (gangs) to try [default: as recorded]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    teams: Vec<u32>,

    /// Numbers of threads (workers) in each team to try [default: as recorded]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..=16))]
    threads: Vec<u32>,

    /// Run each launch size this many times, from the recorded memory each time
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    repeat: u32,

    /// Compare memory and output with the original run
    #[arg(long)]
    verify: bool,

    /// Let f32 or f64 data differ by this much, as in f64:1e-12; may be given for both
    #[arg(long, value_name = "TYPE:RELATIVE[:ABSOLUTE]", requires = "verify")]
    tolerance: Vec<Tolerance>,

    /// Write the resulting memory and output into a new or empty directory
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    save_output: Option<PathBuf>,

    /// Write the times to this file too, for `tune`
    #[arg(long, hide = true)]
    trials: Option<PathBuf>,

    /// Be the process that runs this launch
    #[arg(long, hide = true)]
    worker: Option<u32>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let recording = Recording::open(&options.recording)?;
    if let Some(number) = options.worker {
        return worker::run(options, &recording, recording.launch(number)?).map(ExitCode::from);
    }
    let mut catalogue = Catalogue::new(&recording);
    let chosen = check_and_choose(options, &mut catalogue)?;
    if options.list {
        return list::show(&mut catalogue, &chosen).map(|()| ExitCode::SUCCESS);
    }
    ensure!(
        !chosen.is_empty(),
        "{} holds no such launch; --list shows what it has",
        options.recording.display()
    );
    if let Some(directory) = &options.save_output {
        save::prepare(directory)?;
    }
    let mut worst = 0;
    for number in chosen {
        worst = worst.max(supervisor::run(&catalogue.entry(number)?)?);
        if worst == OWN_FAILURE {
            break;
        }
    }
    Ok(worst.into())
}

/// The numbers of the launches that were asked for, once all their data has proved intact.
fn check_and_choose(options: &Options, catalogue: &mut Catalogue<'_>) -> Result<Vec<u32>> {
    let recording = catalogue.recording;
    let (mut chosen, mut checked) = (Vec::new(), HashSet::new());
    let (pattern, range) = (options.kernel.as_ref(), options.launch.as_ref());
    for number in recording.numbers() {
        let Entry { launch, name } = catalogue.entry(number)?;
        if pattern.is_none_or(|pattern| pattern.matches(&name))
            && range.is_none_or(|range| range.contains(launch.occurrence))
        {
            recording.check(&launch, &mut checked)?;
            chosen.push(number);
        }
    }
    Ok(chosen)
}

/// Prints a line on standard output, in order with what kernels print there.
fn say(text: impl Display) -> Result<()> {
    stdio::flush();
    crate::print(&format!("{text}\n"))
}

fn warn(text: impl Display) {
    stdio::flush();
    stdio::complain(NAME, text);
}
