//! The suites that test the emulator itself, with software that was written for AMD's hardware.

mod kernels;
mod piglit;
mod programs;
mod rocblas;

use std::path::Path;

use anyhow::Result;

use super::job::Job;
use super::outcome::Outcome;
use super::suite::{RocmSuite, Test};
use crate::paths::Cache;
use crate::setup::Extra;

pub fn packages(suite: RocmSuite) -> &'static [Extra] {
    match suite {
        RocmSuite::Runtimes => &[Extra::Hip, Extra::OpenCl, Extra::Llvm],
        RocmSuite::Hipblas => &[Extra::Hip, Extra::Hipblas],
        RocmSuite::Piglit => &[Extra::OpenCl, Extra::Piglit],
        RocmSuite::Rocblas => &[Extra::RocblasTests],
    }
}

pub fn tests(suite: RocmSuite, cache: &Cache) -> Result<Vec<Test>> {
    let names = match suite {
        RocmSuite::Runtimes => programs::names(&programs::RUNTIMES),
        RocmSuite::Hipblas => programs::names(&programs::HIPBLAS),
        RocmSuite::Piglit => piglit::names(cache)?,
        RocmSuite::Rocblas => rocblas::names(cache)?,
    };
    let test = |name| Test {
        name,
        group: "",
        launches: true,
    };
    Ok(names.into_iter().map(test).collect())
}

/// Runs tests in the empty directory `scratch`. None can be built ahead of its run.
pub fn run(suite: RocmSuite, job: &Job, tests: &[&Test], scratch: &Path) -> Result<Vec<Outcome>> {
    let Some(subject) = job.subject else {
        return Ok(Vec::new());
    };
    let run_one = match suite {
        RocmSuite::Runtimes | RocmSuite::Hipblas => programs::run,
        RocmSuite::Piglit => piglit::run,
        RocmSuite::Rocblas => rocblas::run,
    };
    tests
        .iter()
        .map(|test| run_one(job, subject, test, scratch))
        .collect()
}
