//! Faults on pages that the emulator has protected: doorbells, a large BAR under `--strict`, and
//! the data that a checker watches.

#![allow(unsafe_code)]

use libc::{siginfo_t, ucontext_t};

use crate::check;
use crate::device::doorbell_trap;
use crate::driver::Driver;

/// The page is mapped, but protected.
const SEGV_ACCERR: i32 = 2;
/// In the processor's error code.
const WRITE: i64 = 2;

/// Deals with a fault that is of our own making. Returns whether it was, so that the thread can
/// go on.
///
/// # Safety
/// The arguments describe the `SIGSEGV` that the calling thread is handling.
pub unsafe fn resolve(info: &siginfo_t, context: &mut ucontext_t) -> bool {
    if info.si_code != SEGV_ACCERR {
        return false;
    }
    // SAFETY: the details of a protection fault have an address.
    let address = unsafe { info.si_addr() }.addr() as u64;
    if let Some(Driver { device, .. }) = Driver::current() {
        // SAFETY: `context` is that of this thread's fault at `address`.
        let has_rung = unsafe { doorbell_trap::handle(device, address, context) };
        if has_rung || device.excuses_host_fault(address) {
            return true;
        }
    }
    let [code, pc] = [libc::REG_ERR, libc::REG_RIP]
        .map(|it| context.uc_mcontext.gregs[it.unsigned_abs() as usize]);
    let pc = Some(pc.cast_unsigned());
    check::inherited().is_some_and(|checker| checker.host_fault(address, code & WRITE != 0, pc))
}
