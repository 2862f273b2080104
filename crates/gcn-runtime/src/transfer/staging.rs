//! Pinned buffers that transfers pass through.

use std::sync::Arc;

use hsa::{HostAllocation, Signal};
use parking_lot::Mutex;

use crate::settings::CopyMode;
use crate::{Gpu, Result};

/// Up to this size, a `memcpy` costs less than pinning does.
pub const STAGING_SIZE: usize = 256 << 10;
const MOST_IDLE_BUFFERS: usize = 64;

#[derive(Default)]
pub struct StagingPool(Mutex<Vec<Pinned>>);

struct Pinned {
    allocation: HostAllocation,
    /// For the copy engines, if they are in use.
    done: Option<Signal>,
}

impl StagingPool {
    pub fn clear(&self) {
        let _buffers = std::mem::take(&mut *self.0.lock());
    }
}

/// Sole use of [`STAGING_SIZE`] pinned bytes.
pub struct StagingBuffer {
    pool: Arc<StagingPool>,
    pinned: Option<Pinned>,
}

impl StagingBuffer {
    fn pinned(&self) -> &Pinned {
        self.pinned.as_ref().expect("only a drop takes it")
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.pinned().allocation.as_ptr()
    }

    /// # Panics
    /// If the copy engines are not in use.
    pub fn done(&self) -> &Signal {
        self.pinned().done.as_ref().expect("engines are in use")
    }
}

impl Drop for StagingBuffer {
    fn drop(&mut self) {
        let mut idle = self.pool.0.lock();
        if idle.len() < MOST_IDLE_BUFFERS {
            idle.extend(self.pinned.take());
        }
    }
}

impl Gpu {
    pub(super) fn staging_buffer(&self) -> Result<StagingBuffer> {
        let uses_engines = self.settings.copy == CopyMode::Engines;
        let new = || -> Result<Pinned> {
            let done = uses_engines.then(|| Signal::new(self.agent().runtime()));
            Ok(Pinned {
                allocation: self.allocate_pinned(STAGING_SIZE)?,
                done: done.transpose()?,
            })
        };
        let idle = self.staging.0.lock().pop();
        // A construct's copy back will be in flight with its upload, once the region is known.
        if idle.is_none() && uses_engines {
            let spare = new()?;
            self.staging.0.lock().push(spare);
        }
        Ok(StagingBuffer {
            pinned: Some(idle.map_or_else(new, Ok)?),
            pool: Arc::clone(&self.staging),
        })
    }
}
