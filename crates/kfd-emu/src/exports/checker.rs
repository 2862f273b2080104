//! The interface through which an offload runtime tells a checker of the program's work.
//!
//! `docs/checker-interface.md` has it in C.

use std::ffi::{c_char, c_uint};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{ptr, slice};

use gcn_check::{Action, Call, Checker, Clause, Mapping, Queue, Rows, Storage};
use parking_lot::Mutex;

use super::bytes;
use crate::check;
use crate::config::Config;
use crate::driver::Driver;

const VERSION: c_uint = 1;

#[repr(C)]
struct RawClause {
    host: u64,
    size: u64,
    name: *const c_char,
    must_be_present: bool,
}

#[repr(C)]
struct RawCall {
    construct: *const c_char,
    function: *const c_char,
    file: *const c_char,
    line: c_uint,
    is_raw: bool,
    count: usize,
    clauses: *const RawClause,
}

#[repr(C)]
struct RawObject {
    device: u64,
    host: u64,
    size: u64,
    name: *const c_char,
    clause: *const c_char,
    storage: c_uint,
    is_filled: bool,
}

#[repr(C)]
struct RawOperation {
    action: c_uint,
    is_exempt: bool,
    queue: u64,
    to: u64,
    from: u64,
    size: u64,
    rows: u64,
    to_pitch: u64,
    from_pitch: u64,
}

const _: () = {
    assert!(size_of::<RawClause>() == 32 && size_of::<RawCall>() == 48);
    assert!(size_of::<RawObject>() == 48 && size_of::<RawOperation>() == 64);
};

#[repr(C)]
struct Table {
    open: unsafe extern "C" fn(&RawCall) -> *const Call,
    close: unsafe extern "C" fn(*const Call),
    enter: unsafe extern "C" fn(*const Call),
    leave: extern "C" fn(),
    allocate: extern "C" fn(u64, u64),
    deallocate: extern "C" fn(u64),
    map: unsafe extern "C" fn(*const Call, &RawObject),
    begin: unsafe extern "C" fn(*const Call, &RawOperation) -> u64,
    start: extern "C" fn(u64),
    end: extern "C" fn(u64),
    wait: extern "C" fn(u64, u64),
}

static TABLE: Table = Table {
    open,
    close,
    enter,
    leave,
    allocate,
    deallocate,
    map,
    begin,
    start,
    end,
    wait,
};

/// The calls that threads are in, innermost last.
static ENTERED: Mutex<Vec<(libc::pthread_t, Arc<Call>)>> = Mutex::new(Vec::new());

/// Null unless this process is being checked.
#[unsafe(no_mangle)]
extern "C" fn gcn_checker_start(version: c_uint) -> *const Table {
    let directory = Config::get().findings.as_deref();
    match directory.filter(|_| version == VERSION).map(check::start) {
        Some(_) => &raw const TABLE,
        None => ptr::null(),
    }
}

/// To be called after the program's exit handlers.
pub fn conclude() {
    if let Some(checker) = check::current() {
        let thread = this_thread();
        let entered = ENTERED.lock().iter().rfind(|it| it.0 == thread).cloned();
        checker.exit(entered.as_ref().map(|(_, call)| &**call));
    }
}

fn with_checker(work: impl FnOnce(&Checker)) {
    if let Some(checker) = check::current() {
        work(checker);
    }
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: this has no precondition.
    unsafe { libc::pthread_self() }
}

/// # Safety
/// `raw` is null or a C string.
unsafe fn text(raw: *const c_char) -> Option<String> {
    // SAFETY: that is what `bytes` asks for.
    let bytes = unsafe { bytes(raw) };
    (!bytes.is_empty()).then(|| String::from_utf8_lossy(bytes).into_owned())
}

/// # Safety
/// `call` is null, or from [`open`] and not closed.
unsafe fn share(call: *const Call) -> Arc<Call> {
    if call.is_null() {
        return Arc::default();
    }
    // SAFETY: the caller's reference keeps it alive, and we take one of our own.
    unsafe {
        Arc::increment_strong_count(call);
        Arc::from_raw(call)
    }
}

/// # Safety
/// Each string is null or a C string, and the list has its stated length.
unsafe extern "C" fn open(raw: &RawCall) -> *const Call {
    static LAST: AtomicU64 = AtomicU64::new(0);
    // SAFETY: the strings and the list are as the contract says.
    unsafe {
        let (construct, line) = (
            text(raw.construct).unwrap_or_default(),
            text(raw.file).map(|it| (it, raw.line)),
        );
        let mut call = Call::at(
            LAST.fetch_add(1, Relaxed) + 1,
            construct,
            text(raw.function),
            line,
        );
        call.is_raw = raw.is_raw;
        let clauses = if raw.count == 0 {
            &[]
        } else {
            slice::from_raw_parts(raw.clauses, raw.count)
        };
        call.clauses.extend(clauses.iter().map(|clause| Clause {
            host: clause.host..clause.host.saturating_add(clause.size),
            name: text(clause.name),
            must_be_present: clause.must_be_present,
        }));
        Arc::into_raw(Arc::new(call))
    }
}

/// # Safety
/// `call` is from [`open`], and is not used again.
unsafe extern "C" fn close(call: *const Call) {
    // SAFETY: this takes back the reference that `open` gave out.
    drop(unsafe { Arc::from_raw(call) });
}

/// # Safety
/// `call` is null or open.
unsafe extern "C" fn enter(call: *const Call) {
    with_checker(|checker| {
        // SAFETY: it is null or open.
        ENTERED.lock().push((this_thread(), unsafe { share(call) }));
        checker.enter();
    });
}

extern "C" fn leave() {
    with_checker(|checker| {
        let (mut entered, thread) = (ENTERED.lock(), this_thread());
        if let Some(position) = entered.iter().rposition(|it| it.0 == thread) {
            let (_, call) = entered.remove(position);
            // It may wait for a kernel, which may wait for another thread's call.
            drop(entered);
            checker.leave(&call);
        }
    });
}

extern "C" fn allocate(start: u64, size: u64) {
    let block = start..start.saturating_add(size);
    if let Some(driver) = Driver::current() {
        driver.device.memory.read(|space| space.spoil(&block));
    }
    with_checker(|checker| checker.allocate(block));
}

extern "C" fn deallocate(start: u64) {
    with_checker(|checker| checker.deallocate(start));
}

/// # Safety
/// `call` is null or open, and each string is null or a C string.
unsafe extern "C" fn map(call: *const Call, raw: &RawObject) {
    let storage = match raw.storage {
        0 => Storage::Scoped,
        1 => Storage::Entered,
        2 => Storage::Private,
        3 => Storage::Internal,
        _ => Storage::Allocated,
    };
    // SAFETY: the call and the strings are as the contract says.
    let (call, name, clause) = unsafe { (share(call), text(raw.name), text(raw.clause)) };
    let mapping = Mapping {
        device: raw.device..raw.device.saturating_add(raw.size),
        host: raw.host,
        name,
        clause,
        storage,
        is_filled: raw.is_filled,
    };
    with_checker(|checker| checker.map(mapping, call));
}

fn queue(number: u64) -> Queue {
    match number {
        0 => Queue::Host,
        number => Queue::Numbered(number),
    }
}

/// # Safety
/// `call` is null or open.
unsafe extern "C" fn begin(call: *const Call, raw: &RawOperation) -> u64 {
    let [to, from] =
        [(raw.to, raw.to_pitch), (raw.from, raw.from_pitch)].map(|(start, pitch)| Rows {
            start,
            length: raw.size,
            count: raw.rows,
            pitch,
        });
    let action = match raw.action {
        0 => Action::Launch,
        1 => Action::Upload { to, from },
        2 => Action::Download { to, from },
        3 => Action::Copy { to, from },
        4 => Action::Fill(to),
        5 => Action::Release {
            start: to.start,
            size: to.length,
        },
        _ => return 0,
    };
    // SAFETY: it is null or open.
    let call = unsafe { share(call) };
    check::current().map_or(0, |it| {
        it.begin(action, queue(raw.queue), call, raw.is_exempt)
    })
}

extern "C" fn start(operation: u64) {
    with_checker(|checker| checker.start(operation));
}

extern "C" fn end(operation: u64) {
    with_checker(|checker| checker.end(operation));
}

extern "C" fn wait(waiter: u64, awaited: u64) {
    with_checker(|checker| checker.wait(queue(waiter), awaited));
}
