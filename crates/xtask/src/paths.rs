//! Where things are.

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

/// The top of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("xtask lies in crates/")
}

/// The directory that set-up fills and the tests read. It outlives any one checkout.
#[derive(Clone)]
pub struct Cache(PathBuf);

impl Cache {
    pub fn locate() -> Result<Self> {
        let variable = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let directory = variable("GCN_TEST_CACHE")
            .or_else(|| {
                let caches = variable("XDG_CACHE_HOME")
                    .or_else(|| variable("HOME").map(|home| home.join(".cache")))?;
                Some(caches.join("libgomp-plugin-gcn"))
            })
            .context("no home directory; set GCN_TEST_CACHE to a directory for the test cache")?;
        Ok(Self(path::absolute(directory)?))
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    /// The unpacked sources of a GCC release.
    pub fn gcc_source(&self, version: u32) -> PathBuf {
        self.join(format!("gcc-{version}"))
    }

    /// The libgomp of a GCC release, alone in its directory.
    pub fn libgomp(&self, version: u32) -> PathBuf {
        self.join(format!("libgomp/{version}/libgomp.so.1"))
    }

    /// The log of one set-up step.
    pub fn log(&self, step: &str) -> PathBuf {
        self.join(format!("logs/{step}.log"))
    }
}
