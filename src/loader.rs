//! What is loaded in the process already. Each call of a [`Scope`] takes the dynamic loader's lock.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::mem::ManuallyDrop;

use libloading::os::unix::Library;

/// Libraries to look symbols up in. They stay loaded, so our pointers into them stay valid.
#[derive(Clone, Copy)]
pub struct Scope(*mut c_void);

impl Scope {
    /// The libraries in which the program's own calls are resolved.
    ///
    /// cbindgen:ignore
    pub const GLOBAL: Self = Self(libc::RTLD_DEFAULT);

    /// A library and its dependencies, if it is loaded. The empty name is the executable's.
    pub fn of_loaded(name: impl AsRef<OsStr>) -> Option<Self> {
        let name = Some(name.as_ref()).filter(|name| !name.is_empty());
        // SAFETY: with `RTLD_NOLOAD` no constructor runs, and the library is never closed.
        let library = unsafe { Library::open(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        Some(Self(library.ok()?.into_raw()))
    }

    /// Null if nothing here defines the symbol.
    pub fn address_of(self, name: &CStr) -> *mut c_void {
        // SAFETY: the handle is one that `dlsym` takes, and `ManuallyDrop` keeps it from being
        // closed. Any symbol's address is a pointer.
        let symbol = unsafe { ManuallyDrop::new(Library::from_raw(self.0)).get(name) };
        symbol.map_or(std::ptr::null_mut(), |symbol| *symbol)
    }

    /// As [`Self::address_of`], for one version of the symbol.
    pub fn address_of_version(self, name: &CStr, version: &CStr) -> *mut c_void {
        // SAFETY: the handle is one that `dlvsym` takes, and both names end in NUL.
        unsafe { libc::dlvsym(self.0, name.as_ptr(), version.as_ptr()) }
    }
}

/// The loader's description of an executable or library.
pub struct Description<'a> {
    /// Empty for the executable.
    pub path: &'a CStr,
    /// What the loader has added to the file's own addresses.
    pub bias: u64,
    pub headers: &'a [libc::Elf64_Phdr],
}

/// Shows `visit` each loaded object, which stays loaded meanwhile. The lock that this takes is not
/// held over constructors.
pub fn for_each_object<F: FnMut(&Description<'_>)>(mut visit: F) {
    unsafe extern "C" fn call<F: FnMut(&Description<'_>)>(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a record with a C string and this many headers, all of which
        // outlast the call, and the closure that it was given below.
        unsafe {
            let info = &*info;
            (*visit.cast::<F>())(&Description {
                path: CStr::from_ptr(info.dlpi_name),
                bias: info.dlpi_addr,
                headers: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            });
        }
        0
    }
    // SAFETY: `call` expects this closure, and does not keep the pointer.
    unsafe { libc::dl_iterate_phdr(Some(call::<F>), (&raw mut visit).cast()) };
}

/// Whether `address` lies in the dynamic loader itself, as its lock does.
pub fn owns(address: usize) -> bool {
    // SAFETY: `getauxval` has no preconditions.
    let loader = unsafe { libc::getauxval(libc::AT_BASE) };
    let offset = (address as u64).wrapping_sub(loader);
    let holds = |header: &libc::Elf64_Phdr| offset.wrapping_sub(header.p_vaddr) < header.p_memsz;
    let mut is_found = false;
    for_each_object(|object| is_found |= object.bias == loader && object.headers.iter().any(holds));
    loader != 0 && is_found
}

/// # Safety
/// `F` is a function pointer type, and `address` is null or a function of that type.
pub unsafe fn function_at<F: Copy>(address: *mut c_void) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
    // SAFETY: the sizes are equal, and by this function's contract any address but null is an `F`.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}
