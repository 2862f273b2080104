//! What the process has asked of the driver and the GPUs so far.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A running total, or the number of things now alive.
pub struct Counter(AtomicU64);

impl Counter {
    /// Adds `amount`, and returns the new value.
    pub fn add(&self, amount: u64) -> u64 {
        self.0.fetch_add(amount, Relaxed) + amount
    }

    pub fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Relaxed);
    }

    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

macro_rules! counters {
    ($($name:ident,)*) => {
        /// Every counter. The field names are public interface; `docs/emulator.md` defines them.
        pub struct Counters {
            $(pub $name: Counter,)*
        }

        pub static COUNTERS: Counters = Counters {
            $($name: Counter(AtomicU64::new(0)),)*
        };

        /// Every counter with its name.
        pub static NAMED: &[(&str, &Counter)] = &[$((stringify!($name), &COUNTERS.$name),)*];
    };
}

counters! {
    driver_requests,
    injected_failures,
    event_waits,
    event_wakes,
    alloc_ioctls,
    free_ioctls,
    map_ioctls,
    unmap_ioctls,
    svm_ioctls,
    queues_created,
    live_queues,
    live_sdma_queues,
    live_events,
    live_buffers,
    vram_bytes,
    vram_allocations,
    kernels,
    regions,
    blits,
    sdma_transfers,
    round_trips,
    scratch_requests,
    wave_instructions,
    bytes_host_to_device,
    bytes_device_to_host,
    bytes_within_device,
    bytes_between_devices,
    bytes_within_host,
    kernel_vram_accesses,
    kernel_host_accesses,
    kernargs_in_host,
    kernargs_in_vram,
    memory_faults,
    queue_errors,
}
