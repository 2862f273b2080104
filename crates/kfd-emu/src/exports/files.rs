//! The device files and the sysfs files.

use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileExt;
use std::ptr;

use libc::FILE;

use super::{bytes, drm, next, or_minus_one};
use crate::config::Config;
use crate::driver::Driver;
use crate::os::{self, Errno};
use crate::topology;

const DRIVER_PATH: &[u8] = b"/dev/kfd";

/// Opens `path` if it is one of ours.
fn open_emulated(path: &[u8]) -> Option<Result<c_int, Errno>> {
    if path == DRIVER_PATH {
        return Some(Driver::open());
    }
    if let Some(minor) = path.strip_prefix(b"/dev/dri/renderD") {
        return drm::open_render_node(str::from_utf8(minor).ok()?.parse().ok()?);
    }
    open_sysfs(path)
}

fn open_sysfs(path: &[u8]) -> Option<Result<c_int, Errno>> {
    let text = match path {
        // How rocminfo 6 finds out whether the driver is loaded.
        b"/sys/module/amdgpu/initstate" => Some("live\n".into()),
        _ => {
            let path = path.strip_prefix(topology::ROOT.as_bytes())?;
            topology::file(Config::get(), str::from_utf8(path).ok()?)
        }
    };
    Some(text.ok_or(Errno(libc::ENOENT)).and_then(|text| {
        let file = os::memory_file(c"gcn-emu-sysfs")?;
        file.write_all_at(text.as_bytes(), 0)?;
        Ok(file.into_raw_fd())
    }))
}

fn stream_for(descriptor: Result<c_int, Errno>) -> *mut FILE {
    match or_minus_one(descriptor) {
        -1 => ptr::null_mut(),
        // SAFETY: the descriptor is new, and the stream takes it over.
        descriptor => unsafe { libc::fdopen(descriptor, c"r".as_ptr()) },
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller's arguments are used as the C library would use them.
    unsafe {
        open_emulated(bytes(path)).map_or_else(|| next::open()(path, flags, mode), or_minus_one)
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller's arguments are used as the C library would use them.
    unsafe {
        open_emulated(bytes(path)).map_or_else(|| next::open64()(path, flags, mode), or_minus_one)
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn access(path: *const c_char, mode: c_int) -> c_int {
    // SAFETY: the caller's arguments are used as the C library would use them.
    unsafe {
        match bytes(path) == DRIVER_PATH && mode & libc::X_OK == 0 {
            true => 0,
            false => next::access()(path, mode),
        }
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn fopen(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller's arguments are used as the C library would use them.
    unsafe { open_sysfs(bytes(path)).map_or_else(|| next::fopen()(path, mode), stream_for) }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn fopen64(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller's arguments are used as the C library would use them.
    unsafe { open_sysfs(bytes(path)).map_or_else(|| next::fopen64()(path, mode), stream_for) }
}

/// Answers the one command by which rocminfo 5 finds out whether the driver is loaded.
///
/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller's arguments are used as the C library would use them.
    unsafe {
        match bytes(command) {
            b"lsmod | grep amdgpu" => next::popen()(c"echo amdgpu 1 0".as_ptr(), mode),
            _ => next::popen()(command, mode),
        }
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // The kernel too ignores the upper half.
    let [number, kind, size_low, size_high, ..] = request.to_le_bytes();
    if kind == b'K'
        && let Some(driver) = Driver::behind(descriptor)
    {
        let request = u32::from_le_bytes([number, kind, size_low, size_high]);
        // SAFETY: the caller passes the argument that the request calls for.
        return or_minus_one(unsafe { driver.request(request, argument) }.map(|()| 0));
    }
    // SAFETY: the call is passed on unchanged.
    unsafe { next::ioctl()(descriptor, request, argument) }
}
