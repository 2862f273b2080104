//! `cargo xtask header`: the plugin's C header, generated from its Rust source.

use anyhow::{Context, Result, anyhow};

use crate::{files, paths};

pub const FILE: &str = "include/libgomp-plugin.h";

/// What the header should contain.
pub fn generate() -> Result<String> {
    let workspace = paths::workspace();
    let config = cbindgen::Config::from_file(workspace.join("cbindgen.toml"));
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config.map_err(|message| anyhow!(message))?)
        .with_src(workspace.join("src/lib.rs"))
        .with_src(workspace.join("crates/gomp-abi/src/extension.rs"))
        .generate()
        .context("cbindgen cannot read the plugin's source")?
        .write(&mut header);
    Ok(String::from_utf8(header)?)
}

pub fn write() -> Result<()> {
    files::write(&paths::workspace().join(FILE), generate()?, files::DATA)
}
