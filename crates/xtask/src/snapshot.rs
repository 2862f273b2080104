//! The libraries that `cargo xtask setup --snapshot` keeps. They run in the forky root.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;
use crate::paths::Cache;

pub const LIBGOMP: &str = "libgomp.so.1";
pub const PLUGIN: &str = "libgomp-plugin-gcn.so.1";
pub const ROCR: &str = "libhsa-runtime64.so.1";

pub struct Snapshot(PathBuf);

impl Snapshot {
    pub fn at(directory: PathBuf) -> Self {
        Self(directory)
    }

    pub fn of(cache: &Cache) -> Self {
        Self(cache.join("snapshot"))
    }

    pub fn directory(&self) -> &Path {
        &self.0
    }

    /// GCC's plugin lies apart, so that a search path can have the other two without it.
    pub fn library(&self, name: &str) -> PathBuf {
        let directory = if name == PLUGIN { "plugin" } else { "lib" };
        self.0.join(directory).join(name)
    }

    pub fn versions_file(&self) -> PathBuf {
        self.0.join("versions")
    }

    /// The packages that it came from.
    pub fn versions(&self) -> Result<String> {
        let lines = files::read_lossy(&self.versions_file())
            .context("there is no snapshot; run `cargo xtask setup --snapshot`")?;
        Ok(Vec::from_iter(lines.lines()).join(", "))
    }
}
