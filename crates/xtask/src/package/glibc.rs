//! Which glibc a tree of binaries needs, by the versions of the symbols that they import.

use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use regex::Regex;

use super::binaries;
use crate::command::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u32, u32);

/// That of RHEL 8, as `docs/install.md` promises.
pub const PROMISED: Release = Release(2, 28);

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "glibc {}.{}", self.0, self.1)
    }
}

/// The oldest that loads every binary under `prefix`.
pub fn needed(prefix: &Path) -> Result<Release> {
    let versions = Command::new("readelf")
        .args(["--version-info", "--wide"])
        .args(binaries().map(|name| prefix.join(name)))
        .env("LC_ALL", "C")
        .read()?;
    newest(&versions)
}

fn newest(versions: &str) -> Result<Release> {
    let needed = Regex::new(r"Name: GLIBC_(\d+)\.(\d+)")?;
    let releases = needed
        .captures_iter(versions)
        .filter_map(|found| Some(Release(found[1].parse().ok()?, found[2].parse().ok()?)));
    releases.max().context("readelf shows no glibc version")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        let versions = "0x10: Name: GLIBC_2.4  Flags: none\n0x20: Name: GLIBC_2.34  Flags: none\n\
                        0x30: Name: GLIBC_2.2.5  Flags: none\n0x40: Name: GCC_4.2.0";
        assert_eq!(newest(versions).unwrap(), Release(2, 34));
    }
}
