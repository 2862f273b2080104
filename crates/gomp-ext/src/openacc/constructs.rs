//! The calls that GCC makes for OpenACC's constructs.

use std::ffi::{CStr, c_int};
use std::ptr;

use super::launch_arguments::{LaunchArguments, low_half};
use super::variadic::{Arguments, Function, export_variadic, forward};
use super::{during, kernels};
use crate::call::{Action, Clauses};
use crate::caller::export;
use crate::fallback;
use crate::libgomp::{Libgomp, Sizes, missing};

fn clauses_of([count, addresses, sizes, kinds]: [usize; 4]) -> Clauses {
    Clauses {
        count,
        addresses: ptr::with_exposed_provenance(addresses),
        sizes: ptr::with_exposed_provenance(sizes),
        kinds: ptr::with_exposed_provenance(kinds),
    }
}

/// # Safety
/// `arguments` are those of a valid call of `function`, which is `GOACC_parallel_keyed`.
unsafe fn compute(
    arguments: *mut Arguments,
    libgomp: &Libgomp,
    function: Function,
) -> Option<Function> {
    // SAFETY: the record is filled, and the construct's launch arguments follow it. Its lists
    // last until the call returns, which gives this thread the device that `acc_wait` needs.
    unsafe {
        let [inverted_flags, _region, lists @ ..] = (*arguments).first_six();
        let (clauses, on_stack) = (clauses_of(lists), (&raw mut (*arguments).on_stack).cast());
        fallback::check_parallel(libgomp, low_half(inverted_flags).cast_signed());
        let Some(launch) = LaunchArguments::read(on_stack) else {
            return Some(function);
        };
        let awaited = (launch.queue).filter(|_| kernels::has_temporaries(clauses, on_stack.addr()));
        let call = clauses.call(c"acc compute", Action::gcn_ext_compute, (*arguments).caller);
        during(libgomp, call, |kinds| {
            (*arguments).replace(5, kinds.expose_provenance());
            forward(arguments, launch.length, function);
            awaited
                .into_iter()
                .for_each(|queue| libgomp.acc_wait(queue));
        });
    }
    None
}

/// # Safety
/// `arguments` are those of a valid call of `function`, which takes flags, clauses, a queue, and a
/// count of the queues to wait for that follow.
unsafe fn directive(
    arguments: *mut Arguments,
    libgomp: &Libgomp,
    function: Function,
    (name, action): (&'static CStr, Action),
) -> Option<Function> {
    // SAFETY: the record is filled, the count follows it, and the lists last until the call returns.
    unsafe {
        let [_flags, lists @ .., _queue] = (*arguments).first_six();
        let waits = low_half(*(&raw const (*arguments).on_stack).cast()).cast_signed();
        let on_stack = 1 + usize::try_from(waits).unwrap_or(0);
        let call = clauses_of(lists).call(name, action, (*arguments).caller);
        during(libgomp, call, |kinds| {
            (*arguments).replace(4, kinds.expose_provenance());
            forward(arguments, on_stack, function);
        });
    }
    None
}

macro_rules! export_directive {
    ($function:ident, $name:literal, $action:ident) => {
        // SAFETY: the function takes the arguments that `directive` describes.
        export_variadic!($function, |arguments, libgomp, function| unsafe {
            directive(arguments, libgomp, function, ($name, Action::$action))
        });
    };
}

export_variadic!(GOACC_parallel_keyed, compute);
export_directive!(GOACC_enter_data, c"acc enter data", gcn_ext_enter_data);
export_directive!(GOACC_exit_data, c"acc exit data", gcn_ext_exit_data);
export_directive!(GOACC_update, c"acc update", gcn_ext_update);

macro_rules! export_with_clauses {
    ($function:ident, $name:literal, $action:ident) => {
        export! {
            fn $function(
                caller; flags: c_int, count: usize, addresses: *const usize, sizes: Sizes,
                kinds: *const u16,
            ) {
                let (libgomp, clauses) =
                    (Libgomp::of(caller), Clauses { count, addresses, sizes, kinds });
                // SAFETY: the lists are the construct's own, or for its kinds the plugin's.
                unsafe {
                    during(libgomp, clauses.call($name, Action::$action, caller), |kinds| {
                        libgomp.$function(flags, count, addresses, sizes, kinds);
                    });
                }
            }
        }
    };
}

export_with_clauses!(GOACC_data_start, c"acc data", gcn_ext_begin_data);
export_with_clauses!(GOACC_declare, c"acc declare", gcn_ext_enter_data);

export! {
    fn GOACC_data_end(caller;) {
        let libgomp = Libgomp::of(caller);
        let call = Clauses::NONE.call(c"acc data", Action::gcn_ext_end_data, caller);
        // SAFETY: the call has no lists, and the program ends a construct that it has begun.
        unsafe { during(libgomp, call, |_| libgomp.GOACC_data_end()) };
    }
}
