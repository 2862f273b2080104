//! The libgomp offload plugin for AMD GPUs, for GCC 12 to 17.
//!
//! A module imports only what lies below it, in the order that `docs/architecture.md` gives.

#![deny(clippy::print_stdout)]

mod copy;
mod device;
mod error;
mod exports;
mod fallback;
mod interop;
mod libgomp;
mod loader;
mod mapping;
mod memory;
mod observe;
mod plugin;
mod process;
mod queue;
mod region;
mod settings;
mod tools;
mod unwind;

/// What libgomp calls our devices. It keeps this very address.
static NAME: &std::ffi::CStr = c"gcn";

/// Prints one message on standard error.
fn complain(text: impl std::fmt::Display) {
    gcn_runtime::stdio::complain("libgomp-plugin-gcn", text);
}
