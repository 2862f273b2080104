//! The evidence that libgomp loaded the plugin under test, from the dynamic loader's logs.

use std::fs;
use std::path::{Path, PathBuf};

use super::job::{Runtime, Subject};
use super::outcome::Verdict;
use crate::{files, install};

const FILE: &str = "libgomp-plugin-gcn.so.1";

/// The plugin that libgomp must load, as the test sees it.
pub fn path(subject: Subject) -> PathBuf {
    match subject.runtime {
        Runtime::Ours => subject.prefix.join(install::PLUGIN),
        Runtime::Gcc => Path::new("/usr/lib/x86_64-linux-gnu").join(FILE),
    }
}

/// The verdict on a run with `LD_DEBUG_OUTPUT=directory/stem`, unless it had the right plugin.
pub fn failure(subject: Subject, directory: &Path, stem: &str) -> Option<Verdict> {
    match loaded(directory, stem).as_slice() {
        [] => Some(Verdict::HostOnly),
        loaded if loaded.iter().all(|it| *it == path(subject)) => None,
        loaded => Some(Verdict::Fail(format!("loads the wrong plugin: {loaded:?}"))),
    }
}

/// The GCN plugins that the logs show, one log for each process.
fn loaded(directory: &Path, stem: &str) -> Vec<PathBuf> {
    let prefix = format!("{stem}.");
    let mut plugins = Vec::new();
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let log = files::read_lossy(&entry.path()).unwrap_or_default();
            let libraries = log.lines().filter_map(|l| l.split_once("calling init: "));
            let libraries = libraries.map(|(_, path)| PathBuf::from(path));
            plugins.extend(libraries.filter(|path| path.ends_with(FILE)));
        }
    }
    plugins
}
