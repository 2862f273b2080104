//! The shell scripts in this directory.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::paths;

pub fn directory() -> PathBuf {
    paths::workspace().join(file!()).with_file_name("")
}

/// A command that runs the script called `name` in `work`.
pub fn script(name: &str, work: &Path) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-euxo", "pipefail"]);
    shell.arg(directory().join(name)).current_dir(work);
    shell.env("EXAMPLES", paths::workspace().join("docs/examples"));
    // Cargo sets the first for us, and a user would have none of them.
    for name in ["LD_LIBRARY_PATH", "LD_PRELOAD", "CARGO_MANIFEST_DIR"] {
        shell.env_remove(name);
    }
    shell
}
