//! The findings as paragraphs.

use check_findings::{Finding, Lane, Party, Severity};

use super::results::Results;
use crate::{NAME, counted};

pub fn render(results: &Results) -> String {
    let mut lines = Vec::new();
    for finding in &results.findings {
        lines.push(format!(
            "{NAME}: {}: {} [{}]",
            finding.severity,
            finding.message,
            finding.kind.name()
        ));
        lines.extend(details(finding).into_iter().map(|line| format!("  {line}")));
    }
    lines.extend(
        results
            .notes
            .iter()
            .map(|note| format!("{NAME}: note: {note}")),
    );
    let mut summary = format!(
        "{NAME}: {} and {} in {}",
        counted(results.count(Severity::Error), "error"),
        counted(results.count(Severity::Warning), "warning"),
        counted(results.regions, "region"),
    );
    if results.suppressed > 0 {
        summary += &format!("; {} suppressed", results.suppressed);
    }
    lines.push(summary);
    // Names come from the user's files, and must not steer the terminal.
    lines
        .iter()
        .map(|line| line.replace(char::is_control, "?") + "\n")
        .collect()
}

/// All that follows a finding's message.
pub fn details(finding: &Finding) -> Vec<String> {
    let mut lines = Vec::new();
    describe(&mut lines, "", &finding.access);
    if let Some(other) = &finding.other {
        describe(&mut lines, "other party: ", other);
    }
    if let Some(object) = &finding.object {
        let name = object
            .name
            .as_ref()
            .map_or(String::new(), |name| format!("{name}, "));
        let place = object
            .location
            .as_ref()
            .map_or(String::new(), |it| format!(" in {it}"));
        lines.push(format!(
            "object: {name}{}, {}{place}",
            counted(object.size, "byte"),
            object.origin
        ));
    }
    lines.push(format!("fix: {}", finding.fix));
    if finding.count > 1 {
        lines.push(format!("seen {} times", finding.count));
    }
    lines
}

fn describe(lines: &mut Vec<String>, label: &str, party: &Party) {
    let who = party
        .lane
        .map_or(String::new(), |Lane { team, thread, lane }| {
            let lane = lane.map_or(String::new(), |it| format!(", lane {it}"));
            format!(" by team {team}, thread {thread}{lane}")
        });
    match &party.stack[..] {
        [only] => lines.push(format!("{label}{}{who} in {only}", party.action)),
        stack => {
            lines.push(format!("{label}{}{who}", party.action));
            lines.extend(
                stack
                    .iter()
                    .enumerate()
                    .map(|(depth, frame)| format!("  #{depth} {frame}")),
            );
        }
    }
}
