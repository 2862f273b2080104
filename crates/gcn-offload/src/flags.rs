//! `gcn-offload flags`: the options that build for this machine's GPU with the user's GCC.

use std::cmp::Reverse;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use gcn_runtime::target::{self, Advice, OVERRIDE, Target};

use crate::compilers::{self, Compiler};
use crate::{NAME, machine};

const AFTER_HELP: &str = "\
They suit C, C++ and Fortran, and are needed to link as well as to compile. Of several kinds of
GPU, the one with the most compute units is chosen. If the program will need a variable to run, a
line on standard error says so.

Example:
  gcc -O2 -fopenmp $(gcn-offload flags) saxpy.c -o saxpy
  gfortran-14 -O2 -fopenacc $(gcn-offload flags --gcc 14 --arch gfx90a) heat.f90 -o heat";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// The release of GCC to build with [default: that of `gcc`]
    #[arg(long, value_name = "N", value_parser = release)]
    gcc: Option<String>,

    /// The GPU to build for, such as gfx90a [default: this machine's]
    #[arg(long, value_parser = processor)]
    arch: Option<String>,
}

/// Takes `14`, `14.2.0` and `gcc-14`.
fn release(text: &str) -> Result<String, &'static str> {
    let version = text.trim().rsplit('-').next().unwrap_or_default();
    let major = version.split('.').next().unwrap_or_default();
    let number = major
        .parse::<u32>()
        .map_err(|_| "give a number, such as 14");
    Ok(number?.to_string())
}

/// Takes a name as `rocminfo` prints it, with or without features.
fn processor(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let name = text
        .trim_start_matches("amdgcn-amd-amdhsa--")
        .split(':')
        .next();
    let is_number = |digits: &&str| {
        let length = if digits.starts_with('1') { 4 } else { 3 };
        digits.len() == length && digits.chars().all(|it| it.is_ascii_hexdigit())
    };
    let digits = name.and_then(|it| it.strip_prefix("gfx")).filter(is_number);
    let hint =
        "name one processor, such as gfx90a; `gcn-offload doctor` shows it on a node that has it";
    Ok(format!("gfx{}", digits.ok_or(hint)?))
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let compiler = compiler(options.gcc.as_deref())?;
    let processors = match &options.arch {
        Some(processor) => vec![processor.clone()],
        None => this_machines_processors()?,
    };
    let mut targets = processors.iter().map(|it| compiler.target_for(it));
    let Some(target) = targets.find_map(|target| target) else {
        bail!("{}", no_target(&compiler, &processors[0]));
    };
    if let Some(version) = target.gfx_version {
        let gcc = &compiler.gcc;
        eprintln!(
            "{NAME}: GCC {gcc} has libraries only for a sibling of this GPU, so run the program \
             with {OVERRIDE}={version}"
        );
    }
    let libraries = compiler.has_fortran.then_some("-lgfortran").into_iter();
    let march = format!("-march={}", target.march);
    let for_device = [&*march].into_iter().chain(libraries).chain(["-lm"]);
    let flags = for_device.map(|flag| format!(" {}{flag}", Advice::OFFLOAD_OPTION));
    crate::print(&format!(
        "-foffload=amdgcn-amdhsa{}\n",
        String::from_iter(flags)
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn compiler(asked: Option<&str>) -> Result<Compiler> {
    let mut installed = compilers::find();
    let others = Vec::from_iter(installed.iter().map(|it| format!("--gcc {}", it.gcc)));
    let wanted = asked.map(str::to_owned).or_else(default_release);
    let Some(wanted) = wanted else {
        let only = installed.pop().filter(|_| installed.is_empty());
        return only.with_context(|| match others.is_empty() {
            true => "there is no GCC in PATH; install one, with its offload compiler".to_owned(),
            false => format!("there is no `gcc` in PATH; choose {}", others.join(" or ")),
        });
    };
    installed.retain(|compiler| compiler.gcc == wanted);
    installed.pop().with_context(|| {
        let others = String::from_iter(others.iter().map(|other| format!(", or use {other}")));
        format!(
            "GCC {wanted} has no offload compiler for AMD GPUs in PATH; install it (Debian: \
             gcc-{wanted}-offload-amdgcn){others}"
        )
    })
}

fn default_release() -> Option<String> {
    let output = Command::new("gcc").arg("-dumpversion").output().ok()?;
    release(&String::from_utf8_lossy(&output.stdout)).ok()
}

/// The largest GPU's first. There is at least one.
fn this_machines_processors() -> Result<Vec<String>> {
    let hint = "to build for another machine, name its GPU, as in --arch gfx90a";
    let system = machine::discover(Vec::new);
    let system =
        system.map_err(|error| anyhow::anyhow!("no AMD GPU is in sight ({error}); {hint}"))?;
    let absence = system.absence();
    ensure!(
        absence.is_none(),
        "no AMD GPU can be used ({}); {hint}",
        absence.unwrap_or_default()
    );
    let mut gpus = Vec::from_iter(system.gpus.iter().map(|gpu| gpu.info()));
    gpus.sort_by_key(|gpu| Reverse((gpu.compute_units, gpu.memory_size)));
    Ok(gpus.iter().map(|gpu| gpu.processor.clone()).collect())
}

fn no_target(compiler: &Compiler, processor: &str) -> String {
    match Target::in_any_release(processor).filter(|_| target::is_known_to_gcc(processor)) {
        Some((release, _)) => format!(
            "GCC {} has no libraries for a {processor}; use GCC {release} or later, with --gcc",
            compiler.gcc
        ),
        None => format!("no GCC up to 17 can build code that we can run on a {processor}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_taken_as_people_type_them() {
        for text in ["14", " 14.2.0\n", "gcc-14", "gfortran-14"] {
            assert_eq!(release(text).as_deref(), Ok("14"));
        }
        for text in ["gfx90a", "GFX90A ", "amdgcn-amd-amdhsa--gfx90a:xnack-"] {
            assert_eq!(processor(text).as_deref(), Ok("gfx90a"));
        }
        for text in [
            "",
            "gfx",
            "gfx103",
            "MI250",
            "gfx90a,gfx1100",
            "gfx11-generic",
        ] {
            assert!(processor(text).is_err(), "{text}");
        }
    }
}
