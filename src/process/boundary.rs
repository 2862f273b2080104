//! Turns errors and panics into what libgomp understands.
//!
//! libgomp often holds a device lock while it calls us, and its exit handler wants that lock. So
//! wherever the interface has a failure value we return it, and libgomp unlocks before it exits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::guest::undisturbed;
use super::{exit, watchdog};
use crate::complain;
use crate::error::{Error, Result};

/// After a panic, our state may be inconsistent.
static PANICKED: AtomicBool = AtomicBool::new(false);

/// Gives the lines that say what fills the device with an ordinal.
type DataLister = fn(usize) -> Option<Vec<String>>;

static DATA_LISTER: OnceLock<DataLister> = OnceLock::new();

pub fn list_data_with(lister: DataLister) {
    DATA_LISTER.get_or_init(|| lister);
}

fn with_data_listed(error: Error) -> Error {
    let Error::Runtime(cause) = error else {
        return error;
    };
    let list = |device| DATA_LISTER.get()?(device);
    match cause.full_device().and_then(list) {
        Some(data) => Error::DeviceFull { cause, data },
        None => Error::Runtime(cause),
    }
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // A child of `fork` inherits our locks but not our threads, so it stops before taking any.
    if exit::is_forked_child() {
        return Err(Error::Forked);
    }
    if PANICKED.load(Relaxed) {
        return Err(Error::Panicked);
    }
    catch_unwind(AssertUnwindSafe(|| work().map_err(with_data_listed))).unwrap_or_else(|_| {
        PANICKED.store(true, Relaxed);
        Err(Error::Panicked)
    })
}

/// Does `work`. If that fails, says why and returns `failure`.
pub fn report_or<T>(failure: T, work: impl FnOnce() -> Result<T>) -> T {
    let report = |error| {
        match error {
            // From a device constructor or destructor, under libgomp's lock.
            Error::Exit(status) => exit::exit_now(status.into()),
            Error::Abort(failure) => exit::abort(&failure),
            error => complain(error),
        }
        failure
    };
    undisturbed(|| guarded(work).unwrap_or_else(report))
}

/// Does `work`, and returns whether it succeeded.
pub fn report(work: impl FnOnce() -> Result<()>) -> bool {
    report_or(false, || work().map(|()| true))
}

/// As [`report`], for giving things up. A child of `fork` owns none of them, and does nothing.
pub fn release(work: impl FnOnce() -> Result<()>) -> bool {
    match (exit::is_forked_child(), exit::is_exiting()) {
        (true, _) => true,
        (false, true) => watchdog::releasing(|| report(work)),
        (false, false) => report(work),
    }
}

/// Does `work`, or ends the process. For calls that have no failure value.
/// libgomp's device lock must not be held.
pub fn or_exit<T>(work: impl FnOnce() -> Result<T>) -> T {
    let end = |error| match error {
        Error::Exit(status) => exit::exit(status.into(), None),
        Error::Abort(failure) => exit::abort(&failure),
        error => exit::exit(1, Some(&error)),
    };
    undisturbed(|| guarded(work).unwrap_or_else(end))
}

/// As [`or_exit`], for our own threads. An error runs no exit handler: libgomp's would take the
/// queues away, and the program's next wait would return with its work undone.
pub fn on_worker(work: impl FnOnce() -> Result<()>) {
    or_exit(|| match guarded(work) {
        Err(error) if !matches!(error, Error::Exit(_) | Error::Abort(_)) => {
            exit::after_failure(&error, || ())
        }
        result => result,
    });
}

/// As [`or_exit`], for calls that may be made under libgomp's device lock.
pub fn or_exit_now(work: impl FnOnce() -> Result<()>) {
    if !report(work) {
        undisturbed(|| exit::exit_now(1));
    }
}
