//! Keeps the library's threads away from the dynamic loader's lock.
//!
//! glibc takes that lock to register a thread-local's destructor. libgomp runs kernels from inside
//! `dlopen`, where the lock is held, so a thread that needed it would never get to run them. The
//! standard library refers to glibc's function weakly: renamed, it is absent, and destructors go
//! through a pthread key instead.

#[path = "../../build/sysroot.rs"]
mod sysroot;

fn main() {
    sysroot::link();
    println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap=__cxa_thread_atexit_impl");
    println!("cargo::rerun-if-changed=build.rs");
}
