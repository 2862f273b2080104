//! What the programs run on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::gcc::Gcc;
use crate::gpu;

pub enum Device {
    Hardware {
        isa: String,
    },
    Emulator {
        because: String,
    },
    /// A library that stands in for the driver.
    Preloaded(PathBuf),
}

/// What a measurement needs of the device. Only the emulator can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kernels {
    /// Only the host's side counts, and each doorbell takes effect this much later.
    MayBeSkipped {
        latency_us: u32,
    },
    MustRun,
}

impl Device {
    pub fn choose(preload: Option<&Path>, emulator: bool) -> Result<Self> {
        if let Some(library) = preload {
            let path = library.canonicalize();
            let path = path.with_context(|| format!("cannot preload {}", library.display()))?;
            return Ok(Self::Preloaded(path));
        }
        let because = match gpu::default_architecture() {
            _ if emulator => "--emulator asks for it".into(),
            None => "this machine has no AMD GPU".into(),
            Some(isa) => match gpu::obstacle() {
                Some(obstacle) => obstacle,
                None => return Ok(Self::Hardware { isa }),
            },
        };
        Ok(Self::Emulator { because })
    }

    pub fn isa(&self, gcc: Gcc) -> &str {
        match (self, gcc) {
            (Self::Hardware { isa }, _) => isa,
            // Debian's two compilers have libraries for no GPU in common.
            (_, Gcc::V12) => "gfx906",
            (_, Gcc::V16) => "gfx90a",
        }
    }

    pub fn description(&self) -> String {
        const HOST_ONLY: &str = "The times predict none on a GPU.";
        match self {
            Self::Hardware { isa } => format!("This machine's AMD GPU, a {isa}."),
            Self::Emulator { because } => format!(
                "An emulated GPU that completes kernels at once, since {because}. \
                 {HOST_ONLY}"
            ),
            Self::Preloaded(library) => {
                format!("The stand-in driver {}. {HOST_ONLY}", library.display())
            }
        }
    }

    /// The words that go between `env` and a program, for it to run here.
    pub fn launcher(&self, prefix: &Path, gcc: Gcc, kernels: Kernels) -> Vec<OsString> {
        match self {
            Self::Hardware { .. } => Vec::new(),
            Self::Preloaded(library) => vec![assignment("LD_PRELOAD", library)],
            Self::Emulator { .. } => {
                let options = match kernels {
                    // A GPU of real size, without the cost of poisoning its memory.
                    Kernels::MayBeSkipped { latency_us } => format!(
                        "--skip-kernels --doorbell trap --compute-units 60 --zero-vram \
                         --latency {latency_us}"
                    ),
                    // One thread interprets, which leaves a core for the one that waits.
                    Kernels::MustRun => "--host-threads 1".into(),
                };
                let mut words = vec![prefix.join("bin/gcn-emu").into()];
                words.extend(options.split(' ').map(OsString::from));
                words.extend(["--arch", self.isa(gcc), "--"].map(OsString::from));
                words
            }
        }
    }
}

pub fn assignment(variable: &str, path: &Path) -> OsString {
    let mut word = OsString::from(format!("{variable}="));
    word.push(path);
    word
}
