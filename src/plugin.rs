//! The plugin's one global: the devices that were found.

use std::ffi::c_int;
use std::sync::OnceLock;

use gcn_recording::variables;
use gcn_runtime::settings::{Environment, start_logging};
use gcn_runtime::{Settings, System};

use crate::complain;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::libgomp::{Libgomp, Requires, Version};
use crate::process::exit;

/// Never dropped: other threads may offload while the process exits.
static PLUGIN: OnceLock<Plugin> = OnceLock::new();

struct Plugin {
    devices: Vec<Device>,
    /// Set if there are no devices and the user has forbidden running without.
    fatal_absence: Option<String>,
}

impl Plugin {
    fn discover() -> Self {
        let mut env = Environment::of_process();
        start_logging(&mut env, false);
        let settings = Settings::read(&mut env);
        let gpus = match System::discover(&settings, exit::end_after_failure) {
            Ok(system) if system.gpus.is_empty() => Err("the HSA runtime lists none".to_owned()),
            Ok(system) => Ok(system.gpus),
            Err(gcn_runtime::Error::Hsa(error)) if error.means_no_runtime() => {
                Err(error.to_string())
            }
            Err(error) => {
                // This machine is meant to have GPUs, so running on the host would be a surprise.
                complain(format_args!("cannot use the AMD GPUs: {error}"));
                Err(error.to_string())
            }
        };
        let absence = gpus.as_ref().err().cloned();
        match &absence {
            Some(reason) => {
                log::info!("no AMD GPU can be used: {reason}");
                if env.text(variables::DIRECTORY).is_some() {
                    complain(format_args!(
                        "not recording: no AMD GPU can be used ({reason})"
                    ));
                }
            }
            None => {
                exit::watch_process();
                crate::observe::prepare();
            }
        }
        let plugin = Self {
            devices: gpus.into_iter().flatten().map(Device::new).collect(),
            fatal_absence: absence.filter(|_| env.switch("GCN_SUPPRESS_HOST_FALLBACK")),
        };
        env.into_warnings().into_iter().for_each(complain);
        plugin
    }
}

/// Looks for devices the first time, and counts them. `None` means that they cannot do what the
/// program requires.
pub fn count_devices(libgomp: &Libgomp, requires: Requires) -> Result<Option<usize>> {
    let plugin = PLUGIN.get_or_init(Plugin::discover);
    if let Some(reason) = &plugin.fatal_absence {
        return Err(Error::FallbackSuppressed(reason.clone()));
    }
    let Some(first) = plugin.devices.first() else {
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
        return Ok(Some(plugin.devices.len()));
    };
    log::warn!("not offloading: the program requires {unmet}");
    Ok(None)
}

pub fn devices() -> &'static [Device] {
    PLUGIN.get().map_or(&[], |plugin| &plugin.devices)
}

/// The device with the plugin's own `ordinal`.
pub fn device(ordinal: c_int) -> Result<&'static Device> {
    let found = usize::try_from(ordinal)
        .ok()
        .and_then(|index| devices().get(index));
    found.ok_or(Error::NoSuchDevice(ordinal))
}
