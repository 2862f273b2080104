//! Runs a job's tests in batches, several at once.

use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::{Context, Result};

use super::job::Job;
use super::outcome::Outcome;
use super::suite::{Kind, Test};
use super::{gcc, interop, rocm};
use crate::files;
use crate::progress::Meter;

/// Enough tests to pay for starting DejaGnu, and few enough to lose to an interruption.
const BATCH_SIZE: usize = 20;

/// Shares the tests among `jobs` threads, and hands each outcome to `record`.
pub fn run(
    job: &Job,
    tests: &[&Test],
    jobs: usize,
    mut record: impl FnMut(Outcome) -> Result<()>,
) -> Result<()> {
    let batch_size = tests.len().div_ceil(jobs).clamp(1, BATCH_SIZE);
    let groups = tests.chunk_by(|a, b| a.group == b.group);
    let batches = Mutex::new(groups.flat_map(|group| group.chunks(batch_size)));
    let next_batch = || batches.lock().ok()?.next();
    let label = match job.subject {
        Some(subject) => format!("{}, {}", job.suite.label(), subject.runtime),
        None => format!("building {}", job.suite.label()),
    };
    let mut meter = Meter::start(label, tests.len());

    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in vec![sender; jobs] {
            scope.spawn(move || {
                while let Some(batch) = next_batch() {
                    // The receiver goes away at the first error.
                    if sender.send(run_batch(job, batch)).is_err() {
                        break;
                    }
                }
            });
        }
        for outcomes in receiver {
            let outcomes = outcomes?;
            meter.advance(outcomes.len());
            outcomes.into_iter().try_for_each(&mut record)?;
        }
        Ok(())
    })
}

fn run_batch(job: &Job, tests: &[&Test]) -> Result<Vec<Outcome>> {
    // Beside the kept executables, so that a new one is moved there and not copied.
    let parent = job.cache.join("conformance/scratch");
    files::create_dir(&parent)?;
    let scratch = tempfile::Builder::new()
        .prefix("batch")
        .tempdir_in(&parent)
        .with_context(|| format!("cannot write in {}", parent.display()))?;
    match job.suite.kind {
        Kind::Gcc(suite) => gcc::run(suite, job, tests, scratch.path()),
        Kind::Interop(suite) => interop::run(suite, job, tests, scratch.path()),
        Kind::Rocm(suite) => rocm::run(suite, job, tests, scratch.path()),
    }
}
