//! The report, in Markdown.

use std::fs;

use super::device::Device;
use super::rows::{Kind, Row, STREAM_KERNELS};
use super::runs::Runs;
use super::statistics::{Ratio, Summary, Verdict};
use super::table::{Table, duration, significant};
use super::{Results, jobs};
use crate::command::cores;
use crate::gcc::Gcc;

/// The most of a core that a waiting thread may use.
const WAITING_CEILING: f64 = 0.05;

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
         - Times: per operation, the median of {rounds} processes ± half the interquartile range.\n\
         - Calls: requests to the driver per operation, apart from event waits and wakes.\n",
        device.description(),
        cores(),
        load.split(' ').next().unwrap_or_default(),
    )
}

/// All that was measured with one compiler.
pub fn section(gcc: Gcc, rows: &[Row], device: &Device, results: &Results) -> String {
    let mut section = Section::new(gcc, matches!(device, Device::Hardware { .. }));
    for row in rows {
        let jobs = jobs(row.kind, device);
        let runs: Vec<&Runs> = jobs.iter().map(|job| &results[job]).collect();
        section.add(row, &runs);
        for (job, runs) in jobs.iter().zip(runs) {
            if let Some(first) = runs.failures.first() {
                let (failed, all) = (runs.failures.len(), runs.count());
                section.notes.push(format!(
                    "{}: {failed} of {all} runs failed with {} (first: {first}).",
                    row.title, job.subject
                ));
            }
        }
    }
    format!("\n## {gcc}, {}\n\n{}", device.isa(gcc), section.into_text())
}

struct Section {
    gcc: Gcc,
    on_hardware: bool,
    costs: Table,
    scaling: Table,
    stream: Table,
    notes: Vec<String>,
}

impl Section {
    fn new(gcc: Gcc, on_hardware: bool) -> Self {
        let stream: &[_] = if on_hardware {
            &["STREAM, GB/s", "Ours", "GCC's", "Ratio"]
        } else {
            &[
                "STREAM, array accesses",
                "Ours: VRAM",
                "Ours: host",
                "GCC's: VRAM",
                "GCC's: host",
            ]
        };
        Self {
            gcc,
            on_hardware,
            costs: Table::new(&[
                "Operation",
                "Ours",
                "GCC's",
                "Ratio",
                "Ceiling",
                "Floor",
                "Ours/floor",
                "Calls: ours, GCC's",
            ]),
            scaling: Table::new(&["Scaling", "At a tenth", "In full", "Ratio"]),
            stream: Table::new(stream),
            notes: Vec::new(),
        }
    }

    /// `runs` are in the order of [`jobs`].
    fn add(&mut self, row: &Row, runs: &[&Runs]) {
        let title = row.title;
        match (row.kind, runs) {
            (Kind::Cost { ceilings, .. }, [ours, theirs, floor @ ..]) => {
                let floor = floor.first().and_then(|runs| runs.summary("seconds"));
                self.add_cost(title, ceilings.of(self.gcc), ours, theirs, floor);
            }
            (Kind::Scaling { .. }, [tenth, full]) => {
                let [tenth, full] = [tenth, full].map(|runs| runs.summary("seconds"));
                let growth = quotient(ratio(full, tenth));
                self.scaling
                    .push([title.into(), time(tenth), time(full), growth]);
            }
            (Kind::Memory(_), [ours]) => self.add_memory(title, ours),
            (Kind::Waiting(_), [ours, theirs]) => self.add_waiting(title, ours, theirs),
            (Kind::Stream { .. }, [ours, theirs]) => self.add_stream(ours, theirs),
            _ => {
                let note = format!("{title}: left out, as it needs a device that runs kernels.");
                self.notes.push(note);
            }
        }
    }

    fn add_cost(
        &mut self,
        title: &str,
        ceiling: f64,
        ours: &Runs,
        theirs: &Runs,
        floor: Option<Summary>,
    ) {
        let calls = [ours, theirs].map(|runs| count(runs.summary("calls")));
        let [ours, theirs] = [ours, theirs].map(|runs| runs.summary("seconds"));
        let verdict = match ratio(ours, theirs).map(|ratio| ratio.against(ceiling)) {
            // The ceilings are on the host's share, which a real GPU's own time would dilute.
            _ if self.on_hardware => "-".into(),
            None => format!("{ceiling}"),
            Some(Verdict::Met) => format!("{ceiling} met"),
            Some(Verdict::WithinNoise) => format!("{ceiling} within noise"),
            Some(Verdict::Missed) => format!("{ceiling} MISSED"),
        };
        let least = ratio(floor, theirs).filter(|_| !self.on_hardware);
        if let Some(least) = least.filter(|least| least.against(ceiling) == Verdict::Missed) {
            self.notes.push(format!(
                "{title}: the ceiling lies below the floor, whose own ratio is {}.",
                significant(least.value)
            ));
        }
        self.costs.push([
            title.into(),
            time(ours),
            time(theirs),
            quotient(ratio(ours, theirs)),
            verdict,
            time(floor),
            quotient(ratio(ours, floor)),
            calls.join(", "),
        ]);
    }

    fn add_memory(&mut self, title: &str, ours: &Runs) {
        let kib = |figure| {
            cell(ours.summary(figure), |bytes| {
                format!("{:.0}", bytes.median / 1024.0)
            })
        };
        self.notes.push(format!(
            "{title}: {} KiB after a tenth of them and {} KiB after all, \
             with {} driver calls between.",
            kib("resident_before"),
            kib("resident_after"),
            count(ours.summary("calls"))
        ));
    }

    fn add_waiting(&mut self, title: &str, ours: &Runs, theirs: &Runs) {
        let [ours, theirs] = [ours, theirs].map(|runs| runs.summary("share"));
        let percent = |share| {
            cell(share, |share: Summary| {
                format!("{:.1}%", share.median * 100.0)
            })
        };
        let verdict = cell(ours, |share| {
            let met = share.median < WAITING_CEILING;
            if met { "met" } else { "MISSED" }.into()
        });
        self.notes.push(format!(
            "{title}: {} with ours and {} with GCC's; ceiling {}% {verdict}.",
            percent(ours),
            percent(theirs),
            WAITING_CEILING * 100.0
        ));
    }

    fn add_stream(&mut self, ours: &Runs, theirs: &Runs) {
        for kernel in STREAM_KERNELS {
            let mut cells = vec![kernel.to_owned()];
            if self.on_hardware {
                let [ours, theirs] = [ours, theirs].map(|runs| runs.summary(kernel));
                let gigabytes = |bytes| significant(bytes / 1e9);
                cells.extend([ours, theirs].map(|rate| with_spread(rate, gigabytes)));
                cells.push(quotient(ratio(ours, theirs)));
            } else {
                for runs in [ours, theirs] {
                    let accesses = |place| count(runs.summary(&format!("{kernel}_{place}")));
                    cells.extend(["vram", "host"].map(accesses));
                }
            }
            self.stream.push(cells);
        }
    }

    fn into_text(self) -> String {
        let tables = [self.costs, self.scaling, self.stream];
        let filled = tables.iter().filter(|table| !table.is_empty());
        let mut parts: Vec<_> = filled.map(Table::to_string).collect();
        if !self.notes.is_empty() {
            parts.push(format!("- {}\n", self.notes.join("\n- ")));
        }
        parts.join("\n")
    }
}

fn ratio(above: Option<Summary>, below: Option<Summary>) -> Option<Ratio> {
    Some(above?.over(below?))
}

/// A figure is missing if the row has none, or if every run failed.
fn cell<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| "-".into(), show)
}

fn with_spread(figure: Option<Summary>, show: impl FnOnce(f64) -> String) -> String {
    cell(figure, |figure| {
        format!("{} ±{:.0}%", show(figure.median), figure.spread * 100.0)
    })
}

fn time(seconds: Option<Summary>) -> String {
    with_spread(seconds, duration)
}

fn quotient(ratio: Option<Ratio>) -> String {
    cell(ratio, |ratio| significant(ratio.value))
}

fn count(figure: Option<Summary>) -> String {
    cell(figure, |figure| {
        ((figure.median * 100.0).round() / 100.0).to_string()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::rows::ROWS;
    use crate::bench::runs::Sample;

    /// The report on one row, from one figure for each of its jobs. `None` is a crash.
    fn report(row: &str, device: &Device, figure: &str, values: &[Option<f64>]) -> String {
        let row = *ROWS.iter().find(|each| each.name == row).unwrap();
        let runs = values.iter().map(|value| {
            let mut runs = Runs::default();
            match *value {
                Some(value) => runs.samples.push(Sample::from([(figure.into(), value)])),
                None => runs.failures.push("signal: 11".into()),
            }
            runs
        });
        let results = jobs(row.kind, device).into_iter().zip(runs).collect();
        let text = section(Gcc::V16, &[row], device, &results);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn emulator() -> Device {
        let because = String::new();
        Device::Emulator { because }
    }

    #[test]
    fn a_ceiling_below_the_floor_is_missed_and_explained() {
        let times = [6e-6, 10e-6, 5e-6].map(Some);
        let text = report("upload-small", &emulator(), "seconds", &times);
        let cells = "| 0.600 | 0.4 MISSED | 5.00 µs ±0% | 1.20 |";
        assert!(text.contains(cells), "{text}");
        assert!(text.contains("whose own ratio is 0.500"), "{text}");
    }

    #[test]
    fn crashes_are_counted_and_give_no_verdict() {
        let times = [Some(5e-6), None, Some(4e-6)];
        let text = report("async", &emulator(), "seconds", &times);
        assert!(text.contains("| 5.00 µs ±0% | - | - | 0.8 |"), "{text}");
        let note = "1 of 1 runs failed with GCC's plugin";
        assert!(text.contains(note), "{text}");
    }

    #[test]
    fn a_gpu_gets_bandwidths() {
        let isa = "gfx90a".into();
        let rates = [900e9, 450e9].map(Some);
        let text = report("stream", &Device::Hardware { isa }, "triad", &rates);
        assert!(
            text.contains("| triad | 900 ±0% | 450 ±0% | 2.00 |"),
            "{text}"
        );
    }
}
