//! The other memory routines, which are wrapped for a tool's sake.

use std::ffi::{CStr, c_int};

use crate::call::{ALLOC, Action, Call, Clauses, RELEASE};
use crate::caller::{Caller, export};
use crate::context;
use crate::libgomp::{Libgomp, Pointer};
use crate::task::Dependences;

/// Makes `call` as the routine `name`, which maps nothing.
pub fn routine<T>(
    name: &'static CStr,
    caller: Caller,
    call: impl FnOnce(&'static Libgomp) -> T,
) -> T {
    // SAFETY: there are no lists.
    unsafe { outside_regions(Clauses::NONE.call(name, Action::gcn_ext_raw, caller), call) }
}

/// The tool is started first, if there is one.
///
/// # Safety
/// The lists of `routine` have their stated length, and last while `call` runs.
unsafe fn outside_regions<T>(routine: Call, call: impl FnOnce(&'static Libgomp) -> T) -> T {
    let caller = Caller(routine.caller);
    let libgomp = Libgomp::of(caller);
    let has_tool = libgomp.plugin_with_tool().is_some();
    let work = |_| match has_tool {
        true => context::within(caller, None, || call(libgomp)),
        false => call(libgomp),
    };
    // SAFETY: the contract gives the lists their stated length, and keeps them while `work` runs.
    unsafe { libgomp.during(routine, work) }
}

fn report_association(
    libgomp: &Libgomp,
    device: c_int,
    host: Pointer,
    address: Pointer,
    size: usize,
) {
    if let Some(plugin) = libgomp.plugin_with_tool()
        && let Some(device) = libgomp.resolve(device)
    {
        (plugin.report_association)(device, host, address, size);
    }
}

export! {
    fn omp_target_alloc(caller; size: usize, device: c_int) -> Pointer {
        // SAFETY: the program's arguments suit libgomp's function of this name, and reach it
        // unchanged.
        routine(c"omp_target_alloc", caller, |libgomp| unsafe {
            libgomp.omp_target_alloc(size, device)
        })
    }
}

export! {
    fn omp_target_free(caller; block: Pointer, device: c_int) {
        // SAFETY: the program frees a block of that device, once, as OpenMP requires of it.
        routine(c"omp_target_free", caller, |libgomp| unsafe {
            libgomp.omp_target_free(block, device);
        });
    }
}

export! {
    fn omp_target_associate_ptr(
        caller; host: Pointer, block: Pointer, size: usize, offset: usize, device: c_int,
    ) -> c_int {
        let address = host.expose_provenance();
        let clause = Clauses::one(&address, &size, &ALLOC);
        let call = clause.call(c"omp_target_associate_ptr", Action::gcn_ext_associate, caller);
        // SAFETY: the clause outlives the call. The program's arguments suit libgomp's function of
        // this name, and reach it unchanged.
        unsafe {
            outside_regions(call, |libgomp| {
                let status = libgomp.omp_target_associate_ptr(host, block, size, offset, device);
                if status == 0 {
                    report_association(libgomp, device, host, block.wrapping_byte_add(offset), size);
                }
                status
            })
        }
    }
}

export! {
    fn omp_target_disassociate_ptr(caller; host: Pointer, device: c_int) -> c_int {
        let address = host.expose_provenance();
        let clause = Clauses::one(&address, &1, &RELEASE);
        let call = clause.call(c"omp_target_disassociate_ptr", Action::gcn_ext_exit_data, caller);
        // SAFETY: the clause outlives the call. The program's arguments suit libgomp's function of
        // this name, and reach it unchanged.
        unsafe {
            outside_regions(call, |libgomp| {
                let status = libgomp.omp_target_disassociate_ptr(host, device);
                if status == 0 {
                    report_association(libgomp, device, host, std::ptr::null_mut(), 0);
                }
                status
            })
        }
    }
}

export! {
    fn omp_target_memset(
        caller; start: Pointer, value: c_int, size: usize, device: c_int,
    ) -> Pointer {
        // SAFETY: OpenMP has the program name `size` bytes of that device's memory.
        routine(c"omp_target_memset", caller, |libgomp| unsafe {
            libgomp.omp_target_memset(start, value, size, device)
        })
    }
}

export! {
    fn omp_target_memset_async(
        caller; start: Pointer, value: c_int, size: usize, device: c_int, count: c_int,
        objects: Pointer,
    ) -> Pointer {
        let libgomp = Libgomp::of(caller);
        // SAFETY: OpenMP has the program pass `count` initialised depend objects, and keep the
        // bytes allocated until the task has run, on whichever thread.
        unsafe {
            let Some(device) = libgomp.plugin_with_tool().and_then(|_| libgomp.resolve(device))
            else {
                return libgomp.omp_target_memset_async(start, value, size, device, count, objects);
            };
            libgomp.spawn(&Dependences::on_objects(count, objects), move || {
                routine(c"omp_target_memset_async", caller, |libgomp| {
                    libgomp.omp_target_memset(start, value, size, device)
                });
            });
        }
        start
    }
}
