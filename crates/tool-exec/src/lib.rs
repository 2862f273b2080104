//! What a command must pass on to the program that it runs.
//!
//! Rust ignores `SIGPIPE` before `main`, and gives it the default action before `exec`. Either way
//! the caller's choice is lost, unless it is noted first.

#![allow(unsafe_code)]

mod supervise;

use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use supervise::{run, stop_status, supervise};

// The statuses of `env` and of the shell.
pub const CANNOT_RUN: u8 = 126;
pub const NOT_FOUND: u8 = 127;

static CALLERS_SIGPIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[used]
// SAFETY: the C library calls each function in this section once, before `main`.
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: this installs no handler, and only does what Rust is about to do.
        let callers = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        // A handler can only be a preloaded library's, and would not survive `exec`.
        if callers == libc::SIG_IGN {
            CALLERS_SIGPIPE.store(callers, Relaxed);
        }
    }
    note
};

/// Gives `SIGPIPE` the action that this process was started with.
pub fn restore_sigpipe() {
    // SAFETY: the action is `SIG_DFL` or `SIG_IGN`, so no handler is installed.
    unsafe { libc::signal(libc::SIGPIPE, CALLERS_SIGPIPE.load(Relaxed)) };
}

/// Replaces this process with a command that has a library preloaded, so that the caller sees the
/// command's status, signals and process id. If it cannot be started, `tool` says why.
pub fn exec(tool: &str, command: &mut Command) -> ExitCode {
    let error = prepare(command).exec();
    cannot_run(tool, command, &error)
}

/// Lets `command` start with a library preloaded, and with the caller's `SIGPIPE`.
pub fn prepare(command: &mut Command) -> &mut Command {
    command.env("ASAN_OPTIONS", sanitizer_options());
    // SAFETY: the closure only reads an atomic and calls `signal`, which a forked child may do.
    unsafe {
        command.pre_exec(|| {
            restore_sigpipe();
            Ok(())
        })
    }
}

fn cannot_run(tool: &str, command: &Command, error: &io::Error) -> ExitCode {
    let program = command.get_program().display();
    eprintln!("{tool}: cannot run {program}: {error}");
    ExitCode::from(match error.kind() {
        ErrorKind::NotFound => NOT_FOUND,
        _ => CANNOT_RUN,
    })
}

/// AddressSanitizer refuses to start behind a preloaded library, lest that replace `malloc`. Ours
/// do not. The caller's options come last, and so prevail.
fn sanitizer_options() -> OsString {
    const OURS: &str = "verify_asan_link_order=0";
    let callers = env::var_os("ASAN_OPTIONS").unwrap_or_default();
    if callers.as_encoded_bytes().starts_with(OURS.as_bytes()) {
        return callers;
    }
    let mut options = OsString::from(OURS);
    if !callers.is_empty() {
        options.extend([":".as_ref(), callers.as_os_str()]);
    }
    options
}
