//! Output through the C library.
//!
//! Rust's own buffer is not C's: it would overtake the program's earlier `printf`, and it panics
//! when a write fails.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr;
use std::time::Duration;

use crate::thread;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
}

/// Appends to the program's standard output.
pub fn write(text: &[u8]) {
    // SAFETY: the slice is readable, and the C library locks the stream.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}

pub fn flush() {
    // SAFETY: the C library locks the stream.
    unsafe { libc::fflush(stdout) };
}

/// Prints `program: text` on standard error, in one piece.
pub fn complain(program: &str, text: impl std::fmt::Display) {
    let line = format!("{program}: {text}\n");
    // SAFETY: the string is readable, and the C library locks the stream.
    unsafe {
        libc::fwrite(line.as_ptr().cast(), 1, line.len(), stderr);
        libc::fflush(stderr);
    }
}

/// Formats as C's `%f` does.
pub(crate) fn format_double(value: f64) -> Vec<u8> {
    // The largest double has 309 digits before the point.
    let mut text = vec![0; 384];
    // SAFETY: the buffer has the stated size, and the argument matches the format.
    let length =
        unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), c"%f".as_ptr(), value) };
    text.truncate(length.try_into().unwrap_or(0));
    text
}

/// Writes out C's streams, Fortran's units and `std::cout`, before an end that will not do so.
///
/// A stuck thread may hold any of them, so the work is done on another thread and given up after
/// a moment.
pub fn flush_everything() {
    const LIMIT: Duration = Duration::from_secs(3);
    type Routine = Option<unsafe extern "C" fn(usize)>;

    // SAFETY: both routines take one pointer; to Fortran's, null means every unit.
    let flushers = unsafe {
        let find = |name: &CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        let routine = |name| std::mem::transmute::<*mut c_void, Routine>(find(name));
        // An `ostream` that was never constructed has no table of virtual functions yet.
        let cout =
            Some(find(c"_ZSt4cout")).filter(|cout| !cout.is_null() && *cout.cast::<usize>() != 0);
        [
            routine(c"_ZNSo5flushEv").zip(cout.map(<*mut c_void>::expose_provenance)),
            routine(c"_gfortran_flush_i4").zip(Some(0)),
        ]
    };
    let flush_all = move || {
        flush();
        // SAFETY: each routine has the argument that was paired with it above.
        unsafe {
            for (flush, stream) in flushers.into_iter().flatten() {
                flush(stream);
            }
            libc::fflush(ptr::null_mut());
        }
    };
    match thread::spawn(c"gcn-flush", flush_all) {
        Ok(thread) => _ = thread.join_within(LIMIT),
        Err(_) => flush(),
    }
}
