//! The variables of the plugin, and those of libgomp and ROCr that decide where a region runs.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use gcn_runtime::settings::{Environment, process_variable, start_logging};
use gcn_runtime::target::OVERRIDE;
use gcn_runtime::{Isa, System};
use plugin_settings::Settings;

use super::problems::Problems;
use crate::machine;

/// How the variables of the emulator and of the project's tests begin.
const OTHERS_PREFIXES: [&str; 2] = ["GCN_EMU_", "GCN_TEST_"];

pub fn read(problems: &mut Problems) -> Settings {
    let asked = RefCell::new(BTreeSet::new());
    let lookup = |name: &str| {
        asked.borrow_mut().insert(name.to_owned());
        env::var_os(name)
    };
    let mut env = Environment::new(&lookup);
    start_logging(&mut env, false);
    let settings = Settings::read(&mut env);
    let is = |name, word: &str| {
        env.text(name)
            .is_some_and(|it| it.trim().eq_ignore_ascii_case(word))
    };
    if is("OMP_TARGET_OFFLOAD", "disabled") {
        let message = "OMP_TARGET_OFFLOAD=disabled keeps every region on the host";
        problems.error("offload-disabled", message, "unset it");
    }
    if is("ACC_DEVICE_TYPE", "host") {
        let message = "ACC_DEVICE_TYPE=host keeps every OpenACC region on the host";
        problems.warning("offload-disabled", message, "unset it");
    }
    for warning in env.into_warnings() {
        problems.warning("bad-setting", warning, "correct or unset the variable");
    }
    check_names(&asked.into_inner(), problems);
    check_directories(&settings, problems);
    settings
}

fn check_names(asked: &BTreeSet<String>, problems: &mut Problems) {
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        let is_others = OTHERS_PREFIXES.iter().any(|it| name.starts_with(it));
        if name.starts_with("GCN_") && !is_others && !asked.contains(&*name) {
            let (message, fix) = match name.starts_with("GCN_RECORD_") {
                true => ("has no effect", "set GCN_RECORD too, or check its spelling"),
                false => (
                    "is not a setting of this plugin",
                    "check its spelling, or unset it",
                ),
            };
            problems.warning("bad-setting", format!("{name} {message}"), fix);
        }
    }
}

fn check_directories(settings: &Settings, problems: &mut Problems) {
    let directory = settings.trace.as_deref().and_then(Path::parent);
    if let Some(directory) = directory.filter(|it| !Path::new(".").join(it).is_dir()) {
        let message = format!(
            "GCN_TRACE names a file in {}, which is no directory",
            directory.display()
        );
        problems.warning("bad-setting", message, "make it, or name another file");
    }
}

/// Checks the variables that name a device or a model.
pub fn check_against(system: &System, problems: &mut Problems) {
    let count = system.gpus.len();
    for (name, is_ours) in [
        ("OMP_DEFAULT_DEVICE", !machine::has_nvidia_driver()),
        ("ACC_DEVICE_NUM", true),
    ] {
        let number = process_variable(name).and_then(|it| it.trim().parse::<usize>().ok());
        if let Some(number) = number.filter(|&it| is_ours && count > 0 && it >= count) {
            let message = format!("{name}={number} names no GPU");
            let fix = format!("choose a number from 0 to {}", count - 1);
            problems.warning("bad-setting", message, fix);
        }
    }
    for gpu in system.gpus.iter().map(|gpu| gpu.info()) {
        let (device, claimed) = (gpu.ordinal, &gpu.processor);
        let Some(real) = gpu.real_processor.as_ref().filter(|&real| real != claimed) else {
            continue;
        };
        if Isa::generic_for(real).is_none_or(|family| Isa::generic_for(claimed) != Some(family)) {
            let message = format!(
                "{OVERRIDE} passes device {device}, a {real}, off as a {claimed}, whose \
                 instructions are not the same"
            );
            problems.warning("bad-setting", message, "unset it");
        }
    }
}
