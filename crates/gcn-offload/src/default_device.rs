//! Chooses a program's default device where the first GPU cannot run it, as on a laptop.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::Path;

use gcn_runtime::{Isa, topology};

use crate::{machine, program};

/// The variables that choose a device for OpenMP and for OpenACC.
const VARIABLES: [&str; 2] = ["OMP_DEFAULT_DEVICE", "ACC_DEVICE_NUM"];

/// The variables to set for `command`. Its program is the first word that names one with GCN code,
/// so that it may follow `mpirun` or `env`.
pub fn variables_for(command: &[OsString]) -> Vec<(&'static str, String)> {
    let device = choose(command).filter(|&device| device > 0);
    let assign = |device: usize| VARIABLES.map(|name| (name, device.to_string()));
    device.into_iter().flat_map(assign).collect()
}

fn choose(command: &[OsString]) -> Option<usize> {
    let is_choice = |name: &str| VARIABLES.iter().any(|it| name.starts_with(it));
    let has_chosen =
        env::vars_os().any(|(name, it)| is_choice(&name.to_string_lossy()) && !it.is_empty());
    if has_chosen || machine::has_nvidia_driver() {
        return None;
    }
    // Starting ROCr takes time, which a machine with one kind of GPU is spared.
    let kinds = BTreeSet::from_iter(topology::gpus().iter().map(topology::Node::processor));
    if kinds.len() < 2 {
        return None;
    }
    let mut programs = command.iter().map(|word| code_of(word.as_ref()));
    let code = programs.find(|code| !code.is_empty())?;
    let system = machine::discover(|| code.clone()).ok()?;
    let runs_all = |processor: &str| !code.iter().any(|isa| isa.excludes(processor));
    let mut gpus = system.gpus.iter().map(|gpu| gpu.info());
    Some(gpus.find(|gpu| runs_all(&gpu.processor))?.ordinal)
}

fn code_of(name: &Path) -> Vec<Isa> {
    let object = program::open(name).ok().filter(|it| !it.is_device_code());
    object.map_or(Vec::new(), |object| program::isas(&object))
}
