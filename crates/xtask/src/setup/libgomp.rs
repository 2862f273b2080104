//! One libgomp of each GCC release.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::command::{Run, cores};
use crate::paths::Cache;
use crate::roots::{Root, System};
use crate::{files, progress};

/// Fills `CACHE/libgomp/N`, with Debian's own build where one of our systems has it.
pub fn provide(version: u32, cache: &Cache) -> Result<()> {
    let destination = cache.libgomp(version);
    if destination.exists() {
        return Ok(());
    }
    let system = match version {
        12 => System::Host,
        14 => System::Root(Root::Trixie),
        16 => System::Root(Root::Forky),
        _ => return build(version, cache, &destination),
    };
    let packaged = system
        .command(cache, "dpkg-query")
        .args(["--show", "--showformat=${Version}", "libgomp1:amd64"])
        .read()?;
    ensure!(
        packaged.split(['.', '-']).next() == Some(&version.to_string()),
        "expected libgomp {version} in {}, but Debian now ships {packaged} there",
        system.library_dir(cache).display()
    );
    let library = system.library_dir(cache).join("libgomp.so.1");
    files::copy(&library, &destination, files::DATA)
}

fn build(version: u32, cache: &Cache, destination: &Path) -> Result<()> {
    progress::step(format!("building libgomp {version}"));
    let objects = cache.join(format!("libgomp-{version}.partial"));
    let log = cache.log(&format!("libgomp-{version}"));
    files::fresh_dir(&objects)?;
    Command::new(cache.gcc_source(version).join("libgomp/configure"))
        .args(["--disable-multilib", "--disable-static", "--disable-werror"])
        .args(["CC=gcc-12", "FC=no", "CFLAGS=-O1"])
        .current_dir(&objects)
        .run_logged(&log)?;
    // Configuring for offloading needs a whole GCC tree, yet libgomp needs only this name.
    Command::new("sed")
        .arg("--in-place")
        .arg(r#"s/^#define OFFLOAD_PLUGINS .*/#define OFFLOAD_PLUGINS "gcn"/"#)
        .arg(objects.join("config.h"))
        .run()?;
    Command::new("make")
        .arg(format!("--jobs={}", cores()))
        .arg("libgomp.la")
        .current_dir(&objects)
        .run_logged(&log)?;
    let library = objects.join(".libs/libgomp.so.1");
    files::copy(&library, destination, files::DATA)?;
    files::remove_dir(&objects)
}
