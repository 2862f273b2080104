//! The initialised runtime, and what it says of the whole system.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use hsa_sys::*;

use crate::error::DRIVER;
use crate::{Error, Result};

const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// One reference to ROCr. ROCr counts them, so other users in the process are not disturbed.
pub struct Runtime {
    pub(crate) api: Api,
    ticks_per_second: u64,
}

impl Runtime {
    /// Loads and initialises the runtime in `library`, which is trusted as `LD_PRELOAD` is.
    pub fn open(library: &CStr) -> Result<Arc<Self>> {
        // SAFETY: the user chooses which runtime their own process loads.
        let api = unsafe { Api::load(library) }.map_err(|error| match error {
            LoadError::Open(text) => Error::NoLibrary(text),
            LoadError::Missing(function) => Error::TooOld {
                library: library.to_string_lossy().into_owned(),
                function,
            },
        })?;
        // SAFETY: `hsa_init` has no preconditions.
        check(&api, "hsa_init", unsafe { (api.hsa_init)() }).map_err(blame_driver)?;
        let mut runtime = Self {
            api,
            ticks_per_second: 1,
        };
        // SAFETY: this attribute is a `uint64_t`.
        runtime.ticks_per_second = unsafe {
            query!(runtime, hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY) -> u64)
        }?
        .max(1);
        Ok(Arc::new(runtime))
    }

    pub(crate) fn check(&self, function: &'static str, status: hsa_status_t) -> Result<()> {
        check(&self.api, function, status)
    }

    /// The version of the HSA specification that the runtime implements.
    pub fn version(&self) -> Result<(u16, u16)> {
        // SAFETY: both attributes are `uint16_t`.
        unsafe {
            Ok((
                query!(self, hsa_system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR) -> u16)?,
                query!(self, hsa_system_get_info(HSA_SYSTEM_INFO_VERSION_MINOR) -> u16)?,
            ))
        }
    }

    /// Whether host ranges can be opened to a GPU at their own addresses.
    pub fn supports_svm(&self) -> bool {
        self.flag(HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED)
    }

    /// Whether every GPU can reach all host memory without being asked.
    pub fn shares_all_memory(&self) -> bool {
        self.flag(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT)
    }

    /// A runtime that does not know the attribute does not have the feature.
    fn flag(&self, attribute: hsa_system_info_t) -> bool {
        // SAFETY: callers name `bool` attributes.
        unsafe { query!(self, hsa_system_get_info(attribute) -> u8) }.is_ok_and(|flag| flag != 0)
    }

    /// The system clock, on which dispatch times are given too.
    pub fn now(&self) -> Result<Duration> {
        // SAFETY: this attribute is a `uint64_t`.
        let ticks = unsafe { query!(self, hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP) -> u64) }?;
        Ok(self.duration(ticks))
    }

    pub(crate) fn duration(&self, ticks: u64) -> Duration {
        let nanos = u128::from(ticks) * NANOS_PER_SECOND / u128::from(self.ticks_per_second);
        Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }

    pub(crate) fn ticks(&self, duration: Duration) -> u64 {
        let ticks = duration.as_nanos() * u128::from(self.ticks_per_second) / NANOS_PER_SECOND;
        ticks.try_into().unwrap_or(u64::MAX)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // SAFETY: this balances our `hsa_init`, and every handle of ours held an `Arc` to `self`.
        log_leak(unsafe { call!(self, hsa_shut_down()) });
    }
}

/// ROCr reports a driver that it cannot open as a lack of resources.
fn blame_driver(error: Error) -> Error {
    let driver = File::options().read(true).write(true).open(DRIVER);
    driver.map_or_else(|cause| Error::NoDriver(cause.to_string()), |_| error)
}

fn check(api: &Api, function: &'static str, status: hsa_status_t) -> Result<()> {
    if status == HSA_STATUS_SUCCESS {
        return Ok(());
    }
    let mut text = ptr::null();
    // SAFETY: this call needs no initialised runtime, and sets `text` to a static string or not
    // at all.
    let text = unsafe {
        (api.hsa_status_string)(status, &raw mut text);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    };
    let text = text.unwrap_or_else(|| format!("status {:#x}", status.0));
    Err(Error::Call {
        function,
        status: status.into(),
        text: text.trim_end_matches('.').to_owned(),
    })
}

/// Gathers what an `*_iterate_*` function visits.
pub(crate) fn collect<T>(
    iterate: impl FnOnce(
        unsafe extern "C" fn(T, *mut c_void) -> hsa_status_t,
        *mut c_void,
    ) -> Result<()>,
) -> Result<Vec<T>> {
    unsafe extern "C" fn push<T>(item: T, items: *mut c_void) -> hsa_status_t {
        // SAFETY: `items` is the vector below, which outlives the iteration.
        unsafe { &mut *items.cast::<Vec<T>>() }.push(item);
        HSA_STATUS_SUCCESS
    }
    let mut items = Vec::new();
    iterate(push::<T>, (&raw mut items).cast())?;
    Ok(items)
}

/// All that a `Drop` can do about a failure.
pub(crate) fn log_leak(release: Result<()>) {
    if let Err(error) = release {
        log::warn!("leaking a resource: {error}");
    }
}
