//! piglit's OpenCL program tests: kernels with their inputs and expected results.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::kernels;
use crate::conformance::job::{Job, Subject};
use crate::conformance::outcome::{Outcome, Verdict};
use crate::conformance::suite::Test;
use crate::files;
use crate::paths::Cache;
use crate::roots::Root;

/// Where piglit lies in its root.
const TOP: &str = "usr/lib/x86_64-linux-gnu/piglit";
/// The tests that run kernels. Those in `tests/cl/program/build` reach only the compiler.
const DIRECTORIES: [&str; 2] = ["tests/cl/program/execute", "generated_tests/cl"];

/// The line that ends a test's output.
#[derive(Deserialize)]
struct Summary {
    result: String,
}

pub fn names(cache: &Cache) -> Result<Vec<String>> {
    let top = Root::Rocm.directory(cache).join(TOP);
    let mut names = Vec::new();
    for directory in DIRECTORIES {
        names.extend(files::below(&top, directory)?);
    }
    names.retain(|name| name.ends_with(".cl") || name.ends_with(".program_test"));
    ensure!(!names.is_empty(), "no tests in {}", top.display());
    Ok(names)
}

pub fn run(job: &Job, subject: Subject, test: &Test, scratch: &Path) -> Result<Outcome> {
    let top = Path::new("/").join(TOP);
    let run = kernels::trace(job, subject, scratch, |emulator| {
        let command = ["bin/cl-program-tester", &test.name];
        emulator.args(command.map(|path| top.join(path)));
    })?;
    let verdict = (run.failure())
        .or_else(|| objection(&run.stdout))
        .unwrap_or_else(|| kernels::verdict(&run));
    Ok(run.outcome(test, verdict))
}

/// The verdict, unless piglit says that the test passed.
fn objection(output: &str) -> Option<Verdict> {
    let lines = output
        .lines()
        .filter_map(|line| line.strip_prefix("PIGLIT:"));
    let Some(Summary { result }) = lines.flat_map(serde_json::from_str).next_back() else {
        return Some(Verdict::Fail("gives no result".into()));
    };
    match result.as_str() {
        // piglit passes a test that skips some of its parts.
        "pass" => output.contains(r#": "skip"}}"#).then_some(Verdict::Skipped),
        "skip" => Some(Verdict::Skipped),
        _ => Some(Verdict::Fail(format!("has the result {result}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict, objection};

    #[test]
    fn only_a_final_pass_is_a_pass() {
        let subtest = r#"PIGLIT: {"subtest": {"a" : "pass"}}"#;
        let after =
            |result| objection(&format!("{subtest}\nPIGLIT: {{\"result\": \"{result}\" }}"));
        assert_eq!(after("pass"), None);
        assert_eq!(after("skip"), Some(Verdict::Skipped));
        let partly = r#"PIGLIT: {"subtest": {"b" : "skip"}}
PIGLIT: {"result": "pass" }"#;
        assert_eq!(objection(partly), Some(Verdict::Skipped));
        assert!(matches!(after("warn"), Some(Verdict::Fail(_))));
        assert!(matches!(objection(subtest), Some(Verdict::Fail(_))));
    }
}
