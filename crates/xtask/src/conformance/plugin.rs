//! The evidence that libgomp loaded the plugin under test, from the dynamic loader's logs.

use std::fs;
use std::path::{Path, PathBuf};

use super::job::{Runtime, Subject};
use super::outcome::Verdict;
use crate::snapshot::{LIBGOMP, PLUGIN, ROCR};
use crate::{files, install};

/// The plugin that libgomp must load, as the test sees it.
pub fn path(subject: Subject) -> PathBuf {
    match (subject.runtime, subject.snapshot) {
        (Runtime::Ours, _) => subject.prefix.join(install::PLUGIN),
        (Runtime::Gcc, Some(snapshot)) => snapshot.library(PLUGIN),
        (Runtime::Gcc, None) => Path::new("/usr/lib/x86_64-linux-gnu").join(PLUGIN),
    }
}

/// The libraries that a test must not take from anywhere else.
pub fn libraries(subject: Subject) -> Vec<PathBuf> {
    let runtimes = (subject.snapshot).map(|it| [LIBGOMP, ROCR].map(|name| it.library(name)));
    Vec::from_iter(
        [path(subject)]
            .into_iter()
            .chain(runtimes.into_iter().flatten()),
    )
}

/// The verdict on a run with `LD_DEBUG_OUTPUT=directory/stem`, unless it had the right libraries.
pub fn failure(subject: Subject, directory: &Path, stem: &str) -> Option<Verdict> {
    let (loaded, expected) = (loaded(directory, stem), libraries(subject));
    if !loaded.iter().any(|it| it.ends_with(PLUGIN)) {
        return Some(Verdict::HostOnly);
    }
    let is_wrong = |it: &&PathBuf| {
        let mut expected = expected.iter();
        expected.any(|right| right.file_name() == it.file_name() && right != *it)
    };
    let wrong = loaded.iter().find(is_wrong)?;
    Some(Verdict::Fail(format!(
        "loads the wrong library: {}",
        wrong.display()
    )))
}

/// The libraries that the logs show, one log for each process.
fn loaded(directory: &Path, stem: &str) -> Vec<PathBuf> {
    let prefix = format!("{stem}.");
    let mut loaded = Vec::new();
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let log = files::read_lossy(&entry.path()).unwrap_or_default();
            let libraries = log.lines().filter_map(|l| l.split_once("calling init: "));
            loaded.extend(libraries.map(|(_, path)| PathBuf::from(path)));
        }
    }
    loaded
}
