//! The calls that a thread is in the middle of.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::ControlFlow;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: *mut c_int) -> usize;
}

pub struct Caller {
    pub function: usize,
    /// Where it will go on.
    pub return_address: usize,
    /// Its stack pointer before the call.
    pub stack: usize,
    /// A signal made the call.
    pub is_interrupted: bool,
}

/// Shows `visit` the callers on this thread, innermost first. It must not panic.
pub fn walk<F: FnMut(Caller) -> ControlFlow<()>>(mut visit: F) {
    extern "C" fn step<F: FnMut(Caller) -> ControlFlow<()>>(
        context: *mut c_void,
        visit: *mut c_void,
    ) -> c_int {
        let mut is_interrupted = 0;
        // SAFETY: the unwinder passes one of its frames, and the closure that it was given below.
        let (visit, caller) = unsafe {
            let caller = Caller {
                function: _Unwind_GetRegionStart(context),
                return_address: _Unwind_GetIPInfo(context, &raw mut is_interrupted),
                stack: _Unwind_GetCFA(context),
                is_interrupted: is_interrupted != 0,
            };
            (&mut *visit.cast::<F>(), caller)
        };
        visit(caller).is_break().into()
    }
    // SAFETY: `step` expects this closure, and does not keep the pointer.
    unsafe { _Unwind_Backtrace(step::<F>, (&raw mut visit).cast()) };
}

/// Whether `function` is among the nearest callers: ours, and then libgomp's.
pub fn is_called_from(function: usize) -> bool {
    const NEAREST: usize = 16;
    let (mut is_found, mut count) = (false, 0);
    walk(|caller| {
        (is_found, count) = (caller.function == function, count + 1);
        match is_found || count == NEAREST {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    is_found
}
