//! `cargo xtask emulator-speed --check`: what `gcn-offload check` adds to time and memory.

use std::path::Path;

use anyhow::Result;

use super::{Options, measure};
use crate::install;
use crate::paths::Cache;

/// The sizes of one element of each array in kernels.c, together.
const ELEMENT_BYTES: f64 = 40.0;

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
    Ok(())
}
