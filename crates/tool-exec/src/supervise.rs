//! Running a command to its end, for a tool that has something to say afterwards.

use std::ffi::{c_int, c_void};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst};
use std::{io, mem, ptr};

/// Those with which a user, a launcher or a batch system stops a job.
const STOPS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
/// Those with which a batch system warns it.
const WARNINGS: [c_int; 4] = [libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGXCPU];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A bit for each signal that came while no child was known.
static PENDING: AtomicU32 = AtomicU32::new(0);
static STOPPED_BY: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    if STOPS.contains(&signal) {
        STOPPED_BY.store(signal, SeqCst);
    }
    let child = CHILD.load(SeqCst);
    if child == 0 {
        PENDING.fetch_or(1 << signal, SeqCst);
        return;
    }
    // SAFETY: the kernel describes the signal, and a handler may make these calls.
    unsafe {
        // A terminal signals the whole process group, but tells only a session's leader of a hangup.
        let is_from_terminal = (*info).si_code == libc::SI_KERNEL && STOPS.contains(&signal);
        let is_hangup = signal == libc::SIGHUP && libc::getsid(0) == libc::getpid();
        if !is_from_terminal || is_hangup {
            libc::kill(child, signal);
        }
    }
}

/// An ignored signal stays so, since `nohup` means that for later children too.
fn catch(signal: c_int) {
    // SAFETY: zero is a valid action, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        if action.sa_sigaction != libc::SIG_IGN {
            action.sa_sigaction = (pass_on as *const ()).expose_provenance();
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

/// A process that ignores `SIGCHLD` never learns how its children end. The command still ignores it.
fn keep_status(command: &mut Command) {
    static WAS_IGNORED: LazyLock<bool> = LazyLock::new(|| {
        // SAFETY: this installs no handler.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) == libc::SIG_IGN }
    });
    if *WAS_IGNORED {
        // SAFETY: the closure only calls `signal`, which a forked child may do.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_IGN);
                Ok(())
            })
        };
    }
}

/// Runs `command` to its end, and passes signals on to it. They no longer end this process.
pub fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    STOPS.into_iter().chain(WARNINGS).for_each(catch);
    keep_status(command);
    let mut child = command.spawn()?;
    let id = child.id().cast_signed();
    CHILD.store(id, SeqCst);
    let pending = PENDING.swap(0, SeqCst);
    for signal in (1..32).filter(|signal| pending >> signal & 1 != 0) {
        // SAFETY: nothing has waited for the child, so the id is still its own.
        unsafe { libc::kill(id, signal) };
    }
    let ended = child.wait();
    CHILD.store(0, SeqCst);
    ended
}

/// If a signal would have ended this process but for [`supervise`], the status for that.
pub fn stop_status() -> Option<ExitCode> {
    let signal = STOPPED_BY.load(SeqCst);
    (signal != 0).then(|| shell_status(ExitStatus::from_raw(signal)))
}

fn shell_status(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|it| 128 + it));
    ExitCode::from(code.and_then(|it| it.try_into().ok()).unwrap_or(u8::MAX))
}

/// As [`exec`](crate::exec), but this process outlives the command and the signals that end it.
/// Gives the status that a shell would, or as the error that for a command that cannot be started.
pub fn run(tool: &str, command: &mut Command) -> Result<ExitCode, ExitCode> {
    let ended = supervise(crate::prepare(command)).map(shell_status);
    ended.map_err(|error| crate::cannot_run(tool, command, &error))
}
