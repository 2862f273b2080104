//! The lines of source around a report's constructs, with what each construct has cost.

use std::collections::BTreeMap;
use std::fs;

use gcn_profile::Place;

use super::findings::Finding;
use super::report::{CopyRow, KernelRow, Report};

const LINES_BEFORE: usize = 3;
/// Enough for a small loop.
const LINES_AFTER: usize = 8;
const LARGEST_FILE: u64 = 16 << 20;

#[derive(Default)]
pub struct Annotations<'a> {
    pub kernels: Vec<&'a KernelRow>,
    pub copies: Vec<&'a CopyRow>,
    pub findings: Vec<&'a Finding>,
}

/// By file, and then by line.
pub struct Listing<'a>(pub BTreeMap<&'a str, AnnotatedFile<'a>>);

#[derive(Default)]
pub struct AnnotatedFile<'a> {
    /// Tells it from the other files.
    pub number: usize,
    pub annotations: BTreeMap<usize, Annotations<'a>>,
}

impl<'a> Listing<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut listing = Self(BTreeMap::new());
        for row in &report.kernels {
            listing.add(row.kernel.place.as_ref(), |it| it.kernels.push(row));
        }
        for row in &report.copies {
            listing.add(row.item.place(), |it| it.copies.push(row));
        }
        for finding in &report.findings {
            listing.add(finding.item.place(), |it| it.findings.push(finding));
        }
        listing
    }

    fn add(&mut self, place: Option<&'a Place>, add: impl FnOnce(&mut Annotations<'a>)) {
        let Some(Place { file, line }) = place else {
            return;
        };
        let number = self.0.len();
        let file = self.0.entry(file).or_insert_with(|| AnnotatedFile {
            number,
            annotations: BTreeMap::new(),
        });
        add(file.annotations.entry(*line as usize).or_default());
    }

    /// The name of a line within the page.
    pub fn anchor(&self, place: &Place) -> Option<String> {
        Some(self.0.get(&*place.file)?.anchor(place.line as usize))
    }
}

impl AnnotatedFile<'_> {
    pub fn anchor(&self, line: usize) -> String {
        format!("f{}-{line}", self.number)
    }

    /// The lines to show, by number, or why there are none. An annotated line is always there.
    pub fn excerpt(&self, path: &str) -> (BTreeMap<usize, String>, Option<String>) {
        let mut shown = BTreeMap::from_iter(self.annotations.keys().map(|&it| (it, String::new())));
        let text = match read(path) {
            Ok(text) => text,
            Err(error) => return (shown, Some(error.to_string())),
        };
        let is_near = |number: usize| {
            let near = number.saturating_sub(LINES_AFTER)..=number + LINES_BEFORE;
            self.annotations.range(near).next().is_some()
        };
        let near = (1..).zip(text.lines()).filter(|&(it, _)| is_near(it));
        shown.extend(near.map(|(number, line)| (number, line.to_owned())));
        (shown, None)
    }
}

fn read(path: &str) -> anyhow::Result<String> {
    let metadata = fs::metadata(path)?;
    anyhow::ensure!(metadata.is_file(), "it is not an ordinary file");
    anyhow::ensure!(metadata.len() <= LARGEST_FILE, "it is larger than 16 MiB");
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
