//! This machine's GPUs, for a command that only looks at them.

use std::path::Path;

use gcn_runtime::settings::Environment;
use gcn_runtime::{Failure, Isa, Result, Settings, System, stdio};

use crate::{NAME, OWN_FAILURE};

/// Finds them as the plugin would for a program with this `code`.
pub fn discover(code: impl Fn() -> Vec<Isa>) -> Result<System> {
    let settings = Settings::read(&mut Environment::of_process());
    System::discover(&settings, end_after_failure, code)
}

#[expect(clippy::exit, reason = "the main thread may be waiting for that GPU")]
fn end_after_failure(failure: Failure) -> ! {
    stdio::complain(NAME, failure);
    std::process::exit(OWN_FAILURE.into())
}

/// If so, OpenMP numbers NVIDIA's GPUs before ours.
pub fn has_nvidia_driver() -> bool {
    Path::new("/dev/nvidiactl").exists()
}

pub const EMULATED_TIMES: &str = "these times are the emulator's, and mean nothing for a GPU";

/// Whether this process runs under `gcn-emu`. Only what is said to the user may depend on that.
pub fn is_emulated() -> bool {
    std::env::var_os("GCN_EMU_MACHINE").is_some()
}
