//! The definitions that ours hide. Each function here returns the one of its name.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{mem, ptr};

use libc::{DIR, FILE, dirent, dirent64, iovec, off_t, sighandler_t};

use crate::os;

/// Looks `name` up once. There is no lock: this can be reached from a signal handler, from a
/// forked child, and from inside `malloc`.
fn resolve(cache: &AtomicPtr<c_void>, name: &CStr, library: &CStr) -> *mut c_void {
    let mut function = cache.load(Relaxed);
    if function.is_null() {
        // SAFETY: the names are C strings, and `RTLD_NOLOAD` runs no new code.
        unsafe {
            function = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
            if function.is_null() {
                // The caller's library was loaded with `RTLD_LOCAL`.
                let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
                if !handle.is_null() {
                    function = libc::dlsym(handle, name.as_ptr());
                }
            }
        }
        if function.is_null() {
            os::fatal(format_args!(
                "{name:?} was called, but {library:?} lacks it"
            ));
        }
        cache.store(function, Relaxed);
    }
    function
}

macro_rules! hidden {
    ($library:literal: $($name:ident($($parameters:tt)*) -> $result:ty;)*) => {$(
        // Several are cancellation points, through which a thread may unwind.
        #[allow(non_snake_case)]
        pub fn $name() -> unsafe extern "C-unwind" fn($($parameters)*) -> $result {
            static CACHE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
            const NAME: &CStr =
                match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => unreachable!(),
                };
            // SAFETY: this is the library's function of that name, which has this signature.
            unsafe {
                mem::transmute::<*mut c_void, unsafe extern "C-unwind" fn($($parameters)*) -> $result>(
                    resolve(&CACHE, NAME, $library),
                )
            }
        }
    )*};
}

hidden! {
    c"libc.so.6":
    open(*const c_char, c_int, ...) -> c_int;
    open64(*const c_char, c_int, ...) -> c_int;
    access(*const c_char, c_int) -> c_int;
    fopen(*const c_char, *const c_char) -> *mut FILE;
    fopen64(*const c_char, *const c_char) -> *mut FILE;
    popen(*const c_char, *const c_char) -> *mut FILE;
    write(c_int, *const c_void, usize) -> isize;
    pwrite(c_int, *const c_void, usize, off_t) -> isize;
    pwrite64(c_int, *const c_void, usize, off_t) -> isize;
    fwrite(*const c_void, usize, usize, *mut FILE) -> usize;
    writev(c_int, *const iovec, c_int) -> isize;
    opendir(*const c_char) -> *mut DIR;
    readdir(*mut DIR) -> *mut dirent;
    readdir64(*mut DIR) -> *mut dirent64;
    closedir(*mut DIR) -> c_int;
    ioctl(c_int, c_ulong, ...) -> c_int;
    munmap(*mut c_void, usize) -> c_int;
    sigaction(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    signal(c_int, sighandler_t) -> sighandler_t;
    __sysv_signal(c_int, sighandler_t) -> sighandler_t;
}

/// Looks up the C library's functions when we are loaded. Doing so later would take the dynamic
/// loader's lock, which a constructor may be holding while it waits for the calling thread.
#[used]
#[unsafe(link_section = ".init_array")]
static RESOLVE_EARLY: extern "C" fn() = {
    extern "C" fn resolve_early() {
        let _ = (open(), open64(), access(), fopen(), fopen64(), popen());
        let _ = (write(), pwrite(), pwrite64(), fwrite(), writev());
        let _ = (opendir(), readdir(), readdir64(), closedir());
        let _ = (ioctl(), munmap(), sigaction(), signal(), __sysv_signal());
    }
    resolve_early
};

hidden! {
    c"libdrm.so.2":
    drmOpenRender(c_int) -> c_int;
}

hidden! {
    c"libdrm_amdgpu.so.1":
    amdgpu_device_initialize(c_int, *mut u32, *mut u32, *mut *const c_void) -> c_int;
    amdgpu_device_deinitialize(*const c_void) -> c_int;
    amdgpu_device_get_fd(*const c_void) -> c_int;
    amdgpu_get_marketing_name(*const c_void) -> *const c_char;
    amdgpu_query_gpu_info(*const c_void, *mut c_void) -> c_int;
}
