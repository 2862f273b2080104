//! Environments of conda-forge's packages, in the test cache, for what Debian does not have.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::command::Run;
use crate::paths::Cache;
use crate::{files, progress};

/// They all take the same options.
const CLIENTS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// What a user must have, for messages.
pub const NEEDED: &str = "micromamba, mamba or conda in PATH";

pub struct Environment {
    pub name: &'static str,
    pub packages: &'static [&'static str],
}

impl Environment {
    /// Its prefix, if it has been made.
    pub fn find(&self, cache: &Cache) -> Option<PathBuf> {
        let made = fs::read_to_string(self.stamp(cache)).ok()?;
        (made == self.packages.join(" ")).then(|| self.prefix(cache))
    }

    /// Whether [`Self::provide`] has the means.
    pub fn is_obtainable(&self, cache: &Cache) -> bool {
        self.find(cache).is_some() || client().is_some()
    }

    /// Makes it if need be, and returns its prefix.
    pub fn provide(&self, cache: &Cache) -> Result<PathBuf> {
        let _lock = files::lock(&cache.join("conda/lock"))?;
        if let Some(prefix) = self.find(cache) {
            return Ok(prefix);
        }
        let wanted = self.packages.join(" ");
        let client = client().with_context(|| format!("fetching {wanted} needs {NEEDED}"))?;
        progress::step(format!("fetching from conda-forge: {wanted}"));
        let prefix = self.prefix(cache);
        files::remove_dir(&prefix)?;
        Command::new(client)
            .args(["create", "--yes", "--quiet"])
            .args(["--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(&prefix)
            .args(self.packages)
            .run_logged(&cache.log(&format!("conda-{}", self.name)))?;
        files::write(&self.stamp(cache), wanted, files::DATA)?;
        Ok(prefix)
    }

    fn prefix(&self, cache: &Cache) -> PathBuf {
        cache.join("conda").join(self.name)
    }

    /// Written last, so that an interrupted run starts again.
    fn stamp(&self, cache: &Cache) -> PathBuf {
        self.prefix(cache).join("packages")
    }
}

fn client() -> Option<&'static str> {
    CLIENTS.into_iter().find(|it| which::which(it).is_ok())
}
