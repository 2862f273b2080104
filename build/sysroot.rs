//! Shared by the build scripts of everything that is installed: links against an older glibc.
//!
//! Rust's standard library suits any glibc from 2.17, so the linker alone decides which a binary
//! needs. Unlike `RUSTFLAGS`, these arguments rebuild no dependency when they change.

/// Links against the C library under `$GLIBC_SYSROOT`, if that is set and not empty.
pub fn link() {
    println!("cargo::rerun-if-env-changed=GLIBC_SYSROOT");
    let sysroot = std::env::var("GLIBC_SYSROOT").unwrap_or_default();
    if sysroot.is_empty() {
        return;
    }
    println!("cargo::rustc-link-arg=--sysroot={sysroot}");
    // GCC looks beside itself before it looks in a sysroot, and would find the system's files.
    println!("cargo::rustc-link-arg=-B{sysroot}/usr/lib64");
    // The system's libgcc_s wants the system's glibc, but is not the one that will be loaded.
    println!("cargo::rustc-link-arg=-Wl,--allow-shlib-undefined");
}
