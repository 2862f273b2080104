//! The libgomp offload plugin for AMD GPUs, for GCC 12 to 16.
//!
//! `exports` validates and converts what libgomp passes, and `boundary` turns errors and panics
//! into C results. `libgomp` holds all that differs between GCC releases. The other modules are
//! OpenMP and OpenACC policy over `gcn-runtime`. See `docs/architecture.md`.

#![deny(clippy::print_stdout)]

mod copy;
mod device;
mod error;
mod exports;
mod interop;
mod libgomp;
mod memory;
mod observe;
mod plugin;
mod process;
mod queue;
mod region;
mod tools;

/// Prints one message on standard error.
fn complain(text: impl std::fmt::Display) {
    gcn_runtime::stdio::complain("libgomp-plugin-gcn", text);
}
