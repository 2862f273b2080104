//! The two kinds of memory that we allocate.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use hsa_sys::*;

use crate::runtime::{collect, log_leak};
use crate::{Agent, Result, Runtime};

/// Pinned host memory that stays coherent with every GPU while kernels run.
pub struct KernargRegion {
    runtime: Arc<Runtime>,
    raw: hsa_region_t,
}

/// An agent's coarse-grained memory: on a discrete GPU, its VRAM.
///
/// This is found as a memory pool. The region interface lists VRAM for the first GPU only, and
/// offers host memory in its place on the others.
pub struct DevicePool {
    agent: Agent,
    raw: hsa_amd_memory_pool_t,
    size: usize,
}

/// All the hops from a GPU to some memory.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// As NUMA counts it.
    pub distance: u32,
    pub has_atomics: bool,
}

impl Agent {
    /// That of this CPU's NUMA node, or else of another.
    pub fn kernarg_region(&self) -> Result<Option<KernargRegion>> {
        let runtime = &self.runtime;
        // SAFETY: `collect` supplies a matching callback and data.
        let mut regions: Vec<hsa_region_t> = collect(|visit, data| unsafe {
            call!(runtime, hsa_agent_iterate_regions(self.raw, visit, data))
        })?;
        // An agent lists every node's regions, but only its own pools, which have the same handles.
        let own = self.pools()?;
        regions.sort_by_key(|region| own.iter().all(|pool| pool.handle != region.handle));
        for raw in regions {
            // SAFETY: both attributes used below have 32 bits.
            let get = |what| unsafe { query!(runtime, hsa_region_get_info(raw, what) -> u32) };
            if get(HSA_REGION_INFO_SEGMENT)? == HSA_REGION_SEGMENT_GLOBAL.0
                && get(HSA_REGION_INFO_GLOBAL_FLAGS)? & HSA_REGION_GLOBAL_FLAG_KERNARG.0 != 0
            {
                let runtime = Arc::clone(runtime);
                return Ok(Some(KernargRegion { runtime, raw }));
            }
        }
        Ok(None)
    }

    fn pools(&self) -> Result<Vec<hsa_amd_memory_pool_t>> {
        // SAFETY: `collect` supplies a matching callback and data.
        collect(|visit, data| unsafe {
            call!(
                self.runtime,
                hsa_amd_agent_iterate_memory_pools(self.raw, visit, data)
            )
        })
    }

    /// The way to the memory of `cpu`, or `None` if it has none within reach.
    pub fn link_to(&self, cpu: &Agent) -> Result<Option<Link>> {
        let (runtime, Some(&pool)) = (&self.runtime, cpu.pools()?.first()) else {
            return Ok(None);
        };
        let attribute = HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS;
        // SAFETY: this attribute has 32 bits.
        let hops = unsafe {
            query!(runtime, hsa_amd_agent_memory_pool_get_info(self.raw, pool, attribute) -> u32)
        }?;
        if hops == 0 {
            return Ok(None);
        }
        let mut links = vec![hsa_amd_memory_pool_link_info_t::default(); hops as usize];
        let (attribute, place) = (HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, links.as_mut_ptr());
        // SAFETY: this attribute has one such record for each hop.
        unsafe {
            call!(
                runtime,
                hsa_amd_agent_memory_pool_get_info(self.raw, pool, attribute, place.cast())
            )
        }?;
        Ok(Some(Link {
            distance: links.iter().map(|link| link.numa_distance).sum(),
            has_atomics: links.iter().all(|link| link.atomic_support_32bit != 0),
        }))
    }

    pub fn device_pool(&self) -> Result<Option<DevicePool>> {
        let runtime = &self.runtime;
        for raw in self.pools()? {
            // SAFETY: the attributes used below have at most 64 bits, and we are little-endian.
            let get =
                |what| unsafe { query!(runtime, hsa_amd_memory_pool_get_info(raw, what) -> usize) };
            let coarse = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED.0 as usize;
            if get(HSA_AMD_MEMORY_POOL_INFO_SEGMENT)? == HSA_AMD_SEGMENT_GLOBAL.0 as usize
                && get(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)? & coarse != 0
            {
                let size = get(HSA_AMD_MEMORY_POOL_INFO_SIZE)?;
                let agent = self.clone();
                return Ok(Some(DevicePool { agent, raw, size }));
            }
        }
        Ok(None)
    }
}

impl KernargRegion {
    /// Allocates whole pages, with unspecified contents.
    pub fn allocate(&self, size: usize) -> Result<HostAllocation> {
        let mut start = ptr::null_mut();
        // SAFETY: the region is valid while the runtime lives.
        unsafe {
            call!(
                self.runtime,
                hsa_memory_allocate(self.raw, size, &raw mut start)
            )
        }?;
        let runtime = Arc::clone(&self.runtime);
        Ok(HostAllocation { runtime, start })
    }
}

impl DevicePool {
    pub fn size(&self) -> usize {
        self.size
    }

    /// Allocates memory and assigns it to the pool's agent.
    pub fn allocate(&self, size: usize) -> Result<DeviceAllocation> {
        let runtime = &self.agent.runtime;
        let mut start = ptr::null_mut();
        // SAFETY: the pool is valid while the runtime lives.
        unsafe {
            call!(
                runtime,
                hsa_amd_memory_pool_allocate(self.raw, size, 0, &raw mut start)
            )
        }?;
        let allocation = DeviceAllocation {
            runtime: Arc::clone(runtime),
            address: start.expose_provenance(),
        };
        let access = HSA_ACCESS_PERMISSION_RW;
        // SAFETY: the memory is new, so nothing uses it.
        unsafe {
            call!(
                runtime,
                hsa_memory_assign_agent(start, self.agent.raw, access)
            )
        }?;
        Ok(allocation)
    }

    /// Whether the hardware could let `peer` reach this pool.
    pub fn can_open_to(&self, peer: &Agent) -> Result<bool> {
        let attribute = HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS;
        // SAFETY: this attribute is an enum.
        let access = unsafe {
            query!(peer.runtime, hsa_amd_agent_memory_pool_get_info(peer.raw, self.raw, attribute) -> u32)
        }?;
        Ok(access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED.0)
    }
}

/// Memory from the kernarg region.
pub struct HostAllocation {
    runtime: Arc<Runtime>,
    start: *mut c_void,
}

// SAFETY: this is only ownership of plain memory; access goes through a raw pointer.
unsafe impl Send for HostAllocation {}
// SAFETY: a shared reference gives only the address, which never changes.
unsafe impl Sync for HostAllocation {}

impl HostAllocation {
    /// The address is the same on the host and on every GPU.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.cast()
    }
}

impl Drop for HostAllocation {
    fn drop(&mut self) {
        // SAFETY: we alone own the allocation.
        log_leak(unsafe { call!(self.runtime, hsa_memory_free(self.start)) });
    }
}

/// Memory from a device pool. The host must not dereference it.
pub struct DeviceAllocation {
    runtime: Arc<Runtime>,
    address: usize,
}

impl DeviceAllocation {
    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for DeviceAllocation {
    fn drop(&mut self) {
        let start = ptr::with_exposed_provenance_mut(self.address);
        // SAFETY: we alone own the allocation.
        log_leak(unsafe { call!(self.runtime, hsa_amd_memory_pool_free(start)) });
    }
}
