//! Which call a thread is working for.
//!
//! The calls that a thread has entered form a list through the extension library's records, on its
//! stack. A `nowait` call works later, on any thread, and is found by its region's key.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use gomp_abi::extension::{KEY_LIMIT, gcn_ext_call, gcn_ext_context};
use parking_lot::Mutex;

use super::call::{Action, Call};

/// A data construct that has not ended.
struct OpenData {
    call: Arc<Call>,
    outer: *mut OpenData,
}

// Plain pointers need no destructor, so exit handlers can still use them.
thread_local! {
    static INNERMOST: Cell<*mut gcn_ext_call> = const { Cell::new(ptr::null_mut()) };
    static OPEN_DATA: Cell<*mut OpenData> = const { Cell::new(ptr::null_mut()) };
}

static CONTEXT: OnceLock<extern "C" fn() -> gcn_ext_context> = OnceLock::new();
static DEFERRED: Mutex<BTreeMap<u32, Arc<Call>>> = Mutex::new(BTreeMap::new());

pub fn connect_extension(context: extern "C" fn() -> gcn_ext_context) {
    CONTEXT.get_or_init(|| context);
}

pub fn is_extension_connected() -> bool {
    CONTEXT.get().is_some()
}

pub fn context() -> gcn_ext_context {
    CONTEXT.get().map(|context| context()).unwrap_or_default()
}

/// # Safety
/// `raw` and its lists are valid, and stay in place until this thread [leaves](leave) it.
pub unsafe fn enter(raw: *mut gcn_ext_call) {
    // SAFETY: the record is valid, and this member is ours.
    unsafe { (*raw).outer = INNERMOST.replace(raw) };
}

/// Gives the call, if it has been read and is not [deferred](defer).
///
/// # Safety
/// `raw` is the innermost call that this thread has entered.
pub unsafe fn leave(raw: *mut gcn_ext_call) -> Option<Arc<Call>> {
    // SAFETY: the record is still in place. Its state is null, or a reference that is ours to take.
    unsafe {
        INNERMOST.set((*raw).outer);
        let state = (*raw).state.cast::<Call>();
        (!state.is_null()).then(|| Arc::from_raw(state))
    }
}

/// Shows `look` the record of the innermost call that this thread has entered.
fn with_innermost<T>(look: impl FnOnce(&mut gcn_ext_call) -> Option<T>) -> Option<T> {
    // SAFETY: an entered record stays in place, and only this thread, here, refers to it.
    look(unsafe { INNERMOST.get().as_mut() }?)
}

fn already_read(raw: &gcn_ext_call) -> Option<Arc<Call>> {
    let state = raw.state.cast::<Call>();
    // SAFETY: a state is a reference from `read`, which lasts until the call is left.
    (!state.is_null()).then(|| unsafe {
        Arc::increment_strong_count(state);
        Arc::from_raw(state)
    })
}

fn keep(raw: &mut gcn_ext_call, call: Call) -> Arc<Call> {
    let call = Arc::new(call);
    raw.state = Arc::into_raw(Arc::clone(&call)).cast();
    call
}

fn read(raw: &mut gcn_ext_call) -> Arc<Call> {
    // SAFETY: this thread has entered the call, so its lists are valid.
    already_read(raw).unwrap_or_else(|| keep(raw, unsafe { Call::read(raw) }))
}

/// Reads the call that has just been entered. To be called for all, or for none.
pub fn follow() -> Option<Arc<Call>> {
    with_innermost(|raw| {
        if raw.action == Action::gcn_ext_end_data {
            let innermost = ptr::NonNull::new(OPEN_DATA.get())?;
            // SAFETY: the list holds boxes, and this one leaves it.
            let open = unsafe { Box::from_raw(innermost.as_ptr()) };
            OPEN_DATA.set(open.outer);
            return Some(keep(raw, open.call.ending()));
        }
        let call = read(raw);
        if raw.action == Action::gcn_ext_begin_data {
            let (call, outer) = (Arc::clone(&call), OPEN_DATA.get());
            OPEN_DATA.set(Box::into_raw(Box::new(OpenData { call, outer })));
        }
        Some(call)
    })
}

/// The call that this thread is working for, if it has been read.
pub fn call() -> Option<Arc<Call>> {
    let key = if super::is_followed() {
        context().region
    } else {
        0
    };
    let deferred = (key != 0).then(|| DEFERRED.lock().get(&key).cloned());
    (deferred.flatten()).or_else(|| with_innermost(|raw| already_read(raw)))
}

/// As [`call`], and reads the call if a block of this size has room for more than small values.
pub fn call_that_allocates(size: usize) -> Option<Arc<Call>> {
    const SMALL: usize = 256;
    /// Reading a call costs more than an allocation from the cache, though far less than a copy.
    const SMALL_WITHOUT_CLAUSES: usize = 64 << 10;
    if super::is_followed() {
        return call();
    }
    with_innermost(|raw| {
        let least = match raw.count {
            0 => SMALL_WITHOUT_CLAUSES,
            count => count * size_of::<usize>() + SMALL,
        };
        // While it waits for its dependences, this thread may allocate for other constructs.
        let is_large = size >= least && raw.depend.is_null();
        is_large.then(|| read(raw))
    })
}

/// Lets the innermost call, if it is `nowait`, last until its region is [closed](close). `key` is
/// the region's, or zero if it has none yet. Returns the key that it has now.
pub fn defer(key: u32) -> u32 {
    static LAST: AtomicU32 = AtomicU32::new(0);
    let deferred = with_innermost(|raw| {
        let state = (raw.is_nowait && !raw.state.is_null()).then_some(raw.state)?;
        raw.state = ptr::null();
        // SAFETY: the state was a reference from `read`, and the record has given it up.
        Some(unsafe { Arc::from_raw(state.cast::<Call>()) })
    });
    let Some(call) = deferred else {
        return key;
    };
    let key = match key {
        0 => LAST.fetch_add(1, Relaxed) % (KEY_LIMIT - 1) + 1,
        key => key,
    };
    DEFERRED.lock().insert(key, call);
    key
}

/// Gives the call that was deferred under this key.
pub fn close(key: u32) -> Option<Arc<Call>> {
    DEFERRED.lock().remove(&key)
}
