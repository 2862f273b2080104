//! Our own programs that share a GPU between GCC's regions and Debian's HIP or Open MPI.

mod hip;
mod mpi;
mod program;

use std::path::Path;

use anyhow::{Context, Result};

use self::program::Program;
use super::emulation::Emulation;
use super::job::{Job, Subject};
use super::outcome::{Evidence, Outcome, Verdict};
use super::plugin;
use super::suite::{InteropSuite, Test};

#[derive(Clone, Copy)]
struct Case {
    name: &'static str,
    program: Program,
    /// Further options for the emulator.
    emulator: &'static [&'static str],
    /// Assignments for `env`.
    variables: &'static [&'static str],
    /// The command that starts the program, if one does.
    launcher: &'static [&'static str],
    arguments: &'static [&'static str],
    /// The lines that it prints, sorted, since ranks print in any order.
    output: &'static [&'static str],
}

impl Case {
    /// One run of a program that checks itself.
    const fn new(name: &'static str, program: Program, arguments: &'static [&'static str]) -> Self {
        Self {
            name,
            program,
            emulator: &[],
            variables: &[],
            launcher: &[],
            arguments,
            output: &["PASS"],
        }
    }

    fn run(&self, job: &Job, subject: Subject, test: &Test, scratch: &Path) -> Result<Outcome> {
        let executable = self.program.build(job, scratch)?;
        let loader_log = format!("{}.loader", self.name);
        let libraries = plugin::path(subject).with_file_name("");
        let run = Emulation::of(job, subject, scratch, |emulator| {
            emulator
                // Open MPI reads its user's settings from the one, and keeps its sockets in the other.
                .envs([("HOME", scratch), ("TMPDIR", scratch)])
                .args(self.emulator)
                .args(["--", "env", "LD_DEBUG=files"])
                .arg(format!(
                    "LD_DEBUG_OUTPUT={}",
                    scratch.join(&loader_log).display()
                ))
                .arg(format!("LD_LIBRARY_PATH={}", libraries.display()))
                .arg("OMP_TARGET_OFFLOAD=mandatory")
                .args(self.variables)
                .args(self.launcher)
                .arg(executable)
                .args(self.arguments);
        })?;
        let mut lines = Vec::from_iter(run.stdout.lines());
        lines.sort_unstable();
        let misprint = || Verdict::Fail("prints the wrong output".into());
        let verdict = (run.failure())
            .or_else(|| (lines != self.output).then(misprint))
            .or_else(|| plugin::failure(subject, scratch, &loader_log))
            .unwrap_or_else(|| Evidence::read(&run.report).verdict(test.launches));
        Ok(run.outcome(test, verdict))
    }
}

fn cases(suite: InteropSuite) -> &'static [Case] {
    match suite {
        InteropSuite::Hip => hip::CASES,
        InteropSuite::Mpi => mpi::CASES,
    }
}

pub fn tests(suite: InteropSuite) -> Vec<Test> {
    let test = |case: &Case| Test {
        name: case.name.into(),
        group: case.program.source,
        launches: true,
    };
    cases(suite).iter().map(test).collect()
}

/// Runs tests of one program in the empty directory `scratch`. None is built ahead of its run.
pub fn run(
    suite: InteropSuite,
    job: &Job,
    tests: &[&Test],
    scratch: &Path,
) -> Result<Vec<Outcome>> {
    let Some(subject) = job.subject else {
        return Ok(Vec::new());
    };
    let run_one = |test: &&Test| {
        let case = cases(suite).iter().find(|case| case.name == test.name);
        case.context("a case's name")?
            .run(job, subject, test, scratch)
    };
    tests.iter().map(run_one).collect()
}
