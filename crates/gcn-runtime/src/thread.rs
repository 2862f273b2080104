//! The one way to start a thread.
//!
//! These are the C library's threads, not Rust's. They get the stack that `ulimit -s` asks for,
//! which matters because the program's own code runs on them. And they start without the dynamic
//! loader's lock, which a thread that is stuck in `dlopen` may hold.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};
use std::{fs, io, ptr};

thread_local!(static IS_OURS: Cell<bool> = const { Cell::new(false) });

/// A running thread. Dropping the handle lets it run on by itself.
pub struct Thread {
    /// `None` once it has been joined.
    handle: Option<libc::pthread_t>,
    id: Arc<OnceLock<i32>>,
}

type Task<F> = (&'static CStr, Arc<OnceLock<i32>>, F);

/// Starts `work`. A panic in it aborts the process, since others may be waiting for it.
pub fn spawn<F: FnOnce() + Send + 'static>(name: &'static CStr, work: F) -> io::Result<Thread> {
    extern "C" fn start<F: FnOnce()>(task: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` boxed this very type, and gave the box to this thread alone.
        let (name, own_id, work) = *unsafe { Box::from_raw(task.cast::<Task<F>>()) };
        own_id.get_or_init(id);
        IS_OURS.set(true);
        // SAFETY: the name is a C string, and this thread is alive.
        unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
        work();
        ptr::null_mut()
    }
    let (id, mut thread) = (Arc::default(), 0);
    let task: *mut Task<F> = Box::into_raw(Box::new((name, Arc::clone(&id), work)));
    // SAFETY: `start` expects this box, whose contents are `Send` and borrow nothing.
    match unsafe { libc::pthread_create(&raw mut thread, ptr::null(), start::<F>, task.cast()) } {
        0 => Ok(Thread {
            handle: Some(thread),
            id,
        }),
        code => {
            // SAFETY: no thread was made, so the box is still ours.
            drop(unsafe { Box::from_raw(task) });
            Err(io::Error::from_raw_os_error(code))
        }
    }
}

impl Thread {
    /// The kernel's number for the thread, once it has started.
    pub fn id(&self) -> Option<i32> {
        self.id.get().copied()
    }

    /// Waits for the thread's end, and returns whether that came within `limit`.
    pub fn join_within(&mut self, limit: Duration) -> bool {
        let Some(handle) = self.handle else {
            return true;
        };
        let deadline = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + limit;
        let deadline = libc::timespec {
            tv_sec: deadline.as_secs().cast_signed(),
            tv_nsec: deadline.subsec_nanos().into(),
        };
        // SAFETY: only this handle joins or detaches the thread, and it has done neither.
        let code = unsafe { libc::pthread_timedjoin_np(handle, ptr::null_mut(), &deadline) };
        if code == 0 {
            self.handle = None;
        }
        code == 0
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if let Some(handle) = self.handle {
            // SAFETY: only this handle joins or detaches the thread, and it has done neither.
            unsafe { libc::pthread_detach(handle) };
        }
    }
}

/// The kernel's number for the calling thread.
pub fn id() -> i32 {
    // SAFETY: `gettid` has no preconditions. The C library's wrapper would need glibc 2.30.
    let id = unsafe { libc::syscall(libc::SYS_gettid) };
    id.try_into().unwrap_or(-1)
}

/// Whether [`spawn`] started the calling thread.
pub fn is_ours() -> bool {
    IS_OURS.get()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Running,
    /// Waits with no time limit for the word at `address` to change from `value`, as for a lock.
    Blocked {
        address: usize,
        value: u32,
    },
    /// Is in some other system call.
    Waiting,
}

/// What a thread of this process is doing. `None` if it has ended, or `/proc` does not say.
pub fn activity(id: i32) -> Option<Activity> {
    let text = fs::read_to_string(format!("/proc/self/task/{id}/syscall")).ok()?;
    let mut words = text.split_whitespace();
    let Ok(call) = words.next()?.parse::<libc::c_long>() else {
        return Some(Activity::Running);
    };
    let number = |word: &str| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    #[expect(clippy::cast_possible_truncation, reason = "the argument is an int")]
    let int = |register: usize| register as u32;
    let is_wait = |operation| {
        let command = int(operation).cast_signed() & libc::FUTEX_CMD_MASK;
        call == libc::SYS_futex && matches!(command, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET)
    };
    Some(match Vec::from_iter(words.map_while(number))[..] {
        [address, operation, value, 0, ..] if is_wait(operation) => Activity::Blocked {
            address,
            value: int(value),
        },
        _ => Activity::Waiting,
    })
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_thread_is_named_and_can_be_given_up_on() {
        let (release, gate) = mpsc::channel();
        let (report, name) = mpsc::channel();
        let stuck = spawn(c"stuck", move || {
            gate.recv().unwrap();
            let name = std::fs::read_to_string("/proc/thread-self/comm");
            report.send(name.unwrap()).unwrap();
        });
        assert!(!stuck.unwrap().join_within(Duration::from_millis(1)));
        release.send(()).unwrap();
        assert_eq!(name.recv().unwrap(), "stuck\n");
        let mut brief = spawn(c"brief", || ()).unwrap();
        assert!(brief.join_within(Duration::from_secs(600)));
    }
}
