//! What the checker needs from the emulator around it.

use std::ops::Range;

use gcn_debug::Frame;

/// What the emulator fills new device memory with.
pub const JUNK: u8 = 0xcd;

/// Memory as a running kernel's GPU sees it.
pub trait Gpu {
    /// Returns whether all of `bytes` could be filled.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;

    /// Addresses around `address` that the GPU can read, unless it cannot read that one.
    fn extent(&self, address: u64) -> Option<Range<u64>>;
}

impl dyn Gpu + '_ {
    pub(crate) fn load<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).then_some(bytes)
    }
}

/// Which of the host's accesses to whole pages fault.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protection {
    None,
    Writes,
    All,
}

/// The process that is being checked.
pub trait Host: Send + Sync {
    /// Returns whether all of `bytes` could be filled. Any address is safe.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;

    /// Whether the process can survive a fault in these pages.
    fn can_protect(&self, pages: &Range<u64>) -> bool;

    fn protect(&self, pages: Range<u64>, protection: Protection);

    /// The calling thread's frames outwards from `pc`, which has just faulted, or else from its call
    /// of the emulator.
    fn backtrace(&self, pc: Option<u64>) -> Vec<Frame>;
}
