//! File operations that name the file on failure and survive interruption.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::progress;

/// Permissions of an ordinary file.
pub const DATA: u32 = 0o644;
/// Permissions of a program.
pub const EXECUTABLE: u32 = 0o755;

pub fn create_dir(directory: &Path) -> Result<()> {
    fs::create_dir_all(directory).with_context(|| format!("cannot create {}", directory.display()))
}

/// Creates the directory that is to hold `path`, and returns it.
pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().context("a file needs a directory")?;
    create_dir(parent)?;
    Ok(parent)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads text that need not be valid UTF-8, such as a log.
pub fn read_lossy(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into_owned())
}

/// Gives `path` these contents in one step, so that a reader or a running program sees the old
/// file or the new one. A file that is already right is left alone.
pub fn write(path: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    let contents = contents.as_ref();
    let has_mode = fs::metadata(path).is_ok_and(|old| old.permissions().mode() & 0o777 == mode);
    if has_mode && fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let directory = create_parent(path)?;
    let replace = || -> io::Result<()> {
        let mut file = NamedTempFile::new_in(directory)?;
        file.write_all(contents)?;
        file.as_file()
            .set_permissions(Permissions::from_mode(mode))?;
        file.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Copies a file in the manner of [`write()`].
pub fn copy(from: &Path, to: &Path, mode: u32) -> Result<()> {
    write(to, read(from)?, mode)
}

/// The names in a directory, in order.
pub fn entries(directory: &Path) -> Result<Vec<String>> {
    let cannot_list = || format!("cannot list {}", directory.display());
    let mut names = Vec::new();
    for entry in fs::read_dir(directory).with_context(cannot_list)? {
        let name = entry.with_context(cannot_list)?.file_name();
        names.push(name.to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

/// The files under `top/directory`, relative to `top`.
pub fn below(top: &Path, directory: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in entries(&top.join(directory))? {
        let name = format!("{directory}/{entry}");
        if top.join(&name).is_dir() {
            names.extend(below(top, &name)?);
        } else {
            names.push(name);
        }
    }
    Ok(names)
}

/// Removes a directory tree if it exists.
pub fn remove_dir(directory: &Path) -> Result<()> {
    match fs::remove_dir_all(directory) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", directory.display()))
        }
        _ => Ok(()),
    }
}

/// Makes `directory` exist and be empty.
pub fn fresh_dir(directory: &Path) -> Result<()> {
    remove_dir(directory)?;
    create_dir(directory)
}

/// Waits for sole use of `path`, which lasts as long as the returned file.
pub fn lock(path: &Path) -> Result<File> {
    create_parent(path)?;
    let cannot_lock = || format!("cannot lock {}", path.display());
    let file = File::create(path).with_context(cannot_lock)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            progress::step(format!("waiting for the holder of {}", path.display()));
            file.lock().with_context(cannot_lock)?;
        }
        Err(TryLockError::Error(error)) => return Err(error).with_context(cannot_lock),
    }
    Ok(file)
}
