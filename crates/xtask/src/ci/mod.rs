//! `cargo xtask ci`: the checks that run no tests.

mod cycles;
mod imports;
mod layers;
mod symbols;

use anyhow::{Result, ensure};

use crate::command::{Run, cargo};
use crate::{files, header, paths, progress};

type Check = fn() -> Result<()>;

const CHECKS: [(&str, Check); 8] = [
    ("formatting", formatting),
    ("dependencies between crates", layers::check),
    ("cycles between modules", cycles::check),
    ("header", header_is_current),
    ("compilation", compilation),
    ("lints", lints),
    ("documentation", documentation),
    ("symbols", symbols::check),
];

/// Runs every check whose name contains `filter`, even after one has failed.
pub fn run(filter: &str) -> Result<()> {
    let mut checks = CHECKS.to_vec();
    checks.retain(|(name, _)| name.contains(filter));
    ensure!(
        !checks.is_empty(),
        "no check is named so; the checks are: {}",
        CHECKS.map(|(name, _)| name).join(", ")
    );
    let mut failed = Vec::new();
    for (name, check) in checks {
        progress::step(format!("checking {name}"));
        if let Err(error) = check() {
            eprintln!("error: {error:#}");
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "failed checks: {}", failed.join(", "));
    Ok(())
}

fn formatting() -> Result<()> {
    cargo().args(["fmt", "--all", "--check"]).run()
}

fn header_is_current() -> Result<()> {
    ensure!(
        files::read_lossy(&paths::workspace().join(header::FILE))? == header::generate()?,
        "{} is out of date; run `cargo xtask header`",
        header::FILE
    );
    Ok(())
}

fn compilation() -> Result<()> {
    cargo()
        .args(["check", "--workspace", "--all-targets", "--locked"])
        .run()
}

fn lints() -> Result<()> {
    cargo()
        .args(["clippy", "--workspace", "--all-targets"])
        .args(["--", "--deny", "warnings"])
        .run()
}

fn documentation() -> Result<()> {
    cargo()
        .args(["doc", "--workspace", "--no-deps"])
        .arg("--document-private-items")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()
}
