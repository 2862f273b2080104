//! `cargo xtask test`: set-up, then every test.

use anyhow::Result;
use clap::Parser;

use crate::command::{Run, cargo};
use crate::{conformance, progress, setup};

pub fn run() -> Result<()> {
    setup::everything()?;
    progress::step("running the workspace's tests");
    cargo().args(["test", "--workspace"]).run()?;
    progress::step("running a sample of GCC's test suites");
    let sample = conformance::Options::parse_from(["conformance", "--sample"]);
    conformance::run(&sample)
}
