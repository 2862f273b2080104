//! The suites, and which of GCC's files belong to each.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::files;
use crate::paths::Cache;
use crate::roots::{Root, System};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// libgomp's own tests, for the plugin.
    Libgomp,
    /// `gcc.c-torture/execute`, for gcn-run.
    Torture,
    /// `gcc.target/gcn`, for gcn-run.
    Target,
}

/// A GPU other than a suite's usual one. Only GCC 16's suites can run on it.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Radeon {
    Gfx1030,
    Gfx1100,
}

#[derive(Clone, Copy)]
pub struct Suite {
    pub name: &'static str,
    pub kind: Kind,
    pub gcc: u32,
    /// The fixed sample holds about one test in this many.
    sample_stride: u32,
    pub radeon: Option<Radeon>,
}

pub const SUITES: [Suite; 5] = [
    Suite::new("libgomp-12", Kind::Libgomp, 12, 20),
    Suite::new("libgomp-16", Kind::Libgomp, 16, 25),
    Suite::new("gcn-16", Kind::Target, 16, 8),
    Suite::new("torture-12", Kind::Torture, 12, 60),
    Suite::new("torture-16", Kind::Torture, 16, 60),
];

/// The directories of libgomp's tests, each with the DejaGnu script that runs it. Files common to
/// C and C++ run as C: the device sees the same program either way.
const LIBGOMP_DIRECTORIES: [(&str, &str); 8] = [
    ("libgomp.c", "libgomp.c/c.exp"),
    ("libgomp.c-c++-common", "libgomp.c/c.exp"),
    ("libgomp.c++", "libgomp.c++/c++.exp"),
    ("libgomp.fortran", "libgomp.fortran/fortran.exp"),
    ("libgomp.oacc-c", "libgomp.oacc-c/c.exp"),
    ("libgomp.oacc-c-c++-common", "libgomp.oacc-c/c.exp"),
    ("libgomp.oacc-c++", "libgomp.oacc-c++/c++.exp"),
    ("libgomp.oacc-fortran", "libgomp.oacc-fortran/fortran.exp"),
];

/// Test sources include each other, but never deeply.
const INCLUDE_DEPTH: u32 = 4;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static SOURCE_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.([cC]|[fF](90|95|03|08)?)$"));
static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^\s*#?\s*include\s*["']([^"']+)["']"#));
/// Comments, and the directives that mention a target without going there.
static INERT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?s:/\*.*?\*/)|(?m:^\s*(//|![^$]).*)",
        r"|(?i:(declare|end)\s*target|acc\s+end\s+\w+)"
    ))
});
/// Constructs that move data but run no code.
static DATA_CONSTRUCT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\btarget[ _]*(data|update|enter|exit)\b"));
static COMPUTE_CONSTRUCT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\bomp(\s+|::(directive|sequence)\W+(directive\W+)?)target\b",
        r"|\bomp\s+(begin\s+)?metadirective\b.*[:(]\s*target\b",
        r"|\bacc\s+(parallel|kernels|serial)\b"
    ))
});
static DEVICE_ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\bomp_(target_|get_mapped_ptr|get_uid_from_device|get_num_devices)",
        r"|\bomp\s+interop\b|\bompx_gnu_managed_mem"
    ))
});

pub struct Test {
    /// A path within the suite; for gcn-run's suites, an optimisation level and a file.
    pub name: String,
    /// Tests of one group can be run by one process.
    pub group: &'static str,
    /// Whether the source asks for a kernel, so that only a launch proves it ran on the device.
    pub launches: bool,
}

impl Suite {
    const fn new(name: &'static str, kind: Kind, gcc: u32, sample_stride: u32) -> Self {
        Self {
            name,
            kind,
            gcc,
            sample_stride,
            radeon: None,
        }
    }

    /// The suite on `radeon`, if its compiler has code for that; else on its usual GPU.
    pub fn on(self, radeon: Option<Radeon>) -> Option<Self> {
        (radeon.is_none() || self.gcc >= 16).then_some(Self { radeon, ..self })
    }

    /// What its executables and verdicts are filed under.
    pub fn label(&self) -> String {
        match self.radeon {
            Some(_) => self.name_with_gpu(),
            None => self.name.into(),
        }
    }

    pub fn name_with_gpu(&self) -> String {
        format!("{}-{}", self.name, self.arch())
    }

    /// Every suite on every GPU that it can run on.
    pub fn variants() -> impl Iterator<Item = Self> {
        let radeons = [None, Some(Radeon::Gfx1030), Some(Radeon::Gfx1100)];
        radeons
            .into_iter()
            .flat_map(|radeon| SUITES.iter().filter_map(move |suite| suite.on(radeon)))
    }

    pub fn system(&self) -> System {
        match self.gcc {
            12 => System::Host,
            _ => System::Root(Root::Forky),
        }
    }

    /// The emulated GPU.
    pub fn arch(&self) -> &'static str {
        match (self.radeon, self.gcc) {
            (Some(Radeon::Gfx1030), _) => "gfx1030",
            (Some(Radeon::Gfx1100), _) => "gfx1100",
            (None, 12) => "gfx906",
            (None, _) => "gfx90a",
        }
    }

    /// What tests are compiled for. Debian's GCC 16 has only generic libraries for RDNA.
    pub fn march(&self) -> &'static str {
        match self.radeon {
            Some(Radeon::Gfx1030) => "gfx10-3-generic",
            Some(Radeon::Gfx1100) => "gfx11-generic",
            None => self.arch(),
        }
    }

    /// The directory of the sources, within GCC's tree.
    pub fn directory(&self) -> &'static str {
        match self.kind {
            Kind::Libgomp => "libgomp/testsuite",
            Kind::Torture => "gcc/testsuite/gcc.c-torture/execute",
            Kind::Target => "gcc/testsuite/gcc.target/gcn",
        }
    }

    /// Whether a test is in the fixed sample. That depends on its name alone, so the sample
    /// keeps its members when GCC adds tests.
    pub fn samples(&self, test: &Test) -> bool {
        let fnv1a = test.name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        });
        (fnv1a >> 8).is_multiple_of(self.sample_stride)
    }

    /// The run-tests that use a device, with each group's together.
    pub fn tests(&self, cache: &Cache) -> Result<Vec<Test>> {
        let top = cache.gcc_source(self.gcc).join(self.directory());
        let tests = match self.kind {
            Kind::Libgomp => libgomp_tests(&top)?,
            Kind::Torture => bare_tests(&top, &["O0", "O2"], |_| true)?,
            Kind::Target => bare_tests(&top, &["O2"], |text| text.contains("dg-do run"))?,
        };
        ensure!(!tests.is_empty(), "no tests in {}", top.display());
        Ok(tests)
    }
}

fn libgomp_tests(top: &Path) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for (directory, script) in LIBGOMP_DIRECTORIES {
        for name in sources_below(top, directory)? {
            let path = top.join(&name);
            // A C file among the Fortran tests is a part of one of them.
            let is_part = directory.contains("fortran") && name.ends_with(".c");
            if is_part || !is_run_test(&files::read_lossy(&path)?) {
                continue;
            }
            let usage = DeviceUsage::of(&with_includes(&path, INCLUDE_DEPTH));
            if usage != DeviceUsage::None || directory.contains("oacc") {
                tests.push(Test {
                    name,
                    group: script,
                    launches: usage == DeviceUsage::Kernels,
                });
            }
        }
    }
    Ok(tests)
}

fn bare_tests(top: &Path, levels: &[&'static str], wanted: fn(&str) -> bool) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for file in entries(top)? {
        if file.ends_with(".c") && wanted(&files::read_lossy(&top.join(&file))?) {
            tests.extend(levels.iter().map(|&level| Test {
                name: format!("{level}/{file}"),
                group: level,
                launches: true,
            }));
        }
    }
    tests.sort_by_key(|test| test.group);
    Ok(tests)
}

/// In libgomp's suite, a file that does not say what to do with it is run.
fn is_run_test(text: &str) -> bool {
    text.contains("dg-do run") || !text.contains("dg-do ")
}

#[derive(Debug, PartialEq, Eq)]
enum DeviceUsage {
    None,
    /// Data movement or queries.
    Calls,
    Kernels,
}

impl DeviceUsage {
    fn of(source: &str) -> Self {
        let code = INERT.replace_all(source, " ");
        if COMPUTE_CONSTRUCT.is_match(&DATA_CONSTRUCT.replace_all(&code, "data")) {
            Self::Kernels
        } else if DATA_CONSTRUCT.is_match(&code) || DEVICE_ROUTINE.is_match(&code) {
            Self::Calls
        } else {
            Self::None
        }
    }
}

/// A file's text, followed by that of the files that it includes from the suite.
fn with_includes(path: &Path, depth: u32) -> String {
    // What is not found beside the test is a system header.
    let own = files::read_lossy(path).unwrap_or_default();
    let mut text = own.clone();
    if depth > 0 {
        for included in INCLUDE.captures_iter(&own) {
            let included = path.with_file_name(&included[1]);
            if included != path {
                text += &with_includes(&included, depth - 1);
            }
        }
    }
    text
}

/// The source files under `top/directory`, relative to `top`.
fn sources_below(top: &Path, directory: &str) -> Result<Vec<String>> {
    let mut sources = Vec::new();
    for entry in entries(&top.join(directory))? {
        let name = format!("{directory}/{entry}");
        if top.join(&name).is_dir() {
            sources.extend(sources_below(top, &name)?);
        } else if SOURCE_FILE.is_match(&name) {
            sources.push(name);
        }
    }
    Ok(sources)
}

fn entries(directory: &Path) -> Result<Vec<String>> {
    let cannot_list = || format!("cannot list {}", directory.display());
    let mut names = Vec::new();
    for entry in fs::read_dir(directory).with_context(cannot_list)? {
        let name = entry.with_context(cannot_list)?.file_name();
        names.push(name.to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::DeviceUsage;

    #[test]
    fn sources_are_classified_by_what_they_ask_of_a_device() {
        for (source, usage) in [
            ("#pragma omp target teams map(a)", DeviceUsage::Kernels),
            ("!$OMP TARGET\n!$OMP END TARGET", DeviceUsage::Kernels),
            ("[[omp::directive (target)]] f ();", DeviceUsage::Kernels),
            ("#pragma acc serial", DeviceUsage::Kernels),
            ("#pragma omp target enter data map(a)", DeviceUsage::Calls),
            (
                "!$omp target data\n!$omp end target data",
                DeviceUsage::Calls,
            ),
            ("p = omp_target_alloc (4, 0);", DeviceUsage::Calls),
            ("#pragma omp declare target", DeviceUsage::None),
            ("/* No\n#pragma omp target here. */", DeviceUsage::None),
            ("! omp target is not used", DeviceUsage::None),
        ] {
            assert_eq!(DeviceUsage::of(source), usage, "{source}");
        }
    }
}
