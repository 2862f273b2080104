//! `gcn-offload inspect`: what each kernel of a program takes of a GPU.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gcn_runtime::{Bytes, Image, LINE_HINT, Occupancy, Resource, StackGrowth, code_objects};

use crate::program::{self, HOUSEKEEPING};

const AFTER_HELP: &str = "\
It reads the file, and needs no GPU. LDS and stack are in bytes; + marks a stack that can grow.
`threads` is the most in one team. `waves` is how many a compute unit can hold of the kernel, out of
all its slots.

Example:
  gcn-offload inspect ./saxpy";

const HEADING: &str = "  VGPRs SGPRs    LDS    stack threads  waves  limited by  kernel";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// An executable or shared library with device code
    program: PathBuf,

    /// Also save each image there, as an ELF file for a disassembler
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    extract: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (object, path) = (program::open(&options.program)?, options.program.display());
    let (mut report, mut lacks_lines) = (String::new(), false);
    for (code, number) in code_objects(&object.bytes).zip(1..) {
        let image = Image::parse(code).with_context(|| format!("{path}, image {number}"))?;
        write!(
            report,
            "image {number}: {}, {}",
            image.isa(),
            Bytes(code.len())
        )?;
        if let Some(release) = image.gcc_release() {
            write!(report, ", built by GCC {release}")?;
        }
        if let Some(directory) = &options.extract {
            let file = extract(directory, &options.program, number, code)?;
            write!(report, ", saved as {}", file.display())?;
        }
        writeln!(report, "\n{HEADING}")?;
        let symbols = image.kernel_names().filter(|it| !HOUSEKEEPING.contains(it));
        let mut names = Vec::from_iter(symbols.map(|symbol| image.name_of(symbol)));
        names.sort_by(|a, b| (a.line(), a).cmp(&(b.line(), b)));
        for name in names {
            writeln!(report, "  {}  {name}", columns(&image, name.symbol()))?;
            lacks_lines |= name.lacks_line();
        }
    }
    ensure!(
        !report.is_empty(),
        "{path} has no code for an AMD GPU; if that is in a shared library, name the library"
    );
    if lacks_lines {
        writeln!(report, "note: {LINE_HINT}")?;
    }
    crate::print(&report).map(|()| ExitCode::SUCCESS)
}

fn columns(image: &Image, symbol: &str) -> String {
    let (Some(occupancy), Some(profile)) = (image.occupancy(symbol), image.profile(symbol)) else {
        return format!("{:54}", "not known for this GPU");
    };
    let Occupancy {
        vector_registers: vectors,
        lds_bytes: lds,
        most_threads: threads,
        ..
    } = occupancy;
    let scalars = occupancy
        .scalar_registers
        .map_or("-".into(), |count| count.to_string());
    let growth = if profile.growth == StackGrowth::None {
        ""
    } else {
        "+"
    };
    let stack = format!("{}{growth}", profile.deepest_frames);
    let waves = format!("{}/{}", occupancy.waves, occupancy.wave_slots);
    let limit = match occupancy.limit {
        Some(Resource::VectorRegisters) => "VGPRs",
        Some(Resource::ScalarRegisters) => "SGPRs",
        Some(Resource::Lds) => "LDS",
        None => "-",
    };
    format!("{vectors:5} {scalars:>5} {lds:6} {stack:>8} {threads:7} {waves:>6}  {limit:10}")
}

/// Overwrites nothing.
fn extract(directory: &Path, program: &Path, number: u32, code: &[u8]) -> Result<PathBuf> {
    let mut name = program.file_name().unwrap_or_default().to_owned();
    name.push(format!(".{number}.elf"));
    let path = directory.join(name);
    if fs::read(&path).is_ok_and(|present| present == code) {
        return Ok(path);
    }
    fs::create_dir_all(directory)
        .and_then(|()| File::create_new(&path)?.write_all(code))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}
