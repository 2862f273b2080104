//! Questions to the dynamic loader. Nothing here loads a library.

use std::ffi::{CStr, OsStr, c_int, c_void};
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

/// Shows `look` each loaded object, until it returns true. It must not call the loader.
fn for_each_object<F: FnMut(&libc::dl_phdr_info) -> bool>(mut look: F) {
    unsafe extern "C" fn visit<F: FnMut(&libc::dl_phdr_info) -> bool>(
        object: *mut libc::dl_phdr_info,
        _: usize,
        look: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes the object during this call, and `look` is the closure below.
        unsafe { (*look.cast::<F>())(&*object).into() }
    }
    // SAFETY: the closure outlives the call, and has the type that `visit` expects.
    unsafe { libc::dl_iterate_phdr(Some(visit::<F>), (&raw mut look).cast()) };
}

/// How many libraries have been unloaded so far.
pub fn unloads() -> u64 {
    let mut count = 0;
    for_each_object(|object| {
        count = object.dlpi_subs;
        true
    });
    count
}

/// Every loaded library, the latest first.
pub fn all() -> impl Iterator<Item = Library> {
    let mut names = Vec::new();
    for_each_object(|object| {
        // SAFETY: the name is a C string, which lasts as long as this call.
        names.push(unsafe { CStr::from_ptr(object.dlpi_name) }.to_owned());
        false
    });
    names.into_iter().rev().filter_map(|name| loaded(&name))
}
