//! Runs libgomp's tests with DejaGnu, on the board in `harness.exp`.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::compiler::Compiler;
use crate::conformance::job::{Job, Subject};
use crate::conformance::outcome::{Outcome, Verdict};
use crate::conformance::plugin;
use crate::conformance::suite::Test;
use crate::files;

/// Builds and runs tests of one group, in the empty directory `scratch`.
pub fn run(
    job: &Job,
    compiler: &Compiler,
    tests: &[&Test],
    scratch: &Path,
) -> Result<Vec<Outcome>> {
    let (directory, script) = tests[0].group.split_once('/').context("a script's path")?;
    let names: Vec<_> = tests.iter().map(|test| test.name.as_str()).collect();
    fs::write(scratch.join("site.exp"), site_file(job, compiler, scratch)?)?;
    fs::write(scratch.join("unix.exp"), include_str!("harness.exp"))?;
    // Its status only repeats what the events say.
    let runtest = job
        .command("runtest")
        .args(["--tool", "libgomp", "--target_board", "unix"])
        .args(["--directory", directory])
        .arg(format!("{script}={}", names.join(" ")))
        .current_dir(scratch)
        .env("DEJAGNU", "/dev/null")
        .env("HOME", scratch)
        .env("TMPDIR", scratch)
        .stdin(Stdio::null())
        .output()
        .context("cannot start runtest")?;
    let complaints = String::from_utf8_lossy(&runtest.stderr);
    let events = scratch.join("events");
    ensure!(
        events.exists() && runtest.status.code().is_some_and(|code| code <= 2),
        "DejaGnu failed ({}):\n{complaints}",
        runtest.status
    );

    let events = files::read_lossy(&events)?;
    let attempts = Attempt::parse(&events);
    ensure!(
        !attempts.is_empty() || events.contains("probe-failed"),
        "DejaGnu started none of {names:?}:\n{complaints}"
    );
    let outcomes =
        tests.iter().map(
            |test| match attempts.iter().rfind(|attempt| attempt.test == test.name) {
                Some(attempt) => attempt.outcome(job, test, scratch),
                None => Outcome {
                    test: test.name.clone(),
                    verdict: Verdict::Fail(
                        "was not started: a device probe or DejaGnu failed".into(),
                    ),
                    milliseconds: 0,
                    log: files::read_lossy(&scratch.join("libgomp.log")).unwrap_or_default(),
                },
            },
        );
    Ok(outcomes.collect())
}

fn site_file(job: &Job, compiler: &Compiler, scratch: &Path) -> Result<String> {
    let (gcc, march) = (compiler.release, compiler.march);
    let sources = compiler.sources.canonicalize()?;
    // As position-independent executables, GCC 12's programs link with a warning.
    let pie = if gcc == 12 { "-no-pie " } else { "" };
    let launcher = job.subject.map(|subject| launcher(subject, job));
    let libraries = job.subject.into_iter().flat_map(plugin::libraries);
    let library_dirs = libraries.map(|it| format!(":{}", it.with_file_name("").display()));
    let settings = [
        ("srcdir", sources.display().to_string()),
        ("tmpdir", scratch.display().to_string()),
        ("boards_dir", scratch.display().to_string()),
        // Some probes are compiled before a directory has chosen its compiler.
        ("CC_FOR_TARGET", format!("gcc-{gcc}")),
        ("GCC_UNDER_TEST", format!("gcc-{gcc}")),
        ("GXX_UNDER_TEST", format!("g++-{gcc}")),
        ("GFORTRAN_UNDER_TEST", format!("gfortran-{gcc}")),
        ("offload_targets", "amdgcn-amdhsa".into()),
        ("offload_plugins", "gcn".into()),
        (
            "offload_additional_options",
            format!("{pie}-foffload=amdgcn-amdhsa -foffload-options=amdgcn-amdhsa=-march={march}"),
        ),
        ("offload_additional_lib_paths", library_dirs.collect()),
        ("gcn_built", compiler.built.display().to_string()),
        (
            "gcn_has_xnack",
            u8::from(job.suite.gpu.has_xnack()).to_string(),
        ),
        ("gcn_launcher", launcher.unwrap_or_default()),
        ("gcn_timeout", job.timeout.as_secs().to_string()),
    ];
    let lines = settings.map(|(name, value)| format!("set {name} {{{value}}}\n"));
    Ok(lines.concat())
}

/// The command that starts a test's program, as a Tcl list.
fn launcher(subject: Subject, job: &Job) -> String {
    let word = |path: &Path| format!("{{{}}}", path.display());
    let options = subject.emulator_options(job.suite).join(" ");
    let emulator = format!("{} {options}", word(&subject.emulator()));
    match subject.is_checked {
        true => {
            let tool = word(&subject.prefix.join("bin/gcn-offload"));
            format!("{tool} check -- {emulator}")
        }
        false => emulator,
    }
}

/// One test at one optimisation level, as the board's events tell it.
#[derive(Default)]
struct Attempt<'a> {
    test: &'a str,
    /// Names the files that the run left.
    number: &'a str,
    /// DejaGnu's results, such as `PASS`, each with what was checked.
    results: Vec<(&'a str, &'a str)>,
    failed_probe: Option<&'a str>,
    milliseconds: u64,
    executable: &'a str,
}

impl<'a> Attempt<'a> {
    /// The attempts that came to an end.
    fn parse(events: &'a str) -> Vec<Self> {
        let mut attempts = Vec::new();
        let mut attempt = Self::default();
        for line in events.lines() {
            match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
                ["begin", test, number] => {
                    attempt = Self {
                        test,
                        number,
                        ..Self::default()
                    };
                }
                ["result", result, check] => attempt.results.push((result, check)),
                ["probe-failed", probe] => attempt.failed_probe = Some(probe),
                ["ran", milliseconds, executable] => {
                    attempt.milliseconds = milliseconds.parse().unwrap_or_default();
                    attempt.executable = executable;
                }
                ["end"] => attempts.push(std::mem::take(&mut attempt)),
                _ => {}
            }
        }
        attempts
    }

    fn outcome(&self, job: &Job, test: &Test, scratch: &Path) -> Outcome {
        let file = |kind| scratch.join(format!("{}.{kind}", self.number));
        let output = files::read_lossy(&file("output")).unwrap_or_default();
        let error = output
            .lines()
            .find_map(|line| line.strip_prefix("gcn-offload: error: "));
        let verdict = match (self.verdict(job.timeout.as_secs()), error, job.subject) {
            (Verdict::Excused, ..) => Verdict::Excused,
            (_, Some(error), _) => Verdict::Fail(format!("gets an error: {error}")),
            (Verdict::Pass, None, Some(subject)) => {
                let loader_log = format!("{}.loader", self.number);
                plugin::failure(subject, scratch, &loader_log).unwrap_or_else(|| {
                    let reports = [&*file("report"), &file("stacks")];
                    subject.judge(test, Path::new(self.executable), reports)
                })
            }
            (verdict, ..) => verdict,
        };
        let results = self
            .results
            .iter()
            .filter(|(r, _)| !matches!(*r, "PASS" | "XFAIL"));
        let results: String = results
            .map(|(r, check)| format!("{r}: {check}\n"))
            .collect();
        Outcome {
            test: test.name.clone(),
            verdict,
            milliseconds: self.milliseconds,
            log: format!("{}\n{results}\n{output}", self.executable),
        }
    }

    /// DejaGnu's view of the run. Its checks of the compiler's messages do not concern us.
    fn verdict(&self, timeout_seconds: u64) -> Verdict {
        let has = |results: &[&str], check: &str| {
            let mut all = self.results.iter();
            all.any(|(result, text)| results.contains(result) && text.contains(check))
        };
        let fail = |reason: &str| Verdict::Fail(reason.into());
        if let Some(probe) = self.failed_probe {
            Verdict::Fail(format!("gets a wrong answer from the probe {probe}"))
        } else if has(&["XFAIL", "XPASS"], " execution test") || has(&["UNSUPPORTED"], "") {
            // A test that GCC expects to fail proves nothing by passing.
            Verdict::Excused
        } else if self.milliseconds >= timeout_seconds * 1000 {
            // A test that should fail would otherwise pass by hanging.
            fail("times out")
        } else if has(&["UNRESOLVED"], "failed to produce executable") {
            if has(&["XFAIL"], "excess errors") {
                Verdict::Excused
            } else {
                fail("does not build")
            }
        } else if has(&["FAIL"], " execution test") {
            fail("ends with the wrong status")
        } else if has(&["FAIL"], " output pattern test") || has(&["FAIL"], " output file test") {
            fail("prints the wrong output")
        } else if has(&["PASS"], " execution test") {
            Verdict::Pass
        } else if has(&["PASS", "XFAIL"], "excess errors") && !has(&["UNTESTED", "UNRESOLVED"], "")
        {
            // On this target it is only compiled.
            Verdict::Excused
        } else {
            fail("was not run")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Attempt, Verdict};

    fn verdict(events: &str) -> String {
        let events = format!("begin\ta.c\t1\n{events}\nend\n");
        Attempt::parse(&events)[0].verdict(60).to_string()
    }

    #[test]
    fn only_the_run_decides() {
        let events = "result\tFAIL\ta.c (test for excess errors)\nresult\tPASS\ta.c execution test";
        assert_eq!(verdict(events), Verdict::Pass.to_string());
        let events = "result\tPASS\ta.c execution test\nresult\tFAIL\ta.c output pattern test";
        assert_eq!(verdict(events), "prints the wrong output");
        let events =
            "result\tPASS\ta.c (test for excess errors)\nresult\tUNRESOLVED\ta.c execution test";
        assert_eq!(verdict(events), "was not run");
    }

    #[test]
    fn a_skip_is_no_excuse_after_a_failed_probe() {
        let skip = "result\tUNSUPPORTED\ta.c";
        assert_eq!(verdict(skip), Verdict::Excused.to_string());
        assert_eq!(
            verdict(&format!("probe-failed\tusm\n{skip}")),
            "gets a wrong answer from the probe usm"
        );
    }

    #[test]
    fn hanging_is_not_the_failure_that_a_test_asked_for() {
        let events = "ran\t60001\ta.exe\nresult\tPASS\ta.c execution test";
        assert_eq!(verdict(events), "times out");
    }

    #[test]
    fn an_unfinished_test_has_no_result() {
        assert!(Attempt::parse("begin\ta.c\t1\nresult\tPASS\ta.c execution test\n").is_empty());
    }
}
