//! Compares the stack bounds that we prove with the depths that the emulator measures.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::command::Run;
use crate::files;

/// A line of `gcn-emu --stack-report`.
#[derive(Deserialize)]
struct Depth {
    kernel: String,
    stack_bytes: u64,
}

/// Checks a run of `program` that left `report`, with the tools beside `emulator`. Fails if a
/// kernel went beyond its proved bound.
pub fn check(emulator: &Path, program: &Path, report: &Path) -> Result<()> {
    let mut listing = Command::new(emulator.with_file_name("gcn-offload"));
    let listing = listing.arg("stacks").arg(program).read()?;
    compare(&listing, &files::read_lossy(report)?)
}

fn compare(listing: &str, report: &str) -> Result<()> {
    let mut bounds = HashMap::new();
    for line in listing.lines() {
        let [bytes, kind, kernel] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            anyhow::bail!("cannot read {line:?} from `gcn-offload stacks`");
        };
        bounds.insert(kernel, (kind == "proved").then_some(bytes.parse::<u64>()?));
    }
    let mut depths = HashMap::new();
    for line in report.lines() {
        let depth: Depth = serde_json::from_str(line)?;
        let deepest = depths.entry(depth.kernel).or_default();
        *deepest = depth.stack_bytes.max(*deepest);
    }
    ensure!(!depths.is_empty(), "has no measured stack");

    for (kernel, depth) in depths {
        let bound = bounds.get(&*kernel);
        let bound = bound.with_context(|| format!("runs {kernel}, which is not in its code"))?;
        if let Some(bound) = *bound {
            ensure!(
                depth <= bound,
                "takes {depth} bytes of stack in {kernel}, whose proved bound is {bound}"
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::compare;

    const LISTING: &str = "      100  proved   a\n       50  guarded  b\n";

    fn depth(kernel: &str, bytes: u64) -> String {
        format!("{{\"kernel\":\"{kernel}\",\"stack_bytes\":{bytes},\"wave\":0}}\n")
    }

    #[test]
    fn only_a_proved_bound_must_hold() {
        let within = depth("a", 100) + &depth("a", 7) + &depth("b", 9000);
        compare(LISTING, &within).unwrap();
        let beyond = compare(LISTING, &(depth("a", 101) + &within)).unwrap_err();
        assert!(beyond.to_string().contains("101 bytes of stack in a"));
    }

    #[test]
    fn a_comparison_of_nothing_fails() {
        assert!(compare(LISTING, "").is_err());
        assert!(compare(LISTING, &depth("c", 1)).is_err());
    }
}
