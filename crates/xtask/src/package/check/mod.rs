//! `cargo xtask check-install`: does what `docs/install.md` tells users to do.
//!
//! Each part is a shell script, since that is what they type.

mod fresh_root;
mod old_glibc;
mod old_rust;
mod script;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::Packages;
use super::glibc::PROMISED;
use crate::command::{Run, cargo};
use crate::paths::Cache;
use crate::setup::{self, host};
use crate::{conda, files, paths, progress, sysroot, workspace};
use fresh_root::{Debian, FreshRoot};
use script::script;

#[derive(clap::Args)]
pub struct Options {
    /// What to check
    #[arg(value_enum, default_value = "packages")]
    parts: Vec<Part>,
    /// For `rust`: the directory whose bin holds the oldest Rust [default: ask rustup]
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
    /// For `demo`: the releases to try
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "12,13,testing"
    )]
    debian: Vec<Debian>,
    /// For `readme`: pass this filter to `cargo xtask test`
    #[arg(long, value_name = "FILTER")]
    test_filter: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// lintian, rpm, a program run from each unpacked package, and loading on the oldest glibc
    Packages,
    /// Programs run from the tarball on the oldest glibc
    Glibc,
    /// `cargo install --git` and a clone with `cargo xtask install`, from the last commit
    Git,
    /// The oldest Rust accepts the workspace
    Rust,
    /// In a fresh Debian 12 root: install the .deb, make it the system's plugin, and undo both
    System,
    /// In a fresh root of each Debian: `cargo xtask demo`, on a clone of the last commit
    Demo,
    /// In a fresh Debian 12 root: the README's two commands, on a clone of the last commit
    Readme,
}

pub fn run(options: &Options) -> Result<()> {
    for part in &options.parts {
        let name = part.to_possible_value().context("a part has a name")?;
        progress::step(format!("checking installation: {}", name.get_name()));
        match part {
            Part::Packages => packages(),
            Part::Glibc => glibc(),
            Part::Git => git(),
            Part::Rust => old_rust::check(options.toolchain.as_deref()),
            Part::System => system(),
            Part::Demo => demo(&options.debian),
            Part::Readme => readme(options.test_filter.as_deref()),
        }?;
    }
    Ok(())
}

pub fn packages() -> Result<()> {
    let tools = ["bubblewrap", "libgomp-plugin-amdgcn1", "lintian"];
    host::install(&[host::TO_RUN, &tools].concat())?;
    let work = work_dir()?;
    make_packages(work.path())?;
    script("rpm.sh", work.path()).run()?;
    script("packages.sh", work.path()).run()?;
    let cache = Cache::locate()?;
    if !sysroot::GLIBC.is_obtainable(&cache) {
        // `cargo xtask test` must pass with only what Debian has. The `glibc` part fails instead.
        let needed = conda::NEEDED;
        progress::step(format!("NOT CHECKED: {PROMISED}, which needs {needed}"));
        return Ok(());
    }
    old_glibc::loads(work.path(), &cache)
}

fn glibc() -> Result<()> {
    let cache = Cache::locate()?;
    sysroot::GLIBC.provide(&cache)?;
    setup::everything()?;
    let work = work_dir()?;
    make_packages(work.path())?;
    old_glibc::loads(work.path(), &cache)?;
    old_glibc::runs(work.path(), &cache)
}

fn git() -> Result<()> {
    let work = work_dir()?;
    build_examples(work.path())?;
    publish(work.path())?;
    // Kept between runs, and apart from the checkout's own build.
    let target = workspace::target_dir()?.join("check-install");
    script("git.sh", work.path())
        .env("CARGO_TARGET_DIR", target)
        .run()
}

fn system() -> Result<()> {
    let work = work_dir()?;
    make_packages(work.path())?;
    FreshRoot::new(Debian::Bookworm)?.run("system.sh", work.path(), None)
}

fn demo(releases: &[Debian]) -> Result<()> {
    let work = work_dir()?;
    publish(work.path())?;
    let try_on = |&debian| FreshRoot::new(debian)?.run("demo.sh", work.path(), None);
    releases.iter().try_for_each(try_on)
}

fn readme(test_filter: Option<&str>) -> Result<()> {
    let work = work_dir()?;
    publish(work.path())?;
    FreshRoot::new(Debian::Bookworm)?.run("readme.sh", work.path(), test_filter)
}

/// A directory outside the checkout, where Cargo cannot see its configuration.
fn work_dir() -> Result<tempfile::TempDir> {
    Ok(tempfile::Builder::new().prefix("gcn-install-").tempdir()?)
}

/// Leaves `package.deb`, `package.rpm`, `package.tar.gz` and the examples in `work`.
fn make_packages(work: &Path) -> Result<()> {
    let Packages { tarball, deb, rpm } = super::make(&work.join("made"))?;
    let (deb, rpm) = deb.zip(rpm).context("these checks need Debian")?;
    files::copy(&rpm, &work.join("package.rpm"), files::DATA)?;
    files::copy(&deb, &work.join("package.deb"), files::DATA)?;
    files::copy(&tarball, &work.join("package.tar.gz"), files::DATA)?;
    build_examples(work)
}

/// Leaves the programs `openmp` and `bare` in `work`. Both fail unless they run on a GPU.
fn build_examples(work: &Path) -> Result<()> {
    host::install(host::TO_RUN)?;
    script("examples.sh", work).run()
}

/// Leaves `project.git` in `work`, with the checkout's last commit.
fn publish(work: &Path) -> Result<()> {
    let repository = work.join("project.git");
    Command::new("git")
        .args(["clone", "--quiet", "--bare", "--no-local"])
        .args([paths::workspace(), &repository])
        .run()
}

/// The directory whose `bin` has the `cargo` and `rustc` in use.
fn own_toolchain() -> Result<PathBuf> {
    let cargo = PathBuf::from(cargo().get_program());
    let toolchain = cargo.ancestors().nth(2).filter(|path| path.is_absolute());
    Ok(toolchain.context("run this as `cargo xtask`")?.to_owned())
}
