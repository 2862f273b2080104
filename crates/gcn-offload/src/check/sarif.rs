//! The findings in SARIF 2.1.0, which code hosts and editors show beside the source.

use std::env;
use std::path::Path;

use check_findings::{Finding, Frame, Kind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::results::Results;
use super::text;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn log(results: &Results) -> Value {
    let here = env::current_dir().unwrap_or_default();
    let rules = Kind::ALL
        .map(|kind| json!({"id": kind.name(), "shortDescription": message(kind.meaning())}));
    let notes = results
        .notes
        .iter()
        .map(|note| json!({"level": "warning", "message": message(note)}));
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "gcn-offload check",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules,
            }},
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": Vec::from_iter(notes),
            }],
            "results": Vec::from_iter(results.findings.iter().map(|it| result(it, &here))),
        }],
    })
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn result(finding: &Finding, here: &Path) -> Value {
    let other = finding
        .other
        .iter()
        .filter_map(|it| Some((&it.action, it.location()?)));
    let object = finding
        .object
        .iter()
        .filter_map(|it| Some((&it.origin, it.location.as_ref()?)));
    let related = other.chain(object).enumerate().map(|(id, (what, frame))| {
        let mut location = location(frame, here);
        (location["id"], location["message"]) = (id.into(), message(what));
        location
    });
    let frames = finding
        .access
        .stack
        .iter()
        .map(|it| json!({"location": location(it, here)}));
    json!({
        "ruleId": finding.kind.name(),
        "level": finding.severity,
        "message": message(&format!("{}\n{}", finding.message, text::details(finding).join("\n"))),
        "occurrenceCount": finding.count,
        "locations": Vec::from_iter(finding.access.location().map(|it| location(it, here))),
        "relatedLocations": Vec::from_iter(related),
        "stacks": [{"frames": Vec::from_iter(frames)}],
    })
}

/// A file beneath the working directory is named from there, as a code host expects.
fn location(frame: &Frame, here: &Path) -> Value {
    let mut location = json!({});
    if let Some(function) = &frame.function {
        location["logicalLocations"] =
            json!([{"fullyQualifiedName": function, "kind": "function"}]);
    }
    if let (Some(file), Some(line @ 1..)) = (&frame.file, frame.line) {
        let path = Path::new(file)
            .strip_prefix(here)
            .unwrap_or(Path::new(file));
        let scheme = if path.is_absolute() { "file://" } else { "" };
        let uri = format!(
            "{scheme}{}",
            percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED)
        );
        location["physicalLocation"] =
            json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    }
    location
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_names_stay_text() {
        assert_eq!(message("a[1](b) {0}")["text"], r"a\[1\](b) {{0}}");
        let uri = |file: &str| {
            let (file, line) = (Some(file.to_owned()), Some(3));
            let frame = Frame {
                file,
                line,
                ..Frame::default()
            };
            location(&frame, Path::new("/w"))["physicalLocation"]["artifactLocation"]["uri"].clone()
        };
        assert_eq!(uri("/w/my src/a#1.c"), "my%20src/a%231.c");
        assert_eq!(uri("/other/a.c"), "file:///other/a.c");
    }
}
