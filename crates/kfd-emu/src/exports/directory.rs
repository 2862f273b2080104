//! Listing the topology's `nodes` directory, which is how ROCr counts the GPUs.
//!
//! A listing borrows a real stream, so that the functions that we do not replace can take it too.

use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

use libc::{DIR, dirent, dirent64};

use super::{bytes, next};
use crate::config::Config;
use crate::os::Errno;
use crate::topology;

struct Listing {
    stream: AtomicPtr<DIR>,
    /// Where the entry last returned lies.
    entry: AtomicPtr<dirent64>,
    next_node: AtomicUsize,
}

static LISTINGS: [Listing; 4] = [const {
    Listing {
        stream: AtomicPtr::new(ptr::null_mut()),
        entry: AtomicPtr::new(ptr::null_mut()),
        next_node: AtomicUsize::new(0),
    }
}; 4];

impl Listing {
    fn of(stream: *mut DIR) -> Option<&'static Self> {
        let is_it = |listing: &&Self| !stream.is_null() && listing.stream.load(SeqCst) == stream;
        LISTINGS.iter().find(is_it)
    }

    fn claim(&self, stream: *mut DIR) -> bool {
        let free = ptr::null_mut();
        let claimed = self
            .stream
            .compare_exchange(free, stream, SeqCst, SeqCst)
            .is_ok();
        if claimed {
            self.next_node.store(0, SeqCst);
        }
        claimed
    }

    fn read(&self) -> *mut dirent64 {
        let node = self.next_node.fetch_add(1, SeqCst);
        if node >= topology::node_count(Config::get()) {
            return ptr::null_mut();
        }
        // SAFETY: an entry is plain integers.
        let mut entry: dirent64 = unsafe { mem::zeroed() };
        entry.d_ino = node as u64 + 1;
        entry.d_type = libc::DT_DIR;
        for (character, digit) in entry.d_name.iter_mut().zip(node.to_string().bytes()) {
            *character = digit.cast_signed();
        }
        let entry = Box::into_raw(Box::new(entry));
        self.replace_entry(entry);
        entry
    }

    fn replace_entry(&self, entry: *mut dirent64) {
        let previous = self.entry.swap(entry, SeqCst);
        if !previous.is_null() {
            // SAFETY: it came from a box, and an entry is valid only until the next call.
            drop(unsafe { Box::from_raw(previous) });
        }
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: the caller's argument is used as the C library would use it, and the stream that
    // is closed was opened here.
    unsafe {
        let name = bytes(path).strip_prefix(topology::ROOT.as_bytes());
        if !matches!(name, Some(b"nodes" | b"nodes/")) {
            return next::opendir()(path);
        }
        let stream = next::opendir()(c"/".as_ptr());
        if stream.is_null() || LISTINGS.iter().any(|listing| listing.claim(stream)) {
            return stream;
        }
        next::closedir()(stream);
    }
    Errno(libc::EMFILE).set();
    ptr::null_mut()
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn readdir(stream: *mut DIR) -> *mut dirent {
    match Listing::of(stream) {
        // The two kinds of entry are the same on a 64-bit system.
        Some(listing) => listing.read().cast(),
        // SAFETY: the call is passed on unchanged.
        None => unsafe { next::readdir()(stream) },
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn readdir64(stream: *mut DIR) -> *mut dirent64 {
    match Listing::of(stream) {
        Some(listing) => listing.read(),
        // SAFETY: the call is passed on unchanged.
        None => unsafe { next::readdir64()(stream) },
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn closedir(stream: *mut DIR) -> c_int {
    if let Some(listing) = Listing::of(stream) {
        listing.replace_entry(ptr::null_mut());
        listing.stream.store(ptr::null_mut(), SeqCst);
    }
    // SAFETY: the call is passed on unchanged.
    unsafe { next::closedir()(stream) }
}
