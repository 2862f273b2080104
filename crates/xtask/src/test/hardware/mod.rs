//! `cargo xtask test --hardware`: the end-to-end tests and the benchmark, on a real GPU.

mod machine;
mod suite;

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::command::Run;
use crate::paths::Cache;
use crate::test::Options;
use crate::{files, gpu, install, progress, setup, workspace};
use machine::Machine;
use suite::Suite;

pub fn run(options: &Options) -> Result<()> {
    if let Some(obstacle) = gpu::obstacle() {
        bail!(
            "--hardware needs an AMD GPU, and there is none to use: {obstacle}. \
             `gcn-offload doctor` says more; `cargo xtask test` needs no GPU"
        );
    }
    setup::everything()?;
    let prefix = install::stage()?;
    let machine = Machine::examine(&prefix, &Cache::locate()?)?;

    // Written after each part, so that something is left if the GPU takes the machine down.
    let path = workspace::target_dir()?.join("hardware-report.md");
    let mut report = String::new();
    let mut add = |section: &str| {
        report += section;
        files::write(&path, &report, files::DATA)
    };
    progress::step(format!("writing {}", path.display()));
    add(&machine.report())?;

    let suite = Suite::select(options, &machine)?;
    add(&suite.report_omissions())?;
    let tests = suite.run(&prefix, &machine, &mut add);
    if let Err(error) = &tests {
        add(&format!("\n**{error:#}**\n"))?;
    }

    let benchmark = benchmark(options, &prefix, &machine, &mut add);
    if let Err(error) = &benchmark {
        add(&format!("\n**{error:#}**\n"))?;
    }
    println!("The report is in {}.", path.display());
    tests.and(benchmark)
}

fn benchmark(
    options: &Options,
    prefix: &Path,
    machine: &Machine,
    add: &mut impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    add("\n## Benchmark\n\n")?;
    let releases = [12, 16].into_iter().filter(|&gcc| machine.can_build(gcc));
    let releases: Vec<_> = releases.map(|gcc| gcc.to_string()).collect();
    ensure!(!releases.is_empty(), "no compiler for the benchmark");
    let results = tempfile::NamedTempFile::new()?;
    let outcome = Command::new(env::current_exe()?)
        .args(["bench", "--gcc", &releases.join(",")])
        .args(["--march", &machine.march])
        .arg("--prefix")
        .arg(prefix)
        .arg("--report")
        .arg(results.path())
        .args(&options.bench_options)
        .run();
    add(&files::read_lossy(results.path())?)?;
    outcome
}
