//! One suite under one runtime: what its tests need in order to build and run.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::ValueEnum;

use super::outcome::{Evidence, Verdict};
use super::suite::{InteropSuite, Kind, Suite, Test};
use crate::paths::Cache;
use crate::snapshot::Snapshot;
use crate::stack_bounds;

/// Whose plugin and gcn-run are under test.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Runtime {
    Ours,
    Gcc,
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ours => "ours",
            Self::Gcc => "gcc",
        })
    }
}

/// The software that runs the tests.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// Our installed tree, which supplies the emulator in either case.
    pub prefix: &'a Path,
    pub runtime: Runtime,
    /// Sets `GCN_COPY=engines`.
    pub uses_engines: bool,
    /// Passes `--strict` to the emulator.
    pub is_strict: bool,
    /// Supplies libgomp, ROCr and GCC's plugin, in place of the suite's system.
    pub snapshot: Option<&'a Snapshot>,
    /// Runs the emulator under `gcn-offload check`.
    pub is_checked: bool,
}

impl Subject<'_> {
    pub fn emulator(self) -> PathBuf {
        self.prefix.join("bin/gcn-emu")
    }

    /// The emulator's options that hold for every test of `suite`.
    pub fn emulator_options(self, suite: &Suite) -> Vec<&'static str> {
        let mut options = vec!["--arch", suite.gpu.name()];
        options.extend(self.is_strict.then_some("--strict"));
        options.extend(self.is_checked.then_some("--vram=1T"));
        options
    }

    /// The verdict on a `program` that succeeded, from the emulator's two reports. With our
    /// runtime, its kernels must also have kept within their proved stack bounds.
    pub fn judge(self, test: &Test, program: &Path, [counters, stacks]: [&Path; 2]) -> Verdict {
        let evidence = Evidence::read(counters);
        if self.runtime == Runtime::Ours
            && evidence.ran_regions()
            && let Err(error) = stack_bounds::check(&self.emulator(), program, stacks)
        {
            return Verdict::Fail(format!("{error:#}"));
        }
        evidence.verdict(test.launches)
    }
}

pub struct Job<'a> {
    pub suite: &'a Suite,
    pub cache: &'a Cache,
    /// Absent when tests are only built.
    pub subject: Option<Subject<'a>>,
    pub timeout: Duration,
}

impl Job<'_> {
    /// A command beside the suite's compiler, shielded from the user's offloading settings.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.suite.system().command(self.cache, program);
        if matches!(self.suite.kind, Kind::Interop(InteropSuite::Mpi)) {
            command = with_loopback_only(&command);
        }
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("LC_ALL", "C")
            // Otherwise DejaGnu asks the system who we are, which a container may not know.
            .env("USER", "conformance");
        if self.suite.needs_rocm() {
            // ROCm keeps the kernels that it compiles at run time there.
            command.env("XDG_CACHE_HOME", self.cache.join("conformance"));
        }
        if self.subject.is_some_and(|subject| subject.uses_engines) {
            command.env("GCN_COPY", "engines");
        }
        command
    }
}

/// The same command in a network of its own, since MPI's layers each look for interfaces.
fn with_loopback_only(inner: &Command) -> Command {
    let mut command = Command::new("bwrap");
    command
        .args([
            "--die-with-parent",
            "--dev-bind",
            "/",
            "/",
            "--unshare-net",
            "--",
        ])
        .arg(inner.get_program())
        .args(inner.get_args());
    command
}
