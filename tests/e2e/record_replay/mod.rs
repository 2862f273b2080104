//! Launches are recorded from real programs, and replayed without them.

mod damage;
mod fidelity;
mod limits;
mod options;
mod verify;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::{Outcome, Program, Run, scratch_dir};

const VERIFIED: &str = "verified: memory and output match the recording";

fn pointers() -> Program {
    Program::openmp("record/pointers.c")
}

fn cases() -> Program {
    Program::openmp("record/cases.c")
}

/// A place for a recording, and the program whose system and GPU are to replay it.
struct Recording {
    home: TempDir,
    program: Program,
}

impl Recording {
    fn new(program: &Program) -> Self {
        let (home, program) = (scratch_dir(), program.clone());
        Self { home, program }
    }

    /// Records a program that passes, and has nothing said about it.
    #[track_caller]
    fn of(program: &Program, arguments: &[&str], options: &[&str]) -> Self {
        let recording = Self::new(program);
        recording.record(options).args(arguments).pass();
        recording
    }

    fn path(&self) -> PathBuf {
        self.home.path().join("recording")
    }

    fn record(&self, options: &[&str]) -> Run {
        let path = self.path();
        let options = [&["--output", path.to_str().unwrap()], options].concat();
        self.program.run().under("record", &options)
    }

    fn replay(&self, options: &[&str]) -> Run {
        let run = self.program.run_tool("gcn-offload").arg("replay");
        run.args(options).arg(self.path())
    }

    /// The first lines of its launches' entries, without their numbers.
    fn launches(&self) -> Vec<String> {
        launches(&self.path())
    }

    fn size(&self) -> u64 {
        let files = fs::read_dir(self.path()).unwrap();
        files
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum()
    }
}

fn replay(path: &Path, options: &[&str]) -> Run {
    let run = Run::tool("gcn-offload").arg("replay");
    run.args(options).arg(path)
}

fn list(path: &Path) -> Outcome {
    replay(path, &["--list"]).without_gpu().finish()
}

fn launches(path: &Path) -> Vec<String> {
    let listing = list(path);
    let lines = listing.assert_status(0).stdout.lines();
    let title = |line: &str| Some(line.strip_prefix('#')?.split_once(' ')?.1.replace('$', "."));
    lines.filter_map(title).collect()
}

/// `run` replays and verifies `count` launches on the device.
#[track_caller]
fn assert_verifies(run: Run, count: usize) -> Outcome {
    let outcome = run.finish();
    outcome.assert_status(0).assert_kernels_ran();
    let verified = outcome.stdout.matches(VERIFIED).count();
    outcome.check(verified == count, format_args!("expected {count} matches"));
    outcome
}
