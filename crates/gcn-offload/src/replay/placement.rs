//! Makes ROCr put memory and code at addresses of our choosing.
//!
//! libhsakmt finds every GPU address by reserving host address space with `mmap`. So we reserve the
//! recorded ranges before ROCr starts, and this executable's own `mmap` hands each to the
//! allocation that it is meant for. This needs no virtual-memory interface, which ROCr 5 lacks.
//! Callers must check the address that they get.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_ulong, c_void};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{io, ptr};

/// With these, each allocation is one `mmap` of exactly its size.
const ROCR_SETTINGS: [(&str, &str); 4] = [
    ("HSA_SVM_GUARD_PAGES", "0"),
    ("HSA_MAX_VA_ALIGN", "0"),
    ("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1"),
    ("HSA_RESERVE_SVM", "0"),
];

thread_local! {
    /// The start and size of the reservation that this thread's next allocation is to get.
    static OFFER: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// Sets up a process that is to place memory. Each `attempt` gets another layout.
pub fn prepare_process(command: &mut Command, attempt: u32) {
    const QUERY: c_ulong = 0xffff_ffff;
    // Where the system randomises nothing, mapping from the bottom up still moves our libraries.
    let layout = [0, libc::ADDR_COMPAT_LAYOUT][attempt as usize % 2];
    let randomise = move || {
        // SAFETY: these calls take no pointers.
        unsafe {
            let persona = libc::personality(QUERY) & !libc::ADDR_NO_RANDOMIZE | layout;
            // A sandbox may refuse. The addresses are probably free all the same.
            libc::personality(persona.cast_unsigned().into());
        }
        Ok(())
    };
    command.envs(ROCR_SETTINGS);
    // SAFETY: the closure makes only system calls, as a child of `fork` may.
    unsafe { command.pre_exec(randomise) };
}

/// Addresses that nothing else can take. They stay reserved until the process ends.
pub struct Reservation(Range<usize>);

impl Reservation {
    /// `None` means that part of `pages` is in use.
    pub fn new(pages: Range<usize>) -> io::Result<Option<Self>> {
        let wanted = ptr::without_provenance_mut(pages.start);
        let flags = libc::MAP_PRIVATE
            | libc::MAP_ANONYMOUS
            | libc::MAP_NORESERVE
            | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: this replaces no mapping.
        let found = unsafe { mmap(wanted, pages.len(), libc::PROT_NONE, flags, -1, 0) };
        if found != libc::MAP_FAILED {
            // Before Linux 4.17, the address is only a hint.
            return Ok((found == wanted).then_some(Self(pages)));
        }
        match io::Error::last_os_error() {
            error if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
            error => Err(error),
        }
    }

    /// Gives these addresses to the first allocation of their size that `allocate` makes.
    pub fn spend<T>(self, allocate: impl FnOnce() -> T) -> T {
        OFFER.set(Some((self.0.start, self.0.len())));
        let result = allocate();
        OFFER.set(None);
        result
    }
}

/// Takes the place of the C library's function for every library in this process.
///
/// # Safety
/// As for the system call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mmap(
    address: *mut c_void,
    size: usize,
    protection: c_int,
    flags: c_int,
    file: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    let is_reserving =
        address.is_null() && protection == libc::PROT_NONE && flags & libc::MAP_ANONYMOUS != 0;
    if let Some((start, _)) = OFFER.get().filter(|offer| is_reserving && offer.1 == size) {
        OFFER.set(None);
        return ptr::with_exposed_provenance_mut(start);
    }
    let [protection, flags, file] = [protection, flags, file].map(c_long::from);
    // SAFETY: this is the system call that the C library's `mmap` would make with these arguments.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mmap,
            address,
            size,
            protection,
            flags,
            file,
            offset,
        )
    };
    usize::try_from(result).map_or(libc::MAP_FAILED, ptr::with_exposed_provenance_mut)
}

/// The same function, for libraries that were built for large files.
///
/// # Safety
/// As for the system call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mmap64(
    address: *mut c_void,
    size: usize,
    protection: c_int,
    flags: c_int,
    file: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    // SAFETY: with 64-bit offsets, this function and `mmap` have one contract.
    unsafe { mmap(address, size, protection, flags, file, offset) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reserve_anywhere(size: usize) -> usize {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel chooses the address.
        unsafe { mmap(ptr::null_mut(), size, libc::PROT_NONE, flags, -1, 0) }.addr()
    }

    #[test]
    fn a_reservation_goes_once_to_a_request_of_its_size() {
        let pages = 0x1234_5678_0000..0x1234_5678_3000;
        let reservation = Reservation::new(pages.clone()).unwrap().unwrap();
        assert!(Reservation::new(pages.clone()).unwrap().is_none());
        let addresses = reservation.spend(|| [0x1000, 0x3000, 0x3000].map(reserve_anywhere));
        assert_eq!(addresses.map(|a| a == pages.start), [false, true, false]);
    }
}
