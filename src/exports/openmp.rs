//! OpenMP's `target` regions.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;

use gcn_runtime::{DeviceAddress, Model};

use super::resolved_by;
use crate::copy::read_ahead;
use crate::device::Region;
use crate::error::Result;
use crate::libgomp::{Libgomp, team_arguments};
use crate::observe::Track;
use crate::process::{boundary, exit};
use crate::queue::construct::{self, Mapping};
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

fn held_or(table: *mut c_void) -> Variables {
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
    construct::note_mapping(match region {
        Some(region) if !region.may_end_unseen.load(SeqCst) => Mapping::Surely,
        _ => Mapping::Perhaps,
    });
    true
}

/// Runs a region to its end. A failure ends the process.
///
/// # Safety
/// `region` is a handle from a loaded image. `arguments` is null, or ends in a null word.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_run(
    _device: c_int,
    region: *mut c_void,
    variables: *mut c_void,
    arguments: *mut *mut c_void,
) {
    boundary::or_exit(|| {
        // SAFETY: a handle is the address of a `Region`, which lasts while its image is loaded.
        let region: &Region = unsafe { &*region.cast() };
        let (block, variables) = (construct::note_launch(), held_or(variables));
        if exit::is_exiting() && !region.device.is_initialized() {
            // Another thread's exit came first, so libgomp has mapped nothing and copies nothing
            // back. The kernel would fault, and that would replace the program's status.
            return Ok(());
        }
        nowait::await_ordered(region.device);
        // SAFETY: the contract makes `arguments` the list that `prepare` asks for.
        let launch = unsafe { prepare(region, variables, arguments, Track::Caller) }?;
        super::run_synchronously(region, launch, block)
    });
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

type AsyncRun =
    unsafe extern "C" fn(c_int, *mut c_void, *mut c_void, *mut *mut c_void, *mut c_void);

extern "C" fn find_async_run() -> Option<AsyncRun> {
    unsafe extern "C" fn async_run(
        _device: c_int,
        region: *mut c_void,
        variables: *mut c_void,
        arguments: *mut *mut c_void,
        task: *mut c_void,
    ) {
        // SAFETY: the export's contract makes `region` the address of a live `Region`, `arguments`
        // the list that `prepare` asks for, and `task` one of this libgomp's.
        boundary::or_exit(|| unsafe {
            let region: &Region = &*region.cast();
            let variables = held_or(variables);
            if let Variables::OnDevice(_) = variables {
                region.may_end_unseen.store(true, SeqCst);
            }
            read_ahead::forget();
            let launch = prepare(region, variables, arguments, Track::Nowait)?;
            nowait::submit(region, launch, region.libgomp.target_task(task))
        });
    }
    Libgomp::newest()
        .is_none_or(Libgomp::can_complete_tasks)
        .then_some(async_run)
}
