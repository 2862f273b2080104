//! Says why a region runs on the host, unless the program itself asked for that.
//!
//! The line is for users of `gcn-offload run`, who expect a GPU. A program that is linked with this
//! library may be meant to run anywhere, so only `GCN_SUPPRESS_HOST_FALLBACK` applies to it.

use std::env;
use std::ffi::c_int;
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::libgomp::{DEFAULT_OF_CONSTRUCT, HOST_FALLBACK, Libgomp, Pointer};
use crate::{loader, plugin};

/// One line for each process is enough.
static IS_SETTLED: AtomicBool = AtomicBool::new(false);

static IS_SUPPRESSED: LazyLock<bool> =
    LazyLock::new(|| variable("GCN_SUPPRESS_HOST_FALLBACK").is_some());

/// A set-uid program ignores our settings.
fn variable(name: &str) -> Option<String> {
    // SAFETY: `getauxval` has no preconditions.
    let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    let value = env::var_os(name).filter(|_| !is_privileged)?;
    Some(value.to_string_lossy().trim().to_ascii_lowercase())
}

fn is_wanted(libgomp: &Libgomp) -> bool {
    static IS_PRELOADED: LazyLock<bool> = LazyLock::new(|| {
        variable("LD_PRELOAD").is_some_and(|list| list.contains("libgomp-gcn-ext.so"))
    });
    !IS_SETTLED.load(Relaxed) && libgomp.is_gnu() && (*IS_PRELOADED || *IS_SUPPRESSED)
}

/// To be called before an OpenMP region, with the device that its construct names.
pub fn check_target(libgomp: &Libgomp, named: c_int, function: Pointer) {
    if named == HOST_FALLBACK || !is_wanted(libgomp) {
        return;
    }
    let host = libgomp.initial_device();
    if host == 0 {
        return no_devices();
    }
    let is_default = named == DEFAULT_OF_CONSTRUCT;
    // SAFETY: this has no preconditions.
    let default = || unsafe { libgomp.omp_get_default_device() };
    let named = if is_default { default() } else { named };
    let count = format_args!("the last is device {}", host - 1);
    match libgomp.resolve(named) {
        // libgomp refuses `omp_invalid_device` itself.
        None if named < 0 => {}
        None => report(&format!("there is no device {named}; {count}")),
        Some(device) if device == host => {
            if is_default && default_is_from_environment(named) {
                report(&format!(
                    "OMP_DEFAULT_DEVICE={named} names the host; {count}"
                ));
            }
        }
        // SAFETY: the address is only looked up. libgomp maps each region that has device code.
        Some(device) if unsafe { libgomp.omp_target_is_present(function, device) } != 0 => {}
        Some(device) => {
            if libgomp
                .plugin()
                .is_some_and(|plugin| (plugin.has_device)(device))
            {
                ask_plugin(device);
            }
        }
    }
}

fn default_is_from_environment(device: c_int) -> bool {
    static VALUE: LazyLock<Option<c_int>> =
        LazyLock::new(|| variable("OMP_DEFAULT_DEVICE")?.parse().ok());
    *VALUE == Some(device)
}

/// To be called before an OpenACC region. libgomp itself refuses one that has no device code.
pub fn check_parallel(libgomp: &Libgomp, inverted_flags: c_int) {
    const ON_HOST: c_int = 1;
    static IS_HOST_CHOSEN: LazyLock<bool> =
        LazyLock::new(|| variable("ACC_DEVICE_TYPE").is_some_and(|kind| kind == "host"));
    if !inverted_flags & ON_HOST != 0 || !is_wanted(libgomp) {
        return;
    }
    if libgomp.initial_device() == 0 {
        no_devices();
    } else if *IS_HOST_CHOSEN {
        report("ACC_DEVICE_TYPE is host");
    }
}

fn no_devices() {
    if variable("OMP_TARGET_OFFLOAD").is_some_and(|policy| policy == "disabled") {
        report("OMP_TARGET_OFFLOAD is disabled");
    } else if loader::loaded(plugin::FILE).is_none() {
        report(
            "this program's libgomp has not loaded the plugin, and may have been built without \
             support for AMD GPUs; `gcn-offload doctor PROGRAM` says more",
        );
    } else {
        ask_plugin(-1);
    }
}

fn ask_plugin(device: c_int) {
    match plugin::find_explainer() {
        Some(explain) => {
            explain(device);
            IS_SETTLED.store(true, Relaxed);
        }
        None => report(
            "libgomp has loaded another GCN plugin, which offers no device; `gcn-offload doctor \
             PROGRAM` says more",
        ),
    }
}

fn report(cause: &str) {
    if *IS_SUPPRESSED {
        crate::fatal(format_args!(
            "GCN_SUPPRESS_HOST_FALLBACK forbids running on the host, but {cause}"
        ));
    }
    if !IS_SETTLED.swap(true, Relaxed) {
        let line = format!("libgomp-gcn-ext: target regions fall back to the host: {cause}\n");
        // With no standard error, there is nobody to tell.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}
