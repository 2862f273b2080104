//! Choosing and running the end-to-end tests, whose names say what they need.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::machine::Machine;
use crate::command::Run;
use crate::progress;
use crate::test::{Options, end_to_end};

pub struct Suite {
    selected: Vec<String>,
    /// By reason.
    omitted: BTreeMap<String, Vec<String>>,
}

impl Suite {
    pub fn select(options: &Options, machine: &Machine) -> Result<Self> {
        progress::step("building the end-to-end tests");
        let list = end_to_end().arg("--list").read()?;
        let mut suite = Self {
            selected: Vec::new(),
            omitted: BTreeMap::new(),
        };
        for name in list.lines().filter_map(|line| line.strip_suffix(": test")) {
            match reason_to_omit(name, options, |gcc| machine.can_build(gcc)) {
                Some(reason) => suite.omitted.entry(reason).or_default(),
                None => &mut suite.selected,
            }
            .push(name.to_owned());
        }
        Ok(suite)
    }

    pub fn report_omissions(&self) -> String {
        let mut text = "\n## Not run\n".to_owned();
        for (reason, names) in &self.omitted {
            let (count, names) = (names.len(), names.join("\n"));
            text += &format!("\n### {reason} ({count})\n\n```text\n{names}\n```\n");
        }
        text
    }

    /// Runs one test at a time, and adds each line to the report as it comes.
    pub fn run(
        &self,
        prefix: &Path,
        machine: &Machine,
        add: &mut impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        add("\n## End-to-end tests\n\n")?;
        // With no names, the harness would run all tests, the destructive ones too.
        ensure!(!self.selected.is_empty(), "no test is left to run");
        add("Those with `Stock` or `stock` in their names use GCC's plugin.\n\n```text\n")?;
        let mut child = end_to_end()
            .args(["--test-threads=1", "--color=never", "--exact"])
            .args(&self.selected)
            .env("GCN_TEST_HARDWARE", &machine.march)
            .env("GCN_TEST_PREFIX", prefix)
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start cargo")?;
        let output = child.stdout.take().context("cargo has no output")?;
        for line in BufReader::new(output).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            println!("{line}");
            add(&format!("{line}\n"))?;
        }
        add("```\n")?;
        ensure!(child.wait()?.success(), "some end-to-end tests failed");
        Ok(())
    }
}

fn reason_to_omit(
    name: &str,
    options: &Options,
    can_build: impl Fn(u32) -> bool,
) -> Option<String> {
    let filters = &options.filters;
    let lacking = (12..=16).find(|&gcc| name.contains(&format!("Gcc{gcc}")) && !can_build(gcc));
    if name.contains("emulated") {
        Some("They need the emulator".into())
    } else if name.contains("under_the_snapshot") {
        Some("They need `cargo xtask test --snapshot`".into())
    } else if name.contains("destructive") && !options.destructive {
        Some("They could reset the GPU, and need --destructive".into())
    } else if let Some(gcc) = lacking {
        Some(format!("GCC {gcc} or its ROCr cannot serve this -march"))
    } else if libgomp(name).is_some_and(|release| release < 16) && !can_build(12) {
        Some("Their libgomp cannot load GCC 16's programs, which this GPU needs".into())
    } else if !filters.is_empty() && !filters.iter().any(|filter| name.contains(filter)) {
        Some("They do not match the filter".into())
    } else {
        None
    }
}

/// The value of a test's parameter `libgomp`, which rstest spells `libgomp_CASE_VALUE`.
fn libgomp(name: &str) -> Option<u32> {
    let release = |part: &str| {
        part.strip_prefix("libgomp_")?
            .split_once('_')?
            .1
            .parse()
            .ok()
    };
    name.split("::").find_map(release)
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    fn options(arguments: &[&str]) -> Options {
        let command = Options::augment_args(clap::Command::new("test").no_binary_name(true));
        Options::from_arg_matches(&command.get_matches_from(arguments)).unwrap()
    }

    fn runs(name: &str, arguments: &[&str]) -> bool {
        reason_to_omit(name, &options(arguments), |gcc| gcc != 13).is_none()
    }

    #[test]
    fn an_older_libgomp_needs_gcc_12() {
        let old = "ompt::regions::libgomp_1_12::mode_1___emi__";
        assert!(runs(old, &["--hardware"]));
        let runs_without_gcc_12 =
            |name| reason_to_omit(name, &options(&["--hardware"]), |gcc| gcc > 13).is_none();
        assert!(!runs_without_gcc_12(old));
        assert!(runs_without_gcc_12("profile::summary::libgomp_2_16"));
        assert!(runs_without_gcc_12(
            "libgomp_may_be_static::compiler_3_Gcc14"
        ));
    }

    #[test]
    fn only_the_flag_admits_a_destructive_test() {
        let name = "failures::destructive::fault";
        assert!(!runs(name, &["--hardware"]));
        assert!(!runs(name, &["--hardware", "destructive"]));
        assert!(runs(name, &["--hardware", "--destructive"]));
    }

    #[test]
    fn a_test_needs_its_compiler_and_no_emulator() {
        assert!(runs("offload::compiler_1_Gcc12", &["--hardware"]));
        assert!(!runs("offload::compiler_2_Gcc13", &["--hardware"]));
        assert!(!runs("images_run_under_the_snapshot", &["--hardware"]));
        assert!(!runs("two_emulated_devices", &["--hardware"]));
    }
}
