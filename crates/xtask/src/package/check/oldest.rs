//! The oldest glibc and Rust that `docs/install.md` promises.

use std::path::{self, Path};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::command::Run;
use crate::package::binaries;
use crate::{paths, workspace};

/// What a build on Debian 12 needs.
const GLIBC: (u32, u32) = (2, 34);
const RUST: &str = env!("CARGO_PKG_RUST_VERSION");

/// No binary under `prefix` may ask for a later version of a symbol.
pub fn glibc(prefix: &Path) -> Result<()> {
    for name in binaries() {
        let versions = Command::new("readelf")
            .args(["--version-info", "--wide"])
            .arg(prefix.join(name))
            .read()?;
        let needed = newest_glibc(&versions)?;
        ensure!(
            needed <= GLIBC,
            "{name} needs glibc {}.{}, but the manual promises {}.{}",
            needed.0,
            needed.1,
            GLIBC.0,
            GLIBC.1
        );
    }
    Ok(())
}

fn newest_glibc(versions: &str) -> Result<(u32, u32)> {
    let needed = Regex::new(r"Name: GLIBC_(\d+)\.(\d+)")?;
    let numbers = needed
        .captures_iter(versions)
        .filter_map(|found| Some((found[1].parse().ok()?, found[2].parse().ok()?)));
    numbers.max().context("readelf shows no glibc version")
}

/// Checks every target with the release that `rust-version` names.
pub fn rust(toolchain: Option<&Path>) -> Result<()> {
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

#[cfg(test)]
mod tests {
    #[test]
    fn versions_compare_as_numbers() {
        let versions = "0x10: Name: GLIBC_2.4  Flags: none\n0x20: Name: GLIBC_2.34  Flags: none\n\
                        0x30: Name: GLIBC_2.2.5  Flags: none\n0x40: Name: GCC_4.2.0";
        assert_eq!(super::newest_glibc(versions).unwrap(), (2, 34));
    }
}
