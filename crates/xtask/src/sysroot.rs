//! The old glibc that release builds are linked against, so that they run on RHEL 8.
//!
//! Once it is in the cache, every release build uses it. So the tests run what is shipped, and
//! making packages takes no second build.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::conda::Environment;
use crate::paths::Cache;

/// Read by `build/sysroot.rs`. The user's own value wins, and an empty one means the system's glibc.
const VARIABLE: &str = "GLIBC_SYSROOT";

/// The system's libgcc_s needs a later glibc, so running anything takes this one.
pub const GLIBC: Environment = Environment {
    name: "glibc",
    packages: &["sysroot_linux-64=2.28", "libgcc"],
};

/// The sysroot within the prefix of [`GLIBC`].
pub fn under(prefix: &Path) -> PathBuf {
    prefix.join("x86_64-conda-linux-gnu/sysroot")
}

/// Fetches it, if the user has named no other and has the means.
pub fn prepare() -> Result<()> {
    if env::var_os(VARIABLE).is_some() {
        return Ok(());
    }
    let cache = Cache::locate()?;
    if GLIBC.is_obtainable(&cache) {
        let advice = format!("cannot fetch glibc; an empty {VARIABLE} selects the system's");
        GLIBC.provide(&cache).context(advice)?;
    }
    Ok(())
}

/// Makes a Cargo command link against it, if it has been fetched.
pub fn select(cargo: &mut Command) {
    if env::var_os(VARIABLE).is_none()
        && let Some(prefix) = Cache::locate().ok().and_then(|cache| GLIBC.find(&cache))
    {
        cargo.env(VARIABLE, under(&prefix));
    }
}
