//! The few HIP calls that interop needs, if HIP is installed.

#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::LazyLock;

use gcn_runtime::hsa::PciAddress;
use libloading::Library;

use crate::error::{Error, Result};
use crate::libgomp::file_named;
use crate::settings;

/// Without HIP's development package there is only the versioned name.
const LIBRARIES: [&str; 4] = [
    "libamdhip64.so",
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libamdhip64.so.5",
];

type Handle = *mut c_void;

struct Hip {
    device_by_bus_id: unsafe extern "C" fn(*mut c_int, *const c_char) -> c_int,
    get_device: unsafe extern "C" fn(*mut c_int) -> c_int,
    set_device: unsafe extern "C" fn(c_int) -> c_int,
    current_context: unsafe extern "C" fn(*mut Handle) -> c_int,
    take_last_error: unsafe extern "C" fn() -> c_int,
    stream_create: unsafe extern "C" fn(*mut Handle) -> c_int,
    stream_synchronize: unsafe extern "C" fn(Handle) -> c_int,
    stream_destroy: unsafe extern "C" fn(Handle) -> c_int,
}

static HIP: LazyLock<Option<Hip>> = LazyLock::new(|| match &settings::get().hip_library {
    Some(name) => Hip::load(name),
    // A stream of one HIP means nothing to another.
    None => match file_named("libamdhip64") {
        Some(loaded) => Hip::load(loaded),
        None => LIBRARIES.into_iter().find_map(Hip::load),
    },
});

impl Hip {
    fn load(name: impl AsRef<OsStr>) -> Option<Self> {
        // SAFETY: the user chooses which HIP their process loads, and HIP gives these functions
        // these signatures. `ManuallyDrop` keeps the library open for as long as they may be used.
        unsafe {
            let library = ManuallyDrop::new(Library::new(name.as_ref()).ok()?);
            Some(Self {
                device_by_bus_id: *library.get(c"hipDeviceGetByPCIBusId").ok()?,
                get_device: *library.get(c"hipGetDevice").ok()?,
                set_device: *library.get(c"hipSetDevice").ok()?,
                current_context: *library.get(c"hipCtxGetCurrent").ok()?,
                take_last_error: *library.get(c"hipGetLastError").ok()?,
                stream_create: *library.get(c"hipStreamCreate").ok()?,
                stream_synchronize: *library.get(c"hipStreamSynchronize").ok()?,
                stream_destroy: *library.get(c"hipStreamDestroy").ok()?,
            })
        }
    }

    /// HIP also keeps a failure for the thread, where the program would take it for its own.
    fn check(&self, function: &'static str, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: it takes nothing, and only resets the calling thread's error.
        unsafe { (self.take_last_error)() };
        Err(Error::Hip { function, code })
    }
}

#[derive(Clone, Copy)]
pub struct HipDevice {
    hip: &'static Hip,
    ordinal: c_int,
}

impl HipDevice {
    /// HIP numbers devices in its own way, and `HIP_VISIBLE_DEVICES` may hide this one.
    pub fn at(address: PciAddress) -> Option<Self> {
        let (hip, mut ordinal) = (HIP.as_ref()?, 0);
        let address = CString::new(address.to_string()).ok()?;
        // SAFETY: both pointers are valid for the call.
        let code = unsafe { (hip.device_by_bus_id)(&raw mut ordinal, address.as_ptr()) };
        (hip.check("hipDeviceGetByPCIBusId", code))
            .inspect_err(|error| log::info!("HIP does not see the GPU at {address:?}: {error}"))
            .ok()?;
        Some(Self { hip, ordinal })
    }

    pub fn ordinal(self) -> c_int {
        self.ordinal
    }

    pub fn context(self) -> Result<Handle> {
        self.while_current("hipCtxGetCurrent", self.hip.current_context)
    }

    pub fn create_stream(self) -> Result<Stream> {
        let raw = self.while_current("hipStreamCreate", self.hip.stream_create)?;
        Ok(Stream { hip: self.hip, raw })
    }

    /// Gets a handle from `call`, with this as the thread's device for that long.
    fn while_current(
        self,
        name: &'static str,
        call: unsafe extern "C" fn(*mut Handle) -> c_int,
    ) -> Result<Handle> {
        let (hip, mut previous, mut handle) = (self.hip, 0, ptr::null_mut());
        // SAFETY: each call only stores its result through a valid pointer.
        unsafe {
            hip.check("hipGetDevice", (hip.get_device)(&raw mut previous))?;
            hip.check("hipSetDevice", (hip.set_device)(self.ordinal))?;
            let result = hip.check(name, call(&raw mut handle));
            hip.check("hipSetDevice", (hip.set_device)(previous))?;
            result.map(|()| handle)
        }
    }
}

pub struct Stream {
    hip: &'static Hip,
    raw: Handle,
}

impl Stream {
    pub fn as_raw(&self) -> Handle {
        self.raw
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.hip.check("hipStreamSynchronize", unsafe {
            (self.hip.stream_synchronize)(self.raw)
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: we alone own the stream.
        if let Err(error) = self.hip.check("hipStreamDestroy", unsafe {
            (self.hip.stream_destroy)(self.raw)
        }) {
            log::warn!("leaking a stream: {error}");
        }
    }
}
