//! The function table, filled in with `dlsym`.

#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;

use libloading::Library;

use crate::enums::*;
use crate::types::*;

/// Why the runtime library cannot be used.
#[derive(Debug)]
pub enum LoadError {
    /// `dlopen` failed, with this text.
    Open(String),
    /// The library lacks this function.
    Missing(&'static str),
}

type Visitor<T> = unsafe extern "C" fn(T, *mut c_void) -> hsa_status_t;
type QueueCallback = unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void);

macro_rules! functions {
    ($($name:ident($($argument:ty),* $(,)?) $(-> $result:ty)?;)*) => {
        /// The runtime's entry points. ROCr 5.2 has them all.
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        /// Every function with its number of arguments, for comparison with the C headers.
        pub const FUNCTIONS: &[(&str, usize)] =
            &[$((stringify!($name), <[&str]>::len(&[$(stringify!($argument)),*])),)*];

        impl Api {
            /// # Safety
            /// `library` is an HSA runtime, and is never closed.
            unsafe fn resolve(library: &Library) -> Result<Self, LoadError> {
                Ok(Self {$(
                    // SAFETY: an HSA runtime gives the function this signature.
                    $name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| LoadError::Missing(stringify!($name)))?,
                )*})
            }
        }
    };
}

functions! {
    hsa_init() -> hsa_status_t;
    hsa_shut_down() -> hsa_status_t;
    hsa_status_string(hsa_status_t, *mut *const c_char) -> hsa_status_t;
    hsa_system_get_info(hsa_system_info_t, *mut c_void) -> hsa_status_t;
    hsa_amd_register_system_event_handler(Visitor<*const hsa_amd_event_t>, *mut c_void)
        -> hsa_status_t;

    hsa_iterate_agents(Visitor<hsa_agent_t>, *mut c_void) -> hsa_status_t;
    hsa_agent_get_info(hsa_agent_t, hsa_agent_info_t, *mut c_void) -> hsa_status_t;
    hsa_isa_get_info_alt(hsa_isa_t, hsa_isa_info_t, *mut c_void) -> hsa_status_t;

    hsa_agent_iterate_regions(hsa_agent_t, Visitor<hsa_region_t>, *mut c_void) -> hsa_status_t;
    hsa_region_get_info(hsa_region_t, hsa_region_info_t, *mut c_void) -> hsa_status_t;
    hsa_memory_allocate(hsa_region_t, usize, *mut *mut c_void) -> hsa_status_t;
    hsa_memory_free(*mut c_void) -> hsa_status_t;
    hsa_memory_assign_agent(*mut c_void, hsa_agent_t, hsa_access_permission_t) -> hsa_status_t;
    hsa_memory_copy(*mut c_void, *const c_void, usize) -> hsa_status_t;

    hsa_amd_agent_iterate_memory_pools(hsa_agent_t, Visitor<hsa_amd_memory_pool_t>, *mut c_void)
        -> hsa_status_t;
    hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t, hsa_amd_memory_pool_info_t, *mut c_void)
        -> hsa_status_t;
    hsa_amd_agent_memory_pool_get_info(
        hsa_agent_t, hsa_amd_memory_pool_t, hsa_amd_agent_memory_pool_info_t, *mut c_void,
    ) -> hsa_status_t;
    hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t, usize, u32, *mut *mut c_void)
        -> hsa_status_t;
    hsa_amd_memory_pool_free(*mut c_void) -> hsa_status_t;
    hsa_amd_agents_allow_access(u32, *const hsa_agent_t, *const u32, *const c_void) -> hsa_status_t;
    hsa_amd_memory_fill(*mut c_void, u32, usize) -> hsa_status_t;
    hsa_amd_memory_async_copy(
        *mut c_void, hsa_agent_t, *const c_void, hsa_agent_t, usize,
        u32, *const hsa_signal_t, hsa_signal_t,
    ) -> hsa_status_t;
    hsa_amd_memory_async_copy_rect(
        *const hsa_pitched_ptr_t, *const hsa_dim3_t, *const hsa_pitched_ptr_t, *const hsa_dim3_t,
        *const hsa_dim3_t, hsa_agent_t, hsa_amd_copy_direction_t,
        u32, *const hsa_signal_t, hsa_signal_t,
    ) -> hsa_status_t;
    hsa_amd_pointer_info(
        *const c_void, *mut hsa_amd_pointer_info_t, unsafe extern "C" fn(usize) -> *mut c_void,
        *mut u32, *mut *mut hsa_agent_t,
    ) -> hsa_status_t;
    hsa_amd_svm_attributes_set(*mut c_void, usize, *mut hsa_amd_svm_attribute_pair_t, usize)
        -> hsa_status_t;
    hsa_amd_svm_attributes_get(*mut c_void, usize, *mut hsa_amd_svm_attribute_pair_t, usize)
        -> hsa_status_t;

    hsa_signal_create(i64, u32, *const hsa_agent_t, *mut hsa_signal_t) -> hsa_status_t;
    hsa_signal_destroy(hsa_signal_t) -> hsa_status_t;
    hsa_signal_load_scacquire(hsa_signal_t) -> i64;
    hsa_signal_store_screlease(hsa_signal_t, i64);
    hsa_signal_silent_store_relaxed(hsa_signal_t, i64);
    hsa_signal_wait_scacquire(hsa_signal_t, hsa_signal_condition_t, i64, u64, hsa_wait_state_t)
        -> i64;

    hsa_queue_create(
        hsa_agent_t, u32, hsa_queue_type_t, Option<QueueCallback>, *mut c_void, u32, u32,
        *mut *mut hsa_queue_t,
    ) -> hsa_status_t;
    hsa_queue_destroy(*mut hsa_queue_t) -> hsa_status_t;
    hsa_queue_load_read_index_scacquire(*const hsa_queue_t) -> u64;
    hsa_queue_load_write_index_relaxed(*const hsa_queue_t) -> u64;
    hsa_queue_store_write_index_screlease(*const hsa_queue_t, u64);
    hsa_queue_add_write_index_relaxed(*const hsa_queue_t, u64) -> u64;
    hsa_amd_profiling_set_profiler_enabled(*mut hsa_queue_t, c_int) -> hsa_status_t;
    hsa_amd_profiling_get_dispatch_time(
        hsa_agent_t, hsa_signal_t, *mut hsa_amd_profiling_dispatch_time_t,
    ) -> hsa_status_t;

    hsa_code_object_reader_create_from_memory(*const c_void, usize, *mut hsa_code_object_reader_t)
        -> hsa_status_t;
    hsa_code_object_reader_destroy(hsa_code_object_reader_t) -> hsa_status_t;
    hsa_executable_create_alt(
        hsa_profile_t, hsa_default_float_rounding_mode_t, *const c_char, *mut hsa_executable_t,
    ) -> hsa_status_t;
    hsa_executable_destroy(hsa_executable_t) -> hsa_status_t;
    hsa_executable_load_agent_code_object(
        hsa_executable_t, hsa_agent_t, hsa_code_object_reader_t, *const c_char, *mut c_void,
    ) -> hsa_status_t;
    hsa_executable_freeze(hsa_executable_t, *const c_char) -> hsa_status_t;
    hsa_executable_get_symbol_by_name(
        hsa_executable_t, *const c_char, *const hsa_agent_t, *mut hsa_executable_symbol_t,
    ) -> hsa_status_t;
    hsa_executable_symbol_get_info(
        hsa_executable_symbol_t, hsa_executable_symbol_info_t, *mut c_void,
    ) -> hsa_status_t;
}

impl Api {
    /// Opens the runtime library. It stays loaded for good, since ROCr starts threads.
    ///
    /// # Safety
    /// `library` names an HSA runtime, or at least a library that is harmless to load and defines
    /// none of these functions in another way.
    pub unsafe fn load(library: &CStr) -> Result<Self, LoadError> {
        // SAFETY: this function's contract makes the library's constructors harmless.
        let library = unsafe { Library::new(OsStr::from_bytes(library.to_bytes())) };
        let library = library.map_err(|error| {
            // The source is the loader's own message.
            LoadError::Open(error.source().unwrap_or(&error).to_string())
        })?;
        // SAFETY: by the same contract its functions are HSA's, and `ManuallyDrop` keeps it open.
        unsafe { Self::resolve(&ManuallyDrop::new(library)) }
    }
}
