//! `cargo xtask emulator-speed --check`: what `gcn-offload check` adds to time and memory.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Options, measure};
use crate::bench::build::{Builder, Compiler, Program};
use crate::command::Run;
use crate::gcc::Gcc;
use crate::paths::Cache;
use crate::{files, install, workspace};

/// The sizes of one element of each array in kernels.c, together.
const ELEMENT_BYTES: f64 = 40.0;

/// Each runs for long enough that its start counts for little.
const APPLICATIONS: [(&str, Program, [&str; 2]); 3] = [
    ("solver", Program::Solver, ["check", "20"]),
    ("stencil", Program::Stencil, ["check", "20"]),
    ("stream", Program::Stream, ["placement", "2097152"]),
];

pub fn run(options: &Options, cache: &Cache, directory: &Path) -> Result<()> {
    let prefix = install::stage()?;
    let side = |verb: &str| {
        let tool = prefix.join("bin/gcn-offload").into();
        let words = vec!["--".into(), tool, verb.into(), "--".into()];
        (prefix.join("bin/gcn-emu"), words)
    };
    let best = measure(options, cache, directory, &["run", "check"].map(side))?;
    let data = ELEMENT_BYTES * options.side.parse::<f64>()?.powi(2);
    println!(
        "Checked against plain: CPU time, and the extra peak memory so far for each byte mapped:"
    );
    for ((gcc, kernel), samples) in best {
        if let [Some(plain), Some(checked)] = samples {
            let time = checked.seconds / plain.seconds;
            let memory = (checked.peak_bytes - plain.peak_bytes) / data;
            println!("{gcc}  {kernel:<12}{time:>5.1} times{memory:>6.1} bytes");
        }
    }
    if options.kernels.is_empty() {
        time_applications(options, cache, &prefix)?;
    }
    Ok(())
}

fn time_applications(options: &Options, cache: &Cache, prefix: &Path) -> Result<()> {
    let directory = workspace::target_dir()?.join("bench");
    let _lock = files::lock(&directory.join("lock"))?;
    println!("The benchmark's programs, from start to end:");
    for (gcc, march) in [(Gcc::V12, "gfx906"), (Gcc::V16, "gfx90a")] {
        let builder = Builder::new(cache, gcc, march, &directory);
        for (name, program, arguments) in APPLICATIONS {
            builder.build(program, Compiler::Gcc)?;
            let mut best = [Duration::MAX; 2];
            for _ in 0..options.runs {
                for (task, best) in ["run", "check"].into_iter().zip(&mut best) {
                    let mut command = gcc.system().command(cache, prefix.join("bin/gcn-emu"));
                    command.args(["--arch", march, "--"]);
                    command
                        .arg(prefix.join("bin/gcn-offload"))
                        .args([task, "--"]);
                    command
                        .arg(builder.path(program, Compiler::Gcc))
                        .args(arguments);
                    let start = Instant::now();
                    command.read()?;
                    *best = start.elapsed().min(*best);
                }
            }
            println!(
                "{gcc}  {name:<12}{:>5.1} times",
                best[1].div_duration_f64(best[0])
            );
        }
    }
    Ok(())
}
