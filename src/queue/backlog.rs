//! The host memory that queued work takes, in all streams together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A program that queues more than this waits for the device to catch up.
pub const LIMIT: usize = 24 << 20;

static BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn has_room_for(bytes: usize) -> bool {
    BYTES.load(Relaxed).saturating_add(bytes) <= LIMIT
}

/// Bytes that count against the limit until this is dropped.
pub struct Charge(usize);

impl Charge {
    pub fn new(bytes: usize) -> Self {
        BYTES.fetch_add(bytes, Relaxed);
        Self(bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        BYTES.fetch_sub(self.0, Relaxed);
    }
}
