//! Fences between a copy engine and the kernels that run beside it.
//!
//! An engine passes by the GPU's caches, which only a packet's fences write back and invalidate.
//! `hsa_memory_copy` is a packet, so a program can use it to talk to a running kernel, as a reverse
//! offload does. An engine needs a fence before its copy, and another after one that writes.

use std::sync::OnceLock;

use hsa::Queue;

use crate::{DeviceAddress, Gpu, Result};

/// Beside a kernel, a fence's round trip would cost more than such a copy by `hsa_memory_copy`. And
/// a flag must not go by an engine, since its reader does not wait for the fence.
pub const LARGEST_MESSAGE: usize = 1024;

/// A hardware queue that no kernel blocks, or `None` if the driver has refused one.
#[derive(Default)]
pub struct FenceQueue(OnceLock<Option<Queue>>);

impl Gpu {
    /// Makes a fence of system scope, if any kernel is running. `known` is any readable address.
    pub(super) fn fence_running_kernels(&self, known: DeviceAddress) -> Result<()> {
        if !self.dispatcher.is_running_kernels() {
            return Ok(());
        }
        let queue = self.fences.0.get_or_init(|| {
            // Nothing in an empty barrier can go wrong.
            Queue::new(self.agent(), 1, |error| log::error!("{error}"))
                .inspect_err(|error| log::info!("making fences by copies: {error}"))
                .ok()
        });
        if let Some(queue) = queue {
            return Ok(queue.synchronize()?);
        }
        let buffer = self.staging_buffer()?;
        // SAFETY: the buffer is ours and pinned, and the caller has checked the address.
        Ok(unsafe { self.runtime_copy(buffer.as_ptr(), known.as_ptr(), 1) }?)
    }
}
