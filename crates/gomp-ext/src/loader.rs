//! Questions to the dynamic loader. Nothing here loads a library.

use std::ffi::{CStr, OsStr, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use libloading::os::unix::Library;

/// Libraries to look symbols up in. They stay loaded, so our pointers into them stay valid.
pub type Scope = ManuallyDrop<Library>;

pub fn keep(library: Library) -> Scope {
    ManuallyDrop::new(library)
}

/// The libraries that follow this one in the global search order.
pub fn after_us() -> Scope {
    // SAFETY: a scope's handle only ever reaches `dlsym`, which takes this one.
    keep(unsafe { Library::from_raw(libc::RTLD_NEXT) })
}

/// A library, if it is loaded already.
pub fn loaded(name: &CStr) -> Option<Library> {
    let name = OsStr::from_bytes(name.to_bytes());
    // SAFETY: with `RTLD_NOLOAD` no constructor runs, and closing only gives our reference back.
    unsafe { Library::open(Some(name), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.ok()
}

fn describe(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: zeros are a valid description, and the address is only looked up.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(ptr::without_provenance(address), &raw mut info) != 0).then_some(info)
    }
}

/// The library that contains `address`.
pub fn library_at(address: usize) -> Option<Library> {
    // SAFETY: the name is a C string, which lasts as long as its library.
    loaded(unsafe { CStr::from_ptr(describe(address)?.dli_fname) })
}

/// Where the library that contains `address` begins.
pub fn base_of(address: usize) -> Option<usize> {
    Some(describe(address)?.dli_fbase.addr())
}

/// Where `library` or one of its dependencies defines a symbol.
pub fn address_of(library: &Library, name: &CStr) -> Option<usize> {
    // SAFETY: any symbol's address is a pointer, and this one is not followed.
    let symbol = unsafe { library.get::<*mut c_void>(name) }.ok()?;
    Some(symbol.addr())
}
