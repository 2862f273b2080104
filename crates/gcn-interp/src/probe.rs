//! Memory for running a faulting instruction again, lane by lane, to see which lane it was.

use crate::{Fault, Memory, Origin};

/// It reads as zeros and takes no stores. Only the instructions are real.
pub struct Probe<'a> {
    code: &'a mut dyn Memory,
    fault: Fault,
    latest: Option<Origin>,
    /// The first to touch the faulting byte.
    pub culprit: Option<Origin>,
}

impl<'a> Probe<'a> {
    pub fn new(code: &'a mut dyn Memory, fault: Fault) -> Self {
        Self {
            code,
            fault,
            latest: None,
            culprit: None,
        }
    }

    fn touch(&mut self, address: u64, length: usize) -> Result<(), Fault> {
        if self.fault.address.wrapping_sub(address) >= length as u64 {
            return Ok(());
        }
        self.culprit = self.latest;
        Err(self.fault)
    }
}

impl Memory for Probe<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        bytes.fill(0);
        self.touch(address, bytes.len())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.touch(address, bytes.len())
    }

    fn compare_exchange_u32(&mut self, address: u64, expected: u32, _: u32) -> Result<u32, Fault> {
        self.touch(address, 4).map(|()| expected)
    }

    fn compare_exchange_u64(&mut self, address: u64, expected: u64, _: u64) -> Result<u64, Fault> {
        self.touch(address, 8).map(|()| expected)
    }

    fn fetch(&mut self, address: u64) -> Result<u32, Fault> {
        self.code.fetch(address)
    }

    fn clock(&mut self) -> u64 {
        0
    }

    fn announce(&mut self, origin: Origin) {
        self.latest = Some(origin);
    }
}
