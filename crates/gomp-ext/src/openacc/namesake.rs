//! A library may have a function of its own called `acc_create` or `acc_free`, with any signature.
//! Since we come before it, we must pass its calls on untouched.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::{PoisonError, RwLock};

use crate::caller::{self, Caller};
use crate::libgomp::ONLY_IN_LIBGOMP;
use crate::loader;

/// The function that the call would have reached without us, unless that is libgomp's.
fn find(name: &CStr, caller: Caller) -> Option<usize> {
    let local = || loader::address_of(&loader::library_at(caller.0)?, name);
    let function = loader::address_of(&loader::after_us(), name).or_else(local)?;
    let library = loader::library_at(function)?;
    let hallmark = loader::address_of(&library, ONLY_IN_LIBGOMP);
    let ours = (find as *const ()).addr();
    let is_beside = |other: usize| loader::base_of(other) == loader::base_of(function);
    (!is_beside(ours) && !hallmark.is_some_and(is_beside)).then(|| {
        let _ = loader::keep(library);
        function
    })
}

/// Gives the function that is to get the call: a namesake, or else `wrapper`.
///
/// # Safety
/// `name` is a C string that is never freed.
pub unsafe extern "C" fn choose(name: *const c_char, caller: Caller, wrapper: usize) -> usize {
    static KNOWN: RwLock<BTreeMap<[usize; 2], Option<usize>>> = RwLock::new(BTreeMap::new());
    let key = [name.addr(), caller.0];
    let read = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let known = read.get(&key).copied();
    // No lock of ours may be held while we ask the dynamic loader.
    drop(read);
    let namesake = known.unwrap_or_else(|| {
        // SAFETY: the contract makes it a C string.
        let found = find(unsafe { CStr::from_ptr(name) }, caller);
        (KNOWN.write().unwrap_or_else(PoisonError::into_inner)).insert(key, found);
        found
    });
    caller::note(caller);
    namesake.unwrap_or(wrapper)
}

/// Exports `$name`, which jumps to what [`choose`] gives with the stack and the argument registers
/// as they were. `$wrapper` finds its caller with [`caller::latest`].
macro_rules! export_unless_namesake {
    ($name:ident, $wrapper:path) => {
        /// # Safety
        /// As for the function of this name that the caller means.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                $crate::caller::push_arguments!(),
                "sub rsp, 128",
                ".cfi_adjust_cfa_offset 128",
                ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
                "movups [rsp + 16 * \\number], xmm\\number",
                ".endr",
                "lea rdi, [rip + 2f]",
                "mov rsi, [rsp + 184]",
                "lea rdx, [rip + {wrapper}]",
                "call {choose}",
                "mov r11, rax",
                ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
                "movups xmm\\number, [rsp + 16 * \\number]",
                ".endr",
                "add rsp, 128",
                ".cfi_adjust_cfa_offset -128",
                $crate::caller::pop_arguments!(),
                "jmp r11",
                ".cfi_endproc",
                concat!("2: .asciz \"", stringify!($name), "\""),
                wrapper = sym $wrapper,
                choose = sym $crate::openacc::namesake::choose,
            )
        }
    };
}
pub(super) use export_unless_namesake;
