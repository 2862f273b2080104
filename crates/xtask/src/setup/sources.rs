//! The parts of GCC's sources that the tests use, from Debian's `gcc-N-source` packages.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{apt, root};
use crate::command::{Run, as_root};
use crate::paths::Cache;
use crate::roots::Root;
use crate::{files, progress};

/// libgomp, what builds it, and the test suites with the files that they include.
const MEMBERS: &[&str] = &[
    "compile",
    "config",
    "config-ml.in",
    "config.guess",
    "config.sub",
    "depcomp",
    "gcc/BASE-VER",
    "gcc/config/gcn",
    "gcc/testsuite/c-c++-common/goacc",
    "gcc/testsuite/g++.dg/goacc",
    "gcc/testsuite/gcc.c-torture/execute",
    "gcc/testsuite/gcc.dg",
    "gcc/testsuite/gcc.target/gcn",
    "gcc/testsuite/gfortran.dg/goacc",
    "gcc/testsuite/gfortran.fortran-torture/execute",
    "gcc/testsuite/lib",
    "include",
    "install-sh",
    "libgomp",
    "ltmain.sh",
    "missing",
    "mkinstalldirs",
];

/// Fills `CACHE/gcc-N`.
pub fn unpack(version: u32, cache: &Cache) -> Result<()> {
    let destination = cache.gcc_source(version);
    if destination.exists() {
        return Ok(());
    }
    progress::step(format!("unpacking the sources of GCC {version}"));
    let scratch = destination.with_extension("partial");
    let tree = scratch.join("tree");
    files::fresh_dir(&scratch)?;
    files::create_dir(&tree)?;

    let package = download(version, cache, &scratch)?;
    Command::new("dpkg-deb")
        .arg("--extract")
        .args([&package, &scratch])
        .run()?;
    let packaged = scratch.join(format!("usr/src/gcc-{version}"));
    Command::new("tar")
        .args(["--extract", "--no-same-owner", "--strip-components=1"])
        .args(["--wildcards", "--no-wildcards-match-slash"])
        .arg("--file")
        .arg(find(&packaged, "gcc-", ".tar.")?)
        .arg("--directory")
        .arg(&tree)
        .args(MEMBERS.iter().map(|member| format!("*/{member}")))
        .run()?;
    fs::rename(tree, destination)?;
    files::remove_dir(&scratch)
}

/// Fetches the package into `scratch`. Installing it would bring in all of GCC's build tools.
fn download(version: u32, cache: &Cache, scratch: &Path) -> Result<PathBuf> {
    let package = format!("gcc-{version}-source");
    let log = cache.log(&package);
    if version == 12 {
        let fetch = || {
            Command::new("apt-get")
                .args(["download", &package])
                .current_dir(scratch)
                .run_logged(&log)
        };
        fetch().or_else(|_stale_lists| {
            apt::update();
            fetch()
        })?;
    } else {
        root::apt_get(Root::Forky, cache, &["download", &package], &log)?;
        let fetched = find(&Root::Forky.directory(cache).join("tmp"), &package, ".deb")?;
        as_root("mv").arg(fetched).arg(scratch).run()?;
    }
    find(scratch, &package, ".deb")
}

/// The file in `directory` whose name starts with `prefix` and holds `kind`.
fn find(directory: &Path, prefix: &str, kind: &str) -> Result<PathBuf> {
    let mut names = files::entries(directory)?.into_iter();
    let name = names.find(|name| name.starts_with(prefix) && name.contains(kind));
    let name = name.with_context(|| format!("no {prefix}*{kind}* in {}", directory.display()))?;
    Ok(directory.join(name))
}
