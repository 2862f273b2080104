//! Running a command to its end, for a tool that has something to say afterwards.

use std::ffi::{c_int, c_void};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// Those with which a user, a launcher or a batch system stops a job or warns it.
const PASSED_ON: [c_int; 6] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

static CHILD: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let child = CHILD.load(SeqCst);
    // SAFETY: the kernel describes the signal, and a handler may call `kill`.
    unsafe {
        // A terminal's signal has gone to the whole process group.
        if child != 0 && (*info).si_code != libc::SI_KERNEL {
            libc::kill(child, signal);
        }
    }
}

/// As [`exec`](crate::exec), but this process outlives the command and the signals that end it.
/// Gives the status that a shell would, or as the error that for a command that cannot be started.
pub fn run(tool: &str, command: &mut Command) -> Result<ExitCode, ExitCode> {
    let started = crate::prepare(command).spawn();
    let mut child = started.map_err(|error| crate::cannot_run(tool, command, &error))?;
    CHILD.store(child.id().cast_signed(), SeqCst);
    // SAFETY: zero is a valid action, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = (pass_on as *const ()).expose_provenance();
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        for signal in PASSED_ON {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
    let ended = child.wait();
    CHILD.store(0, SeqCst);
    let status = ended.map_err(|error| crate::cannot_run(tool, command, &error))?;
    let code = status.code().or(status.signal().map(|it| 128 + it));
    Ok(ExitCode::from(
        code.and_then(|it| it.try_into().ok()).unwrap_or(u8::MAX),
    ))
}
