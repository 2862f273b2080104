//! Asks the kernel what the process may do with a range of its memory, without touching it.
//!
//! Catching `SIGSEGV` instead would cost no system call. But that signal is the program's: Fortran
//! run times, sanitisers, Python and Java install handlers for it at any time, and threads block it.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::ptr::{self, without_provenance_mut};

use crate::PAGE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// To ask this of a page dirties it.
    Write,
}

/// `range`, cut at the boundaries of pages.
pub fn by_page(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let part_from = move |start: usize| {
        let end = (start | (PAGE - 1)).saturating_add(1).min(range.end);
        (start < end).then_some(start..end)
    };
    std::iter::successors(part_from(range.start), move |last| part_from(last.end))
}

/// The start of the page in which `range` begins, and the length from there.
fn from_page_start(range: &Range<usize>) -> (*mut libc::c_void, usize) {
    let start = range.start / PAGE * PAGE;
    (without_provenance_mut(start), range.end - start)
}

/// Whether one system call could make every page ready for `access`. A no proves nothing: that is
/// also the answer for a driver's mappings, and for everything before Linux 5.14.
pub fn populate(range: &Range<usize>, access: Access) -> bool {
    let (start, length) = from_page_start(range);
    let advice = match access {
        Access::Read => libc::MADV_POPULATE_READ,
        Access::Write => libc::MADV_POPULATE_WRITE,
    };
    // SAFETY: the kernel checks the range, and populating a page does not change its contents.
    unsafe { libc::madvise(start, length, advice) == 0 }
}

/// Whether the page at `address` allows `access`, on any kernel and in any kind of mapping.
pub fn allows(address: usize, access: Access) -> bool {
    let (word, mut unwatched) = (address / 4 * 4, 0_u32);
    let (own, none) = (ptr::from_mut(&mut unwatched).expose_provenance(), 0_usize);
    let (first, operation, second, argument) = match access {
        // Compares the word, and moves none of its waiters.
        Access::Read => (word, libc::FUTEX_CMP_REQUEUE, own, 0),
        // Adds zero to the word atomically, and wakes a waiter only if it holds an unlikely value.
        Access::Write => {
            let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0x7a5);
            (own, libc::FUTEX_WAKE_OP, word, add_zero)
        }
    };
    let operation = operation | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the kernel checks both addresses, neither operation changes a value, and a futex's
    // waiters have to bear being woken for nothing.
    let status = unsafe {
        libc::syscall(
            libc::SYS_futex,
            first,
            operation,
            none,
            none,
            second,
            argument,
        )
    };
    status >= 0 || io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}

/// The first address in `range` that does not allow `access`. This asks about every page.
pub fn first_refusal(range: Range<usize>, access: Access) -> Option<usize> {
    let mut starts = by_page(range).map(|part| part.start);
    starts.find(|&start| !allows(start, access))
}

/// Whether both ends of `range` allow `access`, with no hole between them. For a range so large
/// that a look at every page would cost as much as the copy.
pub fn seems_to_allow(range: &Range<usize>, access: Access) -> bool {
    range.is_empty()
        || is_mapped(range) && allows(range.start, access) && allows(range.end - 1, access)
}

/// Whether every page of `range` exists, whatever it allows.
pub fn is_mapped(range: &Range<usize>) -> bool {
    let (start, length) = from_page_start(range);
    // SAFETY: with `MS_ASYNC` this only checks that the pages exist.
    length <= isize::MAX.cast_unsigned()
        && unsafe { libc::msync(start, length, libc::MS_ASYNC) } == 0
}

/// Whether the page at `address`, which has been touched, is a file's or shared.
pub fn is_file_or_shared(address: usize) -> io::Result<bool> {
    const FILE_OR_SHARED: u64 = 1 << 61;
    let mut entry = [0; 8];
    let offset = address / PAGE * entry.len();
    File::open("/proc/self/pagemap")?.read_exact_at(&mut entry, offset as u64)?;
    Ok(u64::from_ne_bytes(entry) & FILE_OR_SHARED != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pages that are writable, read-only, closed and writable.
    fn four_pages() -> usize {
        let open = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and only its own pages are changed.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), 4 * PAGE, open, kind, -1, 0);
            start.write_bytes(7, 4 * PAGE);
            assert_eq!(libc::mprotect(start.add(PAGE), PAGE, libc::PROT_READ), 0);
            assert_eq!(
                libc::mprotect(start.add(2 * PAGE), PAGE, libc::PROT_NONE),
                0
            );
            start.expose_provenance()
        }
    }

    #[test]
    fn the_first_page_that_refuses_is_found_and_nothing_changes() {
        let start = four_pages();
        let all = start + 5..start + 4 * PAGE;
        assert_eq!(
            first_refusal(all.clone(), Access::Write),
            Some(start + PAGE)
        );
        assert_eq!(
            first_refusal(all.clone(), Access::Read),
            Some(start + 2 * PAGE)
        );
        assert_eq!(first_refusal(start + 5..start + PAGE, Access::Write), None);
        assert!(!populate(&all, Access::Read) && is_mapped(&all));
        // SAFETY: the first page is readable, and this word is the one that was asked about.
        let word = unsafe { *ptr::with_exposed_provenance::<u32>(start + 4) };
        assert_eq!(word, 0x0707_0707);
    }

    #[test]
    fn wild_ranges_are_refused() {
        for range in [
            0..8,
            1 << 62..(1 << 62) + 8,
            usize::MAX - 3..usize::MAX,
            0..usize::MAX,
        ] {
            assert!(!populate(&range, Access::Read) && !seems_to_allow(&range, Access::Read));
            assert_eq!(
                first_refusal(range.clone(), Access::Read),
                Some(range.start)
            );
        }
    }
}
