//! The tables and notes that the rows fill.

use super::cells::{cell, count, ratio, time, with_spread};
use super::table::{Table, significant};
use crate::bench::device::Device;
use crate::bench::jobs::{Job, Method, Subject, faults_with_gccs_plugin, jobs};
use crate::bench::rows::{Case, Kind, Row, STREAM_KERNELS};
use crate::bench::runs::Results;
use crate::bench::statistics::Summary;

pub struct Section<'a> {
    device: &'a Device,
    results: &'a Results,
    round_trips: Table,
    prompt: Table,
    delayed: Table,
    costs: Table,
    scaling: Table,
    waiting: Table,
    stream: Table,
    notes: Vec<String>,
}

impl<'a> Section<'a> {
    pub fn new(device: &'a Device, results: &'a Results) -> Self {
        // The columns follow `Subject::RUNTIMES`.
        let by_runtime = |title, more: &[&str]| {
            Table::new(&[&[title, "Ours", "Engines", "GCC's", "LLVM"], more].concat())
        };
        let (prompt, costs) = match device {
            Device::Emulator { .. } => ("Emulated time, no latency", "Emulated host cost"),
            _ => ("Time", "Cost"),
        };
        let stream: &[_] = match device {
            Device::Hardware { .. } => &["STREAM, GB/s", "Ours", "GCC's", "Ratio"],
            _ => &[
                "STREAM, array accesses",
                "Ours: VRAM",
                "Ours: host",
                "GCC's: VRAM",
                "GCC's: host",
            ],
        };
        Self {
            device,
            results,
            round_trips: by_runtime("Round trips (device operations)", &[]),
            prompt: by_runtime(prompt, &[]),
            delayed: by_runtime("Emulated time, 10 µs of latency", &[]),
            costs: by_runtime(costs, &["Floor", "Ours/GCC's", "Calls: ours, GCC's"]),
            scaling: Table::new(&["Scaling", "At a tenth", "In full", "Ratio"]),
            waiting: by_runtime("Waiting", &[]),
            stream: Table::new(stream),
            notes: Vec::new(),
        }
    }

    pub fn add(&mut self, row: &Row) {
        let (title, jobs) = (row.title, jobs(row.kind, self.device));
        let Some(first) = jobs.first() else {
            let note = format!("{title}: left out, as it needs a device that runs kernels.");
            return self.notes.push(note);
        };
        match row.kind {
            Kind::RoundTrips(case) => self.add_round_trips(title, case),
            Kind::Cost { case, floor } => self.add_cost(title, case, floor),
            Kind::Scaling { tenth, full } => {
                let [tenth, full] = [tenth, full].map(|case| self.seconds(case, Subject::Ours));
                self.scaling
                    .push([title.into(), time(tenth), time(full), ratio(full, tenth)]);
            }
            Kind::Memory(_) => self.add_memory(title, *first),
            Kind::Waiting(case) => self.add_waiting(title, case),
            Kind::Stream { .. } => self.add_stream(first.case),
        }
        for job in jobs {
            let Some(runs) = self.results.get(&job) else {
                continue;
            };
            if let Some(first) = runs.failures.first() {
                let (failed, all) = (runs.failures.len(), runs.count());
                self.notes.push(format!(
                    "{title}: {failed} of {all} runs failed with {} (first: {first}).",
                    job.subject
                ));
            }
        }
    }

    fn figure(&self, job: Job, name: &str) -> Option<Summary> {
        self.results.get(&job)?.summary(name)
    }

    fn seconds(&self, case: Case, subject: Subject) -> Option<Summary> {
        self.figure(Job::new(case, subject, Method::PROMPT), "seconds")
    }

    fn add_round_trips(&mut self, title: &str, case: Case) {
        self.round_trips.push(across_runtimes(title, |subject| {
            let figure = |name| self.figure(Job::new(case, subject, Method::Count), name);
            let operations = count(figure("device_operations"));
            cell(figure("round_trips"), |trips| {
                format!("{} ({operations})", count(Some(trips)))
            })
        }));
        let [prompt, delayed] = [Method::PROMPT, Method::DELAYED].map(|method| {
            across_runtimes(title, |subject| {
                time(self.figure(Job::new(case, subject, method), "seconds"))
            })
        });
        self.prompt.push(prompt);
        self.delayed.push(delayed);

        let passed = Subject::RUNTIMES.iter().filter(|&&subject| {
            self.figure(Job::check(case.program, subject), "error")
                .is_some()
        });
        let passed: Vec<_> = passed.map(Subject::to_string).collect();
        if !passed.is_empty() {
            self.notes.push(format!(
                "{title}: the result is right with {}.",
                passed.join(", ")
            ));
        }
        if faults_with_gccs_plugin(case.program) {
            self.notes.push(format!(
                "{title}: GCC's plugin is measured only where kernels are skipped, as it gives \
                 them scalars from stack frames that are gone."
            ));
        }
    }

    fn add_cost(&mut self, title: &str, case: Case, floor: Option<Case>) {
        let plugins = [Subject::Ours, Subject::Theirs];
        let [ours, theirs] = plugins.map(|subject| self.seconds(case, subject));
        let calls = plugins
            .map(|subject| count(self.figure(Job::new(case, subject, Method::PROMPT), "calls")));
        let floor = floor.and_then(|floor| self.seconds(floor, Subject::Floor));
        let mut cells = across_runtimes(title, |subject| time(self.seconds(case, subject)));
        cells.extend([time(floor), ratio(ours, theirs), calls.join(", ")]);
        self.costs.push(cells);
    }

    fn add_memory(&mut self, title: &str, job: Job) {
        let kib = |name| {
            cell(self.figure(job, name), |bytes| {
                format!("{:.0}", bytes.median / 1024.0)
            })
        };
        self.notes.push(format!(
            "{title}: {} KiB after a tenth of them and {} KiB after all, \
             with {} driver calls between.",
            kib("resident_before"),
            kib("resident_after"),
            count(self.figure(job, "calls"))
        ));
    }

    fn add_waiting(&mut self, title: &str, case: Case) {
        self.waiting.push(across_runtimes(title, |subject| {
            let share = self.figure(Job::new(case, subject, Method::Execute), "share");
            cell(share, |share| format!("{:.1}%", share.median * 100.0))
        }));
    }

    fn add_stream(&mut self, case: Case) {
        let jobs = [Subject::Ours, Subject::Theirs]
            .map(|subject| Job::new(case, subject, Method::Execute));
        for kernel in STREAM_KERNELS {
            let mut cells = vec![kernel.to_owned()];
            if matches!(self.device, Device::Hardware { .. }) {
                let [ours, theirs] = jobs.map(|job| self.figure(job, kernel));
                let gigabytes = |bytes| significant(bytes / 1e9);
                cells.extend([ours, theirs].map(|rate| with_spread(rate, gigabytes)));
                cells.push(ratio(ours, theirs));
            } else {
                for job in jobs {
                    let accesses = |place| count(self.figure(job, &format!("{kernel}_{place}")));
                    cells.extend(["vram", "host"].map(accesses));
                }
            }
            self.stream.push(cells);
        }
    }

    pub fn into_text(self) -> String {
        let tables = [
            self.round_trips,
            self.prompt,
            self.delayed,
            self.costs,
            self.scaling,
            self.waiting,
            self.stream,
        ];
        let tables = tables.map(Table::without_blank_columns);
        let filled = tables.iter().filter(|table| table.has_figures());
        let mut parts: Vec<_> = filled.map(Table::to_string).collect();
        if !self.notes.is_empty() {
            parts.push(format!("- {}\n", self.notes.join("\n- ")));
        }
        parts.join("\n")
    }
}

fn across_runtimes(title: &str, show: impl FnMut(Subject) -> String) -> Vec<String> {
    let cells = Subject::RUNTIMES.map(show);
    [title.to_owned()].into_iter().chain(cells).collect()
}
