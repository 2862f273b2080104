//! The findings of all the command's processes, with one for each mistake.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use check_findings::{Entry, Finding, Frame, Kind, Severity};
use serde::Serialize;

use super::consequences::{self, object};
use super::suppressions::Suppressions;

/// This is the JSON report.
#[derive(Default, Serialize)]
pub struct Results {
    /// How many have run under the checker.
    pub regions: u64,
    /// How many mistakes the suppressions have left out.
    pub suppressed: usize,
    /// Why the check is incomplete, if it is.
    pub notes: Vec<String>,
    pub findings: Vec<Finding>,
}

impl Results {
    pub fn read(
        directory: &Path,
        is_wanted: impl Fn(Kind) -> bool,
        suppressions: &Suppressions,
    ) -> Result<Self> {
        let failure = || format!("cannot read the findings in {}", directory.display());
        let entries = fs::read_dir(directory).with_context(failure)?;
        let paths = entries.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<Result<Vec<_>>>().with_context(failure)?;
        // Their names begin with the time at which each process started.
        paths.sort();
        let (mut results, mut suppressed) = (Self::default(), Vec::new());
        for path in paths {
            let journal = fs::read(path).with_context(failure)?;
            for finding in results.take_in(&journal).with_context(failure)? {
                match (is_wanted(finding.kind), suppressions.matches(&finding)) {
                    (false, _) => {}
                    (true, true) => merge(&mut suppressed, finding),
                    (true, false) => merge(&mut results.findings, finding),
                }
            }
        }
        consequences::remove(&mut results.findings);
        results.suppressed = suppressed.len();
        if results.regions == 0 && results.findings.is_empty() {
            let note = "no region ran on the device; `gcn-offload flags` gives the options that build for one";
            results.notes.push(note.to_owned());
        }
        Ok(results)
    }

    /// Notes what one process has written, and returns its findings.
    fn take_in(&mut self, journal: &[u8]) -> Result<Vec<Finding>> {
        let (mut findings, mut regions) = (Vec::<Finding>::new(), 0);
        // A process that is killed may leave half a line.
        for line in journal
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|it| it.ends_with(b"\n"))
        {
            match serde_json::from_slice(line)? {
                Entry::Found(finding) => findings.push(*finding),
                Entry::Count { finding, count } => {
                    if let Some(finding) = findings.get_mut(finding) {
                        finding.count = count;
                    }
                }
                Entry::Regions(count) => regions = count,
                Entry::Trouble(note) if self.notes.contains(&note) => {}
                Entry::Trouble(note) => self.notes.push(note),
            }
        }
        self.regions += regions;
        Ok(findings)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|it| it.severity == severity)
            .count()
    }
}

fn merge(findings: &mut Vec<Finding>, mut new: Finding) {
    match findings.iter_mut().find(|old| is_one_mistake(old, &new)) {
        Some(old) => {
            if new.severity > old.severity {
                std::mem::swap(old, &mut new);
            }
            old.count += new.count;
        }
        None => findings.push(new),
    }
}

/// A line becomes many instructions, and a race shows from both its sides.
fn is_one_mistake(a: &Finding, b: &Finding) -> bool {
    fn places(finding: &Finding) -> impl Iterator<Item = Option<&Frame>> {
        let other = finding.other.iter().filter(|_| finding.kind == Kind::Race);
        std::iter::once(&finding.access)
            .chain(other)
            .map(|party| party.location())
    }
    a.kind == b.kind
        && object(a) == object(b)
        && places(a).any(|own| places(b).any(|other| own == other))
}
