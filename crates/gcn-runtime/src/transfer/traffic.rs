//! Counts the copies that we really ask of the runtime, after merging and splitting.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Gpu;

#[derive(Default)]
pub struct Traffic {
    transfers: AtomicUsize,
    bytes: AtomicUsize,
}

impl Traffic {
    pub(super) fn add(&self, size: usize) {
        self.transfers.fetch_add(1, Relaxed);
        self.bytes.fetch_add(size, Relaxed);
    }

    pub fn transfers(&self) -> usize {
        self.transfers.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }
}

impl Gpu {
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// # Safety
    /// As for [`hsa::Runtime::copy`].
    pub(super) unsafe fn runtime_copy(
        &self,
        to: *mut u8,
        from: *const u8,
        size: usize,
    ) -> hsa::Result<()> {
        // SAFETY: the contract makes both sides valid, and keeps other copies off their host pages.
        unsafe { self.agent().runtime().copy(to, from, size) }?;
        self.traffic.add(size);
        Ok(())
    }
}
