//! A library may have a function of its own called `acc_create` or `acc_free`, with any signature.
//! Since we come before it, we must pass its calls on untouched.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use libloading::os::unix::Library;

use crate::caller::{self, Caller};
use crate::libgomp::{Libgomp, ONLY_IN_LIBGOMP};
use crate::loader;

/// The function that the call would have reached without us, unless that is libgomp's.
fn find(name: &CStr, caller: Caller) -> Option<usize> {
    let ours = loader::base_of((find as *const ()).addr());
    let within = |library: &Library| {
        loader::address_of(library, name).filter(|&it| loader::base_of(it) != ours)
    };
    let function = within(&loader::after_us())
        .or_else(|| within(&loader::library_at(caller.0)?))
        // After a tail call, the return address is not in the library that called.
        .or_else(|| loader::all().find_map(|library| within(&library)))?;
    let hallmark = loader::address_of(&loader::library_at(function)?, ONLY_IN_LIBGOMP);
    (hallmark.and_then(loader::base_of) != loader::base_of(function)).then_some(function)
}

/// What calls have been found to reach, by their names and callers.
struct Known {
    /// When a library goes, its addresses may come to mean other things.
    unloads: u64,
    namesakes: BTreeMap<[usize; 2], Option<usize>>,
}

fn find_once(name: &'static CStr, caller: Caller) -> Option<usize> {
    static KNOWN: Mutex<Known> = Mutex::new(Known {
        unloads: 0,
        namesakes: BTreeMap::new(),
    });
    let (key, unloads) = ([name.as_ptr().addr(), caller.0], loader::unloads());
    // A forked child may have inherited the lock, so none waits for it.
    let current = || {
        let mut known = KNOWN.try_lock().ok()?;
        if std::mem::replace(&mut known.unloads, unloads) != unloads {
            known.namesakes.clear();
        }
        Some(known)
    };
    let known = current().and_then(|it| it.namesakes.get(&key).copied());
    known.unwrap_or_else(|| {
        let found = find(name, caller);
        if let Some(mut known) = current() {
            known.namesakes.insert(key, found);
        }
        found
    })
}

/// Gives the function that is to get the call: a namesake, or else `wrapper`.
///
/// # Safety
/// `name` is a C string that is never freed.
pub unsafe extern "C" fn choose(name: *const c_char, caller: Caller, wrapper: usize) -> usize {
    let namesake = match Libgomp::gets_every_call() {
        true => None,
        // SAFETY: the contract makes it a C string that lasts.
        false => find_once(unsafe { CStr::from_ptr(name) }, caller),
    };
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
