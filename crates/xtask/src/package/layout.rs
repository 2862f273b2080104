//! Where a system's package puts things.
//!
//! GCC's own plugin has the same file name as ours, so `bin` and `lib` go into a private
//! directory, together, and `/usr/bin` gets links.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::tools;
use crate::command::Run;
use crate::files;

/// The private directory, under `/usr`.
pub const HOME: &str = "lib/libgomp-plugin-gcn";

/// Copies an installed `tree` to where it belongs under `usr`.
pub fn arrange(tree: &Path, usr: &Path) -> Result<()> {
    let home = usr.join(HOME);
    files::create_dir(&home)?;
    for (parts, parent) in [(["bin", "lib"], &*home), (["include", "share"], usr)] {
        Command::new("cp")
            .arg("--archive")
            .args(parts.map(|part| tree.join(part)))
            .arg(parent)
            .run()?;
    }
    files::create_dir(&usr.join("bin"))?;
    for tool in tools() {
        symlink(format!("../{HOME}/bin/{tool}"), usr.join("bin").join(tool))?;
    }
    Ok(())
}
