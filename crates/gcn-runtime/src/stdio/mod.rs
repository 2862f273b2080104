//! Output through the C library.
//!
//! Rust's own buffer is not C's: it would overtake the program's earlier `printf`, and it panics
//! when a write fails.

#![allow(unsafe_code)]

mod languages;
mod standard;

use std::cell::Cell;
use std::ptr;
use std::time::Duration;

pub use languages::{find_languages, flush_cout};
pub use standard::{Standard, sparing_closed};

use crate::thread;

thread_local! {
    /// Whether this thread has written since it last flushed.
    static IS_WRITING: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
}

/// Appends to the program's standard output, after what it has printed in any language.
pub fn write(text: &[u8]) {
    if !IS_WRITING.replace(true) {
        flush_languages();
    }
    // SAFETY: the slice is readable, and the C library locks the stream.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}

/// Writes out what Fortran and C++ hold for standard output.
pub fn flush_languages() {
    languages::find_new_languages();
    // Fortran flushes C's stream before each statement, so its own text is the older.
    languages::flush_output_unit();
    // While one of our threads is here, the program's may well be writing to the stream.
    if !thread::is_ours() {
        flush_cout();
    }
}

/// Whether a write to standard output has failed.
pub fn has_lost_output() -> bool {
    // SAFETY: the C library locks the stream.
    unsafe { libc::ferror(stdout) != 0 }
}

pub fn flush() {
    IS_WRITING.set(false);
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
/// A stuck thread may hold any of them, so the work is done on other threads, and given up after a
/// moment.
pub fn flush_everything() {
    const LIMIT: Duration = Duration::from_secs(3);
    fn flush_streams() {
        flush_cout();
        flush();
        // SAFETY: null means every stream, and the C library locks each.
        unsafe { libc::fflush(ptr::null_mut()) };
    }
    languages::find_new_languages();
    for work in [languages::flush_all_units, flush_streams] {
        match thread::spawn(c"gcn-flush", work) {
            Ok(mut thread) => _ = thread.join_within(LIMIT),
            Err(_) => flush(),
        }
    }
}
