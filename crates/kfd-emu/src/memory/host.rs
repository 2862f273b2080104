//! Finding out, without a crash, whether the program's own pages can be accessed.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;

use super::PageFault;
use crate::os::{Errno, PAGE, to_usize};

/// Faults in whole pages for writing, as pinning does. So read-only pages are refused.
pub fn pin(address: u64, length: u64) -> Result<(), Errno> {
    match accessible(address, length, true) {
        Ok(reached) if reached == length => Ok(()),
        _ => Err(Errno::BAD_ADDRESS),
    }
}

/// Whether all the pages are mapped, with whatever protection.
pub fn is_mapped(address: u64, length: u64) -> bool {
    // SAFETY: an asynchronous `msync` only checks the range.
    unsafe { libc::msync(pointer(address), to_usize(length), libc::MS_ASYNC) == 0 }
}

/// How many of the `length` bytes at `address` can be accessed now: at least one, or a fault.
pub fn accessible(address: u64, length: u64, write: bool) -> Result<u64, PageFault> {
    let first_page = address & !(PAGE - 1);
    let end = address.saturating_add(length);
    if end - first_page > PAGE && populate(first_page, end - first_page, write) {
        return Ok(length);
    }
    let mut pages = (first_page..end).step_by(to_usize(PAGE));
    match pages.find(|&page| !probe(page, write)) {
        None => Ok(length),
        Some(page) if page > first_page => Ok(page - address),
        Some(page) if write && probe(page, false) => Err(PageFault::read_only(address)),
        Some(_) => Err(PageFault::not_present(address)),
    }
}

/// Checks many pages in one call. It does not say which failed, and needs Linux 5.14.
fn populate(address: u64, length: u64, write: bool) -> bool {
    let advice = match write {
        true => libc::MADV_POPULATE_WRITE,
        false => libc::MADV_POPULATE_READ,
    };
    // SAFETY: this advice changes neither contents nor protection.
    unsafe { libc::madvise(pointer(address), to_usize(length), advice) == 0 }
}

/// Has the kernel touch a page's first word, which gives an error where we would get a signal.
fn probe(page: u64, write: bool) -> bool {
    let mut unused = 0_u32;
    let (page, unused) = (pointer(page), (&raw mut unused).cast::<c_void>());
    let or_with_zero = libc::FUTEX_OP(libc::FUTEX_OP_OR, 0, libc::FUTEX_OP_CMP_LT, 0);
    let (operation, first, second, argument) = match write {
        true => (libc::FUTEX_WAKE_OP, unused, page, or_with_zero),
        false => (libc::FUTEX_CMP_REQUEUE, page, unused, 0),
    };
    let operation = operation | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: neither operation changes the word's value. At worst a thread that waits on the
    // word wakes for no reason, which users of futexes must expect.
    let result = unsafe {
        libc::syscall(
            libc::SYS_futex,
            first,
            operation,
            0,
            0_u64,
            second,
            argument,
        )
    };
    result >= 0 || Errno::last() != Errno::BAD_ADDRESS
}

fn pointer(address: u64) -> *mut c_void {
    ptr::with_exposed_provenance_mut(to_usize(address))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::Mapping;

    #[test]
    fn protection_decides_how_far_an_access_reaches() {
        let mapping = Mapping::anonymous(3 * PAGE).unwrap();
        let start = mapping.address() as u64;
        let (read_only, forbidden) = (start + PAGE, start + 2 * PAGE);
        // SAFETY: the pages belong to this test, which does not dereference them.
        unsafe {
            libc::mprotect(pointer(read_only), to_usize(PAGE), libc::PROT_READ);
            libc::mprotect(pointer(forbidden), to_usize(PAGE), libc::PROT_NONE);
        }
        assert_eq!(accessible(start + 1, 3 * PAGE - 1, true), Ok(PAGE - 1));
        assert_eq!(accessible(start, 3 * PAGE, false), Ok(2 * PAGE));
        assert_eq!(
            accessible(read_only + 5, 1, true),
            Err(PageFault::read_only(read_only + 5))
        );
        for write in [false, true] {
            let fault = PageFault::not_present(forbidden);
            assert_eq!(accessible(forbidden, 8, write), Err(fault));
        }
        assert_eq!(pin(start, PAGE), Ok(()));
        assert_eq!(pin(start, 2 * PAGE), Err(Errno::BAD_ADDRESS));
    }
}
