//! The findings that a user has chosen not to see.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use check_findings::{Finding, Frame, Kind};
use wildmatch::WildMatch;

#[derive(Default)]
pub struct Suppressions(Vec<Rule>);

struct Rule {
    /// `None` stands for any.
    kind: Option<Kind>,
    pattern: String,
}

impl Suppressions {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for path in paths {
            let name = path.display();
            let bytes = fs::read(path).with_context(|| format!("cannot read {name}"))?;
            let text = str::from_utf8(&bytes)
                .ok()
                .filter(|text| !text.contains('\0'));
            let text =
                text.with_context(|| format!("{name} is not UTF-8 text; save it as that"))?;
            all.add(text).with_context(|| name.to_string())?;
        }
        Ok(all)
    }

    fn add(&mut self, text: &str) -> Result<()> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let rule = Rule::parse(line).with_context(|| format!("line {number}"))?;
            self.0.extend(rule);
        }
        Ok(())
    }

    pub fn matches(&self, finding: &Finding) -> bool {
        self.0.iter().any(|rule| rule.matches(finding))
    }
}

impl Rule {
    fn parse(line: &str) -> Result<Option<Self>> {
        // The name of a C++ lambda has a # in it.
        let starts_comment = |&(at, _): &(usize, &str)| {
            line[..at]
                .chars()
                .next_back()
                .is_none_or(char::is_whitespace)
        };
        let end = line
            .match_indices('#')
            .find(starts_comment)
            .map_or(line.len(), |(at, _)| at);
        let line = line[..end].trim();
        if line.is_empty() {
            return Ok(None);
        }
        let (name, pattern) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let kind = Kind::named(&name.to_ascii_lowercase());
        if kind.is_none() && name != "*" {
            let kinds = Kind::ALL.map(Kind::name).join(", ");
            bail!(
                "{name:?} is not a kind; write a kind, a space and a pattern, where the kind is * or one of {kinds}"
            );
        }
        ensure!(
            !pattern.is_empty(),
            "{name} needs a function, a variable, a file or FILE:LINE after it, or * for all"
        );
        ensure!(
            !pattern.contains(['"', '\'', '`', '“', '”', '‘', '’']),
            "{} has quotes; write the pattern without them",
            pattern.escape_debug()
        );
        // A file matches with any of its directories, and `.` is none of those.
        let pattern = pattern.trim().trim_start_matches("./").to_owned();
        Ok(Some(Self { kind, pattern }))
    }

    fn matches(&self, finding: &Finding) -> bool {
        if self.kind.is_some_and(|kind| kind != finding.kind) {
            return false;
        }
        let parties = std::iter::once(&finding.access).chain(&finding.other);
        let frames = Vec::from_iter(parties.flat_map(|party| &party.stack));
        let pattern = match frames.iter().any(|it| it.is_fortran()) {
            true => WildMatch::new_case_insensitive(&self.pattern),
            false => WildMatch::new(&self.pattern),
        };
        let variable = finding
            .object
            .iter()
            .filter_map(|object| object.name.clone());
        let mut names = frames.into_iter().flat_map(spellings).chain(variable);
        self.pattern == "*" || names.any(|name| pattern.matches(&name))
    }
}

/// Its function with any number of scopes, and its file with any number of directories, with and
/// without the line.
fn spellings(frame: &Frame) -> Vec<String> {
    let mut all = Vec::from_iter(frame.function.clone());
    if let Some(function) = &frame.function {
        let scopes = function.match_indices("::");
        all.extend(scopes.map(|(at, mark)| function[at + mark.len()..].to_owned()));
    }
    if let Some(file) = &frame.file {
        for start in file
            .match_indices('/')
            .map(|(slash, _)| slash + 1)
            .chain([0])
        {
            all.push(file[start..].to_owned());
            all.extend(frame.line.map(|line| format!("{}:{line}", &file[start..])));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding() -> Finding {
        let frame = r#"{"function": "f::{lambda#1}", "file": "/my src/a.c", "line": 42, "is_library": false}"#;
        let text = format!(
            r#"{{"kind": "race", "severity": "error", "message": "", "fix": "", "count": 1,
                "access": {{"action": "read", "stack": [{frame}]}},
                "object": {{"name": "grid", "size": 8, "origin": ""}}}}"#
        );
        serde_json::from_str(&text).unwrap()
    }

    fn suppresses(text: &str) -> Result<bool, String> {
        let mut suppressions = Suppressions::default();
        suppressions
            .add(text)
            .map_err(|error| format!("{error:#}"))?;
        Ok(suppressions.matches(&finding()))
    }

    #[test]
    fn a_rule_names_a_function_a_place_or_a_variable() {
        for text in [
            "race a.c:42",
            "* my src/a.c",
            "race ./a.c:42",
            "\u{feff}Race\tgr?d # why\r\n",
            "#\rrace f::{lambda#1}",
            "race {lambda#1}",
            "race *",
        ] {
            assert_eq!(suppresses(text), Ok(true), "{text}");
        }
        for text in [
            "",
            "leak *",
            "race a.c:4",
            "race .c",
            "race GRID",
            "# race *",
        ] {
            assert_eq!(suppresses(text), Ok(false), "{text}");
        }
    }

    #[test]
    fn a_bad_rule_is_named_by_its_line() {
        for (text, start) in [
            ("\r\nrace:f", "line 2: \"race:f\" is not a kind"),
            ("race # f", "line 1: race needs"),
            ("race 'f'", r"line 1: \'f\' has quotes"),
            ("race “f”", "line 1: “f” has quotes"),
        ] {
            let error = suppresses(text).unwrap_err();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
