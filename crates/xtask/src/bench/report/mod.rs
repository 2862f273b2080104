//! The report, in Markdown.

mod cells;
mod section;
mod table;

use std::fs;

use self::section::Section;
use super::device::Device;
use super::rows::Row;
use super::runs::Results;
use crate::command::cores;
use crate::gcc::Gcc;

pub fn heading(device: &Device, rounds: u32) -> String {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let (processors, load) = (read("/proc/cpuinfo"), read("/proc/loadavg"));
    let model = processors
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "))
        .map_or("an unknown processor", |(_, model)| model);
    format!(
        "# Offloading benchmark\n\n\
         - Device: {}\n\
         - Host: {} cores of {model}, with a load average of {} at the start.\n\
         - Times: per operation, the median of up to {rounds} processes ± half the interquartile \
         range.\n\
         - Engines: our plugin with `GCN_COPY=engines`.\n\
         - Calls: requests to the driver per operation, apart from event waits and wakes.\n",
        device.description(),
        cores(),
        load.split(' ').next().unwrap_or_default(),
    )
}

/// All that was measured with one GCC.
pub fn section(gcc: Gcc, rows: &[Row], device: &Device, results: &Results) -> String {
    let mut section = Section::new(device, results);
    for row in rows {
        section.add(row);
    }
    format!("\n## {gcc}, {}\n\n{}", device.isa(gcc), section.into_text())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::jobs::{Job, Method, Subject, jobs};
    use crate::bench::rows::select;
    use crate::bench::runs::{Runs, Sample};

    /// The report on one row, where `value` gives each job's `figures`. `None` is a crash.
    fn report(
        row: &str,
        device: &Device,
        figures: &[&str],
        value: impl Fn(Job) -> Option<f64>,
    ) -> String {
        let rows = select(&[row.into()]);
        let results = jobs(rows[0].kind, device).into_iter().map(|job| {
            let mut runs = Runs::default();
            match value(job) {
                Some(value) => {
                    let figures = figures.iter().map(|&name| (name.into(), value));
                    runs.samples.push(Sample::from_iter(figures));
                }
                None => runs.failures.push("signal: 11".into()),
            }
            (job, runs)
        });
        let text = section(Gcc::V16, &rows, device, &results.collect());
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn emulator() -> Device {
        let because = String::new();
        Device::Emulator { because }
    }

    fn hardware() -> Device {
        let isa = "gfx90a".into();
        Device::Hardware { isa }
    }

    #[test]
    fn each_runtime_has_its_counts_and_both_times() {
        let figures = ["round_trips", "device_operations", "seconds"];
        let text = report("trips-nowait", &emulator(), &figures, |job| {
            Some(match (job.method, job.subject) {
                (Method::Count, Subject::Engines) => 0.025,
                (Method::Count, _) => 2.0,
                (Method::PROMPT, _) => 5e-6,
                _ => 25e-6,
            })
        });
        for cells in [
            "| 2 (2) | 0.025 (0.025) | 2 (2) | 2 (2) |",
            "regions | 5.00 µs",
            "regions | 25.0 µs",
        ] {
            assert!(text.contains(cells), "{text}");
        }
    }

    #[test]
    fn a_gpu_gets_one_time_and_no_counts() {
        let text = report("solver", &hardware(), &["seconds"], |_| Some(1e-3));
        assert!(
            text.contains("| Time | Ours | Engines | GCC's | LLVM |"),
            "{text}"
        );
        assert!(
            !text.contains("latency") && !text.contains("Round trips"),
            "{text}"
        );
    }

    #[test]
    fn a_failed_check_is_not_reported_as_passed() {
        let text = report("solver", &emulator(), &["error"], |job| {
            (job != Job::check(job.case.program, Subject::Engines)).then_some(0.0)
        });
        assert!(
            text.contains("right with our plugin, GCC's plugin, LLVM."),
            "{text}"
        );
        assert!(text.contains("runs failed with `GCN_COPY"), "{text}");
    }

    #[test]
    fn crashes_are_counted_and_give_no_ratio() {
        let text = report("async", &emulator(), &["seconds"], |job| {
            (job.subject != Subject::Theirs).then_some(5e-6)
        });
        assert!(text.contains("| 5.00 µs ±0% | 5.00 µs ±0% |"), "{text}");
        assert!(!text.contains("Ours/GCC's"), "{text}");
        let note = "1 of 1 runs failed with GCC's plugin";
        assert!(text.contains(note), "{text}");
    }

    #[test]
    fn a_gpu_gets_bandwidths() {
        let text = report("stream", &hardware(), &["triad"], |job| {
            Some(if job.subject == Subject::Ours {
                900e9
            } else {
                450e9
            })
        });
        assert!(
            text.contains("| triad | 900 ±0% | 450 ±0% | 2.00 |"),
            "{text}"
        );
    }
}
