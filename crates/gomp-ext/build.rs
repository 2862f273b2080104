//! Link arguments for a library that is preloaded, or linked ahead of libgomp.

#[path = "../../build/sysroot.rs"]
mod sysroot;

fn main() {
    sysroot::link();
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libgomp-gcn-ext.so");
    // The plugin and libgomp's tasks keep pointers to our functions.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
