//! Finding the driver library and naming it in `LD_PRELOAD`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

const INSTALLED: &str = "libkfd-emu.so";
const BUILT: &str = "libkfd_emu.so";

/// The caller's `LD_PRELOAD`, with our library last and in place of any other copy.
pub fn list() -> Result<OsString> {
    let callers = env::var_os("LD_PRELOAD").unwrap_or_default();
    let mut list = OsString::new();
    for entry in callers.as_bytes().split(is_separator) {
        let entry = Path::new(OsStr::from_bytes(entry));
        if !(entry.as_os_str().is_empty() || entry.ends_with(INSTALLED) || entry.ends_with(BUILT)) {
            list.push(entry);
            list.push(":");
        }
    }
    let library = find()?;
    match has_separator(&library) {
        false => list.push(library),
        true => list.push(alias(&library).with_context(|| {
            let library = library.display();
            format!("LD_PRELOAD cannot name {library}, whose path has a space or a colon")
        })?),
    }
    Ok(list)
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b' ' | b':')
}

fn has_separator(path: &Path) -> bool {
    path.as_os_str().as_bytes().iter().any(is_separator)
}

/// Looks where `cargo xtask install` puts the library, and where Cargo does.
fn find() -> Result<PathBuf> {
    let program = env::current_exe().context("cannot find its own executable")?;
    let directory = program.parent().unwrap_or(&program);
    let built = directory.join(BUILT);
    let prefix = directory.parent().unwrap_or(directory);
    let installed = prefix.join("lib").join(INSTALLED);
    match [&built, &installed].into_iter().find(|path| path.is_file()) {
        Some(library) => Ok(library.clone()),
        None => bail!(
            "the emulator's library is missing: there is neither {} nor {}",
            installed.display(),
            built.display()
        ),
    }
}

/// A link to `library` in the user's cache directory.
fn alias(library: &Path) -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|cache| cache.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no cache directory for a link to it; set XDG_CACHE_HOME")?;
    let mut hasher = DefaultHasher::new();
    library.hash(&mut hasher);
    let directory = cache.join(format!("gcn-emu/{:016x}", hasher.finish()));
    ensure!(
        !has_separator(&directory),
        "so has the cache directory, where a link to it would go; set XDG_CACHE_HOME"
    );
    let link = directory.join(INSTALLED);
    let created = fs::create_dir_all(&directory).and_then(|()| symlink(library, &link));
    // An earlier or a concurrent run may have made the same link.
    if !fs::read_link(&link).is_ok_and(|target| target == library) {
        created.with_context(|| format!("cannot create the link {}", link.display()))?;
    }
    Ok(link)
}
