//! The verdicts of one suite under one runtime, kept on disk so that a run can be resumed.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::outcome::{Outcome, Verdict};
use crate::files;

pub type Verdicts = BTreeMap<String, Verdict>;

pub struct Journal {
    directory: PathBuf,
    /// The latest verdict on each test.
    pub verdicts: Verdicts,
}

impl Journal {
    pub fn open(directory: PathBuf) -> Result<Self> {
        files::create_dir(&directory)?;
        let mut journal = Self {
            directory,
            verdicts: Verdicts::new(),
        };
        let text = files::read_lossy(&journal.path()).unwrap_or_default();
        // A line that was cut short only means that its test runs again.
        let outcomes = text.lines().flat_map(serde_json::from_str::<Outcome>);
        journal.verdicts = outcomes.map(|done| (done.test, done.verdict)).collect();
        Ok(journal)
    }

    /// Forgets every verdict.
    pub fn clear(&mut self) -> Result<()> {
        self.verdicts.clear();
        files::fresh_dir(&self.directory)
    }

    pub fn record(&mut self, outcome: Outcome) -> Result<()> {
        let log = self.directory.join(format!("{}.log", outcome.test));
        if outcome.verdict.is_failure() {
            files::write(&log, &outcome.log, files::DATA)?;
        } else if log.exists() {
            fs::remove_file(log)?;
        }
        let line = serde_json::to_string(&outcome)? + "\n";
        let path = self.path();
        let file = OpenOptions::new().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?;
        self.verdicts.insert(outcome.test, outcome.verdict);
        Ok(())
    }

    fn path(&self) -> PathBuf {
        self.directory.join("verdicts.jsonl")
    }
}
