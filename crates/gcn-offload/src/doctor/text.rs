//! The report for people.

use std::fmt::{self, Display, Formatter};

use gcn_runtime::Bytes;
use gcn_runtime::target::{Advice, Target};

use super::Report;
use super::gpus::{Build, Gpu, Rocr};
use super::libraries::{Libgomp, Origin, Plugin};
use super::problems::{Problem, Severity};
use super::program::DeviceImage;
use crate::counted;

const LABEL_WIDTH: usize = 10;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        optional_row(f, "ROCr", self.rocr.as_ref())?;
        optional_row(f, "libgomp", self.libgomp.as_ref())?;
        optional_row(f, "Plugin", self.plugin.as_ref())?;
        for compiler in &self.compilers {
            let marches = compiler.marches.join(", ");
            row(f, "Compiler", format!("GCC {} for {marches}", compiler.gcc))?;
        }
        if self.gpus.is_empty() {
            row(f, "GPU", "none")?;
        }
        for gpu in &self.gpus {
            row(f, &format!("GPU {}", gpu.device), gpu)?;
        }
        for image in self.program.iter().flat_map(|program| &program.images) {
            row(f, "Image", image)?;
        }
        for problem in &self.problems.0 {
            writeln!(f, "\n{problem}")?;
        }
        if self.problems.0.is_empty() {
            writeln!(f, "\nNo problems found.")?;
        }
        Ok(())
    }
}

/// A label, with a value whose further lines are indented like its first.
fn row(f: &mut Formatter<'_>, mut label: &str, value: impl Display) -> fmt::Result {
    for line in value.to_string().lines() {
        writeln!(f, "{label:LABEL_WIDTH$}{line}")?;
        label = "";
    }
    Ok(())
}

fn optional_row(f: &mut Formatter<'_>, label: &str, value: Option<impl Display>) -> fmt::Result {
    match value {
        Some(value) => row(f, label, value),
        None => row(f, label, "none"),
    }
}

impl Display for Rocr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.hsa_version {
            Some(version) => write!(f, "{path} (HSA {version})"),
            None => write!(f, "{path} (did not start)"),
        }
    }
}

impl Display for Libgomp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match self.gcc {
            Some(release) => write!(f, "{path} (GCC {release})"),
            None if self.r#static => write!(f, "linked into {path}"),
            None => write!(f, "{path}"),
        }
    }
}

impl Display for Plugin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let origin = match self.origin {
            Origin::ThisInstallation => concat!("ours, ", env!("CARGO_PKG_VERSION")),
            Origin::Gcc => "GCC's",
            Origin::Other => "from another installation",
        };
        write!(f, "{} ({origin})", self.path.display())
    }
}

impl Display for Gpu {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (units, memory) = (self.compute_units, Bytes(self.memory_bytes));
        write!(f, "{}, {units} compute units, {memory}", self.isa)?;
        for detail in [&self.name, &self.pci_address].into_iter().flatten() {
            write!(f, ", {detail}")?;
        }
        for Build {
            gcc,
            march,
            gfx_version,
        } in self.builds.iter().chain(&self.sibling_builds)
        {
            let target = Target {
                march: march.clone(),
                gfx_version: *gfx_version,
            };
            let how = target.with_option(Advice::OFFLOAD_OPTION);
            write!(f, "\nwith GCC {gcc}, build with {how}")?;
        }
        Ok(())
    }
}

impl Display for DeviceImage {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (file, kernels) = (self.file.display(), counted(self.kernels.len(), "kernel"));
        write!(f, "{file}: {kernels} for {}, ", self.isa)?;
        let devices: Vec<_> = self.runs_on.iter().map(usize::to_string).collect();
        match devices.is_empty() {
            true => write!(f, "matches no GPU here"),
            false => write!(f, "matches GPU {}", devices.join(", ")),
        }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        write!(f, "{severity}: {}\n  fix: {}", self.message, self.fix)
    }
}
