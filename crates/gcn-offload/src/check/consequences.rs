//! Findings that follow from another, and whose own fixes would mislead.

use std::collections::HashMap;

use check_findings::{Finding, Frame, Kind, Party};

pub fn remove(findings: &mut Vec<Finding>) {
    remove_those_of_releases(findings);
    remove_those_of_races(findings);
}

/// What tells a finding's object from others.
pub fn object(finding: &Finding) -> impl PartialEq {
    (finding.object.as_ref()).map(|it| (&it.name, &it.origin, &it.location))
}

fn parties(finding: &Finding) -> impl Iterator<Item = &Party> {
    std::iter::once(&finding.access).chain(&finding.other)
}

/// A construct that ends too early releases all its data, and copies back what is not there yet.
fn remove_those_of_releases(findings: &mut Vec<Finding>) {
    fn constructs(finding: &Finding) -> impl Iterator<Item = &Frame> {
        let on_host = parties(finding).filter(|it| it.lane.is_none());
        on_host
            .filter_map(Party::location)
            .filter(|it| it.line.is_some())
    }
    let is_early_release =
        |it: &Finding| it.kind == Kind::UseAfterRelease && it.access.lane.is_some();
    // For each such construct, the first finding that tells of it.
    let mut causes = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        for construct in constructs(finding).filter(|_| is_early_release(finding)) {
            causes.entry(construct.clone()).or_insert(index);
        }
    }
    let all = std::mem::take(findings).into_iter().enumerate();
    let kept = all.filter(|(index, finding)| {
        let is_others = |it| causes.get(it).is_some_and(|cause| cause != index);
        !constructs(finding).any(is_others)
    });
    findings.extend(kept.map(|(_, finding)| finding));
}

/// If a race's read comes first, it may find no value, and the write then has no reader.
fn remove_those_of_races(findings: &mut Vec<Finding>) {
    let races = Vec::from_iter(findings.iter().filter(|it| it.kind == Kind::Race).cloned());
    findings.retain(|finding| {
        let is_cause = |race: &Finding| {
            let is_party = parties(race).any(|it| it.location() == finding.access.location());
            race.severity >= finding.severity && is_party && object(race) == object(finding)
        };
        !matches!(finding.kind, Kind::Uninitialised | Kind::Lost) || !races.iter().any(is_cause)
    });
}
