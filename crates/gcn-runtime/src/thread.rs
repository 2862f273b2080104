//! The one way to start a thread.
//!
//! These are the C library's threads, not Rust's. They get the stack that `ulimit -s` asks for,
//! which matters because the program's own code runs on them. And they start without the dynamic
//! loader's lock, which a thread that is stuck in `dlopen` may hold.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::time::{Duration, SystemTime};
use std::{io, ptr};

/// A running thread. Dropping the handle lets it run on by itself.
pub struct Thread(libc::pthread_t);

/// Starts `work`. A panic in it aborts the process, since others may be waiting for it.
pub fn spawn<F: FnOnce() + Send + 'static>(name: &'static CStr, work: F) -> io::Result<Thread> {
    extern "C" fn start<F: FnOnce()>(task: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` boxed this very type, and gave the box to this thread alone.
        let (name, work) = *unsafe { Box::from_raw(task.cast::<(&CStr, F)>()) };
        // SAFETY: the name is a C string, and this thread is alive.
        unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
        work();
        ptr::null_mut()
    }
    let (task, mut thread) = (Box::into_raw(Box::new((name, work))), 0);
    // SAFETY: `start` expects this box, whose contents are `Send` and borrow nothing.
    match unsafe { libc::pthread_create(&raw mut thread, ptr::null(), start::<F>, task.cast()) } {
        0 => Ok(Thread(thread)),
        code => {
            // SAFETY: no thread was made, so the box is still ours.
            drop(unsafe { Box::from_raw(task) });
            Err(io::Error::from_raw_os_error(code))
        }
    }
}

impl Thread {
    /// Waits for the thread's end, and returns whether that came within `limit`.
    pub fn join_within(self, limit: Duration) -> bool {
        let deadline = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + limit;
        let deadline = libc::timespec {
            tv_sec: deadline.as_secs().cast_signed(),
            tv_nsec: deadline.subsec_nanos().into(),
        };
        // SAFETY: only this handle joins or detaches the thread, and it has done neither.
        let code = unsafe { libc::pthread_timedjoin_np(self.0, ptr::null_mut(), &deadline) };
        if code == 0 {
            std::mem::forget(self);
        }
        code == 0
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        // SAFETY: only this handle joins or detaches the thread, and a joined one is forgotten.
        unsafe { libc::pthread_detach(self.0) };
    }
}

/// The kernel's number for the calling thread.
pub fn id() -> i32 {
    // SAFETY: `gettid` has no preconditions. The C library's wrapper would need glibc 2.30.
    let id = unsafe { libc::syscall(libc::SYS_gettid) };
    id.try_into().unwrap_or(-1)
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
        let brief = spawn(c"brief", || ()).unwrap();
        assert!(brief.join_within(Duration::from_secs(600)));
    }
}
