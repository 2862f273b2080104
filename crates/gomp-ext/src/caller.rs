//! The return address of a wrapped call, which Rust has no stable way to ask for.

use std::cell::Cell;

/// An address in the code that called us.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Caller(pub usize);

thread_local!(static LATEST: Cell<Caller> = const { Cell::new(Caller(0)) });

pub extern "C" fn note(caller: Caller) {
    LATEST.set(caller);
}

pub fn latest() -> Caller {
    LATEST.get()
}

/// Assembly that saves the integer argument registers and `rax`, in 56 bytes. At a function's
/// start, that also aligns the stack for a call.
macro_rules! push_arguments {
    () => {
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax
        push \\register
        .cfi_adjust_cfa_offset 8
        .endr"
    };
}

macro_rules! pop_arguments {
    () => {
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi
        pop \\register
        .cfi_adjust_cfa_offset -8
        .endr"
    };
}

/// Exports a C function whose body sees its [`Caller`] as the name before the semicolon.
///
/// The symbol is a stub that notes the return address and jumps to the body, with the stack and
/// the argument registers as they were. Arguments must be integers or pointers.
macro_rules! export {
    (
        $(#[$attribute:meta])*
        fn $name:ident($caller:ident; $($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?
        $body:block
    ) => {
        $(#[$attribute])*
        ///
        /// # Safety
        /// As for libgomp's function of this name.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? {
            std::arch::naked_asm!(
                ".cfi_startproc",
                $crate::caller::push_arguments!(),
                "mov rdi, [rsp + 56]",
                "call {note}",
                $crate::caller::pop_arguments!(),
                "jmp {body}",
                ".cfi_endproc",
                note = sym $crate::caller::note,
                body = sym $name::body,
            )
        }

        mod $name {
            use super::*;

            pub unsafe extern "C" fn body($($argument: $type),*) $(-> $result)? {
                let $caller = $crate::caller::latest();
                $body
            }
        }
    };
}
pub(crate) use {export, pop_arguments, push_arguments};
