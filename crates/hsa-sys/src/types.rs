//! C structures.

use std::ffi::c_void;

use crate::enums::{hsa_amd_event_type_t, hsa_amd_pointer_type_t};

/// A structure's layout as Rust sees it.
pub struct Layout {
    pub name: &'static str,
    pub size: usize,
    /// Name, offset and size of each field.
    pub fields: &'static [(&'static str, usize, usize)],
}

macro_rules! c_structs {
    ($($(#[$doc:meta])* $name:ident [$size:literal] { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            $(#[$doc])*
            #[repr(C)]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct $name { $(pub $field: $type,)* }
            const _: () = assert!(size_of::<$name>() == $size);
        )*

        /// Every structure, for comparison with the C headers.
        pub const LAYOUTS: &[Layout] = &[$(Layout {
            name: stringify!($name),
            size: $size,
            fields: &[$(
                (stringify!($field), std::mem::offset_of!($name, $field), size_of::<$type>()),
            )*],
        },)*];
    };
}

c_structs! {
    hsa_agent_t [8] { handle: u64 }
    hsa_isa_t [8] { handle: u64 }
    hsa_region_t [8] { handle: u64 }
    hsa_amd_memory_pool_t [8] { handle: u64 }
    hsa_signal_t [8] { handle: u64 }
    hsa_code_object_reader_t [8] { handle: u64 }
    hsa_executable_t [8] { handle: u64 }
    hsa_executable_symbol_t [8] { handle: u64 }
    hsa_dim3_t [12] { x: u32, y: u32, z: u32 }
    hsa_pitched_ptr_t [24] { base: *mut c_void, pitch: usize, slice: usize }
    hsa_amd_svm_attribute_pair_t [16] { attribute: u64, value: u64 }
    hsa_amd_profiling_dispatch_time_t [16] { start: u64, end: u64 }
    hsa_amd_memory_pool_link_info_t [28] {
        min_latency: u32,
        max_latency: u32,
        min_bandwidth: u32,
        max_bandwidth: u32,
        atomic_support_32bit: u8,
        atomic_support_64bit: u8,
        coherent_support: u8,
        link_type: u32,
        numa_distance: u32,
    }
    hsa_queue_t [40] {
        r#type: u32,
        features: u32,
        base_address: *mut c_void,
        doorbell_signal: hsa_signal_t,
        size: u32,
        reserved1: u32,
        id: u64,
    }
    hsa_kernel_dispatch_packet_t [64] {
        header: u16,
        setup: u16,
        workgroup_size_x: u16,
        workgroup_size_y: u16,
        workgroup_size_z: u16,
        reserved0: u16,
        grid_size_x: u32,
        grid_size_y: u32,
        grid_size_z: u32,
        private_segment_size: u32,
        group_segment_size: u32,
        kernel_object: u64,
        kernarg_address: *mut c_void,
        reserved2: u64,
        completion_signal: hsa_signal_t,
    }
    hsa_barrier_and_packet_t [64] {
        header: u16,
        reserved0: u16,
        reserved1: u32,
        dep_signal: [hsa_signal_t; 5],
        reserved2: u64,
        completion_signal: hsa_signal_t,
    }
    hsa_amd_pointer_info_t [56] {
        size: u32,
        r#type: hsa_amd_pointer_type_t,
        agentBaseAddress: *mut c_void,
        hostBaseAddress: *mut c_void,
        sizeInBytes: usize,
        userData: *mut c_void,
        agentOwner: hsa_agent_t,
        global_flags: u32,
    }
    hsa_amd_gpu_memory_fault_info_t [24] {
        agent: hsa_agent_t,
        virtual_address: u64,
        fault_reason_mask: u32,
    }
    /// In C the second field is a union, of which we read only this member.
    hsa_amd_event_t [32] {
        event_type: hsa_amd_event_type_t,
        memory_fault: hsa_amd_gpu_memory_fault_info_t,
    }
}
