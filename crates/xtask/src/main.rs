//! Project automation, run as `cargo xtask COMMAND`.

mod command;
mod conformance;
mod files;
mod install;
mod paths;
mod progress;
mod roots;
mod setup;

use std::path::PathBuf;

use clap::Parser;

/// Builds, installs and tests the GCN offload plugin and its tools.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", version)]
enum Task {
    /// Build for release and install in PREFIX/bin, PREFIX/lib and PREFIX/include
    Install {
        /// The top of the installed tree, which can be moved afterwards
        #[arg(long)]
        prefix: PathBuf,
    },
    /// Install the Debian packages, compilers and sources that the tests need
    Setup,
    /// Run GCC's test suites on the emulator, with our runtime and with GCC's
    Conformance(conformance::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Install { prefix } => install::install(&prefix),
        Task::Setup => setup::everything(),
        Task::Conformance(options) => conformance::run(&options),
    }
}
