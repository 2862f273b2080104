//! One GPU, with the resources that it keeps for reuse.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hsa::{Agent, AgentId, AgentKind, HostAllocation, KernargRegion};

use crate::isa::RegisterFile;
use crate::launch::Dispatcher;
use crate::memory::DeviceMemory;
use crate::target::OVERRIDE;
use crate::transfer::{Engines, FenceQueue, StagingPool, Traffic};
use crate::{Error, FailureHandler, Result, Settings, topology};

/// A GPU. Memory, transfers and launches add their methods in their own modules; all may be
/// called from any thread.
pub struct Gpu {
    agent: Agent,
    info: GpuInfo,
    /// One for each NUMA node, the nearest first.
    cpus: Vec<Agent>,
    kernarg_region: KernargRegion,
    pub(crate) settings: Settings,
    pub(crate) registers: RegisterFile,
    pub(crate) memory: Arc<DeviceMemory>,
    pub(crate) staging: Arc<StagingPool>,
    pub(crate) pins_pageable_memory: AtomicBool,
    pub(crate) engines: Engines,
    pub(crate) traffic: Traffic,
    pub(crate) fences: FenceQueue,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) on_failure: FailureHandler,
}

#[derive(Clone, Debug)]
pub struct GpuInfo {
    /// Its place among the GPUs that the runtime shows to this process.
    pub ordinal: usize,
    /// The name that `-march` takes, such as `gfx906`.
    pub processor: String,
    /// What the driver calls it, if the user has told ROCr to call some GPU otherwise.
    pub real_processor: Option<String>,
    /// Whether its atomic operations reach host memory, as its output needs.
    pub has_host_atomics: bool,
    pub compute_units: u32,
    pub shader_engines: u32,
    pub memory_size: usize,
}

fn cpus_by_distance(gpu: &Agent) -> Result<Vec<Agent>> {
    let mut cpus = Vec::new();
    for agent in gpu.runtime().agents()? {
        if agent.kind()? == AgentKind::Cpu {
            let link = gpu.link_to(&agent)?;
            cpus.push((link.map_or(u32::MAX, |link| link.distance), agent));
        }
    }
    cpus.sort_by_key(|&(distance, _)| distance);
    Ok(cpus.into_iter().map(|(_, cpu)| cpu).collect())
}

fn real_processor(gpu: &Agent) -> Option<String> {
    let address = gpu.pci_address().ok()?;
    let mut nodes = topology::gpus().into_iter();
    nodes.find(|node| node.is_at(address))?.processor()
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
        let cpus = cpus_by_distance(&agent)?;
        let mut regions = cpus
            .iter()
            .filter_map(|cpu| cpu.kernarg_region().transpose());
        let kernarg_region = regions
            .next()
            .transpose()?
            .ok_or_else(|| lacks("kernarg region"))?;
        let pool = agent
            .device_pool()?
            .ok_or_else(|| lacks("coarse-grained memory"))?;
        let is_overridden =
            env::vars_os().any(|(name, _)| name.as_bytes().starts_with(OVERRIDE.as_bytes()));
        let real_processor = is_overridden.then(|| real_processor(&agent)).flatten();
        let registers = match &real_processor {
            Some(real) => RegisterFile::of(real),
            None if is_overridden => RegisterFile::smallest_like(&processor),
            None => RegisterFile::of(&processor),
        };
        let link = agent.link_to(&cpus[0])?;
        Ok(Self {
            registers,
            info: GpuInfo {
                ordinal,
                processor,
                real_processor,
                has_host_atomics: link.is_none_or(|link| link.has_atomics),
                compute_units: agent.compute_units()?.max(1),
                shader_engines: agent.shader_engines()?.max(1),
                memory_size: pool.size(),
            },
            agent,
            cpus,
            kernarg_region,
            settings: settings.clone(),
            memory: Arc::new(DeviceMemory::new(ordinal, pool, settings.memory_cache)),
            staging: Arc::default(),
            engines: Engines::default(),
            traffic: Traffic::default(),
            pins_pageable_memory: true.into(),
            fences: FenceQueue::default(),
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

    pub(crate) fn nearest_cpu(&self) -> &Agent {
        &self.cpus[0]
    }

    pub(crate) fn is_cpu(&self, agent: AgentId) -> bool {
        self.cpus.iter().any(|cpu| cpu.id() == agent)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Pinned host memory near the GPU, which transfers can use without further work by the driver.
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
