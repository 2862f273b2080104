//! The call that GCC makes for an OpenACC compute construct.

use std::ffi::c_int;

use crate::caller::Caller;
use crate::fallback;
use crate::libgomp::{Libgomp, missing};

/// Returns the function that is to get the call.
extern "C" fn before_parallel(inverted_flags: c_int, caller: Caller) -> unsafe extern "C" fn() {
    let libgomp = Libgomp::of(caller);
    let function = libgomp.functions.GOACC_parallel_keyed;
    let function = function.unwrap_or_else(|| missing("GOACC_parallel_keyed"));
    fallback::check_parallel(libgomp, inverted_flags);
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
        "mov rsi, [rsp + 56]",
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
