//! `cargo xtask package`: a relocatable tarball, a Debian package and an RPM, made from one tree.

pub mod check;
mod deb;
mod glibc;
mod layout;
mod notices;
mod rpm;

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::command::Run;
use crate::install::{self, ARTEFACTS, Origin};
use crate::setup::host;
use crate::{conda, files, paths, progress, sysroot};

const NAME: &str = "libgomp-plugin-gcn";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCS: &str = "share/doc/libgomp-plugin-gcn";

const DESCRIPTION: &str = "\
A replacement for the plugin through which libgomp, in GCC 12 and later, runs
code on AMD GPUs. It stays beside GCC's own, and serves the programs that are
started with \"gcn-offload run\".

The package also has gcn-run, which runs standalone GPU programs, and gcn-emu,
an emulated GPU for machines that have none.";

pub struct Packages {
    tarball: PathBuf,
    /// `None` on a system without Debian's tools.
    deb: Option<PathBuf>,
    /// `None` on a system without `rpmbuild`.
    rpm: Option<PathBuf>,
}

pub fn run(output: &Path) -> Result<()> {
    let Packages { tarball, deb, rpm } = make(output)?;
    for file in deb.iter().chain(&rpm).chain([&tarball]) {
        println!("{}", file.display());
    }
    Ok(())
}

fn make(output: &Path) -> Result<Packages> {
    let output = path::absolute(output)?;
    files::create_dir(&output)?;
    // In the same file system, so that each package appears whole or not at all.
    let work = tempfile::tempdir_in(&output)
        .with_context(|| format!("cannot write to {}", output.display()))?;
    let deliver = |file: PathBuf| -> Result<PathBuf> {
        let destination = output.join(file.file_name().context("a package has a name")?);
        fs::rename(&file, &destination)
            .with_context(|| format!("cannot write {}", destination.display()))?;
        Ok(destination)
    };

    let top = format!("{NAME}-{VERSION}");
    let tree = work.path().join(&top);
    host::install_if_debian(&["dpkg-dev", "rpm"])?;
    sysroot::prepare()?;
    fill(&tree)?;
    announce_glibc(&tree)?;
    let time = release_time()?;

    progress::step("making the tarball");
    let tarball = work.path().join(format!("{top}-x86_64-linux.tar.gz"));
    Command::new("tar")
        .args(["--create", "--gzip", "--sort=name", "--numeric-owner"])
        .args(["--owner=0", "--group=0", "--mode=u=rwX,go=rX"])
        .arg(format!("--mtime=@{time}"))
        .arg("--file")
        .arg(&tarball)
        .arg(&top)
        .current_dir(&work)
        .run()?;
    let tarball = deliver(tarball)?;

    let deb = if Path::new("/etc/debian_version").exists() {
        progress::step("making the Debian package");
        Some(deliver(deb::build(&tree, work.path(), time)?)?)
    } else {
        progress::step("making no .deb, which needs Debian or a system derived from it");
        None
    };

    let rpm = if which::which("rpmbuild").is_ok() {
        progress::step("making the RPM");
        Some(deliver(rpm::build(&tree, work.path(), time)?)?)
    } else {
        progress::step("making no RPM, which needs rpmbuild (Ubuntu: rpm; Fedora: rpm-build)");
        None
    };
    Ok(Packages { tarball, deb, rpm })
}

fn announce_glibc(tree: &Path) -> Result<()> {
    let needed = glibc::needed(tree)?;
    progress::step(format!("the packages will need {needed} or later"));
    if needed > glibc::PROMISED {
        progress::step(format!(
            "they will not run on RHEL 8; to link against its {}, have {} and GLIBC_SYSROOT unset",
            glibc::PROMISED,
            conda::NEEDED
        ));
    }
    Ok(())
}

/// An installed tree, stripped, with its documentation under `share`.
fn fill(tree: &Path) -> Result<()> {
    install::install(tree)?;
    Command::new("strip")
        .args(["--strip-unneeded", "--remove-section=.comment"])
        .args(binaries().map(|name| tree.join(name)))
        .run()?;
    for tool in tools() {
        Command::new(tree.join("bin").join(tool))
            .arg("--write-docs")
            .arg(tree.join("share"))
            .run()?;
    }

    let docs = tree.join(DOCS);
    files::write(&docs.join("NOTICES"), notices::collect()?, files::DATA)?;
    Command::new("cp")
        .args(["--recursive", "--target-directory"])
        .arg(&docs)
        .args(["README.md", "ChangeLog", "LICENSE-APACHE", "LICENSE-MIT"])
        .arg("docs")
        .current_dir(paths::workspace())
        .run()
}

/// The programs and libraries, by their paths in the tree.
fn binaries() -> impl Iterator<Item = &'static str> {
    let is_built = |(_, origin): &&(&str, Origin)| matches!(origin, Origin::Built { .. });
    ARTEFACTS.iter().filter(is_built).map(|&(name, _)| name)
}

fn tools() -> impl Iterator<Item = &'static str> {
    binaries().filter_map(|name| name.strip_prefix("bin/"))
}

/// The time that every packaged file bears, so that the same sources give the same package.
fn release_time() -> Result<u64> {
    let Ok(seconds) = env::var("SOURCE_DATE_EPOCH").or_else(|_| last_commit("%ct")) else {
        // Sources that came without their history.
        return Ok(UNIX_EPOCH.elapsed()?.as_secs());
    };
    let time = seconds.parse();
    time.with_context(|| format!("SOURCE_DATE_EPOCH={seconds} is not a number of seconds"))
}

fn last_commit(format: &str) -> Result<String> {
    let text = Command::new("git")
        .args(["log", "--max-count=1", &format!("--format={format}")])
        .current_dir(paths::workspace())
        .read()?;
    ensure!(!text.trim().is_empty(), "git knows no commit");
    Ok(text.trim().to_owned())
}
