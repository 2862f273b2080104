//! Keeps two of the program's own affairs out of our calls: thread cancellation and leak checks.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;

use crate::loader::{Scope, function_at};

const CANCEL_DISABLE: c_int = 1;

/// LeakSanitizer's routines that stop and resume its checks of the calling thread's allocations.
static LEAK_CHECKS: OnceLock<[extern "C" fn(); 2]> = OnceLock::new();

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}

/// To be called before ROCr is started, while libgomp holds no device lock.
pub fn find_leak_checker() {
    // SAFETY: both routines have neither arguments nor a result.
    let find = |name| unsafe { function_at(Scope::GLOBAL.address_of(name)) };
    if let Some(routines) = find(c"__lsan_disable").zip(find(c"__lsan_enable")) {
        LEAK_CHECKS.get_or_init(|| routines.into());
    }
}

/// Does `work`, which must not unwind.
///
/// Cancellation waits until afterwards: it would unwind through our frames and libgomp's, which
/// holds locks. And what is allocated is no leak of the program's: ROCr keeps some pointers only in
/// driver memory, where the checker does not look.
pub fn undisturbed<T>(work: impl FnOnce() -> T) -> T {
    let (leak_checks, mut state) = (LEAK_CHECKS.get(), 0);
    // SAFETY: the old state has room.
    unsafe { pthread_setcancelstate(CANCEL_DISABLE, &raw mut state) };
    leak_checks.inspect(|[stop, _]| stop());
    let result = work();
    leak_checks.inspect(|[_, resume]| resume());
    // SAFETY: this is the state that the thread had, and no point at which it can be cancelled.
    unsafe { pthread_setcancelstate(state, &raw mut state) };
    result
}
