//! The executable or shared library that a call came from.

use std::ffi::{CStr, OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;

use super::symbols::EXECUTABLE;
use crate::loader::{Scope, for_each_object, function_at};

#[derive(Default)]
pub struct LoadedObject {
    /// Empty for the executable.
    path: OsString,
    segments: Vec<Segment>,
    bias: usize,
    /// Keeps the object, and so its functions, in place. `None` unless it has been opened.
    scope: Option<Scope>,
}

struct Segment {
    addresses: Range<usize>,
    read_only: bool,
}

/// Where the file of an executable or library is loaded.
#[derive(PartialEq, Eq)]
pub struct Placement {
    pub path: PathBuf,
    pub addresses: Range<usize>,
    /// What the loader has added to the file's own addresses.
    pub bias: usize,
}

pub fn placements() -> Vec<Placement> {
    let placement = |object: &LoadedObject| Placement {
        path: object.file(),
        addresses: object.addresses(),
        bias: object.bias,
    };
    loaded_objects().iter().map(placement).collect()
}

/// The file of the executable or library that contains `address`.
pub fn file_at(address: usize) -> Option<PathBuf> {
    let objects = loaded_objects();
    let object = objects.iter().find(|object| object.contains(address))?;
    Some(object.file())
}

/// The first loaded library whose file name starts with `prefix`.
pub fn file_named(prefix: &str) -> Option<PathBuf> {
    let mut paths = loaded_objects()
        .into_iter()
        .map(|object| PathBuf::from(object.path));
    paths.find(|path| {
        path.file_name()
            .is_some_and(|it| it.as_bytes().starts_with(prefix.as_bytes()))
    })
}

fn loaded_objects() -> Vec<LoadedObject> {
    let mut objects = Vec::new();
    for_each_object(|object| {
        let segment = |header: &libc::Elf64_Phdr| {
            let start = object.bias.wrapping_add(header.p_vaddr);
            let [start, size] = [start, header.p_memsz].map(|value| value.try_into().unwrap_or(0));
            Segment {
                addresses: start..start + size,
                read_only: header.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R,
            }
        };
        let loaded = object
            .headers
            .iter()
            .filter(|it| it.p_type == libc::PT_LOAD);
        objects.push(LoadedObject {
            path: OsStr::from_bytes(object.path.to_bytes()).to_owned(),
            segments: loaded.map(segment).collect(),
            bias: object.bias.try_into().unwrap_or(0),
            scope: None,
        });
    });
    objects
}

impl LoadedObject {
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
        objects.swap_remove(index)
    }

    /// Makes the object's symbols available. This waits for the dynamic loader.
    pub fn opened(self) -> Self {
        let is_found = !self.segments.is_empty();
        let scope = is_found.then(|| Scope::of_loaded(&self.path)).flatten();
        Self { scope, ..self }
    }

    fn file(&self) -> PathBuf {
        match self.path.as_bytes() {
            [] => EXECUTABLE.into(),
            path => OsStr::from_bytes(path).into(),
        }
    }

    /// From its first segment to its last. This tells objects apart.
    pub fn addresses(&self) -> Range<usize> {
        let ends = self.segments.first().zip(self.segments.last());
        ends.map_or(0..0, |(first, last)| {
            first.addresses.start..last.addresses.end
        })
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
        self.scope
            .is_some_and(|scope| self.contains(scope.address_of_version(name, version).addr()))
    }

    /// A function that this very object defines, as opposed to one of its dependencies.
    ///
    /// # Safety
    /// `F` is that function's pointer type.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        let address = self.scope?.address_of(name);
        let own = self.contains(address.addr()).then_some(address)?;
        // SAFETY: this is the function `name`, whose type this function's contract makes `F`.
        unsafe { function_at(own) }
    }

    /// Its read-only data. This is for the object that is calling us.
    pub fn constants(&self) -> Vec<&[u8]> {
        let segments = self.segments.iter().filter(|segment| segment.read_only);
        let bytes = |Segment { addresses, .. }: &Segment| {
            let start = ptr::with_exposed_provenance(addresses.start);
            // SAFETY: the segment is readable, and stays mapped while its code is calling us.
            unsafe { std::slice::from_raw_parts(start, addresses.len()) }
        };
        segments.map(bytes).collect()
    }
}
