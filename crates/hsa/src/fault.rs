//! Memory faults, which the runtime reports for the whole system.

use std::ffi::c_void;

use hsa_sys::*;

use crate::{AgentId, Result, Runtime};

/// A GPU touched memory that it may not.
#[derive(Clone, Copy, Debug)]
pub struct MemoryFault {
    pub agent: AgentId,
    /// The driver reports the page, not the byte.
    pub page: u64,
    pub imprecise: bool,
    pub cause: FaultCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultCause {
    NotMapped,
    ReadOnly,
    NotExecutable,
    /// The memory itself is faulty.
    Ecc,
    /// The page is one that only the host may use.
    HostOnly,
    /// The driver has reset the GPU, and there is no page.
    Hang,
}

impl Runtime {
    /// Has `handler` called, on ROCr's thread, in place of ROCr's own message and abort. It stays
    /// registered for good. A panic in it aborts the process.
    pub fn on_memory_fault<F: Fn(MemoryFault) + Sync + 'static>(&self, handler: F) -> Result<()> {
        let handler = Box::into_raw(Box::new(handler));
        // SAFETY: the data is the `F` that `deliver_fault::<F>` expects, and is never freed.
        unsafe {
            call!(
                self,
                hsa_amd_register_system_event_handler(deliver_fault::<F>, handler.cast())
            )
        }
    }
}

/// # Safety
/// `event` is valid, and `handler` points to an `F`.
unsafe extern "C" fn deliver_fault<F: Fn(MemoryFault)>(
    event: *const hsa_amd_event_t,
    handler: *mut c_void,
) -> hsa_status_t {
    // SAFETY: ROCr passes a valid event, and the boxed `F` that `on_memory_fault` leaked. Only the
    // tag is read until it says which member is set.
    let (fault, handler) = unsafe {
        if (*event).event_type != HSA_AMD_GPU_MEMORY_FAULT_EVENT {
            return HSA_STATUS_ERROR;
        }
        ((*event).memory_fault, &*handler.cast::<F>())
    };
    let has = |reason: hsa_amd_memory_fault_reason_t| fault.fault_reason_mask & reason.0 != 0;
    let cause = if has(HSA_AMD_MEMORY_FAULT_DRAMECC) || has(HSA_AMD_MEMORY_FAULT_SRAMECC) {
        FaultCause::Ecc
    } else if has(HSA_AMD_MEMORY_FAULT_HANG) {
        FaultCause::Hang
    } else if has(HSA_AMD_MEMORY_FAULT_HOST_ONLY) {
        FaultCause::HostOnly
    } else if has(HSA_AMD_MEMORY_FAULT_READ_ONLY) {
        FaultCause::ReadOnly
    } else if has(HSA_AMD_MEMORY_FAULT_NX) {
        FaultCause::NotExecutable
    } else {
        FaultCause::NotMapped
    };
    handler(MemoryFault {
        agent: AgentId(fault.agent.handle),
        page: fault.virtual_address,
        imprecise: has(HSA_AMD_MEMORY_FAULT_IMPRECISE),
        cause,
    });
    HSA_STATUS_SUCCESS
}
