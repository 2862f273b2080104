//! The libgomp offload plugin for AMD GPUs, for GCC 12 to 16.
//!
//! `exports` validates and converts what libgomp passes, and `boundary` turns errors and panics
//! into C results. `libgomp` holds all that differs between GCC releases. The other modules are
//! OpenMP and OpenACC policy over `gcn-runtime`. See `docs/architecture.md`.

#![deny(clippy::print_stdout)]

mod async_queue;
mod boundary;
mod chunked_heap;
mod device;
mod error;
mod exports;
mod geometry;
mod host_memory;
mod icv;
mod indirect;
mod interop;
mod launch;
mod layout;
mod libgomp;
mod module;
mod nowait;
mod observe;
mod openacc;
mod peer;
mod plugin;
mod record;
mod termination;
mod transfer;
mod worker;

/// Prints one message on standard error.
fn complain(text: impl std::fmt::Display) {
    gcn_runtime::stdio::complain("libgomp-plugin-gcn", text);
}
