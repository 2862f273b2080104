//! The types and numbers of OpenMP 5.1's `omp-tools.h` that we use.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::atomic::AtomicU64;

/// `_OPENMP` for version 5.1.
pub const OPENMP_VERSION: c_uint = 202_011;

/// `ompt_data_t` or `ompt_id_t`, where the tool may write to it.
pub type Data = AtomicU64;
/// A pointer that we pass on and never follow.
pub type Address = usize;
pub type Lookup = unsafe extern "C" fn(*const c_char) -> *const c_void;
pub type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *const StartResult;

#[repr(C)]
pub struct StartResult {
    pub initialize: Option<unsafe extern "C" fn(Lookup, c_int, &Data) -> c_int>,
    pub finalize: Option<unsafe extern "C" fn(&Data)>,
    pub tool_data: Data,
}

/// The members of `ompt_callbacks_t` that we can deliver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Event {
    Target = 8,
    DataOp = 9,
    Submit = 10,
    DeviceInitialize = 12,
    DeviceFinalize = 13,
    DeviceLoad = 14,
    DeviceUnload = 15,
    TargetEmi = 33,
    DataOpEmi = 34,
    SubmitEmi = 35,
}

impl Event {
    /// One more than the highest number in `ompt_callbacks_t`.
    pub const LIMIT: c_uint = 38;

    pub fn numbered(number: c_uint) -> Option<Self> {
        let device = [
            Self::DeviceInitialize,
            Self::DeviceFinalize,
            Self::DeviceLoad,
            Self::DeviceUnload,
        ];
        let mut events = Self::PLAIN.into_iter().chain(Self::EMI).chain(device);
        events.find(|&event| event as c_uint == number)
    }

    pub const PLAIN: [Self; 3] = [Self::Target, Self::DataOp, Self::Submit];
    pub const EMI: [Self; 3] = [Self::TargetEmi, Self::DataOpEmi, Self::SubmitEmi];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum SetResult {
    Error = 0,
    Never = 1,
    Sometimes = 3,
    SometimesPaired = 4,
    Always = 5,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Endpoint {
    Begin = 1,
    End = 2,
    BeginEnd = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum DataOpKind {
    Alloc = 1,
    ToDevice = 2,
    FromDevice = 3,
    Delete = 4,
    Associate = 5,
    Disassociate = 6,
    /// From OpenMP 6.0, as `omp_target_memset` is.
    Memset = 8,
}

pub type DeviceInitialize =
    unsafe extern "C" fn(c_int, *const c_char, Address, Lookup, *const c_char);
pub type DeviceFinalize = unsafe extern "C" fn(c_int);
pub type DeviceLoad =
    unsafe extern "C" fn(c_int, *const c_char, i64, Address, usize, Address, Address, u64);
pub type DeviceUnload = unsafe extern "C" fn(c_int, u64);
pub type Target = unsafe extern "C" fn(c_uint, Endpoint, c_int, &Data, u64, Address);
pub type TargetEmi = unsafe extern "C" fn(c_uint, Endpoint, c_int, &Data, &Data, &Data, Address);
pub type DataOp =
    unsafe extern "C" fn(u64, u64, DataOpKind, Address, c_int, Address, c_int, usize, Address);
pub type DataOpEmi = unsafe extern "C" fn(
    Endpoint,
    &Data,
    &Data,
    &Data,
    DataOpKind,
    Address,
    c_int,
    Address,
    c_int,
    usize,
    Address,
);
pub type Submit = unsafe extern "C" fn(u64, u64, c_uint);
pub type SubmitEmi = unsafe extern "C" fn(Endpoint, &Data, &Data, c_uint);
pub type BufferRequest = unsafe extern "C" fn(c_int, &mut *mut u8, &mut usize);
pub type BufferComplete = unsafe extern "C" fn(c_int, *mut u8, usize, u64, c_int);

/// `ompt_record_ompt_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Record {
    pub event: Event,
    pub time: u64,
    pub thread_id: u64,
    pub target_id: u64,
    pub body: RecordBody,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub union RecordBody {
    pub target: TargetRecord,
    pub data_op: DataOpRecord,
    pub kernel: KernelRecord,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct TargetRecord {
    pub kind: c_uint,
    pub endpoint: Endpoint,
    pub device: c_int,
    pub task_id: u64,
    pub target_id: u64,
    pub caller: Address,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct DataOpRecord {
    pub host_op_id: u64,
    pub kind: DataOpKind,
    pub source: Address,
    pub source_device: c_int,
    pub destination: Address,
    pub destination_device: c_int,
    pub bytes: usize,
    pub end_time: u64,
    pub caller: Address,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelRecord {
    pub host_op_id: u64,
    pub requested_teams: c_uint,
    pub granted_teams: c_uint,
    pub end_time: u64,
}

const _: () = assert!(size_of::<Record>() == 104 && std::mem::offset_of!(Record, body) == 32);

/// Defines a [`Lookup`] that finds each function by its own name.
macro_rules! lookup {
    ($($function:ident),* $(,)?) => {
        /// # Safety
        /// `name` is null or a C string.
        pub unsafe extern "C" fn lookup(name: *const std::ffi::c_char) -> *const std::ffi::c_void {
            let table = [$((stringify!($function), $function as *const std::ffi::c_void)),*];
            // SAFETY: `look_up` asks of `name` just what this function does.
            unsafe { super::abi::look_up(&table, name) }
        }
    };
}
pub(super) use lookup;

/// # Safety
/// `name` is null or a C string.
pub unsafe fn look_up(table: &[(&str, *const c_void)], name: *const c_char) -> *const c_void {
    // SAFETY: `name` is not null here, so this function's contract makes it a C string.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes());
    let entry = table
        .iter()
        .find(|(known, _)| Some(known.as_bytes()) == name);
    entry.map_or(std::ptr::null(), |&(_, function)| function)
}
