//! The oldest Rust that `docs/install.md` promises.

use std::path::{self, Path};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::command::Run;
use crate::{paths, workspace};

const RUST: &str = env!("CARGO_PKG_RUST_VERSION");

/// Checks every target with the release that `rust-version` names.
pub fn check(toolchain: Option<&Path>) -> Result<()> {
    let bin = toolchain
        .map(|it| path::absolute(it.join("bin")))
        .transpose()?;
    let tool = |name| match &bin {
        Some(bin) => {
            let mut command = Command::new(bin.join(name));
            command.env("RUSTC", bin.join("rustc"));
            command
        }
        None => {
            let mut command = Command::new("rustup");
            command.args(["run", "--install", RUST, name]);
            command
        }
    };
    let version = tool("rustc").arg("--version").read()?;
    ensure!(
        version.starts_with(&format!("rustc {RUST}.")),
        "Cargo.toml promises Rust {RUST}, but this is {}",
        version.trim()
    );
    tool("cargo")
        .args(["check", "--workspace", "--all-targets", "--locked"])
        .env(
            "CARGO_TARGET_DIR",
            workspace::target_dir()?.join("oldest-rust"),
        )
        .current_dir(paths::workspace())
        .run()
}
