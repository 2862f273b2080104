//! Settings from the environment.

use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStringExt;

/// Environment variables, and the complaints about those that were read.
pub struct Environment<'a> {
    lookup: &'a dyn Fn(&str) -> Option<OsString>,
    warnings: Vec<String>,
}

/// Reads a variable of this process, unless it is set-uid or otherwise privileged.
pub fn process_variable(name: &str) -> Option<String> {
    Some(process_bytes(name)?.to_string_lossy().into_owned())
}

fn process_bytes(name: &str) -> Option<OsString> {
    #[allow(unsafe_code)]
    // SAFETY: `getauxval` has no preconditions.
    let privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    std::env::var_os(name).filter(|_| !privileged)
}

impl<'a> Environment<'a> {
    pub fn new(lookup: &'a dyn Fn(&str) -> Option<OsString>) -> Self {
        let warnings = Vec::new();
        Self { lookup, warnings }
    }

    pub fn of_process() -> Environment<'static> {
        Environment::new(&process_bytes)
    }

    /// One line for each malformed value.
    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// A switch is on when it is set at all, as in GCC's plugin.
    pub fn switch(&self, name: &str) -> bool {
        (self.lookup)(name).is_some()
    }

    /// A value that names files, and so need not be UTF-8. An empty one counts as unset.
    pub fn path(&self, name: &str) -> Option<OsString> {
        (self.lookup)(name).filter(|value| !value.to_string_lossy().trim().is_empty())
    }

    /// An empty value counts as unset.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.path(name)?.to_string_lossy().into_owned())
    }

    /// A value that `parse` accepts. Anything else is ignored with a warning.
    pub fn parsed<T>(
        &mut self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let text = self.text(name)?;
        let value = parse(text.trim());
        if value.is_none() {
            self.warn(format!("ignoring {name}={text:?}: expected {expected}"));
        }
        value
    }

    /// As [`Self::parsed`], for one of some words, in any case.
    pub fn choice<T: Copy>(
        &mut self,
        name: &str,
        expected: &str,
        words: &[(&str, T)],
    ) -> Option<T> {
        self.parsed(name, expected, |text| meaning(text, words))
    }

    /// Whether it is set to anything but a word for "off".
    pub fn is_on(&self, name: &str) -> bool {
        self.text(name)
            .is_some_and(|text| meaning(text.trim(), &ON_OR_OFF) != Some(false))
    }

    fn size(&mut self, name: &str) -> Option<usize> {
        self.parsed(
            name,
            "a number of bytes, with K, M or G if you like",
            parse_size,
        )
    }

    /// Zero leaves the default in place, as in GCC's plugin.
    fn positive_size(&mut self, name: &str) -> Option<usize> {
        self.size(name).filter(|&size| size > 0)
    }

    fn positive_count(&mut self, name: &str) -> Option<u32> {
        let count = self.parsed(name, "a whole number", |text| text.parse().ok());
        count.filter(|&count| count > 0)
    }
}

const ON_OR_OFF: [(&str, bool); 8] = [
    ("1", true),
    ("true", true),
    ("yes", true),
    ("on", true),
    ("0", false),
    ("false", false),
    ("no", false),
    ("off", false),
];

fn meaning<T: Copy>(text: &str, words: &[(&str, T)]) -> Option<T> {
    let found = words
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text));
    found.map(|&(_, value)| value)
}

/// Decimal bytes, or binary multiples such as `64K`, `1.5 MiB` and `1gb`.
fn parse_size(text: &str) -> Option<usize> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let text = text.replace(char::is_whitespace, "");
    // With no unit, the point in `64.000` is more likely to group digits than to split a byte.
    let digits = text.trim_end_matches(['b', 'B']);
    if digits.contains('.') && !digits.contains(char::is_alphabetic) {
        return None;
    }
    let size = parse_size::Config::new().with_binary().parse_size(text);
    // No GPU addresses more than 48 bits, and the bound keeps sums of sizes from overflowing.
    size.ok().filter(|&size| size < 1 << 48)?.try_into().ok()
}

/// What makes contiguous transfers between the host and a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyMode {
    /// `hsa_memory_copy`.
    Blocking,
    Engines,
}

/// What the user asked for. `None` leaves the choice to us. See `docs/settings.md`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub runtime_library: CString,
    pub support_cpu_devices: bool,
    pub teams: Option<u32>,
    pub threads: Option<u32>,
    pub heap_size: Option<usize>,
    pub stack_size: Option<usize>,
    pub stack_guards: bool,
    pub team_arena_size: Option<usize>,
    pub low_latency_pool: Option<usize>,
    pub memory_cache: Option<usize>,
    pub max_queues: Option<u32>,
    pub copy: CopyMode,
}

impl Settings {
    pub fn read(env: &mut Environment<'_>) -> Self {
        let library = env
            .path("HSA_RUNTIME_LIB")
            .and_then(|name| CString::new(name.into_vec()).ok());
        let [teams, gangs, threads, workers] = [
            "GCN_NUM_TEAMS",
            "GCN_NUM_GANGS",
            "GCN_NUM_THREADS",
            "GCN_NUM_WORKERS",
        ]
        .map(|name| env.positive_count(name));
        let modes = [
            ("blocking", CopyMode::Blocking),
            ("engines", CopyMode::Engines),
        ];
        let mut copy = env.choice("GCN_COPY", "blocking or engines", &modes);
        // ROCr would then make them with kernels, on the queue that its blocking copies use.
        let has_no_engines = env.text("HSA_ENABLE_SDMA").is_some_and(|it| it == "0");
        if has_no_engines && copy.take() == Some(CopyMode::Engines) {
            let warning = "ignoring GCN_COPY=engines: HSA_ENABLE_SDMA=0 turns the engines off";
            env.warn(warning.to_owned());
        }
        Self {
            runtime_library: library.unwrap_or_else(|| c"libhsa-runtime64.so.1".to_owned()),
            support_cpu_devices: env.switch("GCN_SUPPORT_CPU_DEVICES"),
            teams: teams.or(gangs),
            threads: threads.or(workers),
            heap_size: env.positive_size("GCN_HEAP_SIZE"),
            stack_size: env.positive_size("GCN_STACK_SIZE"),
            stack_guards: env
                .choice("GCN_STACK_GUARDS", "1 or 0", &ON_OR_OFF)
                .unwrap_or(true),
            team_arena_size: env.positive_size("GCN_TEAM_ARENA_SIZE"),
            low_latency_pool: env.size("GOMP_GCN_LOWLAT_POOL"),
            memory_cache: env.size("GCN_MEMORY_CACHE"),
            max_queues: env.positive_count("GCN_MAX_QUEUES"),
            copy: copy.unwrap_or(CopyMode::Blocking),
        }
    }
}

/// Starts logging to stderr if `GCN_LOG`, `GCN_DEBUG` or `debug` asks for it.
pub fn start_logging(env: &mut Environment<'_>, debug: bool) {
    let filter = env.parsed("GCN_LOG", "a level such as info or debug", |text| {
        let level = |directive: &str| {
            directive
                .rsplit('=')
                .next()?
                .trim()
                .parse::<log::LevelFilter>()
                .ok()
        };
        text.split(',')
            .all(|directive| level(directive).is_some())
            .then(|| text.to_owned())
    });
    let debug = (debug || env.switch("GCN_DEBUG")).then(|| "debug".to_owned());
    if let Some(filter) = filter.or(debug) {
        // This fails only if it was done before.
        let _ = env_logger::Builder::new().parse_filters(&filter).try_init();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let lookup = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.into());
        let mut env = Environment::new(&lookup);
        (Settings::read(&mut env), env.into_warnings())
    }

    #[test]
    fn sizes_take_binary_suffixes() {
        let sizes = ["4096", "+4096", "4k", "4 KiB", "4KB", "4\tkb", "4096B"].map(parse_size);
        assert_eq!(sizes, [Some(4096); 7]);
        assert_eq!(parse_size("3G"), Some(3 << 30));
        assert_eq!(parse_size("1.5G"), Some(3 << 29));
        assert_eq!(parse_size("1GiB"), Some(1 << 30));
        for bad in [
            "-1",
            "K",
            "1,5M",
            "64.000",
            "1E",
            "12x",
            "0x10",
            "99999999999999999999",
            "9999999999G",
        ] {
            assert_eq!(parse_size(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_malformed_value_gets_one_warning_and_no_effect() {
        let (settings, warnings) = read(&[("GCN_NUM_TEAMS", "many"), ("GCN_NUM_GANGS", " 7 ")]);
        assert_eq!(settings.teams, Some(7));
        assert_eq!(
            warnings,
            ["ignoring GCN_NUM_TEAMS=\"many\": expected a whole number"]
        );
    }

    #[test]
    fn the_engines_are_used_only_if_rocr_has_them() {
        let engines = ("GCN_COPY", " Engines");
        assert_eq!(read(&[engines]).0.copy, CopyMode::Engines);
        let (settings, warnings) = read(&[engines, ("HSA_ENABLE_SDMA", "0")]);
        assert_eq!((settings.copy, warnings.len()), (CopyMode::Blocking, 1));
    }

    #[test]
    fn zero_means_the_default_except_for_the_cache() {
        let (settings, warnings) = read(&[("GCN_STACK_SIZE", "0"), ("GCN_MEMORY_CACHE", "0")]);
        assert_eq!(
            (settings.stack_size, settings.memory_cache),
            (None, Some(0))
        );
        assert!(warnings.is_empty());
    }
}
