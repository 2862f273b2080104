//! The program that a user names, which is read and never run.

use std::env;
use std::path::Path;

use anyhow::Result;
use gcn_runtime::{Image, Isa, code_objects};

use crate::loader::Object;

/// What GCC's start-up code adds to every image.
pub const HOUSEKEEPING: [&str; 2] = ["_init_array", "_fini_array"];

/// What an object with code for libgomp calls. ROCr and HIP hold GPU code too.
pub const REGISTERS_IMAGES: &str = "GOMP_offload_register_ver";

/// Reads the program, looking in `PATH` for a bare name that is not in the working directory.
pub fn open(name: &Path) -> Result<Object> {
    let is_bare = name.components().count() == 1 && !name.exists();
    let search_path = env::var_os("PATH").filter(|_| is_bare);
    let directories = search_path.iter().flat_map(env::split_paths);
    let found = directories
        .map(|directory| directory.join(name))
        .find(|path| path.is_file());
    Object::read(found.as_deref().unwrap_or(name))
}

/// Whether `image` is GCC's, and not the work of another compiler, such as HIP's, in `object`.
pub fn is_gccs(object: &Object, image: &Image) -> bool {
    object.is_device_code() || image.has_kernel(HOUSEKEEPING[0])
}

/// What GCC's code in the program and in its libraries is for.
pub fn isas(program: &Object) -> Vec<Isa> {
    let needed = program.dependencies().unwrap_or_default();
    let libraries = needed
        .iter()
        .filter_map(|it| Object::read(it.path.as_ref()?).ok());
    let in_object = |object: &Object| {
        let images = code_objects(&object.bytes).filter_map(|code| Image::parse(code).ok());
        Vec::from_iter(images.filter(|it| is_gccs(object, it)).map(|it| it.isa()))
    };
    let libraries = libraries.filter(|library| library.imports(REGISTERS_IMAGES));
    let others = libraries.flat_map(|library| in_object(&library));
    in_object(program).into_iter().chain(others).collect()
}
