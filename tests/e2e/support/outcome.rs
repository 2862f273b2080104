//! What a run left behind, and assertions that show all of it when they fail.

use std::fmt::Display;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use serde_json::Value;
use tempfile::TempDir;

use super::{run, setup};

/// The status of a process that `SIGABRT` ended.
pub const ABORTED: i32 = 128 + 6;

pub struct Outcome {
    /// As a shell gives it: 128 plus the number of a fatal signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    command: String,
    dir: TempDir,
    expected_libraries: Vec<PathBuf>,
}

impl Outcome {
    pub(super) fn collect(
        command: &Command,
        status: ExitStatus,
        dir: TempDir,
        expected_libraries: Vec<PathBuf>,
    ) -> Self {
        let signal = status.signal().map(|signal| 128 + signal);
        let words: Vec<_> = command
            .get_args()
            .map(|word| word.to_string_lossy())
            .collect();
        Self {
            status: status.code().or(signal).expect("the command has ended"),
            stdout: read(&dir.path().join("stdout")),
            stderr: read(&dir.path().join("stderr")),
            command: format!("{} {}", command.get_program().display(), words.join(" ")),
            dir,
            expected_libraries,
        }
    }

    /// The command's working directory, which lasts as long as `self`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// A JSON file that the command has written there.
    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        let parsed = serde_json::from_str(&read(&self.dir().join(name)));
        self.check(parsed.is_ok(), format_args!("expected JSON in {name}"));
        parsed.unwrap_or_default()
    }

    /// Like `assert!`, but reports the command and its output too.
    #[track_caller]
    pub fn check(&self, holds: bool, complaint: impl Display) -> &Self {
        assert!(
            holds,
            "{complaint}\n--- command\n{}\n--- status {}\n--- stdout\n{}\n--- stderr\n{}",
            self.command,
            self.status,
            tail(&self.stdout),
            tail(&self.stderr),
        );
        self
    }

    #[track_caller]
    pub fn assert_status(&self, status: i32) -> &Self {
        self.check(
            self.status == status,
            format_args!("expected status {status}"),
        )
    }

    /// The program reached the end of its own checks, and exited with 0.
    #[track_caller]
    pub fn assert_passed(&self) -> &Self {
        let passed = self.stdout.lines().any(|line| line == "PASS");
        self.assert_status(0)
            .check(passed, "expected a line `PASS`")
    }

    /// The chosen plugin and libgomp were loaded, and the emulator ran a region.
    #[track_caller]
    pub fn assert_offloaded(&self) -> &Self {
        self.assert_libraries().assert_kernels_ran()
    }

    /// The chosen plugin and libgomp were loaded.
    #[track_caller]
    pub fn assert_libraries(&self) -> &Self {
        let loaded = self.loaded_libraries();
        for library in &self.expected_libraries {
            let found = loaded.iter().any(|path| path.ends_with(library));
            self.check(found, format_args!("{library:?} is not among {loaded:?}"));
        }
        self
    }

    /// The emulator ran a region or a standalone program; constructors do not count. On a real
    /// GPU, programs have only their own checks.
    #[track_caller]
    pub fn assert_kernels_ran(&self) -> &Self {
        let ran = setup::hardware().is_some() || self.total("regions") > 0;
        self.check(ran, "the emulator ran no region")
    }

    #[track_caller]
    pub fn assert_stdout(&self, expected: &str) -> &Self {
        let complaint = format!("expected this output:\n{}", tail(expected));
        self.check(self.stdout == expected, complaint)
    }

    /// Stdout gives each of `facts`.
    #[track_caller]
    pub fn assert_prints(&self, facts: &[&str]) -> &Self {
        for fact in facts {
            let complaint = format_args!("expected `{fact}` on stdout");
            self.check(self.stdout.contains(fact), complaint);
        }
        self
    }

    #[track_caller]
    pub fn assert_quiet(&self) -> &Self {
        self.check(self.stderr.is_empty(), "expected nothing on stderr")
    }

    /// Stderr gives each of `facts`, and tells of no panic.
    #[track_caller]
    pub fn assert_says(&self, facts: &[&str]) -> &Self {
        for fact in facts {
            self.check(
                self.stderr.contains(fact),
                format_args!("expected `{fact}` on stderr"),
            );
        }
        self.check(!self.stderr.contains("panicked"), "a thread panicked")
    }

    /// The process ended with status 1 and a message that gives each of `facts`.
    #[track_caller]
    pub fn assert_error(&self, facts: &[&str]) -> &Self {
        self.assert_status(1).assert_says(facts)
    }

    /// One of the emulator's counters at the end, summed over the processes of the run.
    #[track_caller]
    pub fn counter(&self, name: &str) -> u64 {
        run::require_emulated_name();
        self.total(name)
    }

    #[track_caller]
    fn total(&self, name: &str) -> u64 {
        let report = read(&self.dir().join("report"));
        self.check(!report.is_empty(), "no process opened the emulated driver");
        let count = |line| serde_json::from_str::<Value>(line).ok()?[name].as_u64();
        let total: Option<u64> = report.lines().map(count).sum();
        total.unwrap_or_else(|| panic!("no counter `{name}` in {report}"))
    }

    /// Every shared library that a process of the run initialised.
    pub fn loaded_libraries(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.dir()).expect("cannot list the scratch directory");
        let mut libraries = Vec::new();
        for path in entries.flatten().map(|entry| entry.path()) {
            if path.file_stem().is_some_and(|stem| stem == "loader") {
                let log = read(&path);
                let calls = log
                    .lines()
                    .filter_map(|line| line.split_once("calling init: "));
                libraries.extend(calls.map(|(_, library)| PathBuf::from(library)));
            }
        }
        libraries.sort();
        libraries.dedup();
        libraries
    }
}

/// The text of a file, or nothing if it was never written.
fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

fn tail(text: &str) -> &str {
    let start = text.rmatch_indices('\n').nth(40);
    start.map_or(text, |(index, _)| &text[index + 1..])
}
