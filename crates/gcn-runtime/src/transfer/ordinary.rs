//! Host memory that is known to exist without a system call, which would add a fifth to the cost of
//! a small copy: the calling thread's frames, the `brk` heap and the executable's variables.
//!
//! A program can still protect pages there. It then gets the signal that it asked for, if a copy
//! reads one that is closed or changes one that is read-only.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::LazyLock;
use std::{fs, ptr, slice};

use super::access::Access;
use crate::address::host_size;

pub fn contains(range: &Range<usize>, access: Access) -> bool {
    static HEAP_START: LazyLock<Option<usize>> = LazyLock::new(heap_start);
    static SEGMENTS: LazyLock<Vec<(Range<usize>, Access)>> = LazyLock::new(executable_segments);
    let lies_in = |whole: &Range<usize>| whole.start <= range.start && range.end <= whole.end;
    let suits = |most: Access| most == Access::Write || access == Access::Read;
    // SAFETY: with no increment, this only gives the C library's note of the heap's end.
    let heap_end = || unsafe { libc::sbrk(0) }.addr();
    lies_in(&live_stack())
        || HEAP_START.is_some_and(|start| lies_in(&(start..heap_end())))
        || SEGMENTS
            .iter()
            .any(|(segment, most)| lies_in(segment) && suits(*most))
}

/// The frames of the calling thread. Empty while it runs on a stack of the program's making.
pub fn live_stack() -> Range<usize> {
    thread_local!(static STACK: Cell<Option<(usize, usize)>> = const { Cell::new(None) });
    let (lowest, top) = STACK.get().unwrap_or_else(stack_of_this_thread);
    STACK.set(Some((lowest, top)));
    // An unlimited stack is said to reach down to the heap, so only its live part counts.
    let here = (&raw const top).addr();
    if (lowest..top).contains(&here) {
        here..top
    } else {
        0..0
    }
}

/// Both are zero if the C library cannot tell.
fn stack_of_this_thread() -> (usize, usize) {
    let (mut attributes, mut lowest, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are used only between their initialisation and their destruction.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut lowest, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    (lowest.addr(), lowest.addr() + size)
}

/// `start_brk`, which is field 47 of the process's status.
fn heap_start() -> Option<usize> {
    let status = fs::read("/proc/self/stat").ok()?;
    // The second field is the program's name, in which anything can occur.
    let from_third = status.rsplit(|&byte| byte == b')').next()?;
    let field = str::from_utf8(from_third)
        .ok()?
        .split_whitespace()
        .nth(47 - 3)?;
    field.parse().ok().filter(|&start| start > 0)
}

/// Each with the most that it allows. The dynamic loader is not asked, since that takes its lock.
fn executable_segments() -> Vec<(Range<usize>, Access)> {
    // SAFETY: these entries give the executable's program headers, which stay mapped.
    let (table, headers) = unsafe {
        let [table, count] =
            [libc::AT_PHDR, libc::AT_PHNUM].map(|it| host_size(libc::getauxval(it)));
        let first = ptr::with_exposed_provenance::<libc::Elf64_Phdr>(table);
        (table, slice::from_raw_parts(first, count))
    };
    let of_type = |kind| headers.iter().filter(move |header| header.p_type == kind);
    let Some(own) = of_type(libc::PT_PHDR).next() else {
        return Vec::new();
    };
    let addresses = |header: &libc::Elf64_Phdr| {
        let start = table.wrapping_add(host_size(header.p_vaddr.wrapping_sub(own.p_vaddr)));
        start..start + host_size(header.p_memsz)
    };
    let mut segments = Vec::new();
    for header in of_type(libc::PT_LOAD).filter(|header| header.p_flags & libc::PF_R != 0) {
        let whole = addresses(header);
        if header.p_flags & libc::PF_W != 0 {
            // The loader protects the start of a writable segment once it has relocated it.
            let relocated = of_type(libc::PT_GNU_RELRO).map(|header| addresses(header).end);
            segments.push((
                relocated.fold(whole.start, usize::max)..whole.end,
                Access::Write,
            ));
        }
        segments.push((whole, Access::Read));
    }
    segments
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;

    use super::*;

    fn range_of<T>(value: &T) -> Range<usize> {
        let start = ptr::from_ref(value).addr();
        start..start + size_of::<T>()
    }

    #[test]
    fn only_variables_of_the_executable_are_writable() {
        static VARIABLE: AtomicU64 = AtomicU64::new(0);
        static CONSTANT: u64 = 7;
        static RELOCATED: &u64 = &CONSTANT;
        assert!(contains(&range_of(&VARIABLE), Access::Write));
        for constant in [range_of(&CONSTANT), range_of(&RELOCATED)] {
            assert!(contains(&constant, Access::Read) && !contains(&constant, Access::Write));
        }
        assert!(!contains(&(0..8), Access::Read));
    }

    #[test]
    fn only_the_calling_threads_frames_are_its_stack() {
        let local = 0_u64;
        let range = range_of(&local);
        assert!(contains(&range, Access::Write));
        let elsewhere = std::thread::spawn(move || contains(&range, Access::Read));
        assert!(!elsewhere.join().unwrap());
    }

    #[test]
    fn the_heap_ends_at_the_break() {
        let start = heap_start().unwrap();
        assert!(contains(&(start..start + 8), Access::Write));
        assert!(!contains(&(start - 8..start + 8), Access::Read));
        assert!(!contains(&(start..start + (1 << 40)), Access::Read));
    }
}
