//! The entry points that a tool's initialiser looks up.
//!
//! We know nothing of libgomp's threads and tasks. Tools call those entry points without checking
//! for them, so they exist, and give the answer that OpenMP has for "no information".

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::atomic::Ordering::Relaxed;

use super::abi::{Data, Event, SetResult, lookup};
use super::tool::Tool;
use super::{construct, operation};
use crate::process::boundary;

const STATE_UNDEFINED: c_int = 0x102;

lookup! {
    ompt_enumerate_mutex_impls, ompt_enumerate_states, ompt_finalize_tool, ompt_get_callback,
    ompt_get_num_devices, ompt_get_num_places, ompt_get_num_procs, ompt_get_parallel_info,
    ompt_get_partition_place_nums, ompt_get_place_num, ompt_get_place_proc_ids, ompt_get_proc_id,
    ompt_get_state, ompt_get_target_info, ompt_get_task_info, ompt_get_task_memory,
    ompt_get_thread_data, ompt_get_unique_id, ompt_set_callback,
}

extern "C" fn ompt_set_callback(event: c_uint, callback: *mut c_void) -> SetResult {
    Tool::active().map_or(SetResult::Error, |tool| tool.set_callback(event, callback))
}

extern "C" fn ompt_get_callback(event: c_uint, callback: Option<&mut *mut c_void>) -> c_int {
    let (Some(tool), Some(event), Some(callback)) =
        (Tool::active(), Event::numbered(event), callback)
    else {
        return 0;
    };
    let address = tool.callback_address(event);
    if address.is_null() {
        return 0;
    }
    *callback = address;
    1
}

extern "C" fn ompt_finalize_tool() {
    boundary::release(|| {
        Tool::active().inspect(|tool| tool.finalize());
        Ok(())
    });
}

extern "C" fn ompt_get_num_devices() -> c_int {
    Tool::active().map_or(0, |tool| tool.initial_device)
}

extern "C" fn ompt_get_unique_id() -> u64 {
    Tool::active().map_or(0, Tool::new_id)
}

extern "C" fn ompt_get_target_info(
    device: Option<&Data>,
    target_id: Option<&Data>,
    host_op_id: Option<&Data>,
) -> c_int {
    let Some(region) = construct::current() else {
        return 0;
    };
    let number = region.device.try_into().unwrap_or(0);
    for (place, value) in [
        (device, number),
        (target_id, region.id()),
        (host_op_id, operation::current_id()),
    ] {
        place.inspect(|place| place.store(value, Relaxed));
    }
    1
}

extern "C" fn ompt_get_thread_data() -> *const Data {
    thread_local!(static DATA: Data = const { Data::new(0) });
    DATA.with(std::ptr::from_ref)
}

extern "C" fn ompt_get_num_procs() -> c_int {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }
        .try_into()
        .unwrap_or(1)
}

extern "C" fn ompt_get_proc_id() -> c_int {
    // SAFETY: `sched_getcpu` has no preconditions.
    unsafe { libc::sched_getcpu() }
}

extern "C" fn ompt_get_state(_wait_id: *mut u64) -> c_int {
    STATE_UNDEFINED
}

extern "C" fn ompt_enumerate_states(_: c_int, _: *mut c_int, _: *mut *const c_char) -> c_int {
    0
}

extern "C" fn ompt_enumerate_mutex_impls(_: c_int, _: *mut c_int, _: *mut *const c_char) -> c_int {
    0
}

extern "C" fn ompt_get_num_places() -> c_int {
    0
}

extern "C" fn ompt_get_place_num() -> c_int {
    -1
}

extern "C" fn ompt_get_place_proc_ids(_: c_int, _: c_int, _: *mut c_int) -> c_int {
    0
}

extern "C" fn ompt_get_partition_place_nums(_: c_int, _: *mut c_int) -> c_int {
    0
}

extern "C" fn ompt_get_parallel_info(_: c_int, _: *mut *mut Data, _: *mut c_int) -> c_int {
    0
}

extern "C" fn ompt_get_task_info(
    _: c_int,
    _: *mut c_int,
    _: *mut *mut Data,
    _: *mut *mut c_void,
    _: *mut *mut Data,
    _: *mut c_int,
) -> c_int {
    0
}

extern "C" fn ompt_get_task_memory(
    _: *mut *mut c_void,
    size: Option<&mut usize>,
    _: c_int,
) -> c_int {
    if let Some(size) = size {
        *size = 0;
    }
    0
}
