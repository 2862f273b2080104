//! Which of GCC's files belong to each suite.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

use crate::conformance::suite::{GccSuite, Part, Test};
use crate::files;
use crate::paths::Cache;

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
/// The tests that call AMD's HIP, and the two that expect `interop` to choose it.
static NEEDS_HIP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"/(interop-hip(blas)?-amd-|(append-args|interop)-fr-1\.)"));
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

/// The directory of a suite's sources.
pub fn directory(suite: GccSuite, cache: &Cache) -> PathBuf {
    cache.gcc_source(suite.release).join(match suite.part {
        Part::Libgomp | Part::LibgompHip => "libgomp/testsuite",
        Part::Torture => "gcc/testsuite/gcc.c-torture/execute",
        Part::Target => "gcc/testsuite/gcc.target/gcn",
    })
}

/// The run-tests that use a device, with each group's together.
pub fn tests(suite: GccSuite, cache: &Cache) -> Result<Vec<Test>> {
    let top = directory(suite, cache);
    let tests = match suite.part {
        Part::Libgomp => libgomp_tests(&top, |name| !NEEDS_HIP.is_match(name))?,
        Part::LibgompHip => libgomp_tests(&top, |name| NEEDS_HIP.is_match(name))?,
        Part::Torture => bare_tests(&top, &["O0", "O2"], |_| true)?,
        Part::Target => bare_tests(&top, &["O2"], |text| text.contains("dg-do run"))?,
    };
    ensure!(!tests.is_empty(), "no tests in {}", top.display());
    Ok(tests)
}

fn libgomp_tests(top: &Path, wanted: fn(&str) -> bool) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for (directory, script) in LIBGOMP_DIRECTORIES {
        let names = files::below(top, directory)?.into_iter();
        for name in names.filter(|name| SOURCE_FILE.is_match(name) && wanted(name)) {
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
    for file in files::entries(top)? {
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
