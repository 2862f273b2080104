//! Things that the kernel's driver would notice about a process: pages going away, and its end.
//! Also the signal dispositions that `signals` keeps on the program's behalf.

use std::ffi::{c_int, c_void};

use libc::sighandler_t;

use super::next;
use crate::driver::Driver;
use crate::{report, signals};

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(address: *mut c_void, length: usize) -> c_int {
    let real = next::munmap();
    // SAFETY: the call is passed on unchanged.
    let unmap = || unsafe { real(address, length) };
    match Driver::current() {
        Some(driver) => (driver.device.memory).unmap_host(address as u64, length as u64, unmap),
        None => unmap(),
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    number: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the caller's arguments are used as the C library would use them.
    unsafe {
        let Some(disposition) = signals::intercepted(number) else {
            return next::sigaction()(number, new, old);
        };
        let previous = disposition.get();
        if let Some(new) = new.as_ref() {
            disposition.set(number, new);
        }
        if !old.is_null() {
            old.write(previous);
        }
    }
    0
}

/// Sets the handler of an intercepted signal, and returns the previous one.
fn swap_handler(number: c_int, handler: sighandler_t, flags: c_int) -> Option<sighandler_t> {
    let disposition = signals::intercepted(number).filter(|_| handler != libc::SIG_ERR)?;
    let previous = disposition.get().sa_sigaction;
    disposition.set(number, &signals::action(handler, flags));
    Some(previous)
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    swap_handler(number, handler, libc::SA_RESTART)
        // SAFETY: the call is passed on unchanged.
        .unwrap_or_else(|| unsafe { next::signal()(number, handler) })
}

/// What `signal` means in a program that is compiled as strict ISO C.
///
/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sysv_signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    swap_handler(number, handler, libc::SA_RESETHAND | libc::SA_NODEFER)
        // SAFETY: the call is passed on unchanged.
        .unwrap_or_else(|| unsafe { next::__sysv_signal()(number, handler) })
}

/// Makes the system call itself, as looking up the real function is not safe after `vfork`.
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    report::write();
    loop {
        // SAFETY: ending the process has no precondition.
        unsafe { libc::syscall(libc::SYS_exit_group, status) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

/// Runs after the program's exit handlers, and so after libgomp has shut its devices down.
#[used]
#[unsafe(link_section = ".fini_array")]
static REPORT_AT_EXIT: extern "C" fn() = {
    extern "C" fn report_at_exit() {
        super::checker::conclude();
        report::write();
    }
    report_at_exit
};
