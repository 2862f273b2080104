//! `cargo xtask install`: a release build, laid out under a prefix that can be moved.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::command::{Run, cargo};
use crate::{files, header, paths, sysroot, workspace};

/// The plugin's place under the prefix. libgomp looks for this file name.
pub const PLUGIN: &str = "lib/libgomp-plugin-gcn.so.1";

/// Where an installed file comes from.
pub enum Origin {
    /// Cargo builds it.
    Built {
        package: &'static str,
        file: &'static str,
    },
    /// It is in the checkout, at this path.
    Source(&'static str),
    /// It is a symbolic link with this target.
    Link(&'static str),
}

const fn built(package: &'static str, file: &'static str) -> Origin {
    Origin::Built { package, file }
}

/// Every installed file, by its path under the prefix.
pub const ARTEFACTS: &[(&str, Origin)] = &[
    ("bin/gcn-emu", built("gcn-emu", "gcn-emu")),
    ("bin/gcn-offload", built("gcn-offload", "gcn-offload")),
    ("bin/gcn-run", built("gcn-run", "gcn-run")),
    (header::FILE, Origin::Source(header::FILE)),
    (
        "lib/libgomp-gcn-ext.so",
        built("gomp-ext", "libgomp_gcn_ext.so"),
    ),
    ("lib/libkfd-emu.so", built("kfd-emu", "libkfd_emu.so")),
    (PLUGIN, built("libgomp-plugin-gcn", "libgomp_plugin_gcn.so")),
    (
        "lib/libgomp-plugin-gcn.so",
        Origin::Link("libgomp-plugin-gcn.so.1"),
    ),
];

/// Builds everything and installs it. Programs that are using an older copy carry on with it.
pub fn install(prefix: &Path) -> Result<()> {
    let prefix = path::absolute(prefix)?;
    let release = build()?;
    for (name, origin) in ARTEFACTS {
        let destination = prefix.join(name);
        match origin {
            Origin::Built { file, .. } => {
                files::copy(&release.join(file), &destination, files::EXECUTABLE)?;
            }
            Origin::Source(file) => {
                files::copy(&paths::workspace().join(file), &destination, files::DATA)?;
            }
            Origin::Link(target) => link(Path::new(target), &destination)
                .with_context(|| format!("cannot link {}", destination.display()))?,
        }
    }
    Ok(())
}

/// Installs under Cargo's target directory, for our own use, and returns the prefix.
pub fn stage() -> Result<PathBuf> {
    let prefix = workspace::target_dir()?.join("stage");
    install(&prefix)?;
    Ok(prefix)
}

/// Cargo's options that select the packages of [`ARTEFACTS`].
pub fn package_options() -> impl Iterator<Item = String> {
    ARTEFACTS.iter().filter_map(|(_, origin)| match origin {
        Origin::Built { package, .. } => Some(format!("--package={package}")),
        _ => None,
    })
}

/// Returns the directory that holds the results.
fn build() -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--release"]).args(package_options());
    sysroot::select(&mut build);
    build.run()?;
    Ok(workspace::target_dir()?.join("release"))
}

fn link(target: &Path, name: &Path) -> Result<()> {
    if fs::read_link(name).is_ok_and(|old| old == target) {
        return Ok(());
    }
    let directory = files::create_parent(name)?;
    let new = tempfile::Builder::new().make_in(directory, |new| symlink(target, new))?;
    Ok(new.persist(name)?)
}
