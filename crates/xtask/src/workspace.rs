//! What Cargo knows about our crates.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use crate::command::{Run, cargo};

#[derive(Deserialize)]
pub struct Metadata {
    pub packages: Vec<Package>,
    pub target_directory: PathBuf,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub dependencies: Vec<Dependency>,
    #[serde(default)]
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Target {
    kind: Vec<String>,
    pub src_path: PathBuf,
}

impl Target {
    /// Whether it is a library or a program, as opposed to a test, benchmark or build script.
    pub fn is_product(&self) -> bool {
        let mut kinds = self.kind.iter();
        kinds.any(|kind| kind == "bin" || kind.ends_with("lib"))
    }
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
}

pub fn metadata() -> Result<Metadata> {
    let json = cargo()
        .args(["metadata", "--format-version=1", "--no-deps"])
        .read()?;
    Ok(serde_json::from_str(&json)?)
}

/// Where Cargo puts what it builds.
pub fn target_dir() -> Result<PathBuf> {
    Ok(metadata()?.target_directory)
}
