//! Shows a kernel's memory to the checker.

use std::ops::Range;

use gcn_check::Gpu;

use crate::memory::Bus;

impl Gpu for Bus<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        address.checked_add(bytes.len() as u64).is_some() && self.read_into(address, bytes).is_ok()
    }

    fn extent(&self, address: u64) -> Option<Range<u64>> {
        self.place_of(address)
            .map(|_| self.readable_around(address))
    }
}
