//! This process's findings, each written once and then counted.

use std::fs::OpenOptions;
use std::hash::{BuildHasher, Hash};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process;
use std::time::{SystemTime, UNIX_EPOCH};

use check_findings::{Entry, Finding, Kind, Party, Severity};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub struct Journal {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Findings' numbers, by a hash of what makes them one mistake.
    numbers: FxHashMap<(Kind, Severity, u64), usize>,
    /// For each finding: how often it has been seen, and how often the file says.
    counts: Vec<[u64; 2]>,
    regions: [u64; 2],
    troubles: FxHashSet<&'static str>,
}

/// A finding, less what the journal knows.
pub struct Report {
    pub message: String,
    pub access: Party,
    pub other: Option<Party>,
    pub object: Option<check_findings::Object>,
    pub fix: String,
}

impl Journal {
    pub fn new(directory: &Path) -> Self {
        // A long job uses process ids again.
        let time = SystemTime::now().duration_since(UNIX_EPOCH);
        let name = format!("{}-{}", time.unwrap_or_default().as_nanos(), process::id());
        Self {
            path: directory.join(name),
            state: Mutex::default(),
        }
    }

    /// Counts a mistake, which `describe` puts into words if no other had the same `identity`.
    pub fn note(
        &self,
        (kind, severity): (Kind, Severity),
        identity: impl Hash,
        describe: impl FnOnce() -> Report,
    ) {
        let key = (kind, severity, FxBuildHasher.hash_one(identity));
        if self.state.lock().count(key) {
            return;
        }
        let report = describe();
        let mut state = self.state.lock();
        if state.count(key) {
            return;
        }
        let number = state.counts.len();
        state.numbers.insert(key, number);
        state.counts.push([1, 1]);
        self.append(&Entry::Found(Box::new(Finding {
            kind,
            severity,
            message: report.message,
            access: report.access,
            other: report.other,
            object: report.object,
            fix: report.fix,
            count: 1,
        })));
    }

    pub fn note_trouble(&self, reason: &'static str) {
        if self.state.lock().troubles.insert(reason) {
            self.append(&Entry::Trouble(reason.to_owned()));
        }
    }

    pub fn note_region(&self) {
        let mut state = self.state.lock();
        state.regions[0] += 1;
        // A process that is killed leaves at least half of its count.
        if state.regions[0].is_power_of_two() {
            drop(state);
            self.flush();
        }
    }

    /// Brings the file up to date.
    pub fn flush(&self) {
        self.flush_counts();
        let mut state = self.state.lock();
        if is_behind(&mut state.regions) {
            self.append(&Entry::Regions(state.regions[0]));
        }
    }

    /// As [`Self::flush`], for the findings alone.
    pub fn flush_counts(&self) {
        let mut state = self.state.lock();
        for (finding, counts) in state.counts.iter_mut().enumerate() {
            if is_behind(counts) {
                let count = counts[0];
                self.append(&Entry::Count { finding, count });
            }
        }
    }

    /// The file is opened anew each time, since a program may close any descriptor.
    fn append(&self, entry: &Entry) {
        let write = || {
            let mut line = serde_json::to_vec(entry)?;
            line.push(b'\n');
            let file = OpenOptions::new()
                .append(true)
                .create(true)
                .open(&self.path);
            file?.write_all(&line)
        };
        if let Err(error) = write() {
            // A check that lost its findings must not pass.
            let path = self.path.display();
            eprintln!("gcn-emu: cannot write the checker's findings to {path}: {error}");
            process::abort();
        }
    }
}

/// Takes it that the caller then writes the count.
fn is_behind([now, written]: &mut [u64; 2]) -> bool {
    std::mem::replace(written, *now) != *now
}

impl State {
    fn count(&mut self, key: (Kind, Severity, u64)) -> bool {
        let number = self.numbers.get(&key);
        number.map(|&it| self.counts[it][0] += 1).is_some()
    }
}

pub fn error(kind: Kind) -> (Kind, Severity) {
    (kind, Severity::Error)
}

pub fn warning(kind: Kind) -> (Kind, Severity) {
    (kind, Severity::Warning)
}
