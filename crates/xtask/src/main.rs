//! Project automation, run as `cargo xtask COMMAND`.

mod bench;
mod ci;
mod command;
mod conda;
mod conformance;
mod demo;
mod differential;
mod files;
mod fuzz;
mod gcc;
mod gpu;
mod header;
mod install;
mod package;
mod paths;
mod progress;
mod roots;
mod setup;
mod snapshot;
mod speed;
mod stack_bounds;
mod sysroot;
mod test;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// Builds, installs and tests the GCN offload plugin and its tools.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", version)]
enum Task {
    /// Run an OpenMP, an OpenACC and a bare example, on an AMD GPU or else the emulator
    Demo,
    /// Set up, then run all tests, and samples of GCC's test suites and of generated programs
    Test(test::Options),
    /// Build for release and install in PREFIX/bin, PREFIX/lib and PREFIX/include
    Install {
        /// The top of the installed tree, which can be moved afterwards
        #[arg(long)]
        prefix: PathBuf,
    },
    /// Make a relocatable tarball, a Debian package and an RPM
    Package {
        /// The directory to put them in
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
    },
    /// Try the packages and the other ways to install
    CheckInstall(package::check::Options),
    /// Fuzz the code that parses what users supply
    Fuzz(fuzz::Options),
    /// Install the Debian packages, compilers and sources that the tests need
    Setup(setup::Options),
    /// Run GCC's test suites on the emulator, with our runtime and with GCC's, or ROCm's
    Conformance(conformance::Options),
    /// Compare generated programs on the emulator with their sequential builds
    Differential(differential::Options),
    /// Measure our plugin against GCC's and LLVM, on an AMD GPU or else the emulator
    Bench(bench::Options),
    /// Measure how fast the emulator runs kernels, and compare that with another version
    EmulatorSpeed(speed::Options),
    /// Generate include/libgomp-plugin.h from the plugin's source
    Header,
    /// Check formatting, lints, documentation, the header, exports and dependencies
    Ci {
        /// Run only the checks whose names contain this, such as `cycles`
        filter: Option<String>,
    },
}

/// An error has no backtrace, which would push a failed test's output out of a log's last lines.
fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            progress::step(format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> anyhow::Result<()> {
    match task {
        Task::Demo => demo::run(),
        Task::Test(options) => test::run(&options),
        Task::Install { prefix } => install::install(&prefix),
        Task::Package { output } => package::run(&output),
        Task::CheckInstall(options) => package::check::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Setup(options) => setup::run(&options),
        Task::Conformance(options) => conformance::run(&options),
        Task::Differential(options) => differential::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::EmulatorSpeed(options) => speed::run(&options),
        Task::Header => header::write(),
        Task::Ci { filter } => ci::run(filter.as_deref().unwrap_or_default()),
    }
}
