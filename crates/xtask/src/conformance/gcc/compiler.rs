//! The compiler of one of GCC's suites, with what it reads and writes.

use std::path::PathBuf;

use anyhow::Result;

use super::sources;
use crate::command::Run;
use crate::conformance::job::Job;
use crate::conformance::suite::{GccSuite, Gpu};

pub struct Compiler {
    pub release: u32,
    /// What tests are compiled for.
    pub march: &'static str,
    /// The directory of the suite's sources.
    pub sources: PathBuf,
    /// Where its executables are kept between runs.
    pub built: PathBuf,
}

impl Compiler {
    pub fn new(suite: GccSuite, job: &Job) -> Result<Self> {
        let version = job
            .command("dpkg-query")
            .args(["--show", "--showformat=${Version}"])
            .arg(format!("gcc-{}-offload-amdgcn", suite.release))
            .read()?;
        Ok(Self {
            release: suite.release,
            // Debian's GCC 16 has only generic libraries for RDNA.
            march: match job.suite.gpu {
                Gpu::Gfx1030 => "gfx10-3-generic",
                Gpu::Gfx1100 => "gfx11-generic",
                gpu => gpu.name(),
            },
            sources: sources::directory(suite, job.cache),
            built: job
                .cache
                .join("conformance")
                .join(version)
                .join(job.suite.label()),
        })
    }
}
