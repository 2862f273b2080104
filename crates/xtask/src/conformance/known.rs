//! The checked list of tests that do not pass, with the cause of each.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::suite::SUITES;
use crate::{files, paths};

pub const FILE: &str = "crates/xtask/known-failures.toml";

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
    /// The tests, by suite.
    #[serde(flatten)]
    tests: BTreeMap<String, Vec<String>>,
}

/// The listed tests of one suite.
pub type Known = BTreeMap<String, Expectation>;

pub fn load(suite: &str) -> Result<Known> {
    let text = files::read_lossy(&paths::workspace().join(FILE))?;
    parse(&text, suite).with_context(|| format!("in {FILE}"))
}

fn parse(text: &str, suite: &str) -> Result<Known> {
    let mut known = Known::new();
    for entry in toml::from_str::<List>(text)?.entry {
        ensure!(!entry.cause.trim().is_empty(), "an entry has no cause");
        for name in entry.tests.keys() {
            let exists = SUITES.iter().any(|suite| suite.name == name);
            ensure!(exists, "there is no suite named {name}");
        }
        for test in entry.tests.get(suite).into_iter().flatten() {
            let is_new = known.insert(test.clone(), entry.outcome).is_none();
            ensure!(is_new, "{test} is listed twice for {suite}");
        }
    }
    Ok(known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checked_file_is_valid() {
        for suite in &SUITES {
            load(suite.name).unwrap();
        }
    }

    #[test]
    fn a_misspelt_suite_is_refused() {
        let text = "[[entry]]\noutcome = 'fails'\ncause = 'x'\nlibgomp12 = ['a.c']";
        let error = parse(text, "libgomp-12").unwrap_err();
        assert_eq!(error.to_string(), "there is no suite named libgomp12");
    }
}
