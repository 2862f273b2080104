//! The C functions that this library defines. All but those in `queries` and `checker` replace one
//! of the C library's or libdrm's, and pass on every call that is not about the emulated GPUs.
//!
//! `open` and `ioctl` are variadic in C. On x86-64 their last argument arrives in a register
//! either way, so they are defined here with a fixed list.

#![allow(unsafe_code)]

mod checker;
mod directory;
mod drm;
mod files;
pub mod next;
mod output;
mod process;
mod queries;

use std::ffi::{CStr, c_char, c_int};

use crate::os::Errno;

/// Turns a result into C's convention: -1 with `errno` set.
fn or_minus_one(result: Result<c_int, Errno>) -> c_int {
    result.unwrap_or_else(|errno| {
        errno.set();
        -1
    })
}

/// The bytes of a C string. A null pointer gives none, and is left to the real function to refuse.
///
/// # Safety
/// `text` is null, or a C string that lasts for `'a`.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    match text.is_null() {
        true => &[],
        // SAFETY: it is not null, so it is a C string that lasts for `'a`.
        false => unsafe { CStr::from_ptr(text) }.to_bytes(),
    }
}
