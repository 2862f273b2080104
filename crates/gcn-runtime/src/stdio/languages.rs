//! The buffers that Fortran and C++ keep apart from C's.
//!
//! Finding them takes the dynamic loader's lock, and flushing a Fortran unit takes the unit's. The
//! thread that waits for a kernel holds one or the other if the region is in a library's
//! constructor, or in a function that an I/O statement calls. So both are left to another thread.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::time::Duration;

use libloading::os::unix::Library;

use crate::thread::{self, Activity};

const OUTPUT_UNIT: i32 = 6;

/// Without a unit, this flushes them all.
type FlushUnit = unsafe extern "C" fn(Option<&i32>);
type FlushStream = unsafe extern "C" fn(*mut c_void);

static FORTRAN: OnceLock<FlushUnit> = OnceLock::new();
/// `std::ostream::flush`, and the address of `std::cout`.
static COUT: OnceLock<(FlushStream, usize)> = OnceLock::new();
/// What [`loads`] was at the last search.
static SEARCHED: AtomicU64 = AtomicU64::new(0);

/// Looks for the languages' libraries. This waits for the dynamic loader.
pub fn find_languages() {
    let loads = loads();
    // SAFETY: the libraries give these symbols these types.
    unsafe {
        if let Some(flush) = symbol(c"_gfortran_flush_i4", "libgfortran.so.5") {
            FORTRAN.get_or_init(|| flush);
        }
        let [flush, cout] = [c"_ZNSo5flushEv", c"_ZSt4cout"];
        let cout = symbol::<*mut c_void>(cout, "libstdc++.so.6");
        if let Some((flush, cout)) = symbol(flush, "libstdc++.so.6").zip(cout) {
            COUT.get_or_init(|| (flush, cout.expose_provenance()));
        }
    }
    SEARCHED.store(loads, Release);
}

/// The definition that the program uses, or else that of a `library` which was opened locally.
///
/// # Safety
/// `T` is the pointer type of the symbol.
unsafe fn symbol<T: Copy>(name: &CStr, library: &str) -> Option<T> {
    // SAFETY: `RTLD_NOLOAD` runs no constructor, and neither handle is closed. What a search in the
    // default scope finds, glibc keeps loaded. This function's contract gives the type.
    unsafe {
        let find = |scope| Some(*ManuallyDrop::<Library>::new(scope).get::<T>(name).ok()?);
        let local = || Library::open(Some(library), libc::RTLD_LAZY | libc::RTLD_NOLOAD).ok();
        find(Library::from_raw(libc::RTLD_DEFAULT)).or_else(|| find(local()?))
    }
}

/// How many objects have ever been loaded. The lock that this takes is not held over constructors.
fn loads() -> u64 {
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        count: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes one object, and `count` is the variable below.
        unsafe { *count.cast() = (*info).dlpi_adds };
        1
    }
    let mut count = 0_u64;
    // SAFETY: `visit` expects this variable.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut count).cast()) };
    count
}

/// Looks among libraries that have been loaded since the last search, unless the loader is busy.
pub fn find_new_languages() {
    static SEARCH: LockingWork = LockingWork::new();
    if SEARCHED.load(Acquire) != loads() {
        SEARCH.run(find_languages);
    }
}

/// Writes out Fortran's standard output, unless a statement is using it.
pub fn flush_output_unit() {
    static FLUSH: LockingWork = LockingWork::new();
    if let Some(&flush) = FORTRAN.get() {
        // SAFETY: libgfortran locks the unit, and ignores one that is not open.
        FLUSH.run(move || unsafe { flush(Some(&OUTPUT_UNIT)) });
    }
}

/// This waits for every Fortran statement that is under way.
pub fn flush_all_units() {
    if let Some(flush) = FORTRAN.get() {
        // SAFETY: libgfortran locks each unit in turn.
        unsafe { flush(None) };
    }
}

/// After `sync_with_stdio (false)`, nothing guards the stream against other threads.
pub fn flush_cout() {
    if let Some(&(flush, cout)) = COUT.get() {
        let cout = ptr::with_exposed_provenance_mut::<usize>(cout);
        // SAFETY: the object stays loaded. It starts with the address of its virtual functions,
        // which is null until it has been constructed.
        unsafe {
            if *cout != 0 {
                flush(cout.cast());
            }
        }
    }
}

/// Work that takes a lock which the caller, or a thread that waits for the caller, may hold.
struct LockingWork {
    /// The last thread that was left waiting.
    abandoned: AtomicI32,
}

impl LockingWork {
    const fn new() -> Self {
        let abandoned = AtomicI32::new(0);
        Self { abandoned }
    }

    /// Waits for `work` however slow it is, but not while it waits for a lock.
    fn run(&self, work: impl FnOnce() + Send + 'static) {
        const LOOK_EVERY: Duration = Duration::from_millis(5);
        let abandoned = self.abandoned.load(Relaxed);
        if abandoned != 0 && matches!(thread::activity(abandoned), Some(Activity::Blocked { .. })) {
            return;
        }
        let Ok(mut helper) = thread::spawn(c"gcn-flush", work) else {
            return;
        };
        let mut was_blocked = false;
        while !helper.join_within(LOOK_EVERY) {
            let Some(id) = helper.id() else { continue };
            let is_blocked = matches!(thread::activity(id), None | Some(Activity::Blocked { .. }));
            if is_blocked && was_blocked {
                return self.abandoned.store(id, Relaxed);
            }
            was_blocked = is_blocked;
        }
    }
}
