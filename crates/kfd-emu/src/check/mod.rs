//! The process's checker, under `gcn-offload check`, and the host as it sees that.

mod process;
mod unreadable;

use std::ffi::c_void;
use std::path::Path;
use std::sync::OnceLock;

use gcn_check::Checker;

use crate::signals;
pub use unreadable::any as is_guarding;

/// With the process that made it. A forked child inherits the checker, but not the job.
static CHECKER: OnceLock<(Checker, u32)> = OnceLock::new();

/// Makes a checker that writes to `directory`, unless there is one.
pub fn start(directory: &Path) -> &'static Checker {
    let (checker, _) = CHECKER.get_or_init(|| {
        signals::intercept(libc::SIGSEGV);
        let checker = Checker::new(directory, Box::new(process::Process));
        (checker, std::process::id())
    });
    checker
}

/// The checker of this process, or of the one that it was forked from.
pub fn inherited() -> Option<&'static Checker> {
    CHECKER.get().map(|(checker, _)| checker)
}

pub fn current() -> Option<&'static Checker> {
    let own = CHECKER.get().filter(|(_, id)| *id == std::process::id());
    own.map(|(checker, _)| checker)
}

/// The program is about to hand a buffer to the kernel, which is to read it.
pub fn show_buffer(buffer: *const c_void, size: usize) {
    let start = buffer.addr() as u64;
    for address in unreadable::faults_in(start..start.saturating_add(size as u64)) {
        if let Some(checker) = inherited() {
            checker.host_fault(address, false, None);
        }
    }
}
