//! The call that GCC makes for an OpenACC compute construct.

use std::ffi::c_int;

use crate::caller::Caller;
use crate::fallback;
use crate::kernels::{self, Mappings};
use crate::libgomp::{Libgomp, missing};

/// The stack as the stub below leaves it: the registers that it saved, then the caller's own words.
#[repr(C)]
struct Call {
    _vector_count: usize,
    mappings: Mappings,
    _function: usize,
    inverted_flags: c_int,
    caller: Caller,
    /// The launch arguments, which go on from here.
    arguments: [usize; 0],
}

/// Returns the function that is to get the call.
///
/// # Safety
/// `call` points into the stack of a valid call of `GOACC_parallel_keyed`.
unsafe extern "C" fn before_parallel(call: *mut Call) -> unsafe extern "C" fn() {
    // SAFETY: the stub has filled all of the record.
    let (caller, inverted_flags) = unsafe { ((*call).caller, (*call).inverted_flags) };
    let libgomp = Libgomp::of(caller);
    let function = libgomp.functions.GOACC_parallel_keyed;
    let function = function.unwrap_or_else(|| missing("GOACC_parallel_keyed"));
    fallback::check_parallel(libgomp, inverted_flags);
    // SAFETY: these are the construct's own lists, and a callee may change its arguments.
    unsafe {
        let arguments = (&raw mut (*call).arguments).cast();
        kernels::await_if_needed(libgomp, &(*call).mappings, arguments);
    }
    function
}

/// Its arguments vary in number, so this jumps to libgomp with the stack and the registers as they
/// were. None of them is a floating-point number.
///
/// # Safety
/// As for libgomp's function of this name.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOACC_parallel_keyed() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, rsp",
        "call {before}",
        "mov r11, rax",
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp r11",
        ".cfi_endproc",
        before = sym before_parallel,
    )
}
