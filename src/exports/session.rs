//! The launches of libgomp 17, which keeps each one's table of addresses in a *session*.
//!
//! Four exports kept their names and changed their arguments. libgomp 17 gets these in their place.

use std::ffi::{c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use gcn_runtime::{DeviceAddress, Launch};

use super::openacc::{self, goacc_asyncqueue};
use super::openmp;
use crate::device::Region;
use crate::libgomp::Libgomp;
use crate::process::boundary;
use crate::queue::construct::{self, InRegion};
use crate::queue::fill;
use crate::region::Variables;

/// The state of one launch. libgomp provides the memory, and frees it without a word.
pub struct gomp_offload_session {
    table: Table,
    words: Words,
}

#[derive(Clone, Copy)]
enum Table {
    OnDevice(DeviceAddress),
    /// It is this many of the session's own words.
    Here(usize),
}

/// libgomp aligns a session as `malloc` does, and expects the same of a table.
#[repr(align(16))]
struct Words([MaybeUninit<usize>; Launch::LONGEST_TABLE]);

impl gomp_offload_session {
    /// # Safety
    /// libgomp has filled in a table that it was given.
    unsafe fn variables(&self) -> Variables {
        match self.table {
            Table::OnDevice(address) => Variables::OnDevice(address),
            Table::Here(count) => {
                // SAFETY: by this function's contract, the table's words have been written.
                let read = |word: &MaybeUninit<usize>| unsafe { word.assume_init() };
                Variables::OnHost(self.words.0[..count].iter().map(read).collect())
            }
        }
    }
}

/// Whether the libgomp that is looking our functions up wants those of this module.
pub fn are_wanted() -> bool {
    Libgomp::newest().is_some_and(|libgomp| libgomp.version().has_sessions())
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_OFFLOAD_session_size() -> usize {
    size_of::<gomp_offload_session>()
}

/// Starts a session with no table.
///
/// # Safety
/// `session` has `GOMP_OFFLOAD_session_size ()` writable bytes, aligned to 16.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_session_start(
    session: *mut gomp_offload_session,
    _device: c_int,
) {
    // SAFETY: the contract makes the field writable, and the other needs no value.
    unsafe { (&raw mut (*session).table).write(Table::OnDevice(DeviceAddress(0))) };
}

/// Gives room for a table that will travel with the kernel's arguments, or null.
///
/// # Safety
/// `session` has been started, and no other thread is using it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_session_allocate_target_var_table(
    session: *mut gomp_offload_session,
    size: usize,
) -> *mut *mut c_void {
    // SAFETY: the contract makes the session valid, and ours alone.
    let session = unsafe { &mut *session };
    boundary::report_or(ptr::null_mut(), || {
        // Only its table's address shows which block is an OpenACC construct's own.
        let is_openmp = match construct::in_region() {
            InRegion::No => false,
            InRegion::Perhaps => !fill::is_openacc(),
            InRegion::Surely => true,
        };
        let count = size.div_ceil(size_of::<usize>());
        let Some(words) = session.words.0.get_mut(..count).filter(|_| is_openmp) else {
            return Ok(ptr::null_mut());
        };
        // libgomp leaves the entries of some clauses alone.
        words.fill(MaybeUninit::new(0));
        session.table = Table::Here(count);
        Ok(words.as_mut_ptr().cast())
    })
}

/// Names a table on the device, which may be null.
///
/// # Safety
/// `session` has been started, and no other thread is using it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_session_set_target_var_table(
    session: *mut gomp_offload_session,
    table: *mut *mut c_void,
) {
    // SAFETY: the contract makes the session valid, and ours alone.
    unsafe { (*session).table = Table::OnDevice(DeviceAddress::from_ptr(table)) };
}

/// # Safety
/// `session` has its table. The rest is as for `GOMP_OFFLOAD_run`.
pub unsafe extern "C" fn run(
    session: *mut gomp_offload_session,
    region: *mut c_void,
    arguments: *mut *mut c_void,
) {
    // SAFETY: a handle is the address of a live `Region`. By the contract, the session's table is
    // filled, and `arguments` is null or ends in a null word.
    boundary::or_exit(|| unsafe {
        openmp::run(&*region.cast(), (*session).variables(), arguments)
    });
}

/// # Safety
/// `session` has its table. The rest is as for `GOMP_OFFLOAD_async_run`.
pub unsafe extern "C" fn async_run(
    session: *mut gomp_offload_session,
    region: *mut c_void,
    arguments: *mut *mut c_void,
    task: *mut c_void,
) {
    // SAFETY: a handle is the address of a live `Region`. By the contract, the session's table is
    // filled, `arguments` is null or ends in a null word, and `task` is libgomp's.
    boundary::or_exit(|| unsafe {
        let region: &Region = &*region.cast();
        // With its table here, it may have no block whose free would show that it has ended.
        region.may_end_unseen.store(true, SeqCst);
        openmp::submit(region, (*session).variables(), arguments, task)
    });
}

/// # Safety
/// `session` has its table. The rest is as for `GOMP_OFFLOAD_openacc_exec`.
pub unsafe extern "C" fn openacc_exec(
    session: *mut gomp_offload_session,
    region: *const Region,
    _count: usize,
    _host_addresses: *mut *mut c_void,
    dims: *mut c_uint,
    mappings: *mut c_void,
) {
    // SAFETY: by the contract the region is live, the session's table is filled, and `dims` and
    // `mappings` are this launch's.
    boundary::or_exit(|| unsafe { openacc::run(&*region, (*session).variables(), dims, mappings) });
}

/// # Safety
/// `session` has its table. The rest is as for `GOMP_OFFLOAD_openacc_async_exec`.
pub unsafe extern "C" fn openacc_async_exec(
    session: *mut gomp_offload_session,
    region: *const Region,
    count: usize,
    _host_addresses: *mut *mut c_void,
    dims: *mut c_uint,
    mappings: *mut c_void,
    queue: *mut goacc_asyncqueue,
) {
    // SAFETY: by the contract the region and the queue are live, the session's table is filled,
    // and `dims` and `mappings` are this launch's.
    boundary::or_exit(|| unsafe {
        let variables = (*session).variables();
        openacc::submit(&*region, variables, count, dims, mappings, &*queue)
    });
}
