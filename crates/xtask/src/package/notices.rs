//! The licences of the crates that are linked into what we ship, most of which ask for a copy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::command::{Run, cargo};
use crate::{files, install};

const PREAMBLE: &str = "\
These programs and libraries contain Rust's standard library (MIT OR Apache-2.0)
and the crates below.
";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Crate>,
}

#[derive(Deserialize)]
struct Crate {
    name: String,
    version: String,
    license: Option<String>,
    /// `None` for our own.
    source: Option<String>,
    manifest_path: PathBuf,
}

pub fn collect() -> Result<String> {
    let linked = linked_crates()?;
    let metadata = cargo()
        .args(["metadata", "--format-version=1"])
        .arg("--filter-platform=x86_64-unknown-linux-gnu")
        .read()?;
    let metadata: Metadata = serde_json::from_str(&metadata)?;

    let mut notices = format!("{PREAMBLE}\n");
    let mut users_of_text = BTreeMap::<String, Vec<String>>::new();
    for package in metadata.packages {
        let title = format!("{} v{}", package.name, package.version);
        if package.source.is_some() && linked.contains(&title) {
            let licence = package.license.as_deref().unwrap_or("see below");
            notices += &format!("  {title}: {licence}\n");
            for text in package.licence_texts()? {
                users_of_text.entry(text).or_default().push(title.clone());
            }
        }
    }
    for (text, users) in users_of_text {
        notices += &format!("\n==== {}\n\n{text}", users.join(", "));
    }
    Ok(notices)
}

/// Each as `NAME vVERSION`.
fn linked_crates() -> Result<BTreeSet<String>> {
    let mut tree = cargo();
    tree.args(["tree", "--edges=normal,no-proc-macro", "--prefix=none"]);
    tree.args(install::package_options());
    let title = |line: &str| line.split(" (").next().map(str::to_owned);
    Ok(tree.read()?.lines().filter_map(title).collect())
}

impl Crate {
    fn licence_texts(&self) -> Result<Vec<String>> {
        let directory = self.manifest_path.parent().context("no crate directory")?;
        let mut texts = Vec::new();
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().to_uppercase();
            let kinds = ["LICENSE", "LICENCE", "COPYING", "NOTICE"];
            if kinds.iter().any(|kind| name.starts_with(kind)) && entry.path().is_file() {
                texts.push(files::read_lossy(&entry.path())?);
            }
        }
        Ok(texts)
    }
}
