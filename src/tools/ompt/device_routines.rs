//! The entry points that a tool looks up for a device.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use super::Ompt;
use super::abi::{Address, BufferComplete, BufferRequest, Event, Record, SetResult, lookup};
use super::buffers::{Client, nanoseconds};
use crate::device;
use crate::process::boundary;
use crate::tools::activity;

const RECORD_OMPT: c_uint = 1;
const RECORD_INVALID: c_uint = 3;

lookup! {
    ompt_advance_buffer_cursor, ompt_flush_trace, ompt_get_device_num_procs, ompt_get_device_time,
    ompt_get_record_abstract, ompt_get_record_native, ompt_get_record_ompt, ompt_get_record_type,
    ompt_pause_trace, ompt_set_trace_native, ompt_set_trace_ompt, ompt_start_trace,
    ompt_stop_trace, ompt_translate_time,
}

/// The device with this handle, or for null every one that the tool knows. The handle is compared
/// and never followed, so a wrong one is only an error.
fn named(handle: Address) -> impl Iterator<Item = &'static Ompt> {
    device::all_observers::<Ompt>().filter(move |ompt| handle == 0 || ompt.handle() == handle)
}

/// All devices have one clock.
fn find(handle: Address) -> Option<&'static Ompt> {
    named(handle).next()
}

/// Does `work` for each device named. Gives 1 if it succeeds for any, else 0.
fn status(handle: Address, work: impl Fn(&Ompt) -> crate::error::Result<bool>) -> c_int {
    let for_each = || named(handle).try_fold(false, |any, ompt| Ok(work(ompt)? | any));
    boundary::report_or(false, for_each).into()
}

extern "C" fn ompt_get_device_num_procs(device: Address) -> c_int {
    let units = find(device).map(|ompt| ompt.device.gpu().info().compute_units);
    units.map_or(0, u32::cast_signed)
}

extern "C" fn ompt_get_device_time(device: Address) -> u64 {
    find(device).map_or(0, |ompt| nanoseconds(activity::now(ompt.device)))
}

/// Gives seconds on the clock of `omp_get_wtime`.
extern "C" fn ompt_translate_time(device: Address, time: u64) -> f64 {
    let device_now = ompt_get_device_time(device);
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the result has room.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut now) };
    let ahead = time.wrapping_sub(device_now).cast_signed();
    now.tv_sec as f64 + now.tv_nsec.saturating_add(ahead) as f64 * 1e-9
}

/// Event 0 stands for all of them.
extern "C" fn ompt_set_trace_ompt(device: Address, enable: c_uint, number: c_uint) -> SetResult {
    let results = named(device).map(|ompt| choose_records(ompt, enable != 0, number));
    results.fold(SetResult::Error, |_, result| result)
}

fn choose_records(ompt: &Ompt, enable: bool, number: c_uint) -> SetResult {
    match Event::numbered(number) {
        None if number == 0 => {
            ompt.trace.choose(&Event::PLAIN, enable);
            ompt.trace.choose(&Event::EMI, false);
            SetResult::Sometimes
        }
        None => ompt.tool.support(number),
        Some(event) if Event::PLAIN.contains(&event) || Event::EMI.contains(&event) => {
            ompt.trace.choose(&[event], enable);
            ompt.tool.support(number)
        }
        Some(_) => SetResult::Never,
    }
}

/// All our records have the standard form.
extern "C" fn ompt_set_trace_native(_: Address, _enable: c_int, _flags: c_int) -> SetResult {
    SetResult::Never
}

extern "C" fn ompt_start_trace(
    device: Address,
    request: Option<BufferRequest>,
    complete: Option<BufferComplete>,
) -> c_int {
    status(device, |ompt| {
        let Some((request, complete)) = request.zip(complete) else {
            return Ok(false);
        };
        ompt.device.gpu().record_times()?;
        let device = ompt.number();
        ompt.trace.start(Client {
            device,
            request,
            complete,
        });
        Ok(true)
    })
}

extern "C" fn ompt_pause_trace(device: Address, begin_pause: c_int) -> c_int {
    status(device, |ompt| Ok(ompt.trace.pause(begin_pause != 0)))
}

extern "C" fn ompt_flush_trace(device: Address) -> c_int {
    status(device, |ompt| {
        ompt.trace.flush();
        Ok(true)
    })
}

extern "C" fn ompt_stop_trace(device: Address) -> c_int {
    status(device, |ompt| {
        ompt.trace.stop();
        Ok(true)
    })
}

extern "C" fn ompt_advance_buffer_cursor(
    _: Address,
    buffer: Address,
    size: usize,
    current: usize,
    next: Option<&mut usize>,
) -> c_int {
    let following = current.saturating_add(size_of::<Record>());
    let fits = following.saturating_add(size_of::<Record>()) <= buffer.saturating_add(size);
    match next {
        Some(next) if fits => {
            *next = following;
            1
        }
        _ => 0,
    }
}

extern "C" fn ompt_get_record_type(buffer: Address, cursor: usize) -> c_uint {
    if ompt_get_record_ompt(buffer, cursor).is_null() {
        RECORD_INVALID
    } else {
        RECORD_OMPT
    }
}

extern "C" fn ompt_get_record_ompt(buffer: Address, cursor: usize) -> *mut Record {
    let is_inside = buffer != 0 && cursor >= buffer;
    ptr::with_exposed_provenance_mut(if is_inside { cursor } else { 0 })
}

extern "C" fn ompt_get_record_native(_: Address, _: usize, _host_op_id: *mut u64) -> *mut c_void {
    ptr::null_mut()
}

extern "C" fn ompt_get_record_abstract(_native_record: *mut c_void) -> *mut c_void {
    ptr::null_mut()
}
