//! The runs that each row takes.

use std::fmt;

use super::build::{Compiler, Program};
use super::device::Device;
use super::rows::{Case, Kind, Row, case};

/// How long a run may take before it counts as hung, in seconds.
const SHORT_LIMIT: u32 = 15;
const LONG_LIMIT: u32 = 180;

/// How many steps an application takes before its result is checked.
const CHECKED_STEPS: u64 = 2;

/// What a program offloads through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Ours,
    /// Our plugin with `GCN_COPY=engines`.
    Engines,
    /// GCC's plugin.
    Theirs,
    Llvm,
    /// ROCr alone.
    Floor,
}

impl Subject {
    pub const RUNTIMES: [Self; 4] = [Self::Ours, Self::Engines, Self::Theirs, Self::Llvm];

    pub fn is_peer(self) -> bool {
        matches!(self, Self::Theirs | Self::Llvm)
    }

    pub fn compiler(self) -> Compiler {
        match self {
            Self::Llvm => Compiler::Clang,
            _ => Compiler::Gcc,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ours => "our plugin",
            Self::Engines => "`GCN_COPY=engines`",
            Self::Theirs => "GCC's plugin",
            Self::Llvm => "LLVM",
            Self::Floor => "the floor",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Reads the emulator's counts of round trips and device operations.
    Count,
    /// Times the host's side. Only the emulator adds the latency.
    Time { latency_us: u32 },
    /// Has the kernels really run.
    Execute,
}

impl Method {
    pub const PROMPT: Self = Self::Time { latency_us: 0 };
    pub const DELAYED: Self = Self::Time { latency_us: 10 };
}

/// One thing to measure, over and over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    pub case: Case,
    pub subject: Subject,
    pub method: Method,
}

impl Job {
    pub fn new(case: Case, subject: Subject, method: Method) -> Self {
        Self {
            case,
            subject,
            method,
        }
    }

    /// The run that checks the result of a program that has a check.
    pub fn check(program: Program, subject: Subject) -> Self {
        Self::new(
            case(program, "check", CHECKED_STEPS),
            subject,
            Method::Execute,
        )
    }

    fn is_possible(self, device: &Device) -> bool {
        let runs_kernels =
            self.method == Method::Execute || matches!(device, Device::Hardware { .. });
        match self.subject {
            Subject::Llvm if !self.case.program.is_c_with_openmp() => return false,
            Subject::Theirs if runs_kernels && faults_with_gccs_plugin(self.case.program) => {
                return false;
            }
            _ => {}
        }
        match device {
            Device::Emulator { .. } => true,
            Device::Hardware { .. } => matches!(self.method, Method::PROMPT | Method::Execute),
            // A stand-in driver need not run kernels.
            Device::Preloaded(_) => self.method == Method::PROMPT,
        }
    }
}

/// GCC's plugin reads a queued launch's scalars in its turn, when the subroutine whose frame held
/// them may have returned. The kernel then faults, which a benchmark should not do to a GPU.
pub fn faults_with_gccs_plugin(program: Program) -> bool {
    program == Program::Stencil
}

/// The jobs of a row, with those that are compared next to each other.
pub fn jobs(kind: Kind, device: &Device) -> Vec<Job> {
    use Subject::{Engines, Floor, Llvm, Ours, Theirs};
    let mut jobs = Vec::new();
    let mut add = |case, subjects: &[Subject], method| {
        jobs.extend(
            subjects
                .iter()
                .map(|&subject| Job::new(case, subject, method)),
        );
    };
    match kind {
        Kind::RoundTrips(case) => {
            for method in [Method::Count, Method::PROMPT, Method::DELAYED] {
                add(case, &Subject::RUNTIMES, method);
            }
            if case.program.has_check() {
                jobs.extend(Subject::RUNTIMES.map(|subject| Job::check(case.program, subject)));
            }
        }
        Kind::Cost { case, floor } => {
            if matches!(case.name, "arrays" | "upload" | "download") {
                add(case, &[Engines], Method::PROMPT);
            }
            add(case, &[Ours, Theirs, Llvm], Method::PROMPT);
            if let Some(floor) = floor {
                add(floor, &[Floor], Method::PROMPT);
            }
        }
        Kind::Scaling { tenth, full } => {
            add(tenth, &[Ours], Method::PROMPT);
            add(full, &[Ours], Method::PROMPT);
        }
        Kind::Memory(case) => add(case, &[Ours], Method::PROMPT),
        Kind::Waiting(case) => add(case, &[Ours, Theirs, Llvm], Method::Execute),
        Kind::Stream {
            bandwidth,
            placement,
        } => match device {
            Device::Hardware { .. } => add(bandwidth, &[Ours, Theirs], Method::Execute),
            _ => add(placement, &[Ours, Theirs], Method::Execute),
        },
    }
    jobs.retain(|job| job.is_possible(device));
    jobs
}

/// A job, and how often and how long it runs.
pub struct Planned {
    pub job: Job,
    pub rounds: u32,
    pub limit_seconds: u32,
}

pub fn plan(rows: &[Row], device: &Device, rounds: u32) -> Vec<Planned> {
    let on_hardware = matches!(device, Device::Hardware { .. });
    let mut plan: Vec<Planned> = Vec::new();
    for row in rows {
        for job in jobs(row.kind, device) {
            let (rounds, limit_seconds) = match (row.kind, job.method) {
                (Kind::Cost { .. } | Kind::Scaling { .. }, _) => (rounds, SHORT_LIMIT),
                (Kind::RoundTrips(_), Method::Time { .. }) => (rounds.div_ceil(4), SHORT_LIMIT),
                (Kind::RoundTrips(_), _) => (1, SHORT_LIMIT),
                (Kind::Stream { .. }, _) if on_hardware => (rounds.div_ceil(3), LONG_LIMIT),
                _ => (1, LONG_LIMIT),
            };
            // Rows can share a job, such as their floor.
            match plan.iter_mut().find(|entry| entry.job == job) {
                Some(entry) => entry.rounds = entry.rounds.max(rounds),
                None => plan.push(Planned {
                    job,
                    rounds,
                    limit_seconds,
                }),
            }
        }
    }
    plan
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::rows::ROWS;

    /// Whether hardware, the emulator and a stand-in driver each get such a job.
    fn planned(wanted: impl Fn(Job) -> bool) -> [bool; 3] {
        let (isa, because) = ("gfx90a".into(), String::new());
        let devices = [
            Device::Hardware { isa },
            Device::Emulator { because },
            Device::Preloaded("driver.so".into()),
        ];
        devices.map(|device| plan(ROWS, &device, 3).iter().any(|entry| wanted(entry.job)))
    }

    #[test]
    fn only_hardware_is_asked_for_a_bandwidth() {
        assert_eq!(
            planned(|job| job.case.name == "bandwidth"),
            [true, false, false]
        );
    }

    #[test]
    fn only_the_emulator_counts_and_delays() {
        let special = |job: Job| matches!(job.method, Method::Count | Method::DELAYED);
        assert_eq!(planned(special), [false, true, false]);
    }

    #[test]
    fn no_kernel_runs_that_is_known_to_fault() {
        let faults =
            |job: Job| job.subject == Subject::Theirs && job.case.program == Program::Stencil;
        assert_eq!(planned(faults), [false, true, true]);
        assert_eq!(
            planned(|job| faults(job) && job.method == Method::Execute),
            [false; 3]
        );
    }
}
