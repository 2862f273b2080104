//! Running other programs, with errors that say what failed.

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::files;

/// How much of a failed command's log an error shows.
const LOG_TAIL_LINES: usize = 25;

/// Ways to run a [`Command`] that treat a nonzero status as an error.
pub trait Run {
    /// Runs on our own terminal.
    fn run(&mut self) -> Result<()>;
    /// Returns the standard output.
    fn read(&mut self) -> Result<String>;
    /// Writes all output to `log`, whose end is shown on failure.
    fn run_logged(&mut self, log: &Path) -> Result<()>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        ensure!(status.success(), "`{}` failed ({status})", describe(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.output().with_context(|| cannot_start(self))?;
        ensure!(
            output.status.success(),
            "`{}` failed ({}):\n{}",
            describe(self),
            output.status,
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn run_logged(&mut self, log: &Path) -> Result<()> {
        files::create_parent(log)?;
        let file = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
        self.stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file);
        self.run().map_err(|error| {
            let text = files::read_lossy(log).unwrap_or_default();
            let lines: Vec<_> = text.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n");
            anyhow::anyhow!("{error:#}\nThe end of {}:\n{tail}", log.display())
        })
    }
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

/// The command much as one would type it.
pub fn describe(command: &Command) -> String {
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())));
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words = variables.chain(words.map(|word| word.display().to_string()));
    words.collect::<Vec<_>>().join(" ")
}

/// A command that runs as root, through sudo unless we are root already.
pub fn as_root(program: &str) -> Command {
    let is_root = fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0);
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    if !is_root {
        command.args(["--preserve-env=http_proxy,https_proxy,no_proxy", "env"]);
    }
    command.args([
        "PATH=/usr/sbin:/usr/bin:/sbin:/bin",
        "DEBIAN_FRONTEND=noninteractive",
        "LC_ALL=C",
        program,
    ]);
    command
}

/// The Cargo that started us, at the top of the workspace.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(crate::paths::workspace());
    command
}

/// How many programs are worth running at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
