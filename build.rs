//! Link arguments for a library that libgomp loads.

#[path = "build/sysroot.rs"]
mod sysroot;

fn main() {
    sysroot::link();
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libgomp-plugin-gcn.so.1");
    // Our threads and exit handlers must never outlive their code.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // glibc takes the loader's lock to register a thread-local's destructor, and libgomp loads
    // images from within `dlopen`, which holds that lock. Renaming this weak import makes the
    // standard library use a pthread key instead, so our threads never wait for the loader.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap=__cxa_thread_atexit_impl");
    println!("cargo::rerun-if-changed=build.rs");
}
