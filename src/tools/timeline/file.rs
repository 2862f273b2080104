//! A file in Chrome's trace format that is valid JSON at every moment.
//!
//! Each event is written at once, over the closing brackets of the write before and with new ones
//! behind it. So nothing piles up in memory, and nothing is lost however the process ends.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::complain;

const OPENING: &str = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
const CLOSING: &str = "\n]}\n";

pub struct TimelineFile {
    /// `None` once a write has failed.
    file: Option<File>,
    path: PathBuf,
    /// Where the last lasting event ends, and where the file does.
    events_end: usize,
    length: usize,
    /// Events that stand at the end of the file until they are withdrawn, by their tracks.
    provisional: BTreeMap<u32, String>,
}

impl TimelineFile {
    /// If a running process is writing to `path`, such as our parent, our id is added to the name.
    pub fn create(path: &Path) -> io::Result<Self> {
        let open = |path: &Path| {
            File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(path)
        };
        let (mut path, mut file) = (path.to_owned(), open(path)?);
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let mut extension = OsString::from(format!("{}.", std::process::id()));
            extension.push(path.extension().unwrap_or("json".as_ref()));
            path.set_extension(extension);
            file = open(&path)?;
        }
        if file.metadata()?.is_file() {
            file.set_len(0)?;
        }
        file.write_all_at([OPENING, CLOSING].concat().as_bytes(), 0)?;
        Ok(Self {
            file: Some(file),
            path,
            events_end: OPENING.len(),
            length: OPENING.len() + CLOSING.len(),
            provisional: BTreeMap::new(),
        })
    }

    pub fn add(&mut self, event: &impl Serialize) {
        self.write(Some(&to_json(event)));
    }

    /// Shows `event` in a trace that ends before [`Self::withdraw`] is called for its track.
    pub fn add_provisional(&mut self, track: u32, event: &impl Serialize) {
        self.provisional.insert(track, to_json(event));
        self.write(None);
    }

    /// Takes effect with the next event.
    pub fn withdraw(&mut self, track: u32) {
        self.provisional.remove(&track);
    }

    fn write(&mut self, lasting: Option<&str>) {
        let Some(file) = &self.file else { return };
        let start = self.events_end;
        let mut text = String::new();
        let append = |text: &mut String, event: &str| {
            let is_first = start + text.len() == OPENING.len();
            text.extend([if is_first { "\n" } else { ",\n" }, event]);
        };
        lasting.inspect(|event| append(&mut text, event));
        self.events_end += text.len();
        self.provisional
            .values()
            .for_each(|event| append(&mut text, event));
        text += CLOSING;
        // Blanks cover what is left of a longer ending.
        text += &" ".repeat(self.length.saturating_sub(start + text.len()));
        self.length = start + text.len();

        if let Err(error) = file.write_all_at(text.as_bytes(), start as u64) {
            complain(format_args!(
                "the trace in {} ends here: {error}",
                self.path.display()
            ));
            // The disk may be full, but this space is ours already. If not, no more can be done.
            let _ = file.write_all_at(CLOSING.as_bytes(), start as u64);
            let _ = file.set_len((start + CLOSING.len()) as u64);
            self.file = None;
        }
    }
}

fn to_json(event: &impl Serialize) -> String {
    serde_json::to_string(event).expect("an event's keys are all strings")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn events(path: &Path) -> Value {
        let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        trace["traceEvents"].clone()
    }

    #[test]
    fn the_file_is_whole_after_every_write() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("t.json");
        std::fs::write(&path, "x".repeat(1000)).unwrap();
        let mut trace = TimelineFile::create(&path).unwrap();
        assert_eq!(events(&path), json!([]));
        trace.add_provisional(7, &123_456_789);
        assert_eq!(events(&path), json!([123_456_789]));
        trace.add(&1);
        assert_eq!(events(&path), json!([1, 123_456_789]));
        trace.withdraw(7);
        trace.add(&2);
        assert_eq!(events(&path), json!([1, 2]));
    }

    #[test]
    fn a_trace_that_is_being_written_is_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("t.json");
        let mut first = TimelineFile::create(&path).unwrap();
        first.add(&1);
        TimelineFile::create(&path).unwrap().add(&2);
        let other = dir.path().join(format!("t.{}.json", std::process::id()));
        assert_eq!([events(&path), events(&other)], [json!([1]), json!([2])]);
    }
}
