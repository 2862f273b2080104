//! One GPU, with the resources that it keeps for reuse.

use std::sync::Arc;

use hsa::{Agent, HostAllocation, KernargRegion};

use crate::isa::RegisterFile;
use crate::launch::Dispatcher;
use crate::memory::DeviceMemory;
use crate::transfer::StagingPool;
use crate::{Error, FailureHandler, Result, Settings};

/// A GPU. Memory, transfers and launches add their methods in their own modules; all may be
/// called from any thread.
pub struct Gpu {
    agent: Agent,
    info: GpuInfo,
    kernarg_region: KernargRegion,
    pub(crate) settings: Settings,
    pub(crate) registers: RegisterFile,
    pub(crate) memory: Arc<DeviceMemory>,
    pub(crate) staging: StagingPool,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) on_failure: FailureHandler,
}

#[derive(Clone, Debug)]
pub struct GpuInfo {
    /// Its place among the GPUs that the runtime shows to this process.
    pub ordinal: usize,
    /// The name that `-march` takes, such as `gfx906`.
    pub processor: String,
    pub compute_units: u32,
    pub shader_engines: u32,
    pub memory_size: usize,
}

impl Gpu {
    pub(crate) fn new(
        ordinal: usize,
        agent: Agent,
        settings: &Settings,
        on_failure: FailureHandler,
    ) -> Result<Self> {
        let processor = agent.name()?;
        let lacks = |missing| Error::UnusableGpu {
            name: processor.clone(),
            missing,
        };
        let kernarg_region = agent
            .kernarg_region()?
            .ok_or_else(|| lacks("kernarg region"))?;
        let pool = agent
            .device_pool()?
            .ok_or_else(|| lacks("coarse-grained memory"))?;
        Ok(Self {
            registers: RegisterFile::of(&processor),
            info: GpuInfo {
                ordinal,
                processor,
                compute_units: agent.compute_units()?.max(1),
                shader_engines: agent.shader_engines()?.max(1),
                memory_size: pool.size(),
            },
            agent,
            kernarg_region,
            settings: settings.clone(),
            memory: Arc::new(DeviceMemory::new(ordinal, pool, settings.memory_cache)),
            staging: StagingPool::default(),
            dispatcher: Dispatcher::default(),
            on_failure,
        })
    }

    pub fn info(&self) -> &GpuInfo {
        &self.info
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Pinned host memory, which transfers can use without further work by the driver.
    pub fn allocate_pinned(&self, size: usize) -> Result<HostAllocation> {
        Ok(self.kernarg_region.allocate(size.max(1))?)
    }

    /// Gives back the memory that is kept for reuse. The GPU stays usable, and keeps its hardware
    /// queues, because `hsa_queue_destroy` can hang in ROCr 5.2.
    pub fn release_resources(&self) {
        self.release_idle_resources();
        self.staging.clear();
        self.memory.empty_cache();
    }
}
