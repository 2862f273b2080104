//! The RPM, for RHEL, its clones and Fedora.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{DESCRIPTION, NAME, VERSION, layout};
use crate::command::Run;
use crate::files;

/// Makes the package from `tree`, and returns its path in `work`.
pub fn build(tree: &Path, work: &Path, time: u64) -> Result<PathBuf> {
    // Not under `work`, whose path may have spaces, which rpmbuild's scripts do not quote.
    let top = tempfile::tempdir()?;
    layout::arrange(tree, &top.path().join("usr"))?;
    let spec = top.path().join("package.spec");
    let text = include_str!("rpm.spec").replace("%{package_description}", DESCRIPTION);
    files::write(&spec, text, files::DATA)?;

    let name = format!("{NAME}-{VERSION}-1.x86_64.rpm");
    let macros = [
        ("package_name", NAME),
        ("package_version", VERSION),
        ("package_licence", env!("CARGO_PKG_LICENSE")),
        ("package_home", layout::HOME),
        ("_topdir", &top.path().to_string_lossy()),
        ("_rpmdir", "%{_topdir}"),
        ("_rpmfilename", &name),
        // Debian's rpm would make a database in the user's home.
        ("_dbpath", "%{_topdir}/database"),
        // With these, the same sources give the same package.
        ("_buildhost", "localhost"),
        ("use_source_date_epoch_as_buildtime", "1"),
        ("clamp_mtime_to_source_date_epoch", "1"),
    ];
    Command::new("rpmbuild")
        .args(["-bb", "--target=x86_64-linux"])
        .args(macros.map(|(name, value)| format!("--define={name} {value}")))
        .arg(&spec)
        .env("SOURCE_DATE_EPOCH", time.to_string())
        .read()?;
    let rpm = work.join(&name);
    files::copy(&top.path().join(&name), &rpm, files::DATA)?;
    Ok(rpm)
}
