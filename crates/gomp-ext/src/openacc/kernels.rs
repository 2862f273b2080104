//! Makes an `async` `kernels` construct synchronous if its result could otherwise be lost.
//!
//! A scalar that no clause names is copied in and out of such a construct. GCC passes it through a
//! temporary, which the program reads back as soon as the call returns. Only the kind of the
//! mapping tells that from a variable which the program will wait for, and no plugin sees kinds.

use std::{ptr, slice};

use super::launch_arguments::LaunchArguments;
use crate::call::Clauses;
use crate::libgomp::Libgomp;

/// `GOMP_MAP_FORCE_TOFROM`, which no data clause gives.
const IMPLICIT_SCALAR: u16 = 0x83;

/// `stack` is the caller's stack pointer.
///
/// # Safety
/// The lists of `clauses` have their stated length.
pub unsafe fn await_if_needed(
    libgomp: &Libgomp,
    clauses: Clauses,
    launch: &mut LaunchArguments,
    stack: usize,
) {
    if clauses.count == 0 {
        return;
    }
    // SAFETY: the contract gives both lists this length.
    let (kinds, addresses) = unsafe {
        (
            slice::from_raw_parts(clauses.kinds, clauses.count),
            slice::from_raw_parts(clauses.addresses, clauses.count),
        )
    };
    // A temporary lies in the caller's frame.
    let may_be_temporary =
        |(kind, address): (&u16, &usize)| kind & 0xff == IMPLICIT_SCALAR && *address > stack;
    if kinds.iter().zip(addresses).any(may_be_temporary)
        && let Some(queue) = launch.remove_async()
    {
        // SAFETY: both calls take any value. The first gives this thread a device, without which
        // the second would end the program.
        unsafe {
            libgomp.acc_deviceptr(ptr::null_mut());
            libgomp.acc_wait(queue);
        }
    }
}
