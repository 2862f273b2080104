//! Our libraries, and the variables that make a program load them.
//!
//! They lie in `../lib` from this executable. A system package keeps the same tree in a private
//! directory and links to its programs, which works because the kernel resolves the link.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::NAME;

/// The name by which libgomp looks for the plugin.
pub const PLUGIN: &str = "libgomp-plugin-gcn.so.1";
const EXTENSION: &str = "libgomp-gcn-ext.so";

/// What the dynamic loader splits at or replaces in `LD_LIBRARY_PATH`. It has no way to quote.
const RESERVED: [&str; 6] = [":", ";", "${", "$ORIGIN", "$LIB", "$PLATFORM"];

pub struct Installation {
    libraries: PathBuf,
}

impl Installation {
    pub fn locate() -> Result<Self> {
        let program = env::current_exe().context("cannot find its own executable")?;
        let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
        let found = Self {
            libraries: prefix.join("lib"),
        };
        ensure!(
            found.plugin().is_file(),
            "the plugin {} is missing; keep bin and lib together, as `cargo xtask install` \
             lays them out",
            found.plugin().display()
        );
        Ok(found)
    }

    pub fn plugin(&self) -> PathBuf {
        self.libraries.join(PLUGIN)
    }

    /// The emulator's command, which lies beside ours.
    pub fn emulator(&self) -> Result<PathBuf> {
        let path = self.libraries.with_file_name("bin").join("gcn-emu");
        ensure!(
            path.is_file(),
            "the emulator {} is missing; install it too",
            path.display()
        );
        Ok(path)
    }

    /// The variables to set, which keep what the caller has in them.
    pub fn environment(&self) -> Result<Vec<(&'static str, OsString)>> {
        let extended = |name, extend: fn(&Self, &OsStr) -> OsString| {
            (name, extend(self, &env::var_os(name).unwrap_or_default()))
        };
        self.check_path()?;
        let mut variables = vec![extended("LD_LIBRARY_PATH", Self::search_path)];
        let extension = self.libraries.join(EXTENSION);
        match extension.is_file() {
            true => variables.push(extended("LD_PRELOAD", Self::preloads)),
            false => eprintln!(
                "{NAME}: {} is missing; going on with the plugin alone",
                extension.display()
            ),
        }
        Ok(variables)
    }

    fn check_path(&self) -> Result<()> {
        let path = self.libraries.to_string_lossy();
        let reserved = RESERVED.into_iter().find(|text| path.contains(text));
        ensure!(
            reserved.is_none(),
            "LD_LIBRARY_PATH cannot name {path}, because the dynamic loader gives '{}' a meaning \
             of its own; move the installation to a path without it",
            reserved.unwrap_or_default()
        );
        Ok(())
    }

    /// Ours first, ahead of any directory that holds GCC's plugin.
    fn search_path(&self, callers: &OsStr) -> OsString {
        let ours = self.libraries.as_os_str().as_bytes();
        let mut entries = vec![ours];
        // An empty entry stands for the working directory, but an empty variable has no entries.
        if !callers.is_empty() {
            let callers = callers.as_bytes().split(|&byte| byte == b':');
            entries.extend(callers.filter(|&entry| entry != ours));
        }
        OsString::from_vec(entries.join(&b':'))
    }

    /// Ours comes after the caller's, as sanitizers insist on being first, yet before libgomp,
    /// whose routines it wraps. It replaces any other copy.
    fn preloads(&self, callers: &OsStr) -> OsString {
        let is_separator = |byte: &u8| matches!(byte, b' ' | b':');
        let path = self.libraries.join(EXTENSION);
        let path = path.as_os_str().as_bytes();
        let ours = match path.iter().any(is_separator) {
            // A bare name is looked up in `LD_LIBRARY_PATH`, where a space is harmless.
            true => EXTENSION.as_bytes(),
            false => path,
        };
        let mut entries: Vec<_> = callers.as_bytes().split(is_separator).collect();
        entries.retain(|entry| !entry.is_empty() && file_name(entry) != EXTENSION.as_bytes());
        let is_libgomp = |entry: &&[u8]| file_name(entry).starts_with(b"libgomp.so");
        let place = entries.iter().position(is_libgomp);
        entries.insert(place.unwrap_or(entries.len()), ours);
        OsString::from_vec(entries.join(&b':'))
    }
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(libraries: &str) -> Installation {
        Installation {
            libraries: libraries.into(),
        }
    }

    #[test]
    fn the_search_path_gains_no_entry_but_ours() {
        let path = |callers: &str| at("/p/lib").search_path(callers.as_ref());
        assert_eq!(path(""), "/p/lib");
        assert_eq!(path("/a::/b"), "/p/lib:/a::/b");
        assert_eq!(path("/a:/p/lib"), "/p/lib:/a");
    }

    #[test]
    fn the_extension_is_preloaded_once_and_ahead_of_libgomp() {
        let list = |callers: &str| at("/p/lib").preloads(callers.as_ref());
        assert_eq!(list(""), "/p/lib/libgomp-gcn-ext.so");
        assert_eq!(
            list("libasan.so.8 /old/libgomp-gcn-ext.so:/g/libgomp.so.1"),
            "libasan.so.8:/p/lib/libgomp-gcn-ext.so:/g/libgomp.so.1"
        );
    }

    #[test]
    fn a_path_that_the_loader_would_split_is_avoided_or_refused() {
        assert_eq!(at("/my tools/lib").preloads("".as_ref()), EXTENSION);
        assert!(at("/my tools/lib").check_path().is_ok());
        for path in ["/a:b/lib", "/a;b/lib", "/$LIB/lib"] {
            assert!(at(path).check_path().is_err(), "{path}");
        }
    }
}
