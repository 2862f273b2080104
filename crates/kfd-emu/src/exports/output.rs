//! Output, whose buffers a checker is shown first.
//!
//! The kernel raises no signal on a page that the checker has protected. The call would just fail.

use std::ffi::{c_int, c_void};
use std::slice;

use libc::{FILE, iovec, off_t};

use super::next;
use crate::check::{is_guarding, show_buffer};

macro_rules! passed_on {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty $show:block)*) => {$(
        /// # Safety
        /// As for the C library's function.
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> $result {
            if is_guarding() $show
            // SAFETY: the C library gets the caller's arguments as they are.
            unsafe { next::$name()($($argument),*) }
        }
    )*};
}

passed_on! {
    write(file: c_int, buffer: *const c_void, size: usize) -> isize {
        show_buffer(buffer, size);
    }
    pwrite(file: c_int, buffer: *const c_void, size: usize, offset: off_t) -> isize {
        show_buffer(buffer, size);
    }
    pwrite64(file: c_int, buffer: *const c_void, size: usize, offset: off_t) -> isize {
        show_buffer(buffer, size);
    }
    fwrite(buffer: *const c_void, size: usize, count: usize, stream: *mut FILE) -> usize {
        show_buffer(buffer, size.saturating_mul(count));
    }
    writev(file: c_int, pieces: *const iovec, count: c_int) -> isize {
        if let Ok(count @ 1..) = usize::try_from(count) {
            // SAFETY: the caller gives an array of that many pieces.
            for piece in unsafe { slice::from_raw_parts(pieces, count) } {
                show_buffer(piece.iov_base, piece.iov_len);
            }
        }
    }
}
