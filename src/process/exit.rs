//! How the process ends, whoever ends it.
//!
//! Exit handlers run in reverse order of registration. libgomp registers its own between our first
//! `get_num_devices` and `init_device`. So a normal exit goes:
//!
//! 1. The tools' handlers, from [`at_exit`]. An OMPT tool ends here, before its destructors run.
//! 2. The handler of [`watch_exit`] notes the status, which says how long queued work may take. By
//!    now the watchdog runs, if the exit is ours, a forked child's or a signal handler's.
//! 3. libgomp's handler drains the queues, runs device destructors and finalises the devices.
//! 4. The handler of [`watch_process`] notes that libgomp's has returned.
//!
//! The program's handlers may come anywhere among these.
//!
//! [`exit`] takes that way too. [`exit_now`], [`abort`] and [`after_failure`] flush the program's
//! output and run no handler. None of them waits for the dynamic loader.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use gcn_runtime::thread::{self, Activity};
use gcn_runtime::{Failure, stdio};

use super::{guest, watchdog};
use crate::complain;
use crate::loader::{Scope, function_at};

/// An exit with an error, or from a signal handler, waits no longer for any one queued step.
const DRAIN_LIMIT_ON_ERROR: Duration = Duration::from_secs(2);

static FORKED: AtomicBool = AtomicBool::new(false);
/// The thread on which we are ending the process, or zero.
static ENDER: AtomicI32 = AtomicI32::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);
/// What `exit` was called with, once we know.
static STATUS: OnceLock<i32> = OnceLock::new();
static IS_HURRIED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
}

/// To be called once, when GPUs have been found.
pub fn watch_process() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    extern "C" fn after_libgomp() {
        watchdog::note_libgomp_is_due(false);
        // Queued work may have failed while libgomp's handler waited for it.
        guest::undisturbed(yield_to_failure);
    }
    // SAFETY: the handlers take no data, and this library is never unloaded.
    unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
        libc::atexit(after_libgomp);
    }
    watch_main_thread();
}

/// Only the exiting thread's destructors come before handlers that the program has yet to register,
/// which may use the device. The main thread is the one that gets signals, and runs its destructors
/// in `exit` alone.
fn watch_main_thread() {
    type Register = unsafe extern "C" fn(extern "C" fn(*mut c_void), *mut c_void, *const c_void);
    extern "C" fn first(_: *mut c_void) {
        guest::undisturbed(watch_if_interrupted);
    }
    if thread::id().cast_unsigned() != std::process::id() {
        return;
    }
    // `build.rs` keeps this function from being linked.
    let address = Scope::GLOBAL.address_of(c"__cxa_thread_atexit_impl");
    // SAFETY: glibc gives the function these arguments. The destructor ignores its data, and the
    // last is an address in this library, which is never unloaded.
    unsafe {
        if let Some(register) = function_at::<Register>(address) {
            register(first, std::ptr::null_mut(), (&raw const STATUS).cast());
        }
    }
}

/// To be called within `exit`.
fn watch_if_interrupted() {
    if is_forked_child() {
        watch("another thread was using the GPU when this process was forked");
    } else if watchdog::is_in_signal_handler() {
        IS_HURRIED.store(true, SeqCst);
        watch("a signal handler called it while the GPU was being used");
    }
}

/// To be called when a device is initialised.
pub fn watch_exit() {
    extern "C" fn before_libgomp(status: c_int, _: *mut c_void) {
        guest::undisturbed(|| {
            STATUS.get_or_init(|| status);
            watch_if_interrupted();
            IS_HURRIED.fetch_or(status != 0, SeqCst);
            EXITING.store(true, SeqCst);
            yield_to_failure();
            watchdog::note_libgomp_is_due(true);
        });
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler ignores its data, and this library is never unloaded.
    REGISTERED.call_once(|| unsafe {
        on_exit(before_libgomp, std::ptr::null_mut());
    });
}

/// Has `handler` run at exit, before every handler that is registered so far. A child of `fork`
/// does not run it, and a panic in it ends only the handler.
pub fn at_exit(handler: fn()) {
    extern "C" fn call(_: c_int, handler: *mut c_void) {
        // SAFETY: `at_exit` boxed this very type, and the C library calls each handler once.
        let handler = *unsafe { Box::from_raw(handler.cast::<fn()>()) };
        if !is_forked_child() {
            // The panic has been printed, and nobody is left to tell.
            let _ = guest::undisturbed(|| std::panic::catch_unwind(handler));
        }
    }
    // SAFETY: `call` expects this box, and this library is never unloaded.
    unsafe { on_exit(call, Box::into_raw(Box::new(handler)).cast()) };
}

pub fn is_forked_child() -> bool {
    FORKED.load(Relaxed)
}

/// Whether this thread is running exit handlers on our behalf. If it is a worker, its queue will
/// never move again.
pub fn is_ending_here() -> bool {
    let ender = ENDER.load(Relaxed);
    ender != 0 && ender == thread::id()
}

pub fn is_exiting() -> bool {
    EXITING.load(SeqCst)
}

/// How long a queue that is being shut down may go without progress. `None` means for ever.
pub fn drain_limit() -> Option<Duration> {
    if ENDER.load(SeqCst) != 0 {
        Some(Duration::ZERO)
    } else {
        IS_HURRIED.load(SeqCst).then_some(DRAIN_LIMIT_ON_ERROR)
    }
}

/// Ends the process through its exit handlers, unless those are running already.
#[expect(
    clippy::exit,
    reason = "device code asked for it, or libgomp takes no error here"
)]
pub fn exit(status: i32, reason: Option<&dyn Display>) -> ! {
    let first = claim_the_end();
    if let Some(reason) = reason {
        stdio::flush_languages();
        stdio::flush();
        complain(reason);
    }
    if !first || is_exiting() {
        exit_now(status);
    }
    STATUS.get_or_init(|| status);
    watch("a thread that was using the GPU holds a lock that it needs");
    std::process::exit(status)
}

/// Flushes the program's output, and ends the process without its exit handlers.
pub fn exit_now(status: i32) -> ! {
    stdio::flush_everything();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

pub fn abort(failure: &Failure) -> ! {
    claim_the_end();
    stdio::flush_everything();
    complain(failure);
    std::process::abort()
}

/// A GPU or a stream has stopped. Exit handlers could wait for it for ever, so none are run.
/// `last_words` comes after the message.
pub fn after_failure(failure: &dyn Display, last_words: impl FnOnce()) -> ! {
    // This goes ahead even if an exit is under way, as that may be waiting for the GPU.
    ENDER.store(thread::id(), SeqCst);
    stdio::flush_everything();
    complain(failure);
    last_words();
    stop_in_debugger();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(1) }
}

/// A debugger stops at a signal even if that is ignored, and nothing else notices it. The thread
/// that launched the kernel is still waiting for it.
fn stop_in_debugger() {
    // SAFETY: the set is initialised before it is used. The process is about to end, so the
    // program has no more use for its own handler.
    unsafe {
        let mut trap = std::mem::zeroed();
        libc::sigemptyset(&raw mut trap);
        libc::sigaddset(&raw mut trap, libc::SIGTRAP);
        libc::signal(libc::SIGTRAP, libc::SIG_IGN);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const trap, std::ptr::null_mut());
        libc::raise(libc::SIGTRAP);
    }
}

/// Returns true the first time, and false if this thread comes again. Other threads stop here.
fn claim_the_end() -> bool {
    match ENDER.compare_exchange(0, thread::id(), SeqCst, SeqCst) {
        Ok(_) => true,
        Err(ender) if ender == thread::id() || is_forked_child() => false,
        Err(_) => loop {
            std::thread::sleep(Duration::MAX);
        },
    }
}

/// If another thread is reporting a failure, its status must be the one that counts. So it gets to
/// end the process, unless it stays blocked: from glibc 2.41 on, its `exit` waits for this one.
fn yield_to_failure() {
    const SECONDS: u32 = 9;
    let ender = ENDER.load(SeqCst);
    if ender == 0 || ender == thread::id() || is_forked_child() {
        return;
    }
    let mut blocked = 0;
    while blocked < SECONDS {
        std::thread::sleep(Duration::from_secs(1));
        blocked = match thread::activity(ender) {
            Some(Activity::Running | Activity::Waiting) => 0,
            Some(Activity::Blocked { .. }) | None => blocked + 1,
        };
    }
    exit_now(1)
}

/// Sees to it that the calling thread's exit ends. One that is cut short is never a success.
fn watch(cause: &'static str) {
    static IS_WATCHED: AtomicBool = AtomicBool::new(false);
    if IS_WATCHED.swap(true, SeqCst) {
        return;
    }
    let take_over = || ENDER.store(thread::id(), SeqCst);
    watchdog::watch(take_over, move || {
        let status = STATUS.get().copied();
        let failure = status.filter(|status| status % 256 != 0).unwrap_or(1);
        stdio::flush_everything();
        complain(format_args!(
            "exit cannot finish, since {cause}; skipping the remaining destructors, \
             and ending with status {failure}"
        ));
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(failure) }
    });
}
