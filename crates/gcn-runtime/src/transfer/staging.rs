//! Pinned buffers that transfers pass through.

use hsa::HostAllocation;
use parking_lot::Mutex;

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
pub struct StagingBuffer<'a> {
    pool: &'a StagingPool,
    start: *mut u8,
    allocation: Option<HostAllocation>,
}

impl StagingBuffer<'_> {
    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for StagingBuffer<'_> {
    fn drop(&mut self) {
        let mut idle = self.pool.0.lock();
        if idle.len() < MOST_IDLE_BUFFERS {
            idle.extend(self.allocation.take());
        }
    }
}

impl Gpu {
    pub(super) fn staging_buffer(&self) -> Result<StagingBuffer<'_>> {
        let idle = self.staging.0.lock().pop();
        let allocation = idle.map_or_else(|| self.allocate_pinned(STAGING_SIZE), Ok)?;
        Ok(StagingBuffer {
            pool: &self.staging,
            start: allocation.as_ptr(),
            allocation: Some(allocation),
        })
    }
}
