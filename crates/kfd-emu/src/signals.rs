//! Standing in front of the program's signal handlers without its noticing.
//!
//! For an intercepted signal the kernel calls [`deliver`], while `sigaction` and `signal` go on
//! reading and writing the program's own choice, which is kept here.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

use libc::{SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, sigaction, siginfo_t};

use crate::exports::next;
use crate::{host_fault, report};

/// What the program wants done about one signal. Atomics, since handlers read and write it.
pub struct Disposition {
    intercepted: AtomicBool,
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
}

static DISPOSITIONS: [Disposition; 32] = [const {
    Disposition {
        intercepted: AtomicBool::new(false),
        handler: AtomicUsize::new(SIG_DFL),
        flags: AtomicI32::new(0),
        mask: AtomicU64::new(0),
    }
}; 32];

/// `sigset_t` as glibc lays it out. The kernel uses the first word only.
type SignalWords = [u64; 16];

impl Disposition {
    /// The program's action, as `sigaction` reports it.
    pub fn get(&self) -> sigaction {
        let mut action = action(self.handler.load(SeqCst), self.flags.load(SeqCst));
        let mut words: SignalWords = [0; 16];
        words[0] = self.mask.load(SeqCst);
        // SAFETY: a `sigset_t` is an array of integers.
        action.sa_mask = unsafe { mem::transmute::<SignalWords, libc::sigset_t>(words) };
        action
    }

    /// Makes `wanted` the program's action for `signal`.
    pub fn set(&self, signal: c_int, wanted: &sigaction) {
        // SAFETY: a `sigset_t` is an array of integers.
        let words = unsafe { mem::transmute::<libc::sigset_t, SignalWords>(wanted.sa_mask) };
        self.mask.store(words[0], SeqCst);
        self.flags.store(wanted.sa_flags, SeqCst);
        self.handler.store(wanted.sa_sigaction, SeqCst);

        // Our handler takes on the program's mask and flags, so the kernel applies them for us.
        // An ignored signal stays ignored, across `exec` too; but doorbells must always trap.
        let mut installed = *wanted;
        if wanted.sa_sigaction != SIG_IGN || signal == libc::SIGSEGV {
            installed.sa_sigaction = deliver as InfoHandler as usize;
            installed.sa_flags = wanted.sa_flags & !SA_RESETHAND | SA_SIGINFO;
        }
        kernel_action(signal, Some(&installed));
    }
}

/// An action with an empty mask.
pub fn action(handler: libc::sighandler_t, flags: c_int) -> sigaction {
    // SAFETY: all zeros is the default action with an empty mask.
    let mut action: sigaction = unsafe { mem::zeroed() };
    action.sa_sigaction = handler;
    action.sa_flags = flags;
    action
}

/// Starts to intercept `signal`, a standard signal that kills by default.
pub fn intercept(signal: c_int) {
    if let Some(disposition) = disposition(signal)
        && !disposition.intercepted.load(SeqCst)
    {
        disposition.set(signal, &kernel_action(signal, None));
        disposition.intercepted.store(true, SeqCst);
    }
}

/// The program's disposition for `signal`, if it is kept here and not in the kernel.
pub fn intercepted(signal: c_int) -> Option<&'static Disposition> {
    disposition(signal).filter(|disposition| disposition.intercepted.load(SeqCst))
}

fn disposition(signal: c_int) -> Option<&'static Disposition> {
    DISPOSITIONS.get(usize::try_from(signal).ok()?)
}

/// Returns the action that is really installed, after replacing it with `new` if given.
fn kernel_action(signal: c_int, new: Option<&sigaction>) -> sigaction {
    let mut old = action(SIG_DFL, 0);
    // SAFETY: the pointers are valid or null, and a new handler is ours or the program's.
    unsafe { next::sigaction()(signal, new.map_or(ptr::null(), ptr::from_ref), &raw mut old) };
    old
}

type InfoHandler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);

/// The program's handler may jump or throw out of this frame, so it owns nothing.
///
/// # Safety
/// Only the kernel calls this, as a handler that was installed with `SA_SIGINFO`.
unsafe extern "C-unwind" fn deliver(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: under `SA_SIGINFO` the pointers lead to this signal's details and context, which lie
    // in this thread's signal frame until we return.
    if signal == libc::SIGSEGV && unsafe { host_fault::resolve(&*info, &mut *context.cast()) } {
        return;
    }
    let Some(disposition) = disposition(signal) else {
        return;
    };
    // SAFETY: `info` lies in this thread's signal frame.
    let sent_by_a_process = unsafe { (*info).si_code } <= 0;
    match disposition.handler.load(SeqCst) {
        // A fault cannot be ignored.
        SIG_IGN if sent_by_a_process => {}
        SIG_DFL | SIG_IGN => {
            report::write();
            kernel_action(signal, Some(&action(SIG_DFL, 0)));
            // SAFETY: raising a signal has no precondition. It arrives once this handler returns.
            unsafe { libc::raise(signal) };
        }
        handler => {
            if disposition.flags.load(SeqCst) & SA_RESETHAND != 0 {
                disposition.handler.store(SIG_DFL, SeqCst);
            }
            // SAFETY: the program registered this function. The kernel too passes all three
            // arguments to either kind of handler.
            unsafe { mem::transmute::<usize, InfoHandler>(handler)(signal, info, context) };
            if signal == libc::SIGABRT {
                // `abort` now restores the default action behind our back and raises again.
                report::write();
            }
        }
    }
}
