//! The files that a report goes to when a command has ended.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gcn_runtime::ProcessIdentity;
use gcn_runtime::stdio::Standard;

use crate::is_same_file;

/// Refuses, before `program` runs, files that cannot be written or that would cost the user
/// something. Each comes with the name of its option. They are left as they are.
pub fn check(
    files: [(&str, &Option<PathBuf>); 2],
    identity: ProcessIdentity,
    program: &OsStr,
) -> Result<()> {
    let paths = files.map(|(_, pattern)| pattern.as_ref().map(|it| identity.output_path(it)));
    if let [Some(first), Some(second)] = &paths {
        let [a, b] = files.map(|(option, _)| option);
        ensure!(
            first != second && !is_same_file(first, second),
            "{a} and {b} name the same file"
        );
    }
    let mut paths = paths.iter().flatten();
    paths.try_for_each(|path| check_writable(path, program.as_ref()))
}

fn check_writable(path: &Path, program: &Path) -> Result<()> {
    const REMEDY: &str = "give the report a file of its own";
    let name = path.display();
    ensure!(path != "-", "standard output is the command's; {REMEDY}");
    if let Some(stream) = Standard::stored_at(path) {
        bail!("{name} is the command's {stream}; {REMEDY}");
    }
    ensure!(
        !is_same_file(path, program),
        "{name} is the program to run; {REMEDY}"
    );
    // The reader of a named pipe would take the trial for the report.
    if path.metadata().is_ok_and(|it| it.file_type().is_fifo()) {
        return Ok(());
    }
    let is_new = path.symlink_metadata().is_err();
    let opened = OpenOptions::new().append(true).create(true).open(path);
    opened.with_context(|| format!("cannot write {name}"))?;
    if is_new {
        // Another rank may have come first.
        let _ = fs::remove_file(path);
    }
    Ok(())
}

pub fn write(pattern: &Path, identity: ProcessIdentity, text: String) -> Result<()> {
    let path = identity.output_path(pattern);
    fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
}
