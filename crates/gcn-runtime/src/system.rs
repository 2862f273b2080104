//! Finding the GPUs.

use std::sync::{Arc, Weak};

use hsa::{AgentKind, Runtime};

use crate::{FailureHandler, Gpu, Result, Settings, failure, stdio};

/// The runtime and its GPUs.
pub struct System {
    pub runtime: Arc<Runtime>,
    pub gpus: Vec<Arc<Gpu>>,
}

impl System {
    /// Starts the runtime and lists its GPUs. Nothing is allocated on them yet.
    pub fn discover(settings: &Settings, on_failure: FailureHandler) -> Result<Self> {
        let runtime = stdio::sparing_closed(|| Runtime::open(&settings.runtime_library))?;
        let mut gpus = Vec::new();
        for agent in runtime.agents()? {
            let wanted = match agent.kind()? {
                AgentKind::Gpu => true,
                AgentKind::Cpu => settings.support_cpu_devices,
                AgentKind::Other => false,
            };
            if wanted && agent.runs_kernels()? {
                gpus.push(Arc::new(Gpu::new(gpus.len(), agent, settings, on_failure)?));
            }
        }
        if !gpus.is_empty() {
            let watched: Vec<Weak<Gpu>> = gpus.iter().map(Arc::downgrade).collect();
            runtime.on_memory_fault(move |fault| {
                let gpus: Vec<_> = watched.iter().filter_map(Weak::upgrade).collect();
                let culprit = gpus.iter().find(|gpu| gpu.agent().id() == fault.agent);
                if let Some(gpu) = culprit.or(gpus.first()) {
                    failure::report(gpu, failure::Event::Memory(fault));
                }
            })?;
        }
        Ok(Self { runtime, gpus })
    }
}
