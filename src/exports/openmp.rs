//! OpenMP's `target` regions.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use gcn_runtime::{DeviceAddress, Model};

use super::{resolved_by, session};
use crate::copy::read_ahead;
use crate::device::Region;
use crate::error::Result;
use crate::libgomp::{Libgomp, team_arguments};
use crate::mapping;
use crate::observe::{Order, Track};
use crate::process::{boundary, exit};
use crate::queue::construct::{self, InRegion};
use crate::queue::{fill, nowait};
use crate::region::{RegionLaunch, Variables};

/// # Safety
/// `arguments` is null, or a list that ends in a null word.
unsafe fn prepare(
    region: &Region,
    variables: Variables,
    arguments: *mut *mut c_void,
    track: Track,
) -> Result<RegionLaunch> {
    // SAFETY: the reader stops at the end of the list.
    let words = unsafe { super::read_on(arguments.cast::<isize>()) };
    RegionLaunch::new(
        region,
        Model::OpenMp,
        team_arguments(words),
        variables,
        track,
    )
}

/// The table that libgomp believes to be at `table` may have been held back.
fn variables_at(table: *mut c_void) -> Variables {
    let on_device = Variables::OnDevice(DeviceAddress::from_ptr(table));
    fill::take_table().map_or(on_device, Variables::OnHost)
}

/// Always true. A region that cannot run is an error when it is launched, never a silent fallback
/// to the host, where it would not see the device's data.
///
/// # Safety
/// `region` is a handle from a loaded image.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_can_run(region: *mut c_void) -> bool {
    // SAFETY: a handle is the address of a `Region`, which lasts while its image is loaded.
    let region = unsafe { region.cast::<Region>().as_ref() };
    if let Some(region) = region.filter(|_| mapping::is_followed()) {
        boundary::release(|| {
            region.device.note_order(Order::Task);
            Ok(())
        });
    }
    construct::note_region(match region {
        Some(region) if !region.may_end_unseen.load(SeqCst) => InRegion::Surely,
        _ => InRegion::Perhaps,
    });
    true
}

/// Runs a region to its end. A failure ends the process.
///
/// # Safety
/// `region` is a handle from a loaded image. `arguments` is null, or ends in a null word.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_run(
    device: c_int,
    region: *mut c_void,
    variables: *mut c_void,
    arguments: *mut *mut c_void,
) {
    resolved_by!(GOMP_OFFLOAD_run, find_run)
}

extern "C" fn find_run() -> *const () {
    unsafe extern "C" fn with_table(
        _device: c_int,
        region: *mut c_void,
        variables: *mut c_void,
        arguments: *mut *mut c_void,
    ) {
        // SAFETY: a handle is the address of a `Region`, which lasts while its image is loaded, and
        // the export's contract makes `arguments` the list that `run` asks for.
        boundary::or_exit(|| unsafe { run(&*region.cast(), variables_at(variables), arguments) });
    }
    match session::are_wanted() {
        true => session::run as _,
        false => with_table as _,
    }
}

/// # Safety
/// `arguments` is null, or a list that ends in a null word.
pub unsafe fn run(
    region: &Region,
    variables: Variables,
    arguments: *mut *mut c_void,
) -> Result<()> {
    let block = construct::note_launch();
    if exit::is_exiting() && !region.device.is_initialized() {
        // Another thread's exit came first, so libgomp has mapped nothing and copies nothing
        // back. The kernel would fault, and that would replace the program's status.
        return Ok(());
    }
    nowait::await_ordered(region.device);
    // SAFETY: the contract makes `arguments` the list that `prepare` asks for.
    let launch = unsafe { prepare(region, variables, arguments, Track::Caller) }?;
    super::run_synchronously(region, launch, block)
}

/// Starts a region, and calls `GOMP_PLUGIN_target_task_completion (task)` when it has ended.
///
/// If libgomp does not export that function, this one is hidden, and `nowait` regions run in turn.
///
/// # Safety
/// As for `GOMP_OFFLOAD_run`, and `task` is libgomp's.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_async_run(
    device: c_int,
    region: *mut c_void,
    variables: *mut c_void,
    arguments: *mut *mut c_void,
    task: *mut c_void,
) {
    resolved_by!(GOMP_OFFLOAD_async_run, find_async_run)
}

extern "C" fn find_async_run() -> *const () {
    unsafe extern "C" fn with_table(
        _device: c_int,
        region: *mut c_void,
        variables: *mut c_void,
        arguments: *mut *mut c_void,
        task: *mut c_void,
    ) {
        // SAFETY: the export's contract makes `region` the address of a live `Region`, and the rest
        // what `submit` asks for.
        boundary::or_exit(|| unsafe {
            let (region, variables): (&Region, _) = (&*region.cast(), variables_at(variables));
            if let Variables::OnDevice(_) = variables {
                region.may_end_unseen.store(true, SeqCst);
            }
            submit(region, variables, arguments, task)
        });
    }
    if !Libgomp::newest().is_none_or(Libgomp::can_complete_tasks) {
        return ptr::null();
    }
    match session::are_wanted() {
        true => session::async_run as _,
        false => with_table as _,
    }
}

/// # Safety
/// `arguments` is null, or a list that ends in a null word. `task` is the region's libgomp's.
pub unsafe fn submit(
    region: &Region,
    variables: Variables,
    arguments: *mut *mut c_void,
    task: *mut c_void,
) -> Result<()> {
    read_ahead::forget();
    // SAFETY: by the contract `arguments` is null or ends in a null word, and this libgomp passed
    // `task`.
    unsafe {
        let launch = prepare(region, variables, arguments, Track::Nowait)?;
        nowait::submit(region, launch, region.libgomp.target_task(task))
    }
}
