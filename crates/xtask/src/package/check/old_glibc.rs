//! The tarball on the oldest glibc that `docs/install.md` promises.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::script::script;
use crate::command::Run;
use crate::conda::Environment;
use crate::package::glibc::{self, PROMISED};
use crate::paths::Cache;
use crate::sysroot::{self, GLIBC};

/// Debian's needs a later glibc.
const ROCR: Environment = Environment {
    name: "rocr",
    packages: &["rocr-runtime=6"],
};

/// No binary asks for a later version of a symbol, and each one loads. The tarball is in `work`.
pub fn loads(work: &Path, cache: &Cache) -> Result<()> {
    on_old_system("glibc_loads.sh", work, &GLIBC, cache)?.run()?;
    let needed = glibc::needed(&work.join("old"))?;
    ensure!(
        needed <= PROMISED,
        "the tarball needs {needed}, but the manual promises {PROMISED}"
    );
    Ok(())
}

/// The examples run. They and the tarball are in `work`, and GCC's sources in the cache.
pub fn runs(work: &Path, cache: &Cache) -> Result<()> {
    on_old_system("glibc_runs.sh", work, &ROCR, cache)?
        .env("GCC_SOURCE", cache.gcc_source(12))
        .run()
}

fn on_old_system(
    name: &str,
    work: &Path,
    libraries: &Environment,
    cache: &Cache,
) -> Result<Command> {
    let mut shell = script(name, work);
    shell
        .env("GLIBC", PROMISED.to_string())
        .env("SYSROOT", sysroot::under(&GLIBC.provide(cache)?))
        .env("LIBRARIES", libraries.provide(cache)?.join("lib"));
    Ok(shell)
}
