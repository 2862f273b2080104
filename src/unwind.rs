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
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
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
    /// The unwinder's, and valid only while it shows this caller.
    context: *mut c_void,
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
                context,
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

/// One activation of a function, with what it takes to find its variables.
pub struct Frame {
    pub return_address: usize,
    /// Its canonical frame address.
    pub base: usize,
    /// Those that outlast a call, by their DWARF numbers.
    pub registers: Vec<(u16, usize)>,
}

/// At most `count` callers, from the innermost that will go on at `return_address`.
pub fn frames_from(return_address: usize, count: usize) -> Vec<Frame> {
    const PRESERVED: [u16; 6] = [3, 6, 12, 13, 14, 15];
    const STACK_POINTER: u16 = 7;
    let mut frames = Vec::<Frame>::new();
    walk(|caller| {
        match frames.last_mut() {
            Some(callee) => callee.base = caller.stack,
            None if caller.return_address != return_address => return ControlFlow::Continue(()),
            None => {}
        }
        // A null address follows the outermost frame.
        if frames.len() == count || caller.return_address == 0 {
            return ControlFlow::Break(());
        }
        // SAFETY: the unwinder is showing this frame. It saved each of these registers itself when
        // it began, so it knows where each is.
        let value = |register: u16| unsafe { _Unwind_GetGR(caller.context, register.into()) };
        let preserved = PRESERVED.map(|register| (register, value(register)));
        frames.push(Frame {
            return_address: caller.return_address,
            base: 0,
            registers: [&preserved[..], &[(STACK_POINTER, caller.stack)]].concat(),
        });
        ControlFlow::Continue(())
    });
    frames
}
