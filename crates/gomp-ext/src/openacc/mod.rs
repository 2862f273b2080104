//! OpenACC's constructs and data routines.

mod constructs;
mod kernels;
mod launch_arguments;
mod namesake;
mod routines;
mod variadic;

use std::cell::Cell;

use crate::call::Call;
use crate::libgomp::{Kinds, Libgomp};

thread_local!(static IS_IN_CALL: Cell<bool> = const { Cell::new(false) });

/// As [`Libgomp::during`]. libgomp does some constructs through its public routines, and those
/// calls are not the program's.
///
/// # Safety
/// The lists of `call` have their stated length, and last while `work` runs.
unsafe fn during<T>(libgomp: &Libgomp, call: Call, work: impl FnOnce(Kinds) -> T) -> T {
    if IS_IN_CALL.replace(true) {
        return work(call.kinds);
    }
    // SAFETY: the contract gives the lists their stated length, and keeps them while `work` runs.
    let result = unsafe { libgomp.during(call, work) };
    IS_IN_CALL.set(false);
    result
}
