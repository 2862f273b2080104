//! Which kernels take the time, by the traces of a run.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

const MOST_KERNELS: usize = 10;
const LEAST_SHARE: f64 = 0.02;

/// A kernel that is worth tuning.
pub struct Candidate {
    pub symbol: String,
    pub label: String,
    /// Of all kernels' time.
    pub share: f64,
}

/// A trace's event for a kernel that has ended.
#[derive(Deserialize)]
struct Slice {
    name: String,
    dur: f64,
    args: Arguments,
}

#[derive(Deserialize)]
struct Arguments {
    symbol: String,
}

/// The costliest comes first.
pub fn costliest(traces: &[PathBuf]) -> Result<Vec<Candidate>> {
    let mut kernels = BTreeMap::<String, (String, f64)>::new();
    for path in traces {
        let unreadable = || format!("cannot read {}", path.display());
        // The plugin gives each event a line, so a trace need not fit in memory.
        for line in BufReader::new(File::open(path).with_context(unreadable)?).lines() {
            let line = line.with_context(unreadable)?;
            if let Ok(Slice { name, dur, args }) = serde_json::from_str(line.trim_matches(',')) {
                kernels.entry(args.symbol).or_insert((name, 0.0)).1 += dur;
            }
        }
    }
    let total: f64 = kernels.values().map(|(_, time)| time).sum();
    let mut costs = Vec::from_iter(
        kernels
            .into_iter()
            .map(|(symbol, (label, time))| Candidate {
                symbol,
                label,
                share: time / total.max(f64::MIN_POSITIVE),
            }),
    );
    costs.sort_by(|a, b| b.share.total_cmp(&a.share));
    let worthy = costs.iter().filter(|it| it.share >= LEAST_SHARE).count();
    costs.truncate(worthy.clamp(1, MOST_KERNELS));
    Ok(costs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_add_up_over_processes_and_cheap_kernels_are_left() {
        let home = tempfile::tempdir().unwrap();
        let trace = |file: &str, slices: &[(&str, u32)]| {
            let slice = |(name, dur): &(&str, u32)| {
                format!(r#"{{"name":"{name}","dur":{dur},"args":{{"symbol":"{name}.0"}}}},"#)
            };
            let copy = r#"{"name":"host to device","dur":9000,"args":{"bytes":8}}"#;
            let (path, lines) = (
                home.path().join(file),
                Vec::from_iter(slices.iter().map(slice)),
            );
            std::fs::write(
                &path,
                format!("{{\"traceEvents\":[\n{}\n{copy}\n]}}", lines.join("\n")),
            )
            .unwrap();
            path
        };
        let traces = [
            trace("0", &[("a", 39), ("b", 30), ("c", 1)]),
            trace("1", &[("b", 30)]),
        ];
        let costs = costliest(&traces).unwrap();
        let found = Vec::from_iter(costs.iter().map(|it| (&*it.symbol, it.share)));
        assert_eq!(found, [("b.0", 0.6), ("a.0", 0.39)]);
    }
}
