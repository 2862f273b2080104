//! The line of counters that `--report` appends when a process ends.

use std::ffi::CStr;
use std::io::{self, Cursor, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{process, thread};

use crate::{counters, os, signals};

/// The signals by which programs usually die.
const FATAL_SIGNALS: [i32; 10] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGILL,
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGSEGV,
    libc::SIGPIPE,
    libc::SIGTERM,
];

struct Report {
    path: &'static CStr,
    /// The process that is reported on. Its forked children inherit the counters, but not the job.
    process: u32,
    begun: AtomicBool,
    written: AtomicBool,
}

static REPORT: OnceLock<Report> = OnceLock::new();

/// Arranges for this process to append its counters to `path`, however it ends.
pub fn arm(path: &'static CStr) {
    REPORT.get_or_init(|| Report {
        path,
        process: process::id(),
        begun: AtomicBool::new(false),
        written: AtomicBool::new(false),
    });
    FATAL_SIGNALS.into_iter().for_each(signals::intercept);
}

/// Writes the report if one is due. Signal handlers call this, so it neither locks nor allocates.
pub fn write() {
    let Some(report) = REPORT.get().filter(|it| it.process == process::id()) else {
        return;
    };
    if report.begun.swap(true, SeqCst) {
        // Do not end the process under another thread's write. The wait is bounded because the
        // writer may be this very thread, interrupted by a signal.
        for _ in (0..500).take_while(|_| !report.written.load(SeqCst)) {
            thread::sleep(Duration::from_millis(1));
        }
        return;
    }
    let mut line = Cursor::new([0; 1536]);
    let result = format(&mut line, report.process).and_then(|()| {
        let length = os::to_usize(line.position());
        os::append(report.path, &line.get_ref()[..length])
    });
    if let Err(error) = result {
        let (path, kind) = (report.path, error.kind());
        os::say(format_args!("cannot write the report {path:?}: {kind}"));
    }
    report.written.store(true, SeqCst);
}

fn format(line: &mut impl Write, process: u32) -> io::Result<()> {
    write!(line, "{{\"pid\":{process}")?;
    for (name, counter) in counters::NAMED {
        write!(line, ",\"{name}\":{}", counter.get())?;
    }
    writeln!(line, "}}")
}
