//! Choosing the GPU on which some code is to run.

use std::sync::Arc;

use crate::{Gpu, GpuInfo, Isa};

/// Why no GPU was chosen. Each tool adds the remedy that suits its users.
#[derive(Debug, thiserror::Error)]
pub enum NoChoice {
    #[error("the HSA runtime lists none")]
    NoGpu,
    #[error("there is no device {asked}: the GPUs are numbered 0 to {last}")]
    NoSuchDevice { asked: usize, last: usize },
    /// Those that were considered, of which there is at least one.
    #[error("{}", describe(.0))]
    Unsuitable(Vec<GpuInfo>),
}

/// The GPU that the user `asked` for, or else the first, provided that it may run `code`.
pub fn choose_gpu(
    gpus: &[Arc<Gpu>],
    asked: Option<usize>,
    code: Isa,
) -> Result<&Arc<Gpu>, NoChoice> {
    let last = gpus.len().checked_sub(1).ok_or(NoChoice::NoGpu)?;
    let candidates = match asked {
        None => gpus,
        Some(asked) => gpus
            .get(asked..=asked)
            .ok_or(NoChoice::NoSuchDevice { asked, last })?,
    };
    let suits = |gpu: &&Arc<Gpu>| !code.excludes(&gpu.info().processor);
    let considered = || candidates.iter().map(|gpu| gpu.info().clone()).collect();
    let chosen = candidates.iter().find(suits);
    chosen.ok_or_else(|| NoChoice::Unsuitable(considered()))
}

fn describe(gpus: &[GpuInfo]) -> String {
    let describe = |gpu: &GpuInfo| format!("device {} is a {}", gpu.ordinal, gpu.processor);
    Vec::from_iter(gpus.iter().map(describe)).join(", and ")
}
