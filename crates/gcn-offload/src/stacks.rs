//! `gcn-offload stacks`: what the machine code says of each kernel's stack.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gcn_runtime::{Image, StackGrowth, code_objects};

const AFTER_HELP: &str = "\
Each line gives the bytes on a kernel's deepest chain of frames, then `proved` if no thread can use
more or else `guarded`, and the kernel's name.

Example:
  gcn-offload stacks ./saxpy";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// An executable or shared library with device code
    program: PathBuf,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let path = options.program.display();
    let bytes = std::fs::read(&options.program).with_context(|| format!("cannot read {path}"))?;
    let mut lines = String::new();
    for code in code_objects(&bytes) {
        let image = Image::parse(code).with_context(|| path.to_string())?;
        let mut names: Vec<_> = image.kernel_names().collect();
        names.sort_unstable();
        for (name, profile) in names
            .iter()
            .filter_map(|name| Some((name, image.profile(name)?)))
        {
            let kind = match profile.growth {
                StackGrowth::None => "proved",
                StackGrowth::InLibraries | StackGrowth::Unlimited => "guarded",
            };
            let name = name.escape_debug();
            writeln!(lines, "{:>9}  {kind:7}  {name}", profile.deepest_frames)?;
        }
    }
    ensure!(!lines.is_empty(), "{path} has no code for an AMD GPU");
    crate::print(&lines).map(|()| ExitCode::SUCCESS)
}
