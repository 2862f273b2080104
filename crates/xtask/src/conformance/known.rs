//! The checked list of tests that do not pass, with the cause of each.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::suite::Suite;
use crate::{files, paths};

/// Both lists, for a message.
pub const FILES: &str = "crates/xtask/known-*.toml";
const FAILURES: &str = "crates/xtask/known-failures.toml";
/// Those that fail only under `gcn-offload check`.
const FINDINGS: &str = "crates/xtask/known-findings.toml";

/// What a listed test does instead of passing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expectation {
    Fails,
    /// It has a race, and counts as a failure whenever it loses.
    Varies,
    /// It means to stay on the host, so it is no test of a device.
    HostOnly,
    /// It tests the device's data environment, and never reaches its kernel.
    NoKernel,
    /// It skips itself, as it would on hardware.
    Skipped,
    /// It passes when checked, whatever the other list says.
    Passes,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    #[serde(default)]
    entry: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    outcome: Expectation,
    cause: String,
    /// The tests, by suite, or by suite and GPU.
    #[serde(flatten)]
    tests: BTreeMap<String, Vec<String>>,
}

/// The listed tests of one suite.
pub type Known = BTreeMap<String, Expectation>;

pub fn load(suite: &Suite, is_checked: bool) -> Result<Known> {
    let mut known = Known::new();
    for file in [FAILURES].into_iter().chain(is_checked.then_some(FINDINGS)) {
        let text = files::read_lossy(&paths::workspace().join(file))?;
        known.extend(parse(&text, suite).with_context(|| format!("in {file}"))?);
    }
    known.retain(|_, it| *it != Expectation::Passes);
    Ok(known)
}

fn parse(text: &str, suite: &Suite) -> Result<Known> {
    let entries = toml::from_str::<List>(text)?.entry;
    for entry in &entries {
        ensure!(!entry.cause.trim().is_empty(), "an entry has no cause");
        for key in entry.tests.keys() {
            let exists = Suite::variants().any(|it| *key == it.name || *key == it.name_with_gpu());
            ensure!(exists, "there is no suite named {key}");
        }
    }
    let mut known = listed_under(suite.name, &entries)?;
    known.extend(listed_under(&suite.name_with_gpu(), &entries)?);
    Ok(known)
}

fn listed_under(key: &str, entries: &[Entry]) -> Result<Known> {
    let mut known = Known::new();
    for entry in entries {
        for test in entry.tests.get(key).into_iter().flatten() {
            let is_new = known.insert(test.clone(), entry.outcome).is_none();
            ensure!(is_new, "{test} is listed twice for {key}");
        }
    }
    Ok(known)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suite(name_with_gpu: &str) -> Suite {
        Suite::variants()
            .find(|it| it.name_with_gpu() == name_with_gpu)
            .unwrap()
    }

    #[test]
    fn the_checked_file_is_valid() {
        for suite in Suite::variants() {
            load(&suite, true).unwrap();
        }
    }

    #[test]
    fn a_misspelt_suite_is_refused() {
        for key in ["libgomp12", "libgomp-12-gfx1030"] {
            let text = format!("[[entry]]\noutcome = 'fails'\ncause = 'x'\n{key} = ['a.c']");
            let error = parse(&text, &suite("libgomp-12-gfx906")).unwrap_err();
            assert_eq!(error.to_string(), format!("there is no suite named {key}"));
        }
    }

    #[test]
    fn a_key_with_a_gpu_holds_for_that_gpu_alone() {
        let text = "
            [[entry]]
            outcome = 'fails'
            cause = 'x'
            libgomp-16-gfx1030 = ['a.c', 'b.c']
            [[entry]]
            outcome = 'varies'
            cause = 'y'
            libgomp-16 = ['b.c']";
        let listed = |name| Vec::from_iter(parse(text, &suite(name)).unwrap());
        let fails = |test: &str| (test.to_owned(), Expectation::Fails);
        assert_eq!(listed("libgomp-16-gfx1030"), [fails("a.c"), fails("b.c")]);
        assert_eq!(
            listed("libgomp-16-gfx1100"),
            [("b.c".into(), Expectation::Varies)]
        );
    }
}
