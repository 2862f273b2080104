//! The machine to emulate, which `gcn-emu` describes in the environment.
//!
//! The variables are private to the two: they are built and installed together.

use std::env;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{LazyLock, OnceLock};

use crate::gpu::{Gpu, MAX_GPUS, Model};
use crate::{os, program};

static PROGRAMS_MODEL: LazyLock<Model> = LazyLock::new(program::model);

/// The options of `gcn-emu`, whose `--help` explains them.
#[derive(Debug, Default)]
pub struct Config {
    pub models: Vec<Model>,
    pub compute_units: u32,
    vram: Option<u64>,
    pub max_queues: usize,
    pub peer_access: bool,
    pub large_bar: bool,
    pub two_sockets: bool,
    pub no_pcie_atomics: bool,
    pub skip_kernels: bool,
    pub zero_vram: bool,
    pub trap_doorbells: bool,
    pub strict: bool,
    pub profile: bool,
    pub trace: bool,
    pub host_threads: Option<usize>,
    pub seed: Option<u64>,
    pub fail_request: Option<u64>,
    /// How late a doorbell takes effect, in nanoseconds.
    pub latency: u64,
    pub report: Option<CString>,
    pub stack_report: Option<CString>,
    /// Where a checker is to write.
    pub findings: Option<PathBuf>,
}

impl Config {
    /// This process's settings, read on first use.
    pub fn get() -> &'static Self {
        static CONFIG: OnceLock<Config> = OnceLock::new();
        CONFIG.get_or_init(|| {
            let settings = env::var("GCN_EMU_MACHINE").unwrap_or_default();
            let mut config = Self::parse(&settings).unwrap_or_else(|setting| {
                os::fatal(format_args!(
                    "GCN_EMU_MACHINE holds `{setting}`, which this library does not understand; \
                     use the gcn-emu that was installed with it"
                ))
            });
            let path = |name| CString::new(env::var_os(name)?.into_vec()).ok();
            config.report = path("GCN_EMU_REPORT");
            config.stack_report = path("GCN_EMU_STACK_REPORT");
            config.findings = env::var_os("GCN_EMU_FINDINGS").map(PathBuf::from);
            config
        })
    }

    /// Reads `name=value` words. The error is the first bad one.
    pub fn parse(settings: &str) -> Result<Self, &str> {
        let mut config = Self {
            models: Model::parse("gfx906").into_iter().collect(),
            compute_units: 4,
            max_queues: 128,
            ..Self::default()
        };
        for setting in settings.split_whitespace() {
            config.apply(setting).ok_or(setting)?;
        }
        Ok(config)
    }

    fn apply(&mut self, setting: &str) -> Option<()> {
        fn parse<T: FromStr>(value: &str) -> Option<T> {
            value.parse().ok()
        }
        let (name, value) = setting.split_once('=')?;
        match name {
            "gpus" => {
                let models = value.split_terminator(',').map(|name| match name {
                    "auto" => Some(*PROGRAMS_MODEL),
                    name => Model::parse(name),
                });
                self.models = models.collect::<Option<_>>()?;
            }
            "compute-units" => self.compute_units = parse(value).filter(|&count| count > 0)?,
            "vram" => self.vram = Some(parse(value)?),
            "max-queues" => self.max_queues = parse(value)?,
            "peer-access" => self.peer_access = parse(value)?,
            "large-bar" => self.large_bar = parse(value)?,
            "no-pcie-atomics" => self.no_pcie_atomics = parse(value)?,
            "two-sockets" => self.two_sockets = parse(value)?,
            "skip-kernels" => self.skip_kernels = parse(value)?,
            "zero-vram" => self.zero_vram = parse(value)?,
            "trap-doorbells" => self.trap_doorbells = parse(value)?,
            "strict" => self.strict = parse(value)?,
            "profile" => self.profile = parse(value)?,
            "trace" => self.trace = parse(value)?,
            "host-threads" => self.host_threads = Some(parse(value).filter(|&count| count > 0)?),
            "seed" => self.seed = Some(parse(value)?),
            "fail-request" => self.fail_request = Some(parse(value)?),
            "latency" => self.latency = 1000 * u64::from(parse::<u32>(value)?),
            _ => return None,
        }
        (self.models.len() <= MAX_GPUS).then_some(())
    }

    pub fn gpus(&self) -> impl Iterator<Item = Gpu> + Clone + use<> {
        Gpu::first(self.models.len())
    }

    pub fn gpu_with_id(&self, id: u32) -> Option<Gpu> {
        self.gpus().find(|gpu| gpu.id() == id)
    }

    /// A GPU's bytes of memory. An integrated one has only what the firmware sets aside for it.
    pub fn vram(&self, gpu: Gpu) -> u64 {
        let is_integrated = self.model(gpu).has(|it| it.integrated);
        (self.vram).unwrap_or(if is_integrated { 512 << 20 } else { 16 << 30 })
    }

    pub fn model(&self, gpu: Gpu) -> Model {
        self.models[gpu.index()]
    }
}

/// Logs a line under `--trace`.
macro_rules! trace {
    ($($message:tt)*) => {
        if $crate::config::Config::get().trace {
            $crate::os::say(format_args!($($message)*));
        }
    };
}
pub(crate) use trace;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_setting_is_named() {
        for bad in ["gpus=gfx803", "compute-units=0", "colour=red", "vram"] {
            let settings = format!("seed=1 {bad} trace=true");
            assert_eq!(Config::parse(&settings).unwrap_err(), bad);
        }
    }

    #[test]
    fn a_machine_may_have_no_gpu() {
        assert_eq!(Config::parse("gpus=").unwrap().gpus().count(), 0);
    }
}
