//! Ends an exit that waits for a lock which will never be released.
//!
//! libgomp's exit handler and the destructor of each offload image take a device's lock, and the
//! C library takes the dynamic loader's. The holder may be the thread that a signal has
//! interrupted, one that waits for the kernel that called `exit`, or one that `fork` left behind.
//!
//! The program's handlers run in between, and may take as long as they like. So the watchdog goes
//! by what the exiting thread waits for, not by the clock alone.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::File;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use gcn_runtime::thread::{self, Activity};

use crate::{NAME, loader, settings, unwind};

/// How long one lock may be waited for.
const LIMIT: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// How many calls are giving things up.
static RELEASING: AtomicUsize = AtomicUsize::new(0);
/// Whether the exit is between our handler before libgomp's and our handler after it.
static LIBGOMP_IS_DUE: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn __cxa_finalize(library: *mut c_void);
}

pub fn is_in_signal_handler() -> bool {
    let mut found = false;
    unwind::walk(|caller| {
        found |= caller.is_interrupted;
        ControlFlow::Continue(())
    });
    found
}

/// Does `work`, in which any lock is ours or ROCr's, and none the program's.
pub fn releasing<T>(work: impl FnOnce() -> T) -> T {
    RELEASING.fetch_add(1, SeqCst);
    let result = work();
    RELEASING.fetch_sub(1, SeqCst);
    result
}

pub fn note_libgomp_is_due(is_due: bool) {
    LIBGOMP_IS_DUE.store(is_due, SeqCst);
}

/// Watches the calling thread, which is in `exit`. If that gets stuck, the `atexit` handlers that
/// remain are run on other threads, which first call `take_over`. Then `give_up` is called.
pub fn watch(take_over: fn(), give_up: impl FnOnce() + Send + 'static) {
    let exiting = thread::id();
    // Without a watchdog we are no worse off.
    let _ = thread::spawn(c"gcn-watchdog", move || {
        let mut outcome = wait_for(|pause| {
            std::thread::sleep(pause);
            Some(exiting)
        });
        while outcome == Outcome::Blocked {
            let finish = move || {
                take_over();
                // SAFETY: a null library means every handler. The C library strikes each off its
                // list before calling it, so none runs twice, and the stuck one is passed over.
                unsafe { __cxa_finalize(ptr::null_mut()) };
            };
            let Ok(mut successor) = thread::spawn(c"gcn-exit", finish) else {
                break;
            };
            // Its next stop must not be taken for the call that its predecessor is stuck in.
            RELEASING.store(0, SeqCst);
            outcome = wait_for(|pause| {
                (!successor.join_within(pause)).then(|| successor.id().unwrap_or(0))
            });
        }
        give_up();
    });
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Ended,
    Blocked,
    Spinning,
}

/// `pause` lets some time pass, and then gives the id of the thread, unless that has ended.
fn wait_for(mut pause: impl FnMut(Duration) -> Option<i32>) -> Outcome {
    let (mut last, mut since) = (None, Instant::now());
    while let Some(id) = pause(LOOK_EVERY) {
        let activity = thread::activity(id);
        if activity != last {
            (last, since) = (activity, Instant::now());
        }
        match activity {
            _ if since.elapsed() < LIMIT => {}
            Some(Activity::Blocked { address, value })
                if RELEASING.load(SeqCst) > 0
                    || loader::owns(address)
                    || is_device_lock(address, value) =>
            {
                return Outcome::Blocked;
            }
            // Nothing shows where a running thread is, so this is as near as we can tell.
            Some(Activity::Running)
                if settings::get().libgomp_spins && LIBGOMP_IS_DUE.load(SeqCst) =>
            {
                return Outcome::Spinning;
            }
            _ => {}
        }
    }
    Outcome::Ended
}

/// The program's OpenMP locks are of the same kind as a device's. But those lie in libgomp's record
/// of the device, which starts with the name that we gave it.
fn is_device_lock(address: usize, value: u32) -> bool {
    const CONTENDED: u32 = u32::MAX;
    const RECORD_SIZE: usize = 640;
    const WORD: usize = size_of::<usize>();
    let is_name = |memory: &File, place: usize| {
        let mut word = [0; WORD];
        memory.read_exact_at(&mut word, place as u64).is_ok()
            && usize::from_ne_bytes(word) == NAME.as_ptr().addr()
    };
    let mut before = (address.saturating_sub(RECORD_SIZE) / WORD * WORD..address).step_by(WORD);
    value == CONTENDED
        && File::open("/proc/self/mem").is_ok_and(|memory| before.any(|at| is_name(&memory, at)))
}
