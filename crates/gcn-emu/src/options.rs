//! The command line, and the description of the machine that the library reads.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};

const MAX_GPUS: u8 = 16;

/// Models whose kernels run.
const INTERPRETED: [&str; 21] = [
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx90c", "gfx942", "gfx1030", "gfx1031", "gfx1032",
    "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103",
    "gfx1150", "gfx1151", "gfx1152", "gfx1153",
];
/// Models that no GCC has code for, and that are only there to be found.
const LISTED: [&str; 2] = ["gfx1010", "gfx1201"];

const EXAMPLE: &str = "\
Example:
  gcc -fopenmp -foffload-options=-march=gfx906 saxpy.c -o saxpy
  gcn-emu --arch gfx906 --devices 2 -- ./saxpy

The exit status is the command's; 125 if gcn-emu itself fails, 126 if the command cannot be
run, and 127 if it is not found.";

/// Runs a command on an emulated AMD GPU, beneath the installed ROCr.
///
/// It needs no GPU, kernel module or privileges. It does not choose an offload plugin;
/// LD_LIBRARY_PATH does.
#[derive(Debug, Parser)]
#[command(version, after_help = EXAMPLE)]
pub struct Options {
    /// GPU model, or a list with one model for each GPU
    ///
    /// Kernels run on gfx900, gfx906, gfx908, gfx90a, gfx90c, gfx942, gfx1030 to gfx1036, gfx1100
    /// to gfx1103 and gfx1150 to gfx1153. gfx1010 and gfx1201 can be listed, but run no kernels.
    /// With auto, each process gets the model that GCC has built its code for.
    #[arg(long, value_name = "ARCH[,ARCH...]", value_delimiter = ',')]
    #[arg(default_value = "gfx906", value_parser = model)]
    arch: Vec<&'static str>,

    /// Number of GPUs [default: one for each --arch]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(..=i64::from(MAX_GPUS)))]
    devices: Option<u8>,

    /// Compute units in each GPU; default team counts follow it
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = value_parser!(u8).range(1..=120))]
    compute_units: u8,

    /// Memory of each GPU, such as 512M or 16G; only what is used takes host memory [default:
    /// 16G, or 512M for an integrated GPU]
    #[arg(long, value_name = "SIZE", value_parser = vram_size)]
    vram: Option<u64>,

    /// Most compute queues that a process can have on one GPU, ROCr's own included
    #[arg(long, value_name = "N", default_value_t = 128)]
    max_queues: u16,

    /// Let the GPUs map each other's memory
    #[arg(long)]
    peer_access: bool,

    /// Let the host map all of each GPU's memory
    #[arg(long)]
    large_bar: bool,

    /// Drop kernels' atomic operations on host memory, as a link without PCIe atomics does
    #[arg(long)]
    no_pcie_atomics: bool,

    /// Add a second CPU node, and attach GPUs 0, 2 and so on to it
    #[arg(long)]
    two_sockets: bool,

    /// Complete the program's kernels without running them, to time the host side
    #[arg(long)]
    skip_kernels: bool,

    /// Start new GPU memory as zeros instead of junk
    #[arg(long)]
    zero_vram: bool,

    /// Abort at a missing fence, or at a packet or arguments reused too soon; slower
    #[arg(long)]
    strict: bool,

    /// How the GPU notices new work
    #[arg(long, value_name = "HOW", value_enum, default_value_t = Doorbell::Poll)]
    doorbell: Doorbell,

    /// Delay the effect of each doorbell, without slowing work that is already queued
    #[arg(long, value_name = "MICROSECONDS", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u32).range(..=10_000_000))]
    latency: u32,

    /// Most host threads that run kernels [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    host_threads: Option<u16>,

    /// Vary the scheduling of waves and work-groups, to bring out races
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Fail the Nth driver request of each process, not counting event waits and wakes
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    fail_request: Option<u64>,

    /// Append a JSON line of counters to FILE for each process that opens the driver
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Append a JSON line to FILE whenever one of GCC's kernels has its deepest stack so far
    #[arg(long, value_name = "FILE")]
    pub stack_report: Option<PathBuf>,

    /// Print each kernel's instructions, active lanes, accesses and hottest lines at exit
    #[arg(long)]
    profile: bool,

    /// Check kernels, and write the findings to files in DIR; `gcn-offload check` reads them
    #[arg(long, value_name = "DIR", hide = true)]
    pub findings: Option<PathBuf>,

    /// Log driver requests, dispatches, copies and faults to standard error
    #[arg(long)]
    trace: bool,

    /// The command to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Doorbell {
    /// A thread looks for it; safe with any program
    Poll,
    /// Submitting it raises SIGSEGV; quicker and steadier, but debuggers stop at each one
    Trap,
}

impl Options {
    /// The `name=value` words that tell the library what to emulate.
    pub fn machine(&self) -> Result<String> {
        let mut settings = vec![
            format!("gpus={}", self.gpus()?.join(",")),
            format!("compute-units={}", self.compute_units),
            format!("max-queues={}", self.max_queues),
            format!("peer-access={}", self.peer_access),
            format!("large-bar={}", self.large_bar),
            format!("no-pcie-atomics={}", self.no_pcie_atomics),
            format!("two-sockets={}", self.two_sockets),
            format!("skip-kernels={}", self.skip_kernels),
            format!("zero-vram={}", self.zero_vram),
            format!("trap-doorbells={}", self.doorbell == Doorbell::Trap),
            format!("latency={}", self.latency),
            format!("strict={}", self.strict),
            format!("profile={}", self.profile),
            format!("trace={}", self.trace),
        ];
        settings.extend(self.vram.map(|bytes| format!("vram={bytes}")));
        settings.extend(self.host_threads.map(|n| format!("host-threads={n}")));
        settings.extend(self.seed.map(|n| format!("seed={n}")));
        settings.extend(self.fail_request.map(|n| format!("fail-request={n}")));
        Ok(settings.join(" "))
    }

    /// The model of each GPU.
    fn gpus(&self) -> Result<Vec<&'static str>> {
        let listed = self.arch.len();
        let count = self.devices.map_or(listed, usize::from);
        ensure!(
            listed == 1 || listed == count,
            "--arch lists {listed} GPUs, but --devices asks for {count}"
        );
        ensure!(
            count <= MAX_GPUS.into(),
            "--arch lists {listed} GPUs, but there can be at most {MAX_GPUS}"
        );
        ensure!(
            self.compute_units.is_multiple_of(2)
                || self.arch.iter().all(|it| it.starts_with("gfx9")),
            "an RDNA GPU has its compute units in pairs; give --compute-units an even number"
        );
        Ok(self.arch.iter().copied().cycle().take(count).collect())
    }
}

fn model(name: &str) -> Result<&'static str, String> {
    let mut known = INTERPRETED.into_iter().chain(LISTED).chain(["auto"]);
    known.find(|&model| model == name).ok_or_else(|| {
        let (interpreted, listed) = (INTERPRETED.join(", "), LISTED.join(", "));
        format!("choose one of {interpreted} or auto; or, without running kernels, {listed}")
    })
}

/// Reads a number of bytes with an optional binary unit, and rounds it down to whole pages.
fn vram_size(text: &str) -> Result<u64, &'static str> {
    const PAGE: u64 = 4096;
    let bytes = match parse_size::Config::new().with_binary().parse_size(text) {
        Ok(bytes) => bytes,
        Err(parse_size::Error::PosOverflow) => u64::MAX,
        Err(_) => return Err("expected a number and K, M, G or T, such as 512M"),
    };
    match (1 << 20..=1 << 40).contains(&bytes) {
        true => Ok(bytes / PAGE * PAGE),
        false => Err("a GPU can have from 1M to 1T"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_units() {
        assert_eq!(vram_size("512M"), Ok(512 << 20));
        assert_eq!(vram_size("2GiB"), Ok(2 << 30));
        assert_eq!(vram_size("2048k"), Ok(2 << 20));
        assert_eq!(vram_size("1048577"), Ok(1 << 20));
        assert_eq!(vram_size("1.5G"), Ok(3 << 29));
        for bad in ["", "G", "1,5G", "-1G", "12X", "64", "99999999999T"] {
            assert!(vram_size(bad).is_err(), "{bad}");
        }
    }
}
