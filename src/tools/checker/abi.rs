//! The C interface of a checker, as `docs/checker-interface.md` has it.
//!
//! cbindgen:ignore

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_uint, c_void};
use std::ptr;

use crate::loader::{Scope, function_at};

const VERSION: c_uint = 1;

/// Stands for the calling thread, where a queue's number is asked for.
pub const HOST: u64 = 0;

pub struct Clause {
    pub host: usize,
    pub size: usize,
    pub name: Option<String>,
    pub must_be_present: bool,
}

pub struct Call<'a> {
    pub construct: &'a str,
    pub function: Option<&'a str>,
    pub line: Option<(&'a str, u32)>,
    pub is_raw: bool,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Storage {
    Scoped,
    Entered,
    Private,
    Internal,
    Allocated,
}

pub struct Object<'a> {
    pub device: usize,
    pub host: usize,
    pub size: usize,
    pub name: Option<&'a str>,
    pub clause: Option<&'a str>,
    pub storage: Storage,
    pub is_filled: bool,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub enum Action {
    #[default]
    Launch,
    Upload,
    Download,
    Copy,
    Fill,
    Release,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Operation {
    pub action: Action,
    pub is_exempt: bool,
    pub queue: u64,
    pub to: usize,
    pub from: usize,
    /// The bytes of each row.
    pub size: usize,
    pub rows: usize,
    pub to_pitch: usize,
    pub from_pitch: usize,
}

#[repr(C)]
struct RawClause {
    host: usize,
    size: usize,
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
    device: usize,
    host: usize,
    size: usize,
    name: *const c_char,
    clause: *const c_char,
    storage: Storage,
    is_filled: bool,
}

const _: () = {
    assert!(size_of::<RawClause>() == 32 && size_of::<RawCall>() == 48);
    assert!(size_of::<RawObject>() == 48 && size_of::<Operation>() == 64);
};

#[repr(C)]
pub struct Table {
    open: unsafe extern "C" fn(&RawCall) -> *const c_void,
    close: unsafe extern "C" fn(*const c_void),
    enter: unsafe extern "C" fn(*const c_void),
    pub leave: extern "C" fn(),
    pub allocate: extern "C" fn(start: usize, size: usize),
    pub deallocate: extern "C" fn(start: usize),
    map: unsafe extern "C" fn(*const c_void, &RawObject),
    begin: unsafe extern "C" fn(*const c_void, &Operation) -> u64,
    pub start: extern "C" fn(operation: u64),
    pub end: extern "C" fn(operation: u64),
    pub wait: extern "C" fn(waiter: u64, queue: u64),
}

/// A call that the checker knows.
pub struct Handle {
    table: &'static Table,
    raw: *const c_void,
}

// SAFETY: the interface lets any thread use or close a call.
unsafe impl Send for Handle {}
// SAFETY: it lets several threads use one at once, too.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: `open` gave it out, and no one else has it.
        unsafe { (self.table.close)(self.raw) };
    }
}

fn raw(call: Option<&Handle>) -> *const c_void {
    call.map_or(ptr::null(), |handle| handle.raw)
}

/// The empty string says that something is not known.
fn c_string(text: Option<&str>) -> CString {
    CString::new(text.unwrap_or_default()).unwrap_or_default()
}

impl Table {
    /// That of the process's checker, if it has one. This takes the loader's lock.
    pub fn find() -> Option<&'static Self> {
        type Start = extern "C" fn(c_uint) -> Option<&'static Table>;
        // SAFETY: the interface gives the function this type, and its table lasts for good.
        let start = unsafe { function_at::<Start>(Scope::GLOBAL.address_of(c"gcn_checker_start")) };
        start?(VERSION)
    }

    pub fn open(&'static self, call: &Call<'_>) -> Handle {
        let names = Vec::from_iter(call.clauses.iter().map(|it| c_string(it.name.as_deref())));
        let clauses = Vec::from_iter(call.clauses.iter().zip(&names).map(|(it, name)| RawClause {
            host: it.host,
            size: it.size,
            name: name.as_ptr(),
            must_be_present: it.must_be_present,
        }));
        let (file, line) = call.line.unzip();
        let [construct, function, file] = [Some(call.construct), call.function, file].map(c_string);
        let raw = RawCall {
            construct: construct.as_ptr(),
            function: function.as_ptr(),
            file: file.as_ptr(),
            line: line.unwrap_or(0),
            is_raw: call.is_raw,
            count: clauses.len(),
            clauses: clauses.as_ptr(),
        };
        // SAFETY: the strings and the list outlive the call.
        let raw = unsafe { (self.open)(&raw) };
        Handle { table: self, raw }
    }

    pub fn enter(&self, call: Option<&Handle>) {
        // SAFETY: a handle is open for as long as it exists.
        unsafe { (self.enter)(raw(call)) };
    }

    pub fn map(&self, call: &Handle, object: &Object<'_>) {
        let [name, clause] = [object.name, object.clause].map(c_string);
        let object = RawObject {
            device: object.device,
            host: object.host,
            size: object.size,
            name: name.as_ptr(),
            clause: clause.as_ptr(),
            storage: object.storage,
            is_filled: object.is_filled,
        };
        // SAFETY: a handle is open for as long as it exists, and the strings outlive the call.
        unsafe { (self.map)(call.raw, &object) };
    }

    pub fn begin(&self, call: Option<&Handle>, operation: &Operation) -> u64 {
        // SAFETY: a handle is open for as long as it exists.
        unsafe { (self.begin)(raw(call), operation) }
    }
}
