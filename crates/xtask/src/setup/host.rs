//! The host's Debian packages.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::apt;
use crate::command::{Run, as_root};
use crate::progress;

/// What it takes to build the tests' offloaded programs and run them, on Debian 12.
pub const TO_RUN: &[&str] = &[
    "g++-12",
    "gcc",
    "gcc-12",
    "gcc-12-offload-amdgcn",
    "gfortran-12",
    "libc6-dev",
    "libhsa-runtime64-1",
];

/// What the tests need besides.
pub const TO_TEST: &[&str] = &[
    "binutils",
    "bubblewrap",
    "cmake",
    "debian-archive-keyring",
    "debootstrap",
    "dejagnu",
    "gdb",
    "gpg",
    "gpg-agent",
    "libgomp-plugin-amdgcn1",
    "libhsa-runtime-dev",
    "libomp-19-dev",
    "libopenmpi-dev",
    "llvm-19",
    "make",
    "openmpi-bin",
    "python3",
    "rocminfo",
    "xz-utils",
    "zstd",
];

/// Installs those of Debian 12's `packages` that are missing.
pub fn install(packages: &[&str]) -> Result<()> {
    let missing = missing(packages);
    ensure!(
        missing.is_empty() || is_debian_12(),
        "packages are installed automatically only on Debian 12. \
         Install this system's equivalents of: {}",
        missing.join(" ")
    );
    apt_install(&missing)
}

/// Does the same on any release of Debian, and nothing on another system.
pub fn install_if_debian(packages: &[&str]) -> Result<()> {
    match is_debian() {
        true => apt_install(&missing(packages)),
        false => Ok(()),
    }
}

fn apt_install(packages: &[&str]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    let names = packages.join(" ");
    progress::step(format!("installing Debian packages: {names}"));
    apt::update();
    as_root("apt-get")
        .args(["install", "-qq", "--yes", "--no-install-recommends"])
        .args(["-o", "DPkg::Lock::Timeout=600"])
        .args(packages)
        .run()
}

/// Debian itself, and no system that is derived from it.
pub fn is_debian() -> bool {
    os_release_has("ID=debian")
}

fn is_debian_12() -> bool {
    is_debian() && os_release_has("VERSION_CODENAME=bookworm")
}

fn os_release_has(wanted: &str) -> bool {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    release.lines().any(|line| line == wanted)
}

/// Those of `packages` that dpkg does not have: all of them on a system without dpkg.
fn missing<'a>(packages: &[&'a str]) -> Vec<&'a str> {
    let known = Command::new("dpkg-query")
        .args(["--show", "--showformat=${db:Status-Status} ${Package}\n"])
        .read()
        .unwrap_or_default();
    let installed: Vec<_> = known
        .lines()
        .filter_map(|line| line.strip_prefix("installed "))
        .collect();
    let mut missing = packages.to_vec();
    missing.retain(|package| !installed.contains(package));
    missing
}
