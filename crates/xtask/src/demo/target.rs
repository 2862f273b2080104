//! The GPU that the demo runs on, and what `gcn-offload flags` advises for it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::command::describe;

const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

pub struct Target {
    /// `gcn-emu`, unless the GPU is real.
    emulator: Option<PathBuf>,
    pub flags: Vec<String>,
    /// The value that [`OVERRIDE`] needs, if any.
    gfx_version: Option<String>,
}

impl Target {
    /// This machine's GPU if that release of GCC can build for it, or else an emulated one. Says
    /// which. The tools are in `bin`.
    pub fn choose(bin: &Path, release: u32) -> Result<Self> {
        let obstacle = match Self::ask(bin, release, None) {
            Ok(target) => {
                println!("Using GCC {release} and this machine's AMD GPU.");
                return Ok(target);
            }
            Err(obstacle) => obstacle,
        };
        println!("{obstacle}\nUsing GCC {release} and an emulated GPU.");
        Self::ask(bin, release, Some(bin.join("gcn-emu")))
    }

    fn ask(bin: &Path, release: u32, emulator: Option<PathBuf>) -> Result<Self> {
        let mut target = Self {
            emulator,
            flags: Vec::new(),
            gfx_version: None,
        };
        let mut command = target.command(bin.join("gcn-offload"));
        command.args(["flags", "--gcc", &release.to_string()]);
        println!("$ {}", describe(&command));
        let output = command.output()?;
        let remarks = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", remarks.trim_end());
        let flags = String::from_utf8(output.stdout)?;
        print!("{remarks}{flags}");
        target.flags = flags.split_whitespace().map(str::to_owned).collect();
        let mut words = remarks.split_whitespace();
        let version = words.find_map(|word| word.strip_prefix(OVERRIDE)?.strip_prefix('='));
        target.gfx_version = version.map(str::to_owned);
        Ok(target)
    }

    /// The option that names the GPU to the offload compiler itself.
    pub fn march(&self) -> Result<&str> {
        let mut options =
            (self.flags.iter()).filter_map(|it| it.strip_prefix("-foffload-options="));
        let march = options.find(|option| option.starts_with("-march="));
        march.context("`gcn-offload flags` gave no -march")
    }

    /// A command that sees this GPU.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = match &self.emulator {
            Some(emulator) => {
                let mut command = Command::new(emulator);
                command.arg("--").arg(program);
                command
            }
            None => Command::new(program),
        };
        command.envs(self.gfx_version.iter().map(|version| (OVERRIDE, version)));
        command
    }
}
