//! `cargo xtask test`: set-up, then every test.

mod hardware;

use std::process::Command;

use anyhow::Result;
use clap::Parser;

use crate::command::{Run, cargo};
use crate::paths::Cache;
use crate::snapshot::Snapshot;
use crate::{conformance, differential, package, progress, setup};

const EXAMPLE: &str = "\
Example:
  cargo xtask test doctor
  cargo xtask test --hardware -- --rounds 3";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Options {
    /// Run only the tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Run the end-to-end tests and the benchmark on this machine's GPU, and write a report
    #[arg(long)]
    hardware: bool,
    /// Run only the version matrix, under what `setup --snapshot` fetched
    #[arg(long, conflicts_with_all = ["hardware", "filters"])]
    snapshot: bool,
    /// Include the tests that fault, exhaust memory or spin, which could reset the GPU
    #[arg(long, requires = "hardware")]
    pub destructive: bool,
    /// Options for the benchmark, as in `cargo xtask bench`
    #[arg(last = true, requires = "hardware")]
    pub bench_options: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    if options.hardware {
        return hardware::run(options);
    }
    setup::everything()?;
    if options.snapshot {
        return under_snapshot();
    }
    progress::step("running the workspace's tests");
    cargo()
        .args(["test", "--workspace", "--"])
        .args(&options.filters)
        .run()?;
    if !options.filters.is_empty() {
        return Ok(());
    }
    progress::step("checking the packages");
    package::check::packages()?;
    progress::step("running a sample of GCC's test suites");
    let sample = conformance::Options::parse_from(["conformance", "--sample", "--strict"]);
    conformance::run(&sample)?;
    progress::step("running a sample of generated programs");
    differential::run(&differential::Options::parse_from([
        "differential",
        "--",
        "--strict",
    ]))?;
    with_engines()
}

/// Runs the end-to-end tests. Further arguments are for their harness.
fn end_to_end() -> Command {
    let mut command = cargo();
    command.args(["test", "--workspace", "--test", "e2e", "--"]);
    command
}

fn under_snapshot() -> Result<()> {
    let versions = Snapshot::of(&Cache::locate()?).versions()?;
    progress::step(format!("running the version matrix under {versions}"));
    end_to_end().args(["--ignored", "under_the_snapshot"]).run()
}

/// Repeats what copies the most with `GCN_COPY=engines`.
fn with_engines() -> Result<()> {
    const MODULES: [&str; 4] = ["host_side::", "offload::", "peer::", "queued::"];
    progress::step("repeating some of these with the copy engines");
    end_to_end()
        .args(MODULES)
        .env("GCN_COPY", "engines")
        .run()?;
    let sample =
        "conformance --sample --strict --engines --runtime ours --suite libgomp-12,libgomp-16";
    conformance::run(&conformance::Options::parse_from(sample.split(' ')))?;
    let programs = "differential --env GCN_COPY=engines -- --strict --latency 200";
    differential::run(&differential::Options::parse_from(programs.split(' ')))
}
