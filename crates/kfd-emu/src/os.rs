//! The few things needed of the operating system that `std` does not offer.

#![allow(unsafe_code)]

use std::arch::asm;
use std::ffi::{CStr, c_int};
use std::fs::File;
use std::io::{self, Cursor, Write};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::panic::{self, AssertUnwindSafe};
use std::{fmt, hint, mem, process, ptr, thread};

use crate::exports::next;

/// The page size of host and GPU alike.
pub const PAGE: u64 = 4096;

/// Why a request failed, as the driver would say it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub c_int);

impl Errno {
    pub const BAD_ADDRESS: Self = Self(libc::EFAULT);
    pub const INVALID: Self = Self(libc::EINVAL);
    pub const NO_MEMORY: Self = Self(libc::ENOMEM);

    /// The calling thread's `errno`.
    pub fn last() -> Self {
        io::Error::last_os_error().into()
    }

    /// Makes this the calling thread's `errno`.
    pub fn set(self) {
        // SAFETY: the location is the calling thread's own.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        Self(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        io::Error::from_raw_os_error(self.0).fmt(f)
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the host is 64-bit")]
pub const fn to_usize(value: u64) -> usize {
    value as usize
}

/// Nanoseconds on the monotonic clock, from which all the GPUs' clocks derive.
pub fn now() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec.cast_unsigned() * 1_000_000_000 + time.tv_nsec.cast_unsigned()
}

/// The machine's online processors and its bytes of memory.
pub fn machine_size() -> (u64, u64) {
    // SAFETY: `sysconf` has no precondition.
    let query = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(1);
    (
        query(libc::_SC_NPROCESSORS_ONLN),
        query(libc::_SC_PHYS_PAGES) * PAGE,
    )
}

/// The largest file that the process may make without being killed for it.
pub fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `limit` is valid for writing.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
    limit.rlim_cur
}

/// Prints a line to standard error in one write, without locking or allocating.
pub fn say(message: fmt::Arguments<'_>) {
    let mut line = [b'\n'; 512];
    // Overflow only cuts the message short, and leaves the last byte to end the line.
    let mut text = Cursor::new(&mut line[..511]);
    let _ = write!(text, "gcn-emu: {message}");
    let length = to_usize(text.position()) + 1;
    // SAFETY: the first `length` bytes are within the buffer.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), length) };
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: this library is preloaded, so `handler` stays mapped until the process ends.
    unsafe { libc::atexit(handler) };
}

/// Ends the process because emulation cannot go on.
pub fn fatal(message: fmt::Arguments<'_>) -> ! {
    say(message);
    process::abort()
}

/// Appends to a file in one write, so that the lines of several processes do not mix.
pub fn append(path: &CStr, bytes: &[u8]) -> io::Result<()> {
    let flags = libc::O_WRONLY | libc::O_APPEND | libc::O_CREAT | libc::O_CLOEXEC;
    // SAFETY: `path` is a C string, and a new descriptor has no other owner.
    unsafe { own(libc::openat(libc::AT_FDCWD, path.as_ptr(), flags, 0o666)) }?.write_all(bytes)
}

/// A new, empty file that lives in memory.
pub fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: `name` is a C string, and a new descriptor has no other owner.
    unsafe { own(libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC)) }
}

/// # Safety
/// `descriptor` is negative, with `errno` set, or is open and owned by nothing else.
unsafe fn own(descriptor: RawFd) -> io::Result<File> {
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is not negative, so it is open and has no other owner.
    Ok(unsafe { File::from_raw_fd(descriptor) })
}

/// The device and inode of the file behind a descriptor, if it is open.
pub fn file_identity(descriptor: RawFd) -> Option<(u64, u64)> {
    // SAFETY: `stat` is plain integers, and `fstat` accepts any descriptor.
    unsafe {
        let mut status: libc::stat = mem::zeroed();
        (libc::fstat(descriptor, &raw mut status) == 0).then_some((status.st_dev, status.st_ino))
    }
}

/// Runs `body` with rounding to nearest, with denormals and without traps, whatever the program has
/// chosen for the calling thread. What `body` does to the exception flags is undone.
pub fn with_default_floats<T>(body: impl FnOnce() -> T) -> T {
    const DEFAULT_MXCSR: u32 = 0x1f80;
    /// The compiler may move arithmetic across a change of mode, but not out of a call.
    #[inline(never)]
    fn call<T>(body: impl FnOnce() -> T) -> T {
        hint::black_box(hint::black_box(body)())
    }
    let mut saved = 0_u32;
    // SAFETY: both words are valid for the access, and the new mode is the one that Rust assumes.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut saved, in(reg) &DEFAULT_MXCSR) };
    let result = call(body);
    // SAFETY: the word is valid for reading, and holds the mode that the thread came with.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const saved) };
    result
}

/// Starts a thread that takes none of the program's signals or floating-point modes, and has
/// precise timers.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<thread::Thread> {
    // SAFETY: both sets are valid, and the caller's mask is restored below.
    let callers_mask = unsafe {
        let (mut all, mut old) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut old);
        old
    };
    let spawned = thread::Builder::new().name(name.into()).spawn(|| {
        // SAFETY: this only changes a scheduling parameter of the calling thread.
        unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1_u64) };
        // Were the thread merely to end, the program would wait for the GPU for ever.
        if panic::catch_unwind(AssertUnwindSafe(|| with_default_floats(body))).is_err() {
            process::abort();
        }
    });
    // SAFETY: the set is valid.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const callers_mask, ptr::null_mut()) };
    spawned.map(|handle| handle.thread().clone())
}

/// Readable and writable pages of the emulator's own, hidden from children and core dumps.
#[derive(Debug)]
pub struct Mapping {
    address: usize,
    length: usize,
    is_shared: bool,
}

impl Mapping {
    /// Zeroed pages that take no memory until they are touched.
    pub fn anonymous(length: u64) -> Result<Self, Errno> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        Self::new(length, flags, -1, 0)
    }

    /// A view of part of `file`, whose pages are freed with it.
    pub fn shared(file: &File, offset: u64, length: u64) -> Result<Self, Errno> {
        Self::new(length, libc::MAP_SHARED, file.as_raw_fd(), offset)
    }

    fn new(length: u64, flags: c_int, file: RawFd, offset: u64) -> Result<Self, Errno> {
        let (length, offset) = (to_usize(length), offset.cast_signed());
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel picks an unused address.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, protection, flags, file, offset) };
        if start == libc::MAP_FAILED {
            return Err(Errno::last());
        }
        let mapping = Self {
            address: start.expose_provenance(),
            length,
            is_shared: flags & libc::MAP_SHARED != 0,
        };
        for advice in [libc::MADV_DONTFORK, libc::MADV_DONTDUMP] {
            // SAFETY: the range is ours, and this advice leaves its contents alone.
            unsafe { libc::madvise(start, length, advice) };
        }
        Ok(mapping)
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    fn start(&self) -> *mut libc::c_void {
        ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.is_shared {
            // SAFETY: the range is ours, and exclusively borrowed.
            unsafe { libc::madvise(self.start(), self.length, libc::MADV_REMOVE) };
        }
        // SAFETY: the range is ours, and whatever points into it borrows the mapping.
        unsafe { next::munmap()(self.start(), self.length) };
    }
}
