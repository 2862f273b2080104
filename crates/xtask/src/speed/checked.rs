//! `cargo xtask emulator-speed --check`: what `gcn-offload check` adds to time and memory.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{BUILDS, Best, Options, build_kernels, keep_best};
use crate::command::Run;
use crate::install;
use crate::paths::Cache;

/// The sizes of one element of each array in kernels.c, together.
const ELEMENT_BYTES: f64 = 40.0;

pub fn run(options: &Options, cache: &Cache, directory: &Path) -> Result<()> {
    let prefix = install::stage()?;
    let mut best = Best::new();
    for (gcc, arch, model) in BUILDS {
        let program = build_kernels(options, cache, directory, (gcc, arch, model))?;
        for (column, verb) in (0..options.runs).flat_map(|_| ["run", "check"].iter().enumerate()) {
            let output = (gcc.system().command(cache, prefix.join("bin/gcn-emu")))
                .args(["--arch", arch, "--"])
                .arg(prefix.join("bin/gcn-offload"))
                .args([verb, "--"])
                .arg(&program)
                .args(&options.kernels)
                .env("OMP_WAIT_POLICY", "passive")
                .env_remove("LD_LIBRARY_PATH")
                .read()?;
            keep_best(&mut best, gcc, column, &output)?;
        }
    }
    ensure!(!best.is_empty(), "there is no such kernel in kernels.c");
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
    Ok(())
}
