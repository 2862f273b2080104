//! The executable or shared library that a call came from.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::ptr;

#[derive(Default)]
pub struct Object {
    /// Empty for the executable.
    path: CString,
    segments: Vec<Segment>,
    /// Never closed. Null if the object cannot be opened.
    handle: *mut c_void,
}

struct Segment {
    addresses: Range<usize>,
    read_only: bool,
}

/// # Safety
/// `F` is a function pointer type, and `address` is null or a function of that type.
pub unsafe fn function_at<F: Copy>(address: *mut c_void) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
    // SAFETY: as the caller promises.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

pub fn is_loaded(library: &CStr) -> bool {
    // SAFETY: this loads nothing, and the reference that it takes is harmless.
    !unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_null()
}

fn loaded_objects() -> Vec<Object> {
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        objects: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes one object, and `objects` is the vector below.
        let (info, objects) = unsafe { (&*info, &mut *objects.cast::<Vec<Object>>()) };
        // SAFETY: the description holds a C string and this many headers.
        let (path, headers) = unsafe {
            (
                CStr::from_ptr(info.dlpi_name),
                std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            )
        };
        let segments = headers
            .iter()
            .filter(|header| header.p_type == libc::PT_LOAD)
            .map(|header| {
                let start = info.dlpi_addr.wrapping_add(header.p_vaddr);
                let [start, size] =
                    [start, header.p_memsz].map(|value| value.try_into().unwrap_or(0));
                Segment {
                    addresses: start..start + size,
                    read_only: header.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R,
                }
            });
        objects.push(Object {
            path: path.to_owned(),
            segments: segments.collect(),
            handle: ptr::null_mut(),
        });
        0
    }
    let mut objects = Vec::new();
    // SAFETY: `visit` expects this vector.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut objects).cast()) };
    objects
}

impl Object {
    /// The object of the innermost stack frame beyond this library's own.
    pub fn of_caller() -> Self {
        const FRAMES: u8 = 32;
        let mut frames = [ptr::null_mut(); FRAMES as usize];
        // SAFETY: the array has the stated length.
        unsafe { libc::backtrace(frames.as_mut_ptr(), FRAMES.into()) };
        let mut objects = loaded_objects();
        let owner = |address: usize| objects.iter().position(|object| object.contains(address));
        let ours = owner((Self::of_caller as *const ()).addr());
        // A sanitiser wraps `backtrace`, and then the first frame is its own.
        let owners = frames
            .iter()
            .map(|frame| owner(frame.addr()))
            .skip_while(|&frame| frame != ours);
        let Some(index) = owners.flatten().find(|&frame| Some(frame) != ours) else {
            return Self::default();
        };
        let mut object = objects.swap_remove(index);
        let path = if object.path.is_empty() {
            ptr::null()
        } else {
            object.path.as_ptr()
        };
        // SAFETY: this loads nothing. It keeps the object, and so its functions, in place.
        object.handle = unsafe { libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        object
    }

    /// Tells objects apart.
    pub fn base(&self) -> usize {
        self.segments
            .first()
            .map_or(0, |segment| segment.addresses.start)
    }

    fn contains(&self, address: usize) -> bool {
        self.segments
            .iter()
            .any(|segment| segment.addresses.contains(&address))
    }

    /// Whether this is libgomp itself, with its symbol versions, and not something linked to it.
    pub fn is_libgomp_library(&self) -> bool {
        self.exports(c"GOMP_parallel", c"GOMP_4.0")
            && !self.exports(c"GOMP_parallel", c"no such version")
    }

    pub fn exports(&self, name: &CStr, version: &CStr) -> bool {
        // SAFETY: the handle is open.
        !self.handle.is_null()
            && self.contains(
                unsafe { libc::dlvsym(self.handle, name.as_ptr(), version.as_ptr()) }.addr(),
            )
    }

    /// A function that this very object defines, as opposed to one of its dependencies.
    ///
    /// # Safety
    /// `F` is that function's pointer type.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the handle is open.
        let address =
            (!self.handle.is_null()).then(|| unsafe { libc::dlsym(self.handle, name.as_ptr()) });
        // SAFETY: as the caller promises.
        unsafe { function_at(address.filter(|address| self.contains(address.addr()))?) }
    }

    pub fn contains_text(&self, text: &CStr) -> bool {
        let text = text.to_bytes_with_nul();
        self.segments
            .iter()
            .filter(|segment| segment.read_only)
            .any(|Segment { addresses, .. }| {
                let start = ptr::with_exposed_provenance(addresses.start);
                // SAFETY: the segment is readable, and stays mapped while its code is calling us.
                !unsafe { libc::memmem(start, addresses.len(), text.as_ptr().cast(), text.len()) }
                    .is_null()
            })
    }
}
