//! Decoded instructions, kept by address.

/// Instructions that have been decoded already. Keep one per thread, for as long as possible.
///
/// It serves any number of kernels and GPU models within one address space.
#[derive(Default)]
pub struct CodeCache {}

impl CodeCache {
    /// An empty cache.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forgets everything. Call it when code may have been replaced, as on a cache flush.
    pub fn invalidate(&mut self) {}
}
