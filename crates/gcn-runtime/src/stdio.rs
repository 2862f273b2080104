//! Output through the C library.
//!
//! Rust's own buffer is not C's: it would overtake the program's earlier `printf`, and it panics
//! when a write fails.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr;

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
/// a moment. That is a bare thread, since Rust's take the loader's lock when they start.
pub fn flush_everything() {
    /// A library's flush routine and its one argument.
    type Flusher = Option<(unsafe extern "C" fn(*mut c_void), *mut c_void)>;

    extern "C" fn flush_all(flushers: *mut c_void) -> *mut c_void {
        // SAFETY: the list is the one that is leaked below, and each routine has its argument.
        unsafe {
            libc::fflush(stdout);
            for (flush, stream) in flushers.cast::<[Flusher; 2]>().read().into_iter().flatten() {
                flush(stream);
            }
            libc::fflush(ptr::null_mut());
        }
        ptr::null_mut()
    }

    // SAFETY: both routines take one pointer; to Fortran's, null means every unit. The thread is
    // joined only if it was created.
    unsafe {
        let find = |name: &CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        let routine = |name| {
            std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn(*mut c_void)>>(find(
                name,
            ))
        };
        // An `ostream` that was never constructed has no table of virtual functions yet.
        let cout =
            Some(find(c"_ZSt4cout")).filter(|cout| !cout.is_null() && *cout.cast::<usize>() != 0);
        let flushers: [Flusher; 2] = [
            routine(c"_ZNSo5flushEv").zip(cout),
            routine(c"_gfortran_flush_i4").zip(Some(ptr::null_mut())),
        ];
        let (flushers, mut thread) = (Box::into_raw(Box::new(flushers)).cast(), 0);
        if libc::pthread_create(&raw mut thread, ptr::null(), flush_all, flushers) == 0 {
            let mut deadline: libc::timespec = std::mem::zeroed();
            libc::clock_gettime(libc::CLOCK_REALTIME, &raw mut deadline);
            deadline.tv_sec += 3;
            libc::pthread_timedjoin_np(thread, ptr::null_mut(), &raw const deadline);
        } else {
            flush();
        }
    }
}
