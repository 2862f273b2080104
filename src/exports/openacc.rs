//! OpenACC's compute constructs, queues and properties.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;

use gcn_runtime::{DeviceAddress, Model};

use super::{resolved_by, session};
use crate::device::{self, Region, Text};
use crate::error::Result;
use crate::libgomp::Callback;
use crate::memory::HostBytes;
use crate::observe::Track;
use crate::process::{boundary, exit};
use crate::queue::construct;
use crate::queue::openacc::AccQueue;
use crate::region::{RegionLaunch, Variables};

/// An async queue.
pub struct goacc_asyncqueue(AccQueue);

/// The value of a device property.
#[repr(C)]
pub union goacc_property_value {
    pub ptr: *const c_char,
    pub val: usize,
}

/// # Safety
/// The arguments are those of `GOMP_OFFLOAD_openacc_exec`.
unsafe fn variables_of(
    region: &Region,
    count: usize,
    host_addresses: *mut *mut c_void,
    device_addresses: *mut *mut c_void,
) -> Variables {
    if region.libgomp.version().passes_device_address_table() {
        return Variables::OnDevice(DeviceAddress::from_ptr(device_addresses));
    }
    // SAFETY: here both are host arrays of `count` entries.
    let pairs = (0..count)
        .map(|index| unsafe { (*device_addresses.add(index), *host_addresses.add(index)) });
    // What is not mapped is passed by value.
    let addresses = pairs.map(|(device, host)| if device.is_null() { host } else { device }.addr());
    Variables::OnHost(addresses.collect())
}

/// Gives the launch, and an address in the construct's own block or else zero.
///
/// # Safety
/// `dims` and `mappings` are the arguments of a launch that is being made.
unsafe fn prepare(
    region: &Region,
    variables: Variables,
    dims: *mut c_uint,
    mappings: *mut c_void,
    track: Track,
) -> Result<(RegionLaunch, DeviceAddress)> {
    let table = match variables {
        Variables::OnDevice(table) => table,
        Variables::OnHost(_) => DeviceAddress(0),
    };
    // SAFETY: `dims` starts with the gangs and workers, and `mappings` is that launch's.
    let (dims, own) = unsafe {
        let dims = dims.cast::<[c_int; 2]>().read();
        (dims, region.libgomp.own_block(mappings, table))
    };
    let launch = RegionLaunch::new(region, Model::OpenAcc, dims, variables, track)?;
    Ok((launch, own))
}

/// Runs a compute construct to its end. A failure ends the process.
///
/// # Safety
/// `region` is a handle from a loaded image, and `dims` has three entries. Under libgomp 12, both
/// address arrays are on the host and have `count` entries, and `mappings` is null or libgomp's.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_exec(
    region: unsafe extern "C" fn(*mut c_void),
    count: usize,
    host_addresses: *mut *mut c_void,
    device_addresses: *mut *mut c_void,
    dims: *mut c_uint,
    mappings: *mut c_void,
) {
    resolved_by!(GOMP_OFFLOAD_openacc_exec, find_exec)
}

extern "C" fn find_exec() -> *const () {
    unsafe extern "C" fn with_addresses(
        region: &Region,
        count: usize,
        host_addresses: *mut *mut c_void,
        device_addresses: *mut *mut c_void,
        dims: *mut c_uint,
        mappings: *mut c_void,
    ) {
        // SAFETY: by the export's contract, libgomp 12's arrays have `count` entries, and `dims`
        // and `mappings` are this launch's.
        boundary::or_exit(|| unsafe {
            let variables = variables_of(region, count, host_addresses, device_addresses);
            run(region, variables, dims, mappings)
        });
    }
    match session::are_wanted() {
        true => session::openacc_exec as _,
        false => with_addresses as _,
    }
}

/// # Safety
/// `dims` and `mappings` are the arguments of a launch that is being made.
pub unsafe fn run(
    region: &Region,
    variables: Variables,
    dims: *mut c_uint,
    mappings: *mut c_void,
) -> Result<()> {
    let block = construct::note_launch();
    // SAFETY: the contract makes `dims` and `mappings` this launch's.
    let (launch, own) = unsafe { prepare(region, variables, dims, mappings, Track::Caller) }?;
    super::run_synchronously(region, launch, block.filter(|it| it.contains(own)))
}

/// Queues a compute construct.
///
/// # Safety
/// As for `GOMP_OFFLOAD_openacc_exec`, and `queue` is live.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_exec(
    region: unsafe extern "C" fn(*mut c_void),
    count: usize,
    host_addresses: *mut *mut c_void,
    device_addresses: *mut *mut c_void,
    dims: *mut c_uint,
    mappings: *mut c_void,
    queue: *mut goacc_asyncqueue,
) {
    resolved_by!(GOMP_OFFLOAD_openacc_async_exec, find_async_exec)
}

extern "C" fn find_async_exec() -> *const () {
    unsafe extern "C" fn with_addresses(
        region: &Region,
        count: usize,
        host_addresses: *mut *mut c_void,
        device_addresses: *mut *mut c_void,
        dims: *mut c_uint,
        mappings: *mut c_void,
        queue: &goacc_asyncqueue,
    ) {
        // SAFETY: by the export's contract, libgomp 12's arrays have `count` entries, and `dims`
        // and `mappings` are this launch's.
        boundary::or_exit(|| unsafe {
            let variables = variables_of(region, count, host_addresses, device_addresses);
            submit(region, variables, count, dims, mappings, queue)
        });
    }
    match session::are_wanted() {
        true => session::openacc_async_exec as _,
        false => with_addresses as _,
    }
}

/// # Safety
/// `dims` and `mappings` are the arguments of a launch that is being made.
pub unsafe fn submit(
    region: &Region,
    variables: Variables,
    count: usize,
    dims: *mut c_uint,
    mappings: *mut c_void,
    goacc_asyncqueue(queue): &goacc_asyncqueue,
) -> Result<()> {
    // SAFETY: the contract makes `dims` and `mappings` this launch's.
    let (launch, own) = unsafe { prepare(region, variables, dims, mappings, queue.track()) }?;
    queue.launch(launch, count, own);
    Ok(())
}

/// We keep nothing for each thread.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_openacc_create_thread_data(_device: c_int) -> *mut c_void {
    ptr::null_mut()
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_openacc_destroy_thread_data(_data: *mut c_void) {}

/// Makes a queue, or returns null.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_openacc_async_construct(device: c_int) -> *mut goacc_asyncqueue {
    boundary::report_or(ptr::null_mut(), || {
        Ok(Box::into_raw(Box::new(goacc_asyncqueue(AccQueue::new(
            device::get(device)?,
        )?))))
    })
}

/// Finishes the work on a queue, and frees it.
///
/// # Safety
/// `queue` is live, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_destruct(queue: *mut goacc_asyncqueue) -> bool {
    boundary::release(|| {
        if exit::is_exiting() {
            // libgomp does not stop other threads from using the queue, so it stays.
            // SAFETY: the queue is live, so it is a box of ours.
            let queue = unsafe { &(*queue).0 };
            queue.stream.drain(exit::drain_limit);
            queue.note_awaited();
        } else {
            // SAFETY: the queue is a box of ours, which nobody uses again.
            unsafe { Box::from_raw(queue) }.0.close();
        }
        Ok(())
    })
}

/// Returns 1 if the queue is idle, and 0 if not.
///
/// # Safety
/// `queue` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_test(queue: *mut goacc_asyncqueue) -> c_int {
    // SAFETY: the queue is live, so it is a box of ours.
    boundary::or_exit(|| Ok(unsafe { &(*queue).0 }.test().into()))
}

/// Waits for the work that is on a queue now.
///
/// # Safety
/// `queue` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_synchronize(
    queue: *mut goacc_asyncqueue,
) -> bool {
    // An exit handler that runs on a queue's own thread would wait for itself. And libgomp would
    // answer a failure with an `exit` under its queue lock.
    if !exit::is_ending_here() {
        boundary::or_exit_now(|| {
            // SAFETY: the queue is live, so it is a box of ours.
            let queue = unsafe { &(*queue).0 };
            queue.stream.synchronize();
            queue.note_awaited();
            Ok(())
        });
    }
    true
}

/// Makes later work on `second` wait for what is on `first` now. They may be the same.
///
/// # Safety
/// Both queues are live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_serialize(
    first: *mut goacc_asyncqueue,
    second: *mut goacc_asyncqueue,
) -> bool {
    boundary::or_exit_now(|| {
        // SAFETY: both queues are live, so they are boxes of ours.
        let (first, second) = unsafe { (&(*first).0, &(*second).0) };
        second.wait_for(first);
        Ok(())
    });
    true
}

/// Has the queue's thread call `function (data)` in its turn.
///
/// # Safety
/// `queue` is live, and that call is valid on any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_queue_callback(
    queue: *mut goacc_asyncqueue,
    function: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
) {
    // SAFETY: the contract keeps the queue live, and makes the call valid on any thread.
    let (queue, callback) = unsafe { (&(*queue).0, Callback::new(function, data)) };
    boundary::or_exit_now(|| {
        queue.call(callback);
        Ok(())
    });
}

/// # Safety
/// `queue` is live.
unsafe fn enqueue(queue: *mut goacc_asyncqueue, copy: impl FnOnce(&AccQueue)) -> bool {
    boundary::report(|| {
        // SAFETY: the queue is live, so it is a box of ours that nobody mutates.
        copy(unsafe { &(*queue).0 });
        Ok(())
    })
}

/// # Safety
/// `queue` is live, and `size` bytes at `from` are readable until it has made the copy, or for
/// a construct's private copies and temporaries until the construct has been queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_host2dev(
    _device: c_int,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    queue: *mut goacc_asyncqueue,
) -> bool {
    // SAFETY: the contract keeps the queue live now, and the bytes readable until their copy.
    unsafe {
        let from = HostBytes::new(from.cast(), size);
        enqueue(queue, |queue| {
            queue.upload(DeviceAddress::from_ptr(to), from)
        })
    }
}

/// # Safety
/// `queue` is live, and `size` bytes at `to` are writable until it has made the copy, or for
/// a construct's temporaries until the construct has been queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_dev2host(
    _device: c_int,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    queue: *mut goacc_asyncqueue,
) -> bool {
    // SAFETY: the contract keeps the queue live now, and the bytes writable until their copy.
    unsafe {
        let to = HostBytes::new(to.cast(), size);
        enqueue(queue, |queue| {
            queue.download(to, DeviceAddress::from_ptr(from))
        })
    }
}

/// # Safety
/// `queue` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_openacc_async_dev2dev(
    _device: c_int,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    queue: *mut goacc_asyncqueue,
) -> bool {
    let (to, from) = (DeviceAddress::from_ptr(to), DeviceAddress::from_ptr(from));
    // SAFETY: the contract keeps the queue live, which is all that `enqueue` asks.
    unsafe { enqueue(queue, |queue| queue.copy(to, from, size)) }
}

/// Answers `acc_get_property` and `acc_get_property_string`. An unknown property is zero.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_openacc_get_property(
    device: c_int,
    property: c_uint,
) -> goacc_property_value {
    boundary::report_or(goacc_property_value { val: 0 }, || {
        let device = device::get(device)?;
        let text = |which| {
            device
                .text(which)
                .map(|text| goacc_property_value { ptr: text.as_ptr() })
        };
        match property {
            1 => Ok(goacc_property_value {
                val: device.gpu().info().memory_size,
            }),
            2 => Ok(goacc_property_value {
                val: device.gpu().free_memory(),
            }),
            0x1_0001 => text(Text::Name),
            0x1_0002 => text(Text::Vendor),
            0x1_0003 => text(Text::Driver),
            _ => Ok(goacc_property_value { val: 0 }),
        }
    })
}
