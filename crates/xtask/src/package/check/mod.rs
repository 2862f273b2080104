//! `cargo xtask check-install`: does what `docs/install.md` tells users to do.
//!
//! Each part is a shell script, since that is what they type.

mod fresh_root;
mod oldest;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::{Packages, deb};
use crate::command::{Run, cargo};
use crate::setup::host;
use crate::{files, paths, progress, workspace};
use fresh_root::FreshRoot;

#[derive(clap::Args)]
pub struct Options {
    /// What to check
    #[arg(value_enum, default_value = "packages")]
    parts: Vec<Part>,
    /// For `rust`: the directory whose bin holds the oldest Rust [default: ask rustup]
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
    /// For `readme`: pass this filter to `cargo xtask test`
    #[arg(long, value_name = "FILTER")]
    test_filter: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// lintian, the oldest glibc, and a program run from the unpacked .deb and tarball
    Packages,
    /// `cargo install --git` and a clone with `cargo xtask install`, from the last commit
    Git,
    /// The oldest Rust accepts the workspace
    Rust,
    /// In a fresh Debian 12 root: install the .deb, make it the system's plugin, and undo both
    System,
    /// In a fresh Debian 12 root: the README's two commands, on a clone of the last commit
    Readme,
}

pub fn run(options: &Options) -> Result<()> {
    for part in &options.parts {
        let name = part.to_possible_value().context("a part has a name")?;
        progress::step(format!("checking installation: {}", name.get_name()));
        match part {
            Part::Packages => packages(),
            Part::Git => git(),
            Part::Rust => oldest::rust(options.toolchain.as_deref()),
            Part::System => system(),
            Part::Readme => readme(options.test_filter.as_deref()),
        }?;
    }
    Ok(())
}

pub fn packages() -> Result<()> {
    host::install(&[host::TO_RUN, &["libgomp-plugin-amdgcn1", "lintian"]].concat())?;
    let work = work_dir()?;
    make_packages(work.path())?;
    script("packages.sh", work.path()).run()?;
    oldest::glibc(&work.path().join("unpacked deb/usr").join(deb::HOME))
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
    FreshRoot::new()?.run("system.sh", work.path(), None)
}

fn readme(test_filter: Option<&str>) -> Result<()> {
    let work = work_dir()?;
    publish(work.path())?;
    FreshRoot::new()?.run("readme.sh", work.path(), test_filter)
}

/// A directory outside the checkout, where Cargo cannot see its configuration.
fn work_dir() -> Result<tempfile::TempDir> {
    Ok(tempfile::Builder::new().prefix("gcn-install-").tempdir()?)
}

fn script_path(name: &str) -> PathBuf {
    paths::workspace().join(file!()).with_file_name(name)
}

fn script(name: &str, directory: &Path) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-euxo", "pipefail"]).arg(script_path(name));
    shell.current_dir(directory);
    // Cargo sets the first for us, and a user would have none of them.
    for name in ["LD_LIBRARY_PATH", "LD_PRELOAD", "CARGO_MANIFEST_DIR"] {
        shell.env_remove(name);
    }
    shell
}

/// Leaves `package.deb`, `package.tar.gz` and the examples in `work`.
fn make_packages(work: &Path) -> Result<()> {
    let Packages { tarball, deb } = super::make(&work.join("made"))?;
    let deb = deb.context("these checks need Debian")?;
    files::copy(&deb, &work.join("package.deb"), files::DATA)?;
    files::copy(&tarball, &work.join("package.tar.gz"), files::DATA)?;
    build_examples(work)
}

/// Leaves the programs `openmp` and `bare` in `work`. Both fail unless they run on a GPU.
fn build_examples(work: &Path) -> Result<()> {
    host::install(host::TO_RUN)?;
    script("examples.sh", work)
        .env("EXAMPLES", paths::workspace().join("docs/examples"))
        .run()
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
