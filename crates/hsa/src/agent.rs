//! Agents and their properties.

use std::fmt;
use std::sync::Arc;

use hsa_sys::*;

use crate::runtime::collect;
use crate::{Result, Runtime};

/// A GPU or CPU.
#[derive(Clone)]
pub struct Agent {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) raw: hsa_agent_t,
}

/// An agent's identity, laid out as `hsa_agent_t`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentId(pub(crate) u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentKind {
    Cpu,
    Gpu,
    Other,
}

/// Where a GPU sits on the bus. It prints as `lspci -D` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciAddress {
    domain: u32,
    bus_device_function: u32,
}

impl PciAddress {
    pub fn new(domain: u32, bus_device_function: u32) -> Self {
        Self {
            domain,
            bus_device_function,
        }
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.bus_device_function;
        let (bus, device, function) = (id >> 8 & 0xff, id >> 3 & 0x1f, id & 7);
        write!(f, "{:04x}:{bus:02x}:{device:02x}.{function}", self.domain)
    }
}

impl Runtime {
    /// Every agent, CPUs included, in the runtime's order.
    pub fn agents(self: &Arc<Self>) -> Result<Vec<Agent>> {
        // SAFETY: `collect` supplies a matching callback and data.
        let agents =
            collect(|visit, data| unsafe { call!(self, hsa_iterate_agents(visit, data)) })?;
        let own = |raw| Agent {
            runtime: Arc::clone(self),
            raw,
        };
        Ok(agents.into_iter().map(own).collect())
    }
}

impl Agent {
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    pub fn id(&self) -> AgentId {
        AgentId(self.raw.handle)
    }

    pub fn kind(&self) -> Result<AgentKind> {
        let kind = hsa_device_type_t(self.number(HSA_AGENT_INFO_DEVICE)?);
        Ok(match kind {
            HSA_DEVICE_TYPE_CPU => AgentKind::Cpu,
            HSA_DEVICE_TYPE_GPU => AgentKind::Gpu,
            _ => AgentKind::Other,
        })
    }

    pub fn runs_kernels(&self) -> Result<bool> {
        Ok(self.number(HSA_AGENT_INFO_FEATURE)? & HSA_AGENT_FEATURE_KERNEL_DISPATCH.0 != 0)
    }

    /// For a GPU this is its processor, such as `gfx906`.
    pub fn name(&self) -> Result<String> {
        self.text(HSA_AGENT_INFO_NAME)
    }

    pub fn vendor(&self) -> Result<String> {
        self.text(HSA_AGENT_INFO_VENDOR_NAME)
    }

    pub fn product_name(&self) -> Result<String> {
        self.text(HSA_AMD_AGENT_INFO_PRODUCT_NAME)
    }

    pub fn uuid(&self) -> Result<String> {
        self.text(HSA_AMD_AGENT_INFO_UUID)
    }

    pub fn compute_units(&self) -> Result<u32> {
        self.number(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)
    }

    pub fn shader_engines(&self) -> Result<u32> {
        self.number(HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES)
    }

    pub(crate) fn smallest_queue(&self) -> Result<u32> {
        self.number(HSA_AGENT_INFO_QUEUE_MIN_SIZE)
    }

    pub fn pci_address(&self) -> Result<PciAddress> {
        Ok(PciAddress {
            domain: self.number(HSA_AMD_AGENT_INFO_DOMAIN)?,
            bus_device_function: self.number(HSA_AMD_AGENT_INFO_BDFID)?,
        })
    }

    /// Free device memory in bytes, where the runtime can tell.
    pub fn free_memory(&self) -> Option<usize> {
        let attribute = HSA_AMD_AGENT_INFO_MEMORY_AVAIL;
        // SAFETY: where it is known, this attribute is a `uint64_t`.
        unsafe { query!(self.runtime, hsa_agent_get_info(self.raw, attribute) -> usize) }.ok()
    }

    /// The processor with its features, such as `amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-`.
    pub fn isa_name(&self) -> Result<String> {
        let runtime = &self.runtime;
        // SAFETY: each attribute has the type asked for, and the name fits the stated length.
        unsafe {
            let isa =
                query!(runtime, hsa_agent_get_info(self.raw, HSA_AGENT_INFO_ISA) -> hsa_isa_t)?;
            let length =
                query!(runtime, hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME_LENGTH) -> u32)?;
            let mut name = vec![0_u8; length as usize + 1];
            let buffer = name.as_mut_ptr().cast();
            call!(
                runtime,
                hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, buffer)
            )?;
            Ok(until_nul(&name))
        }
    }

    fn number(&self, attribute: hsa_agent_info_t) -> Result<u32> {
        // SAFETY: callers name 32-bit attributes.
        unsafe { query!(self.runtime, hsa_agent_get_info(self.raw, attribute) -> u32) }
    }

    fn text(&self, attribute: hsa_agent_info_t) -> Result<String> {
        // SAFETY: callers name text attributes, the longest of which has 64 bytes.
        unsafe { query!(self.runtime, hsa_agent_get_info(self.raw, attribute) -> [u8; 64]) }
            .map(|bytes| until_nul(&bytes))
    }
}

fn until_nul(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}
