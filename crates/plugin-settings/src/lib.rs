//! The one reader of the plugin's settings. See `docs/settings.md`.

mod launch_sizes;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use gcn_recording::{LaunchRange, variables};
use gcn_runtime::settings::{Environment, process_variable};
use gcn_runtime::stdio::Standard;
use gcn_runtime::{KernelPattern, ProcessIdentity};

pub use launch_sizes::{LaunchSizes, SizeEntry};

const DEFAULT_RECORD_WAIT: Duration = Duration::from_secs(30);

pub struct Settings {
    /// Those that `gcn-run` and the replayer have too.
    pub runtime: gcn_runtime::Settings,
    pub suppress_host_fallback: bool,
    /// `None` leaves it to each region's language.
    pub nowait: Option<NowaitOrder>,
    /// libgomp may spin for minutes before it sleeps on a lock.
    pub libgomp_spins: bool,
    /// This process's place in a parallel job.
    pub rank: Option<u32>,
    pub launch_sizes: Option<LaunchSizes>,
    pub profile: bool,
    /// Where `gcn-offload profile` wants its measurements.
    pub profile_directory: Option<PathBuf>,
    pub notify: bool,
    pub trace: Option<PathBuf>,
    pub record: Option<RecordSettings>,
    pub ompt: OmptSettings,
    pub hip_library: Option<PathBuf>,
}

/// Whether `nowait` regions may overtake each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NowaitOrder {
    Ordered,
    Concurrent,
}

pub struct RecordSettings {
    pub directory: PathBuf,
    pub kernels: Option<KernelPattern>,
    pub launches: LaunchRange,
    /// How long one piece of work waits for another.
    pub wait_limit: Duration,
}

pub struct OmptSettings {
    pub enabled: bool,
    pub libraries: Vec<PathBuf>,
    pub log: OmptLog,
}

/// Where the search for a tool is described.
pub enum OmptLog {
    Disabled,
    Stdout,
    Stderr,
    File(PathBuf),
}

impl Settings {
    /// Malformed values leave warnings in `env`.
    pub fn read(env: &mut Environment<'_>) -> Self {
        let identity = ProcessIdentity::read(env);
        let orders = [
            ("ordered", NowaitOrder::Ordered),
            ("concurrent", NowaitOrder::Concurrent),
        ];
        Self {
            runtime: gcn_runtime::Settings::read(env),
            suppress_host_fallback: env.switch("GCN_SUPPRESS_HOST_FALLBACK"),
            nowait: env.choice("GCN_NOWAIT", "ordered or concurrent", &orders),
            libgomp_spins: env.text("GOMP_SPINCOUNT").is_some()
                || (env.text("OMP_WAIT_POLICY"))
                    .is_some_and(|policy| policy.trim().eq_ignore_ascii_case("active")),
            rank: identity.rank,
            launch_sizes: launch_sizes(env),
            profile: env.is_on("GCN_PROFILE"),
            profile_directory: env.path(gcn_profile::DIRECTORY).map(Into::into),
            notify: env.is_on("GCN_NOTIFY"),
            trace: trace_path(env, identity),
            record: RecordSettings::read(env, identity),
            ompt: OmptSettings::read(env, identity),
            hip_library: env.path("HIP_RUNTIME_LIB").map(Into::into),
        }
    }
}

fn launch_sizes(env: &mut Environment<'_>) -> Option<LaunchSizes> {
    let sizes = LaunchSizes::read(env.path("GCN_LAUNCH_SIZES")?.as_ref());
    let warn = |error| env.warn(format!("ignoring GCN_LAUNCH_SIZES: {error}"));
    sizes.map_err(warn).ok()
}

/// A trace is rewritten in place, which would destroy whatever else is in its file.
fn trace_path(env: &mut Environment<'_>, identity: ProcessIdentity) -> Option<PathBuf> {
    let path = identity.output_path(env.path("GCN_TRACE")?);
    if let Some(stream) = Standard::stored_at(&path) {
        env.warn(format!(
            "ignoring GCN_TRACE: {} is the program's {stream}; give the trace a file of its own",
            path.display()
        ));
        return None;
    }
    Some(path)
}

impl RecordSettings {
    fn read(env: &mut Environment<'_>, identity: ProcessIdentity) -> Option<Self> {
        let directory = identity.output_path(env.path(variables::DIRECTORY)?);
        let names = "kernel names, separated by commas";
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let kernels = env.parsed(variables::KERNEL, names, |text| text.parse().ok());
        let launches = env.parsed(variables::LAUNCH, LaunchRange::SYNTAX, |t| t.parse().ok());
        let wait_limit = env.parsed(variables::WAIT, "a number of seconds", seconds);
        Some(Self {
            directory,
            kernels,
            launches: launches.unwrap_or_else(LaunchRange::first),
            wait_limit: wait_limit.unwrap_or(DEFAULT_RECORD_WAIT),
        })
    }
}

impl OmptSettings {
    fn read(env: &mut Environment<'_>, identity: ProcessIdentity) -> Self {
        let states = [("enabled", true), ("disabled", false)];
        let enabled = env.choice("OMP_TOOL", "enabled or disabled", &states);
        let libraries = env.path("OMP_TOOL_LIBRARIES").unwrap_or_default();
        let libraries = libraries.as_bytes().split(|&byte| byte == b':');
        let libraries = libraries.map(trimmed).filter(|name| !name.is_empty());
        let log = env.path("OMP_TOOL_VERBOSE_INIT").unwrap_or_default();
        Self {
            enabled: enabled.unwrap_or(true),
            libraries: libraries.map(Into::into).collect(),
            log: OmptLog::named(trimmed(log.as_bytes()), identity),
        }
    }
}

fn trimmed(name: &[u8]) -> &OsStr {
    OsStr::from_bytes(name.trim_ascii())
}

impl OmptLog {
    fn named(name: &OsStr, identity: ProcessIdentity) -> Self {
        let path = identity.output_path(name);
        let word = name.to_ascii_lowercase();
        match (word.as_bytes(), Standard::stored_at(&path)) {
            (b"" | b"disabled", _) => Self::Disabled,
            (b"stdout", _) => Self::Stdout,
            (b"stderr", _) => Self::Stderr,
            // Creating the file would empty it.
            (_, Some(Standard::Output)) => Self::Stdout,
            (_, Some(_)) => Self::Stderr,
            (_, None) => Self::File(path),
        }
    }
}

/// The value of OpenMP's variable `name` for the device with this number, unless below `least`.
/// These are read when a device is initialised, since only then is its number known.
pub fn device_icv(name: &str, number: usize, least: i32) -> Option<i32> {
    most_specific(process_variable, name, number, least)
}

/// libgomp warns of the forms that are not valid.
fn most_specific(
    lookup: impl Fn(&str) -> Option<String>,
    name: &str,
    number: usize,
    least: i32,
) -> Option<i32> {
    let value = |suffix: &str| lookup(&format!("{name}_{suffix}"))?.trim().parse().ok();
    [&format!("DEV_{number}"), "DEV", "ALL"]
        .into_iter()
        .find_map(|suffix| value(suffix).filter(|&value| value >= least))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_valid_form_wins() {
        let variables = [
            ("X", "1"),
            ("X_ALL", "2"),
            ("X_DEV", "0"),
            ("X_DEV_1", " 4 "),
            ("X_DEV_2", "many"),
        ];
        let lookup = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.to_owned());
        assert_eq!(
            [0, 1, 2].map(|number| most_specific(lookup, "X", number, 1)),
            [Some(2), Some(4), Some(2)]
        );
        assert_eq!(most_specific(lookup, "X", 0, 0), Some(0));
    }

    #[test]
    fn the_nowait_order_is_read_in_any_case_or_warned_of() {
        let read = |value: &str| {
            let lookup = |name: &str| (name == "GCN_NOWAIT").then(|| value.into());
            let mut env = Environment::new(&lookup);
            (Settings::read(&mut env).nowait, env.into_warnings().len())
        };
        assert_eq!(read(" Ordered\r"), (Some(NowaitOrder::Ordered), 0));
        assert_eq!(read("CONCURRENT"), (Some(NowaitOrder::Concurrent), 0));
        assert_eq!(read(""), (None, 0));
        assert_eq!(read("serial"), (None, 1));
    }
}
