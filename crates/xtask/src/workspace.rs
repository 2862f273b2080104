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
