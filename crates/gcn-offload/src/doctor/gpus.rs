//! ROCr, and the GPUs that it shows, found as the plugin finds them.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use gcn_runtime::settings::process_variable;
use gcn_runtime::{Error, Failure, Settings, System, hsa, stdio};
use serde::Serialize;

use super::compilers::Compiler;
use super::problems::{Problems, Severity};
use super::{driver, loader, lossy};
use crate::{NAME, OWN_FAILURE};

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
    /// The installed compilers that have libraries for it.
    pub builds: Vec<Build>,
}

#[derive(Serialize)]
pub struct Build {
    pub gcc: String,
    pub march: String,
}

pub fn discover(
    settings: &Settings,
    problems: &mut Problems,
) -> Result<(Option<Rocr>, Option<System>)> {
    let in_driver = driver::count_gpus(problems);
    let system = System::discover(settings, end_after_failure);
    match &system {
        Ok(system) => check_count(system.gpus.len(), in_driver, problems),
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

pub fn describe(
    gpus: &[Arc<gcn_runtime::Gpu>],
    compilers: &[Compiler],
    problems: &mut Problems,
) -> Vec<Gpu> {
    let gpus: Vec<_> = gpus.iter().map(|gpu| Gpu::of(gpu, compilers)).collect();
    for Gpu { device, march, .. } in gpus.iter().filter(|gpu| gpu.builds.is_empty()) {
        problems.warning(
            "no-compiler",
            format!("no offload compiler in PATH has libraries for device {device}, a {march}"),
            "to build programs here, install one that has (Debian: gcc-N-offload-amdgcn)",
        );
    }
    gpus
}

impl Gpu {
    fn of(gpu: &gcn_runtime::Gpu, compilers: &[Compiler]) -> Self {
        let (info, agent) = (gpu.info(), gpu.agent());
        let isa = agent.isa_name().unwrap_or_else(|_| info.processor.clone());
        let build = |compiler: &Compiler| {
            Some(Build {
                march: compiler.march_for(&info.processor)?.to_owned(),
                gcc: compiler.gcc.clone(),
            })
        };
        Self {
            device: info.ordinal,
            name: agent.product_name().ok().filter(|name| !name.is_empty()),
            pci_address: agent.pci_address().ok().map(|address| address.to_string()),
            isa: isa.trim_start_matches("amdgcn-amd-amdhsa--").to_owned(),
            march: info.processor.clone(),
            compute_units: info.compute_units,
            memory_bytes: info.memory_size,
            builds: compilers.iter().filter_map(build).collect(),
        }
    }
}

#[expect(clippy::exit, reason = "the main thread may be waiting for that GPU")]
fn end_after_failure(failure: Failure) -> ! {
    stdio::complain(NAME, failure);
    std::process::exit(OWN_FAILURE.into())
}
