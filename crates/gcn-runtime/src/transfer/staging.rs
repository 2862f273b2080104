//! Pinned buffers that transfers pass through.

use std::sync::Arc;

use hsa::HostAllocation;
use parking_lot::Mutex;

use crate::settings::CopyMode;
use crate::{Gpu, Result};

/// Up to this size, a `memcpy` costs less than pinning does.
pub const STAGING_SIZE: usize = 256 << 10;
const MOST_IDLE_BUFFERS: usize = 64;

#[derive(Default)]
pub struct StagingPool(Mutex<Vec<HostAllocation>>);

impl StagingPool {
    pub fn clear(&self) {
        let _buffers = std::mem::take(&mut *self.0.lock());
    }
}

/// Sole use of [`STAGING_SIZE`] pinned bytes.
pub struct StagingBuffer {
    pool: Arc<StagingPool>,
    allocation: Option<HostAllocation>,
}

impl StagingBuffer {
    pub fn as_ptr(&self) -> *mut u8 {
        let allocation = self.allocation.as_ref();
        allocation.expect("only a drop takes it").as_ptr()
    }
}

impl Drop for StagingBuffer {
    fn drop(&mut self) {
        let mut idle = self.pool.0.lock();
        if idle.len() < MOST_IDLE_BUFFERS {
            idle.extend(self.allocation.take());
        }
    }
}

impl Gpu {
    pub(super) fn staging_buffer(&self) -> Result<StagingBuffer> {
        let idle = self.staging.0.lock().pop();
        // A construct's copy back will be in flight with its upload, once the region is known.
        if idle.is_none() && self.settings.copy == CopyMode::Engines {
            let spare = self.allocate_pinned(STAGING_SIZE)?;
            self.staging.0.lock().push(spare);
        }
        Ok(StagingBuffer {
            allocation: Some(idle.map_or_else(|| self.allocate_pinned(STAGING_SIZE), Ok)?),
            pool: Arc::clone(&self.staging),
        })
    }
}
