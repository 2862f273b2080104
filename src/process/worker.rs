//! Our own threads.

use std::sync::atomic::{AtomicUsize, Ordering::Acquire};
use std::thread::{self, Builder};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::process::boundary;

/// Starts a thread whose failure ends the process, since others would wait for it for ever.
pub fn spawn(name: &str, work: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let builder = Builder::new()
        .name(name.to_owned())
        .stack_size(c_stack_size());
    builder
        .spawn(|| boundary::or_exit(work))
        .map(drop)
        .map_err(Error::NoThread)
}

/// Waits until other threads have brought `unfinished` down to zero, or have failed to lower it
/// for as long as `limit` allows. That is asked anew each time, and `None` means for ever.
pub fn await_zero(unfinished: &AtomicUsize, limit: impl Fn() -> Option<Duration>) {
    let (mut fewest, mut since) = (usize::MAX, Instant::now());
    loop {
        let left = unfinished.load(Acquire);
        if left < fewest {
            (fewest, since) = (left, Instant::now());
        }
        if left == 0 || limit().is_some_and(|limit| since.elapsed() >= limit) {
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// Reverse offload and exit handlers run the program's code here, so it gets the stack that a C
/// thread would.
#[allow(unsafe_code)]
fn c_stack_size() -> usize {
    let (mut attributes, mut size) = (std::mem::MaybeUninit::uninit(), 8 << 20);
    // SAFETY: the attributes are used only between their initialisation and their destruction.
    unsafe {
        if libc::pthread_attr_init(attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstacksize(attributes.as_ptr(), &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    size
}
