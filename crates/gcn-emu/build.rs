//! Link arguments for an older glibc.

#[path = "../../build/sysroot.rs"]
mod sysroot;

fn main() {
    sysroot::link();
    println!("cargo::rerun-if-changed=build.rs");
}
