//! What a test can ask the emulator, after finding these functions with `dlsym`.

use std::ffi::{c_char, c_int, c_void};

use super::bytes;
use crate::counters;
use crate::driver::Driver;
use crate::memory::Place;

/// The value of the counter called `name`, or -1 if there is none.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn gcn_emu_counter(name: *const c_char) -> i64 {
    // SAFETY: the caller passes a C string.
    let name = unsafe { bytes(name) };
    let found = counters::NAMED.iter().find(|it| it.0.as_bytes() == name);
    found.map_or(-1, |(_, counter)| counter.get().cast_signed())
}

/// The number of the GPU in whose VRAM `address` lies; -1 for host memory that is mapped to a
/// GPU; -2 for anything else.
#[unsafe(no_mangle)]
extern "C" fn gcn_emu_memory_at(address: *const c_void) -> c_int {
    let place_in = |driver: &Driver| (driver.device.memory).read(|it| it.place_of(address as u64));
    match Driver::current().and_then(place_in) {
        Some(Place::Vram(gpu)) => gpu.ordinal().into(),
        Some(Place::Host) => -1,
        None => -2,
    }
}
