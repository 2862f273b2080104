//! `cargo xtask setup`: everything that the tests need beyond Rust.
//!
//! Each step makes its result appear last and at once, so a step that is done costs nothing and
//! one that was interrupted starts again.

pub mod apt;
mod extra;
pub mod host;
mod libgomp;
mod root;
mod snapshot;
mod sources;

use anyhow::Result;

pub use self::extra::Extra;
use crate::paths::Cache;
use crate::roots::Root;
use crate::snapshot::Snapshot;
use crate::{files, sysroot};

/// The GCC releases that the plugin serves.
const GCC_VERSIONS: [u32; 5] = [12, 13, 14, 15, 16];

#[derive(clap::Args)]
pub struct Options {
    /// Also fetch the libgomp of Debian's gcc-snapshot (540 MB), and ROCr from experimental
    #[arg(long)]
    snapshot: bool,
    #[command(flatten)]
    archive: snapshot::Archive,
}

pub fn run(options: &Options) -> Result<()> {
    everything()?;
    if !options.snapshot {
        return Ok(());
    }
    let cache = Cache::locate()?;
    let _lock = files::lock(&cache.join("setup.lock"))?;
    snapshot::fetch(&options.archive, &Snapshot::of(&cache))
}

/// Installs the host's packages and fills the test cache.
pub fn everything() -> Result<()> {
    let cache = Cache::locate()?;
    let _lock = files::lock(&cache.join("setup.lock"))?;
    host::install(&[host::TO_RUN, host::TO_TEST].concat())?;
    sysroot::prepare()?;
    root::prepare(Root::Forky, &cache)?;
    for version in GCC_VERSIONS.into_iter().rev() {
        sources::unpack(version, &cache)?;
    }
    root::prepare(Root::Trixie, &cache)?;
    for version in GCC_VERSIONS {
        libgomp::provide(version, &cache)?;
    }
    Ok(())
}

/// Installs LLVM's offloading, after [`everything`]. Only the benchmark needs it.
pub fn llvm(cache: &Cache) -> Result<()> {
    let _lock = files::lock(&cache.join("setup.lock"))?;
    root::add(Root::Forky, Extra::Llvm, cache)
}

/// Makes the root for ROCm, and installs `extras` in it.
pub fn rocm(extras: &[Extra], cache: &Cache) -> Result<()> {
    let _lock = files::lock(&cache.join("setup.lock"))?;
    host::install(&[host::TO_RUN, host::TO_TEST].concat())?;
    root::prepare(Root::Rocm, cache)?;
    extras
        .iter()
        .try_for_each(|&extra| root::add(Root::Rocm, extra, cache))
}
