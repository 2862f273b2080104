//! What the host's apt knows about reaching Debian's archive.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::command::{Run, as_root};
use crate::progress;

/// Refreshes the host's package lists.
pub fn update() {
    progress::step("updating the package lists");
    // One unreachable third-party source fails the command, yet Debian's lists are fetched.
    if let Err(error) = as_root("apt-get").args(["update", "-qq"]).run() {
        progress::step(format!("{error}; going on with the lists at hand"));
    }
}

/// The Debian mirror that the host uses.
pub fn mirror() -> Result<String> {
    if let Some(mirror) = listed_mirror()? {
        return Ok(mirror);
    }
    update();
    listed_mirror()?.context("apt has no Debian mirror among its sources")
}

fn listed_mirror() -> Result<Option<String>> {
    let mirrors = Command::new("apt-get")
        .args(["indextargets", "--format", "$(REPO_URI)"])
        .args(["Origin: Debian", "Label: Debian"])
        .read()?;
    let direct = mirrors.lines().find(|uri| !uri.starts_with("mirror"));
    Ok(direct.map(|uri| uri.trim_end_matches('/').to_owned()))
}

/// Makes a minimal Debian in `directory`, from the host's mirror.
pub fn debootstrap(codename: &str, directory: &Path, log: &Path) -> Result<()> {
    as_root("env")
        .args(proxies()?)
        .args(["debootstrap", "--variant=minbase", "--force-check-gpg"])
        .arg(codename)
        .arg(directory)
        .arg(mirror()?)
        // Debian 12 predates forky, but all recent releases share one script.
        .arg("/usr/share/debootstrap/scripts/sid")
        .run_logged(log)
}

/// The proxies that the host's apt names, as `http_proxy=...` assignments for `env`.
pub fn proxies() -> Result<Vec<String>> {
    let mut assignments = Vec::new();
    for scheme in ["http", "https"] {
        let value = Command::new("apt-config")
            .args(["dump", "--no-empty", "--format", "%v%n"])
            .arg(format!("Acquire::{scheme}::Proxy"))
            .read()?;
        if let Some(uri) = value.lines().next().filter(|uri| uri.contains("://")) {
            assignments.push(format!("{scheme}_proxy={uri}"));
        }
    }
    Ok(assignments)
}
