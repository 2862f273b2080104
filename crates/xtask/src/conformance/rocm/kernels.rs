//! The evidence that a HIP or OpenCL program ran kernels of its own.
//!
//! The emulator's counter is not enough, since it includes those with which the runtimes copy.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::conformance::emulation::Emulation;
use crate::conformance::job::{Job, Subject};
use crate::conformance::outcome::{Evidence, Verdict};

/// How the names of the runtimes' own kernels start.
const INTERNAL: &str = "__amd_rocclr_";

/// Runs the command that `finish` adds, with the emulator's trace among its messages.
pub fn trace(
    job: &Job,
    subject: Subject,
    scratch: &Path,
    finish: impl FnOnce(&mut Command),
) -> Result<Emulation> {
    Emulation::of(job, subject, scratch, |emulator| {
        finish(emulator.args(["--trace", "--"]))
    })
}

/// The names of the program's kernels in a trace, once for each dispatch.
pub fn names(trace: &str) -> impl Iterator<Item = &str> {
    let dispatches = trace.lines().filter(|line| line.contains("DispatchPacket"));
    let names = dispatches.filter_map(|line| Some(line.split_once(", kernel ")?.1));
    names.filter(|name| !name.starts_with(INTERNAL))
}

/// The verdict on a traced program that did as it should.
pub fn verdict(run: &Emulation) -> Verdict {
    match Evidence::read(&run.report).verdict(false) {
        Verdict::Pass if names(&run.stderr).next().is_none() => Verdict::NoKernel,
        verdict => verdict,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_runtimes_copies_are_no_evidence() {
        let trace = ["__amd_rocclr_copyBuffer", "saxpy"].map(|name| {
            format!(
                "gcn-emu: GPU 0, queue 1: DispatchPacket {{ kernel_object: 7f00 }}, kernel {name}\n"
            )
        });
        assert_eq!(Vec::from_iter(super::names(&trace.concat())), ["saxpy"]);
    }
}
