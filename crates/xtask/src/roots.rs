//! The Debian roots that supply newer compilers and runtimes than the host has.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use crate::paths::Cache;

/// Where a compiler and its runtime libraries are installed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    /// Debian 12: GCC 12 and ROCr 5.2.
    Host,
    /// A newer Debian in the test cache.
    Root(Root),
}

impl System {
    /// A command that runs there, with our environment and working directory.
    pub fn command(self, cache: &Cache, program: impl AsRef<OsStr>) -> Command {
        match self {
            Self::Host => Command::new(program),
            Self::Root(root) => {
                let mut command = Command::new(root.enter_script(cache));
                command.arg(program);
                command
            }
        }
    }

    /// The directory of its shared libraries, as seen from the host.
    pub fn library_dir(self, cache: &Cache) -> PathBuf {
        let top = match self {
            Self::Host => PathBuf::from("/"),
            Self::Root(root) => root.directory(cache),
        };
        top.join("usr/lib/x86_64-linux-gnu")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    /// Debian 13: GCC 13's offload compiler, libgomp 14 and ROCr 6.1.
    Trixie,
    /// Debian testing: the offload compilers of GCC 14 to 16, and libgomp 16.
    Forky,
    /// Debian testing again, for HIP and OpenCL, whose presence changes what GCC's suite does.
    Rocm,
}

impl Root {
    pub fn name(self) -> &'static str {
        match self {
            Self::Trixie | Self::Forky => self.codename(),
            Self::Rocm => "rocm",
        }
    }

    pub fn codename(self) -> &'static str {
        match self {
            Self::Trixie => "trixie",
            Self::Forky | Self::Rocm => "forky",
        }
    }

    pub fn directory(self, cache: &Cache) -> PathBuf {
        cache.join("roots").join(self.name())
    }

    pub fn enter_script(self, cache: &Cache) -> PathBuf {
        cache.join(format!("enter-{}", self.name()))
    }
}
