//! ROCr, and the GPUs that it shows, found as the plugin finds them.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use gcn_runtime::settings::process_variable;
use gcn_runtime::target::Target;
use gcn_runtime::{Error, LeftOut, Settings, System, hsa};
use serde::Serialize;

use super::driver;
use super::problems::{Problems, Severity};
use crate::compilers::Compiler;
use crate::loader::{self, Object};
use crate::{lossy, machine, program};

const INSTALL_ROCR: &str = "install ROCr 5.2 or later (Debian: libhsa-runtime64-1), or name it, \
    as in HSA_RUNTIME_LIB=/opt/rocm/lib/libhsa-runtime64.so.1";

#[derive(Serialize)]
pub struct Rocr {
    /// With links resolved, since the file's own name carries its version.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Known once the runtime has started.
    pub hsa_version: Option<String>,
}

#[derive(Serialize)]
pub struct Gpu {
    pub device: usize,
    pub name: Option<String>,
    pub pci_address: Option<String>,
    /// With its features, such as `gfx90a:sramecc+:xnack-`.
    pub isa: String,
    pub march: String,
    pub compute_units: u32,
    pub memory_bytes: usize,
    pub pcie_atomics: bool,
    /// The installed compilers that have libraries for it.
    pub builds: Vec<Build>,
    /// Those that have libraries only for a sibling.
    pub sibling_builds: Vec<Build>,
}

#[derive(Serialize)]
pub struct Build {
    pub gcc: String,
    pub march: String,
    /// The value that `HSA_OVERRIDE_GFX_VERSION` needs, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gfx_version: Option<&'static str>,
}

pub fn discover(
    settings: &Settings,
    program: Option<&Object>,
    problems: &mut Problems,
) -> Result<(Option<Rocr>, Option<System>)> {
    let system = machine::discover(|| program.map_or(Vec::new(), program::isas));
    let in_rocr = system
        .as_ref()
        .map_or(0, |it| it.gpus.len() + it.left_out.len());
    let in_driver = match in_rocr > 0 && driver::is_absent() {
        true => in_rocr,
        false => driver::count_gpus(problems),
    };
    match &system {
        Ok(system) => {
            check_count(in_rocr, in_driver, problems);
            check_left_out(system, problems);
        }
        Err(error @ Error::Hsa(hsa::Error::NoLibrary(_))) => {
            problems.error("no-rocr", error, INSTALL_ROCR);
        }
        Err(error @ Error::Hsa(hsa::Error::TooOld { .. })) => {
            problems.error("old-rocr", error, INSTALL_ROCR);
        }
        // That is only the effect of what was said about the driver.
        Err(_) if in_driver == 0 => {}
        Err(error) => problems.error(
            "rocr-failed",
            error,
            "check that this ROCr supports your GPU and kernel; `rocminfo` and `dmesg` may say more",
        ),
    }
    let system = system.ok();
    let version = system.as_ref().and_then(|it| it.runtime.version().ok());
    let path = loader::find(&settings.runtime_library.to_string_lossy(), None, None)?;
    let rocr = path.map(|path| Rocr {
        path: fs::canonicalize(&path).unwrap_or(path),
        hsa_version: version.map(|(major, minor)| format!("{major}.{minor}")),
    });
    Ok((rocr, system))
}

fn check_count(in_rocr: usize, in_driver: usize, problems: &mut Problems) {
    if in_rocr >= in_driver {
        return;
    }
    let severity = match in_rocr {
        0 => Severity::Error,
        _ => Severity::Warning,
    };
    let message = format!("ROCr shows {in_rocr} of the driver's {in_driver} GPUs");
    match process_variable("ROCR_VISIBLE_DEVICES") {
        Some(list) => problems.add(
            severity,
            "hidden-gpu",
            format!("{message}, with ROCR_VISIBLE_DEVICES={list}"),
            "unset it to use them all",
        ),
        None => problems.add(
            severity,
            "unknown-gpu",
            message,
            "install a newer ROCr: it leaves out the models that it does not know",
        ),
    }
}

fn check_left_out(system: &System, problems: &mut Problems) {
    let severity = match system.gpus.is_empty() {
        true => Severity::Error,
        false => Severity::Warning,
    };
    for gpu in &system.left_out {
        let (code, fix) = match gpu {
            LeftOut::UnknownToGcc(_) => (
                "unsupported-gpu",
                "no flag or variable helps: use another GPU, or a compiler other than GCC",
            ),
            LeftOut::Unusable(_) => ("unusable-gpu", "`rocminfo` and `dmesg` may say more"),
        };
        problems.add(severity, code, format!("a GPU is left out: {gpu}"), fix);
    }
}

pub fn describe(
    gpus: &[Arc<gcn_runtime::Gpu>],
    compilers: &[Compiler],
    problems: &mut Problems,
) -> Vec<Gpu> {
    let gpus: Vec<_> = gpus.iter().map(|gpu| Gpu::of(gpu, compilers)).collect();
    for Gpu {
        device,
        march,
        builds,
        sibling_builds,
        pcie_atomics,
        ..
    } in &gpus
    {
        let has_compiler = !builds.is_empty() || !sibling_builds.is_empty();
        if let Some((release, _)) = Target::in_any_release(march).filter(|_| !has_compiler) {
            problems.warning(
                "no-compiler",
                format!("no offload compiler in PATH has libraries for device {device}, a {march}"),
                format!(
                    "to build programs here, install that of GCC {release} or later (Debian: \
                     gcc-{release}-offload-amdgcn)"
                ),
            );
        }
        if !pcie_atomics {
            problems.warning(
                "no-atomics",
                format!("device {device} has no PCIe atomics, so its kernels' output can be lost"),
                "put the card in a slot that is wired to the CPU, or let a virtual machine pass them",
            );
        }
    }
    gpus
}

impl Gpu {
    fn of(gpu: &gcn_runtime::Gpu, compilers: &[Compiler]) -> Self {
        let (info, agent) = (gpu.info(), gpu.agent());
        let isa = agent.isa_name().unwrap_or_else(|_| info.processor.clone());
        let build = |compiler: &Compiler| {
            let Target { march, gfx_version } = compiler.target_for(&info.processor)?;
            Some(Build {
                march,
                gfx_version,
                gcc: compiler.gcc.clone(),
            })
        };
        let all = compilers.iter().filter_map(build);
        let (builds, sibling_builds) = all.partition(|build| build.gfx_version.is_none());
        Self {
            device: info.ordinal,
            name: agent.product_name().ok().filter(|name| !name.is_empty()),
            pci_address: agent.pci_address().ok().map(|address| address.to_string()),
            isa: isa.trim_start_matches("amdgcn-amd-amdhsa--").to_owned(),
            march: info.processor.clone(),
            compute_units: info.compute_units,
            memory_bytes: info.memory_size,
            pcie_atomics: info.has_host_atomics,
            builds,
            sibling_builds,
        }
    }
}
