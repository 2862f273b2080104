//! `cargo xtask fuzz`: runs the targets of `crates/fuzz` under libFuzzer.
//!
//! It builds them as `cargo fuzz --sanitizer none` does, which a stable compiler can.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::command::{Run, cargo};
use crate::{files, paths, progress, workspace};

/// Naming the target keeps the instrumentation out of build scripts.
const TRIPLE: &str = "x86_64-unknown-linux-gnu";
const RUSTFLAGS: &str = "--cfg fuzzing -Cdebug-assertions -Coverflow-checks \
    -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask fuzz image --seconds 600")]
pub struct Options {
    /// Names from crates/fuzz/fuzz_targets [default: all]
    targets: Vec<String>,
    /// How long to run each
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

pub fn run(options: &Options) -> Result<()> {
    let source = paths::workspace().join("crates/fuzz");
    let work = workspace::target_dir()?.join("fuzz");
    let targets = match options.targets.is_empty() {
        true => all_targets(&source)?,
        false => options.targets.clone(),
    };
    cargo()
        .args([
            "build",
            "--release",
            "--package=fuzz",
            "--features=libfuzzer",
        ])
        .args(targets.iter().map(|target| format!("--bin={target}")))
        .args(["--target", TRIPLE, "--target-dir"])
        .arg(&work)
        .env("RUSTFLAGS", RUSTFLAGS)
        .run()?;

    let mut failed = Vec::new();
    for target in &targets {
        let (grown, found) = (work.join("corpus").join(target), work.join("found"));
        files::create_dir(&grown)?;
        files::create_dir(&found)?;
        progress::step(format!("fuzzing {target} for {} s", options.seconds));
        let outcome = Command::new(work.join(TRIPLE).join("release").join(target))
            .arg(format!("-max_total_time={}", options.seconds))
            .arg(format!("-artifact_prefix={}/{target}-", found.display()))
            .args([
                "-timeout=30",
                "-verbosity=0",
                "-print_funcs=0",
                "-print_final_stats=1",
            ])
            .args([grown, source.join("corpus").join(target)])
            .run();
        if let Err(error) = outcome {
            progress::step(error);
            failed.push(target.as_str());
        }
    }
    ensure!(
        failed.is_empty(),
        "these targets failed: {}; once the fault is fixed, keep its input in crates/fuzz/corpus",
        failed.join(", ")
    );
    Ok(())
}

fn all_targets(source: &Path) -> Result<Vec<String>> {
    let names = files::entries(&source.join("fuzz_targets"))?;
    let targets = names.iter().filter_map(|name| name.strip_suffix(".rs"));
    Ok(targets.map(str::to_owned).collect())
}
