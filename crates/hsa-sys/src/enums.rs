//! C enums and their values.

macro_rules! c_enums {
    ($($enum:ident { $($name:ident = $value:expr,)* })*) => {
        $(
            #[repr(transparent)]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct $enum(pub u32);
            $(pub const $name: $enum = $enum($value);)*
        )*

        /// Every constant with its value, for comparison with the C headers.
        pub const CONSTANTS: &[(&str, u32)] = &[$($((stringify!($name), $value),)*)*];
    };
}

c_enums! {
    hsa_status_t {
        HSA_STATUS_SUCCESS = 0,
        HSA_STATUS_ERROR = 0x1000,
        HSA_STATUS_ERROR_INVALID_ARGUMENT = 0x1001,
        HSA_STATUS_ERROR_INVALID_ALLOCATION = 0x1003,
        HSA_STATUS_ERROR_OUT_OF_RESOURCES = 0x1008,
        HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS = 0x100D,
        HSA_STATUS_ERROR_INVALID_ISA = 0x100F,
        HSA_STATUS_ERROR_INVALID_CODE_OBJECT = 0x1010,
        HSA_STATUS_ERROR_EXCEPTION = 0x1016,
        HSA_STATUS_ERROR_INVALID_ISA_NAME = 0x1017,
        HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION = 41,
        HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION = 42,
        HSA_STATUS_ERROR_MEMORY_FAULT = 43,
    }
    hsa_system_info_t {
        HSA_SYSTEM_INFO_VERSION_MAJOR = 0,
        HSA_SYSTEM_INFO_VERSION_MINOR = 1,
        HSA_SYSTEM_INFO_TIMESTAMP = 2,
        HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY = 3,
        HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED = 0x201,
        HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT = 0x202,
    }
    hsa_agent_info_t {
        HSA_AGENT_INFO_NAME = 0,
        HSA_AGENT_INFO_VENDOR_NAME = 1,
        HSA_AGENT_INFO_FEATURE = 2,
        HSA_AGENT_INFO_QUEUE_MIN_SIZE = 13,
        HSA_AGENT_INFO_DEVICE = 17,
        HSA_AGENT_INFO_ISA = 19,
        HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT = 0xA002,
        HSA_AMD_AGENT_INFO_BDFID = 0xA006,
        HSA_AMD_AGENT_INFO_PRODUCT_NAME = 0xA009,
        HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES = 0xA00C,
        HSA_AMD_AGENT_INFO_DOMAIN = 0xA00F,
        HSA_AMD_AGENT_INFO_UUID = 0xA011,
    }
    hsa_agent_feature_t {
        HSA_AGENT_FEATURE_KERNEL_DISPATCH = 1,
    }
    hsa_device_type_t {
        HSA_DEVICE_TYPE_CPU = 0,
        HSA_DEVICE_TYPE_GPU = 1,
    }
    hsa_isa_info_t {
        HSA_ISA_INFO_NAME_LENGTH = 0,
        HSA_ISA_INFO_NAME = 1,
    }
    hsa_region_info_t {
        HSA_REGION_INFO_SEGMENT = 0,
        HSA_REGION_INFO_GLOBAL_FLAGS = 1,
    }
    hsa_region_segment_t {
        HSA_REGION_SEGMENT_GLOBAL = 0,
    }
    hsa_region_global_flag_t {
        HSA_REGION_GLOBAL_FLAG_KERNARG = 1,
    }
    hsa_amd_memory_pool_info_t {
        HSA_AMD_MEMORY_POOL_INFO_SEGMENT = 0,
        HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS = 1,
        HSA_AMD_MEMORY_POOL_INFO_SIZE = 2,
    }
    hsa_amd_segment_t {
        HSA_AMD_SEGMENT_GLOBAL = 0,
    }
    hsa_amd_memory_pool_global_flag_t {
        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED = 4,
    }
    hsa_amd_agent_memory_pool_info_t {
        HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS = 0,
        HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS = 1,
        HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO = 2,
    }
    hsa_amd_memory_pool_access_t {
        HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED = 0,
    }
    hsa_access_permission_t {
        HSA_ACCESS_PERMISSION_RW = 3,
    }
    hsa_amd_pointer_type_t {
        HSA_EXT_POINTER_TYPE_UNKNOWN = 0,
    }
    hsa_amd_copy_direction_t {
        hsaHostToDevice = 1,
        hsaDeviceToHost = 2,
        hsaDeviceToDevice = 3,
    }
    hsa_amd_svm_attribute_t {
        HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG = 0,
        HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE = 0x200,
        HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE = 0x201,
        HSA_AMD_SVM_ATTRIB_ACCESS_QUERY = 0x203,
    }
    hsa_amd_svm_model_t {
        HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED = 1,
    }
    hsa_signal_condition_t {
        HSA_SIGNAL_CONDITION_LT = 2,
    }
    hsa_wait_state_t {
        HSA_WAIT_STATE_BLOCKED = 0,
    }
    hsa_queue_type_t {
        HSA_QUEUE_TYPE_MULTI = 0,
    }
    hsa_packet_type_t {
        HSA_PACKET_TYPE_KERNEL_DISPATCH = 2,
        HSA_PACKET_TYPE_BARRIER_AND = 3,
    }
    hsa_packet_header_t {
        HSA_PACKET_HEADER_BARRIER = 8,
        HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE = 9,
        HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE = 11,
    }
    hsa_fence_scope_t {
        HSA_FENCE_SCOPE_SYSTEM = 2,
    }
    hsa_profile_t {
        HSA_PROFILE_FULL = 1,
    }
    hsa_default_float_rounding_mode_t {
        HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT = 0,
    }
    hsa_executable_symbol_info_t {
        HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT = 22,
    }
    hsa_amd_event_type_t {
        HSA_AMD_GPU_MEMORY_FAULT_EVENT = 0,
    }
    hsa_amd_memory_fault_reason_t {
        HSA_AMD_MEMORY_FAULT_READ_ONLY = 2,
        HSA_AMD_MEMORY_FAULT_NX = 4,
        HSA_AMD_MEMORY_FAULT_HOST_ONLY = 8,
        HSA_AMD_MEMORY_FAULT_DRAMECC = 16,
        HSA_AMD_MEMORY_FAULT_IMPRECISE = 32,
        HSA_AMD_MEMORY_FAULT_SRAMECC = 64,
        HSA_AMD_MEMORY_FAULT_HANG = 1 << 31,
    }
}

/// Free device memory. ROCr 5.2 neither declares nor answers this query.
pub const HSA_AMD_AGENT_INFO_MEMORY_AVAIL: hsa_agent_info_t = hsa_agent_info_t(0xA015);
