//! Exports the `mmap` through which a replay places memory; see `src/replay/placement.rs`.

#[path = "../../build/sysroot.rs"]
mod sysroot;

fn main() {
    sysroot::link();
    for symbol in ["mmap", "mmap64"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={symbol}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
