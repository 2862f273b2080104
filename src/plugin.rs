//! Start-up and shut-down: finds the devices, hands them their observers, and hears of failures.

use std::sync::LazyLock;

use gcn_runtime::{Failure, LeftOut, System, stdio};

use crate::device::{self, Device};
use crate::error::Result;
use crate::libgomp::{Libgomp, Requires, Version, offload_isas};
use crate::observe::Lifecycle;
use crate::process::{boundary, exit};
use crate::queue::nowait;
use crate::tools::mappings::Mappings;
use crate::{complain, fallback, settings, tools};

/// Why there are no devices, if there are none.
static ABSENCE: LazyLock<Option<String>> = LazyLock::new(discover);

fn discover() -> Option<String> {
    let system = System::discover(&settings::get().runtime, on_failure, offload_isas);
    let reason = match system {
        Ok(system) => {
            system.left_out.iter().for_each(note_left_out);
            let Some(reason) = system.absence() else {
                exit::watch_process();
                boundary::list_data_with(|device| mappings_of(device).map(Mappings::largest));
                stdio::find_languages();
                stdio::sparing_closed(tools::prepare);
                device::register(system.gpus);
                return None;
            };
            reason
        }
        Err(gcn_runtime::Error::Hsa(error)) if error.means_no_runtime() => error.to_string(),
        Err(error) => {
            // This machine is meant to have GPUs, so running on the host would be a surprise.
            complain(format_args!("cannot use the AMD GPUs: {error}"));
            fallback::note_explained();
            error.to_string()
        }
    };
    log::info!("no AMD GPU can be used: {reason}");
    if settings::get().record.is_some() {
        complain(format_args!(
            "not recording: no AMD GPU can be used ({reason})"
        ));
    }
    Some(reason)
}

fn note_left_out(gpu: &LeftOut) {
    match gpu {
        LeftOut::UnknownToGcc(_) => log::info!("leaving out a GPU: {gpu}"),
        LeftOut::Unusable(_) => complain(format_args!("leaving out a GPU: {gpu}")),
    }
}

fn mappings_of(ordinal: usize) -> Option<&'static Mappings> {
    device::all().get(ordinal)?.observer()
}

fn on_failure(mut failure: Failure) -> ! {
    if failure.is_ending() {
        exit::abort(&failure);
    }
    if let Some((mappings, page)) = mappings_of(failure.device()).zip(failure.page()) {
        failure.add_details(mappings.around(page));
    }
    exit::after_failure(&failure, || {
        if let Some(device) = device::all().get(failure.device()) {
            device.announce(Lifecycle::Failed(&failure));
        }
    })
}

/// Looks for devices the first time, and counts them. `None` means that they cannot do what the
/// program requires.
pub fn count_devices(libgomp: &Libgomp, requires: Requires) -> Result<Option<usize>> {
    if let Some(reason) = &*ABSENCE {
        fallback::note_no_devices(format!(
            "no AMD GPU can be used ({reason}); `gcn-offload doctor` says more"
        ))?;
    }
    let Some(first) = device::all().first() else {
        return Ok(Some(0));
    };
    let unmet = if requires.is_unknown() {
        "a feature that this plugin does not know"
    } else if requires.reverse_offload() && !libgomp.can_reverse_offload() {
        "reverse offload, for which a static libgomp must be linked with -rdynamic"
    } else if requires.shared_memory() && libgomp.version() < Version::Gcc15 {
        "unified shared memory, which needs libgomp 15 or later"
    } else if requires.shared_memory() && !first.gpu().agent().runtime().shares_all_memory() {
        "unified shared memory, which needs HSA_XNACK=1 and GPUs that support it"
    } else {
        return Ok(Some(device::all().len()));
    };
    log::warn!("not offloading: the program requires {unmet}");
    fallback::note_no_devices(format!("the program requires {unmet}"))?;
    Ok(None)
}

pub fn init_device(device: &'static Device, libgomp: &Libgomp) -> Result<()> {
    exit::watch_exit();
    fallback::check_for_images()?;
    device.init(libgomp, || {
        stdio::sparing_closed(|| tools::observers(device))
    })
}

/// Queued work ends first, then the device's destructors run, then its memory goes.
pub fn fini_device(device: &'static Device) -> Result<()> {
    device.fini(|| nowait::finish(device))?;
    fallback::check_for_gcn_images()
}
