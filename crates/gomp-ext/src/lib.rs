//! `libgomp-gcn-ext.so`: wraps the constructs and routines that libgomp keeps from its plugins.
//!
//! libgomp refuses a copy between two devices, and tells a plugin neither where a construct begins
//! and ends nor who called it. This library comes before libgomp in the symbol search, passes those
//! facts to our plugin through one table, and leaves everything else to libgomp.
//!
//! It is preloaded into shells and launchers too, so it does nothing until it is called, and it
//! imports nothing from libgomp.

#![allow(unsafe_code, non_snake_case)]
#![deny(clippy::print_stdout)]

mod call;
mod caller;
mod constructs;
mod context;
mod copy;
mod fallback;
mod libgomp;
mod loader;
mod memory;
mod openacc;
mod pause;
mod plugin;
mod task;

/// Ends the process, as libgomp does when a call that cannot fail has failed.
#[expect(clippy::exit, reason = "there is no caller to take an error")]
fn fatal(message: std::fmt::Arguments<'_>) -> ! {
    use std::io::Write;
    // With no standard error, the status has to do.
    let _ = writeln!(std::io::stderr(), "libgomp-gcn-ext: {message}");
    std::process::exit(1)
}
