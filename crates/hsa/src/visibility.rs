//! Which agent can reach which memory.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use hsa_sys::*;

use crate::{Agent, AgentId, Result, Runtime};

/// What the runtime knows of the allocation around an address.
pub struct Allocation {
    /// Where agents see it. For pinned user memory that can differ from the host address.
    pub range: Range<usize>,
    pub owner: AgentId,
    /// Empty unless the address that was looked up lies in `range`.
    pub accessible_to: Vec<AgentId>,
}

fn pointer(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

impl Runtime {
    /// Looks `address` up. Ordinary host memory is unknown to the runtime.
    pub fn allocation_at(&self, address: usize) -> Result<Option<Allocation>> {
        let info = self.pointer_info(address, None)?;
        if info.r#type == HSA_EXT_POINTER_TYPE_UNKNOWN {
            return Ok(None);
        }
        let start = info.agentBaseAddress.addr();
        let (range, mut accessible_to) = (start..start + info.sizeInBytes, Vec::new());
        // Pages that another thread's copy has pinned have another address on the device. ROCr 5.2
        // can abort if that copy ends while it lists their agents.
        if range.contains(&address) {
            self.pointer_info(address, Some(&mut accessible_to))?;
        }
        Ok(Some(Allocation {
            range,
            owner: AgentId(info.agentOwner.handle),
            accessible_to,
        }))
    }

    /// Adds to `list`, if there is one, the agents that can reach `address`.
    fn pointer_info(
        &self,
        address: usize,
        list: Option<&mut Vec<AgentId>>,
    ) -> Result<hsa_amd_pointer_info_t> {
        let mut info = hsa_amd_pointer_info_t {
            size: size_of::<hsa_amd_pointer_info_t>().try_into().unwrap_or(0),
            ..Default::default()
        };
        let (mut count, mut agents) = (0, ptr::null_mut());
        let places = match list {
            Some(_) => (&raw mut count, &raw mut agents),
            None => (ptr::null_mut(), ptr::null_mut()),
        };
        // SAFETY: the address is not dereferenced. Given places for them, the runtime stores `count`
        // agents in memory from `malloc`, which is then ours.
        unsafe {
            call!(
                self,
                hsa_amd_pointer_info(
                    pointer(address),
                    &raw mut info,
                    libc::malloc,
                    places.0,
                    places.1,
                )
            )?;
            if let Some(list) = list {
                list.extend((0..count as usize).map(|i| AgentId((*agents.add(i)).handle)));
            }
            libc::free(agents.cast());
        }
        Ok(info)
    }

    /// Makes `agents`, with the owner, the ones that can reach the pool allocation at `start`.
    pub fn allow_access(&self, agents: &[AgentId], start: usize) -> Result<()> {
        let count = agents.len().try_into().unwrap_or(0);
        let list = agents.as_ptr().cast();
        // SAFETY: `AgentId` is laid out as `hsa_agent_t`, and `start` is only looked up.
        unsafe {
            call!(
                self,
                hsa_amd_agents_allow_access(count, list, ptr::null(), pointer(start))
            )
        }
    }
}

impl Agent {
    /// Opens host pages to this agent at their own addresses, coherent between kernels.
    pub fn share(&self, pages: Range<usize>) -> Result<()> {
        let mut attributes = [
            (
                HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG,
                HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED.0.into(),
            ),
            (HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, self.raw.handle),
        ]
        .map(|(attribute, value)| hsa_amd_svm_attribute_pair_t {
            attribute: attribute.0.into(),
            value,
        });
        let (start, list) = (pointer(pages.start), attributes.as_mut_ptr());
        // SAFETY: the list has the stated length, and the driver checks the range.
        unsafe {
            call!(
                self.runtime,
                hsa_amd_svm_attributes_set(start, pages.len(), list, attributes.len())
            )
        }
    }

    /// Whether these host pages have been opened to this agent, by anyone.
    pub fn is_shared(&self, pages: Range<usize>) -> Result<bool> {
        let mut query = hsa_amd_svm_attribute_pair_t {
            attribute: HSA_AMD_SVM_ATTRIB_ACCESS_QUERY.0.into(),
            value: self.raw.handle,
        };
        let start = pointer(pages.start);
        // SAFETY: the list has one entry, and the driver checks the range.
        unsafe {
            call!(
                self.runtime,
                hsa_amd_svm_attributes_get(start, pages.len(), &raw mut query, 1)
            )
        }?;
        let open = [
            HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE,
            HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE,
        ];
        Ok(open.iter().any(|access| query.attribute == access.0.into()))
    }
}
