//! The compilers that the demo uses. On Debian it installs them; elsewhere it must find them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::command::Run;
use crate::setup::host;

const PACKAGES: &str = "\
These packages should provide it, though only Debian has been tested:
  Ubuntu (untested): sudo apt-get install gcc-offload-amdgcn gfortran libhsa-runtime64-1
  Fedora (untested): sudo dnf install gcc-offload-amdgcn gcc-gfortran rocm-runtime";

/// The oldest whose programs the plugin runs.
const OLDEST_RELEASE: u32 = 12;

/// One release of GCC.
pub struct Toolchain {
    pub release: u32,
    pub c: String,
    pub fortran: String,
    /// The compiler for the GPU.
    pub offload: PathBuf,
}

/// The part of `gcn-offload doctor --json` that says what is installed.
#[derive(Deserialize)]
struct Installed {
    rocr: Option<serde::de::IgnoredAny>,
    compilers: Vec<OffloadCompiler>,
}

#[derive(Deserialize)]
struct OffloadCompiler {
    path: PathBuf,
    gcc: String,
}

/// On Debian, installs ROCr and the rest of the system's own release of GCC.
pub fn install() -> Result<()> {
    if !host::is_debian() {
        return Ok(());
    }
    // Another GCC may come first in PATH, for which Debian has no packages.
    let release =
        release_of("/usr/bin/gcc").context("install gcc, which Rust needs for linking")?;
    host::install_if_debian(&[
        &format!("gcc-{release}-offload-amdgcn"),
        &format!("gfortran-{release}"),
        "libc6-dev",
        "libhsa-runtime64-1",
    ])
}

impl Toolchain {
    /// The release of `gcc` if that has all three compilers, or else the newest that has.
    pub fn find(gcn_offload: &Path) -> Result<Self> {
        // Its status is a failure on any machine without a GPU.
        let doctor = Command::new(gcn_offload)
            .args(["doctor", "--json"])
            .output()?;
        let installed: Installed = serde_json::from_slice(&doctor.stdout).with_context(|| {
            let complaint = String::from_utf8_lossy(&doctor.stderr);
            format!("`gcn-offload doctor` gave no report: {complaint}")
        })?;
        let default = release_of("gcc");
        let complete = installed.compilers.into_iter().filter_map(Self::around);
        let best = complete.max_by_key(|it| (Some(it.release) == default, it.release));
        let best = best.with_context(|| {
            format!(
                "the demo needs GCC {OLDEST_RELEASE} or later in PATH, with gfortran and the \
                 offload compiler for AMD GPUs. {PACKAGES}"
            )
        })?;
        ensure!(
            installed.rocr.is_some(),
            "the demo needs ROCr, which HSA_RUNTIME_LIB can name. {PACKAGES}"
        );
        Ok(best)
    }

    fn around(offload: OffloadCompiler) -> Option<Self> {
        let release = (offload.gcc.parse().ok()).filter(|&it| it >= OLDEST_RELEASE)?;
        let driver = |name: &str| {
            let names = [format!("{name}-{release}"), name.to_owned()];
            names.into_iter().find(|it| release_of(it) == Some(release))
        };
        Some(Self {
            release,
            c: driver("gcc")?,
            fortran: driver("gfortran")?,
            offload: offload.path,
        })
    }
}

fn release_of(driver: &str) -> Option<u32> {
    let version = Command::new(driver).arg("-dumpversion").read().ok()?;
    version.trim().split('.').next()?.parse().ok()
}
