//! Building a program with GCC 16, and the HIP kernels that it calls.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::command::Run;
use crate::conformance::job::Job;
use crate::paths;

const KERNELS: &str = "crates/xtask/src/conformance/interop/programs/kernels.hip";

#[derive(Clone, Copy)]
pub struct Program {
    /// Its path in the checkout.
    pub source: &'static str,
    /// GCC, or a wrapper of it.
    pub compiler: &'static str,
    pub options: &'static [&'static str],
    pub calls_kernels: bool,
}

impl Program {
    /// Compiles it into `scratch`, unless an earlier test of the batch has.
    pub fn build(&self, job: &Job, scratch: &Path) -> Result<PathBuf> {
        let executable = scratch.join("program");
        if executable.exists() {
            return Ok(executable);
        }
        let kernels = self.calls_kernels.then(|| build_kernels(job, scratch));
        job.command(self.compiler)
            .args(["-O2", "-foffload=amdgcn-amdhsa"])
            .arg(format!("-foffload-options=-march={}", job.suite.gpu))
            .arg("-I")
            .arg(paths::workspace().join("tests/programs/include"))
            .arg(paths::workspace().join(self.source))
            .args(kernels.transpose()?)
            .args(self.options)
            .arg("-o")
            .arg(&executable)
            .env("HOME", scratch)
            .env("OMPI_CC", "gcc-16")
            .env("TMPDIR", scratch)
            .read()?;
        Ok(executable)
    }
}

fn build_kernels(job: &Job, scratch: &Path) -> Result<PathBuf> {
    let library = scratch.join("libkernels.so");
    job.command("hipcc")
        .args(["-O2", "-shared", "-fPIC"])
        .arg(format!("--offload-arch={}", job.suite.gpu))
        .arg(paths::workspace().join(KERNELS))
        .arg("-o")
        .arg(&library)
        .env("TMPDIR", scratch)
        .read()?;
    Ok(library)
}
