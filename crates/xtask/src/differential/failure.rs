//! Keeping a program that went wrong, with all that is needed to see it again.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::build::Compiler;
use super::case::Case;
use super::run::{Outcome, Runner, Runtime, Subject, Verdict};
use crate::command::describe;
use crate::files;

pub fn directory(results: &Path, case: &Case) -> PathBuf {
    results.join(format!("{}-gcc{}", case.name(), case.gcc as u32))
}

/// Writes the source, and `text` beside it in a log named after `step`. Returns a line for the
/// summary.
pub fn keep(results: &Path, case: &Case, step: &str, what: &str, text: &str) -> Result<String> {
    let directory = directory(results, case);
    files::write(&directory.join(case.file_name()), &case.source, files::DATA)?;
    let Case { dialect, gcc, .. } = case;
    let line = format!("{} ({dialect}), {gcc}, {step}: {what}", case.name());
    let log = directory.join(step).with_extension("txt");
    files::write(&log, format!("{line}\n\n{text}"), files::DATA)?;
    Ok(line)
}

/// Keeps a wrong run, and says what GCC's plugin does with the same executable.
pub fn keep_run(
    results: &Path,
    (compiler, runner): (&Compiler, &Runner),
    subject: Subject,
    runtime: Runtime,
    outcome: &Outcome,
) -> Result<String> {
    let case = subject.case;
    let mut what = outcome.verdict.to_string();
    if let Verdict::WrongRegions(_) = outcome.verdict {
        what += &format!(", and not {}", case.regions);
    }
    if !matches!(runtime, Runtime::Gcc | Runtime::Checked) {
        let control = runner.run(subject, Runtime::Gcc)?.verdict;
        what += &format!("; with GCC's plugin it {control}");
    }

    let executable = Path::new("./a.out");
    let alone = Subject {
        executable,
        ..subject
    };
    let text = format!(
        "The run:\n  {} {}\n\nTo build and run it alone, in this directory:\n  {} {}\n  {}\n\n\
         Checksums that differ:\n{}\nStandard error:\n{}",
        describe(&runner.command(subject, runtime, None)),
        case.name(),
        describe(&compiler.offloading(case)),
        case.file_name(),
        describe(&runner.command(alone, runtime, None)),
        differences(subject.expected, &outcome.output),
        outcome.errors,
    );
    keep(results, case, &runtime.to_string(), &what, &text)
}

/// Each line is a checksum's index in `sums`, and its value.
fn differences(expected: &str, output: &str) -> String {
    let pairs = expected.lines().zip(output.lines());
    let wrong = pairs.filter(|(expected, got)| expected != got);
    let lines = wrong.map(|(expected, got)| format!("  expected {expected}, got {got}\n"));
    lines.collect()
}
