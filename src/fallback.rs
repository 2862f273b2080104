//! Regions that run on the host against the user's expectations.
//!
//! libgomp tells no plugin of one. We know when there is no device for it, and can see when the
//! program has no code for the GPU. The extension library sees each region, and asks us to explain.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, Result};
use crate::libgomp::Imports;
use crate::{complain, settings};

const REMEDY: &str = "compile and link with -foffload=amdgcn-amdhsa";

/// Why libgomp has been given no devices.
static NO_DEVICES: OnceLock<String> = OnceLock::new();
static HAS_IMAGE: AtomicBool = AtomicBool::new(false);
/// One line for each process is enough.
static IS_EXPLAINED: AtomicBool = AtomicBool::new(false);

fn allow(cause: &str) -> Result<()> {
    match settings::get().suppress_host_fallback {
        true => Err(Error::FallbackSuppressed(cause.into())),
        false => Ok(()),
    }
}

fn explain(cause: &str) -> Result<()> {
    allow(cause)?;
    if !IS_EXPLAINED.swap(true, Relaxed) {
        complain(format_args!(
            "target regions fall back to the host: {cause}"
        ));
    }
    Ok(())
}

/// The user has been told why, in other words.
pub fn note_explained() {
    IS_EXPLAINED.store(true, Relaxed);
}

/// libgomp is about to get no devices. That is no news until a region runs.
pub fn note_no_devices(cause: String) -> Result<()> {
    allow(NO_DEVICES.get_or_init(|| cause))
}

/// To be called when a device is initialised, which may be all that we see of a region. Its data
/// would go to the device, and be copied back over what the host has computed.
pub fn check_for_images() -> Result<()> {
    let imports = Imports::of_process();
    if imports.starts_regions && !imports.registers_images && !HAS_IMAGE.load(Relaxed) {
        explain(&no_code("this program"))?;
    }
    Ok(())
}

pub fn note_image() {
    HAS_IMAGE.store(true, Relaxed);
}

/// To be called when libgomp has given a device its images, which may all have been for other kinds
/// of device. Only the first call looks.
pub fn check_for_gcn_images() -> Result<()> {
    static IS_CHECKED: AtomicBool = AtomicBool::new(false);
    let is_settled = HAS_IMAGE.load(Relaxed) || IS_CHECKED.swap(true, Relaxed);
    if !is_settled && Imports::of_process().starts_regions {
        explain(&no_code("this program"))?;
    }
    Ok(())
}

fn no_code(owner: &str) -> String {
    format!(
        "{owner} has no code for AMD GPUs, so results are wrong wherever data is mapped around a \
         region; {REMEDY}"
    )
}

/// A region is about to run on the host, for want of a device or of code for it.
pub fn explain_region(has_device: bool) -> Result<()> {
    match (has_device, NO_DEVICES.get()) {
        (true, _) => explain(&no_code("a part of this program")),
        (false, Some(cause)) => explain(cause),
        (false, None) => explain("this program's libgomp does not use the plugin's devices"),
    }
}
