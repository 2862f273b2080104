//! The arguments of the driver's requests, laid out as in `linux/kfd_ioctl.h`.
//!
//! Later kernels have added fields at the end of some. Only the part that all share is here.

#![allow(unsafe_code)]

/// A structure of integers, for which any bytes are a valid value.
///
/// # Safety
/// The type has no padding, and every field is an integer or an array of integers.
pub unsafe trait Plain: Copy {}

// SAFETY: it is an integer.
unsafe impl Plain for u32 {}

macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident($size:literal) { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        // With no padding, the fields' order and sizes fix every offset.
        const _: () = assert!(size_of::<$name>() == $size && 0 $(+ size_of::<$type>())* == $size);

        // SAFETY: every field below is an integer or an array of integers.
        unsafe impl Plain for $name {}
    )*};
}

structures! {
    /// For a request that names one queue or event.
    Id(8) { id: u32, pad: u32 }
    Version(8) { major: u32, minor: u32 }
    CreateQueue(88) {
        ring_base_address: u64,
        write_pointer_address: u64,
        read_pointer_address: u64,
        doorbell_offset: u64,
        ring_size: u32,
        gpu_id: u32,
        queue_type: u32,
        queue_percentage: u32,
        queue_priority: u32,
        queue_id: u32,
        eop_buffer_address: u64,
        eop_buffer_size: u64,
        ctx_save_restore_address: u64,
        ctx_save_restore_size: u32,
        ctl_stack_size: u32,
    }
    UpdateQueue(24) {
        ring_base_address: u64,
        queue_id: u32,
        ring_size: u32,
        queue_percentage: u32,
        queue_priority: u32,
    }
    ClockCounters(40) {
        gpu_clock_counter: u64,
        cpu_clock_counter: u64,
        system_clock_counter: u64,
        system_clock_freq: u64,
        gpu_id: u32,
        pad: u32,
    }
    CreateEvent(32) {
        event_page_offset: u64,
        event_trigger_data: u32,
        event_type: u32,
        auto_reset: u32,
        node_id: u32,
        event_id: u32,
        event_slot_index: u32,
    }
    WaitEvents(24) {
        events_ptr: u64,
        num_events: u32,
        wait_for_all: u32,
        timeout: u32,
        wait_result: u32,
    }
    /// `payload` is a union. A signal event has its age in the first word. A memory fault has
    /// the 32-bit flags "not present" and "read-only" there, its address in the third, and the
    /// GPU's id in the fourth.
    EventData(48) { payload: [u64; 4], extension: u64, event_id: u32, pad: u32 }
    TileConfig(40) {
        tile_config_ptr: u64,
        macro_tile_config_ptr: u64,
        num_tile_configs: u32,
        num_macro_tile_configs: u32,
        gpu_id: u32,
        gb_addr_config: u32,
        num_banks: u32,
        num_ranks: u32,
    }
    GetApertures(16) { apertures_ptr: u64, num_of_nodes: u32, pad: u32 }
    Apertures(56) {
        lds_base: u64,
        lds_limit: u64,
        scratch_base: u64,
        scratch_limit: u64,
        gpuvm_base: u64,
        gpuvm_limit: u64,
        gpu_id: u32,
        pad: u32,
    }
    AllocMemory(40) {
        va_addr: u64,
        size: u64,
        handle: u64,
        mmap_offset: u64,
        gpu_id: u32,
        flags: u32,
    }
    FreeMemory(8) { handle: u64 }
    MapMemory(24) { handle: u64, device_ids_array_ptr: u64, n_devices: u32, n_success: u32 }
    AvailableMemory(16) { available: u64, gpu_id: u32, pad: u32 }
    /// The attributes follow it.
    Svm(24) { start_addr: u64, size: u64, op: u32, nattr: u32 }
    SvmAttribute(8) { kind: u32, value: u32 }
    XnackMode(4) { xnack_enabled: i32 }
    RuntimeEnable(16) { r_debug: u64, mode_mask: u32, capabilities_mask: u32 }
}
