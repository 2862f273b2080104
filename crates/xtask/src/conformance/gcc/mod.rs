//! GCC's suites. Each executable is compiled once, and kept for all runtimes and runs.

mod bare;
mod compiler;
mod dejagnu;
mod sources;

use std::path::Path;

use anyhow::Result;

use self::compiler::Compiler;
pub use self::sources::tests;
use super::job::Job;
use super::outcome::Outcome;
use super::suite::{GccSuite, Part, Test};

/// Builds and runs tests of one group, in the empty directory `scratch`.
pub fn run(suite: GccSuite, job: &Job, tests: &[&Test], scratch: &Path) -> Result<Vec<Outcome>> {
    let compiler = Compiler::new(suite, job)?;
    match suite.part {
        Part::Libgomp | Part::LibgompHip => dejagnu::run(job, &compiler, tests, scratch),
        Part::Torture | Part::Target => bare::run(job, &compiler, tests, scratch),
    }
}
