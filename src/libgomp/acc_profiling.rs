//! libgomp's side of the OpenACC profiling interface, which is the same from GCC 12 to 16.

use std::ffi::{CStr, c_int, c_void};
use std::mem::offset_of;

use gcn_runtime::{DeviceAddress, Geometry};

use super::known;
use super::object::LoadedObject;

/// What a tool attaches to a start event, and expects back with the end.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct ToolInfo(usize);

pub enum AccEvent<'a> {
    Allocate(DeviceAddress, usize),
    Free(DeviceAddress),
    LaunchStart(&'a CStr, Geometry),
    LaunchEnd(&'a CStr, Geometry, ToolInfo),
}

/// The start of libgomp's `goacc_thread`. Of each record, we set only the first field.
#[repr(C)]
struct AccThread {
    _devices_and_mappings: [*mut c_void; 4],
    /// Null unless a construct is being profiled. It starts with the event type.
    profile_info: *mut c_int,
    /// It starts with the device API.
    api_info: *mut c_int,
}

/// `acc_data_event_info` and `acc_launch_event_info`.
#[repr(C)]
struct EventInfo {
    event_type: c_int,
    valid_bytes: c_int,
    parent_construct: c_int,
    implicit: c_int,
    tool_info: ToolInfo,
    /// Name, bytes, host pointer, device pointer; or kernel name, gangs, workers, vector length.
    details: [usize; 4],
}

const EVENT_INFO_SIZE: c_int = 56;
const _: () = assert!(
    offset_of!(AccThread, profile_info) == 32 && size_of::<EventInfo>() == EVENT_INFO_SIZE as usize
);

pub struct Hooks {
    thread: unsafe extern "C" fn() -> *const AccThread,
    dispatch: unsafe extern "C" fn(*mut c_int, *mut EventInfo, *mut c_int),
}

impl Hooks {
    pub fn find(object: &LoadedObject) -> Option<Self> {
        // SAFETY: libgomp gives these functions these signatures.
        unsafe {
            Some(Self {
                thread: object.function(c"GOMP_PLUGIN_goacc_thread")?,
                dispatch: object.function(c"GOMP_PLUGIN_goacc_profiling_dispatch")?,
            })
        }
    }
}

/// The libgomp that is profiling a construct on this thread, with its two records.
fn profiler() -> Option<(&'static Hooks, *mut c_int, *mut c_int)> {
    known().find_map(|libgomp| {
        let hooks = libgomp.profiling.as_ref()?;
        // SAFETY: the result is null, or this thread's own state.
        let thread = unsafe { (hooks.thread)().as_ref() }?;
        (!thread.profile_info.is_null()).then_some((hooks, thread.profile_info, thread.api_info))
    })
}

pub fn is_acc_profiling() -> bool {
    profiler().is_some()
}

pub fn send_acc_event(event: AccEvent<'_>) -> ToolInfo {
    const PARALLEL_CONSTRUCT: c_int = 0;
    const OTHER_DEVICE_API: c_int = 4;
    const VECTOR_LENGTH: usize = 64;
    let Some((hooks, profile_info, api_info)) = profiler() else {
        return ToolInfo::default();
    };
    let launch = |name: &CStr, Geometry { teams, threads }| {
        [
            name.as_ptr().expose_provenance(),
            teams as usize,
            threads as usize,
            VECTOR_LENGTH,
        ]
    };
    let mut tool_info = ToolInfo::default();
    let (event_type, details) = match event {
        AccEvent::Allocate(address, size) => (8, [0, size, 0, address.0]),
        AccEvent::Free(address) => (9, [0, 0, 0, address.0]),
        AccEvent::LaunchStart(name, geometry) => (18, launch(name, geometry)),
        AccEvent::LaunchEnd(name, geometry, from_start) => {
            tool_info = from_start;
            (19, launch(name, geometry))
        }
    };
    let mut info = EventInfo {
        event_type,
        valid_bytes: EVENT_INFO_SIZE,
        parent_construct: PARALLEL_CONSTRUCT,
        implicit: 1,
        tool_info,
        details,
    };
    // SAFETY: libgomp keeps both records on this thread's stack while the construct runs.
    unsafe {
        (*profile_info, *api_info) = (event_type, OTHER_DEVICE_API);
        (hooks.dispatch)(profile_info, &raw mut info, api_info);
    }
    info.tool_info
}
