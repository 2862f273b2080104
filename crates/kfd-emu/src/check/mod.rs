//! The process's checker, under `gcn-offload check`, and the host as it sees that.

mod process;

use std::path::Path;
use std::sync::OnceLock;

use gcn_check::Checker;

use crate::signals;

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
