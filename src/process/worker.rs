//! Threads that do the program's work.

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Acquire};
use std::time::{Duration, Instant};

use gcn_runtime::thread;

use super::boundary;
use crate::error::{Error, Result};

/// Starts a thread whose failure ends the process, since others would wait for it for ever.
pub fn spawn(
    name: &'static CStr,
    work: impl FnOnce() -> Result<()> + Send + 'static,
) -> Result<()> {
    thread::spawn(name, || boundary::on_worker(work))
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
        std::thread::sleep(Duration::from_millis(1));
    }
}
