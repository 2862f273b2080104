//! Writes a recording, which is valid at every moment from its creation on.
//!
//! Data reaches the disk before the manifest that names it, and a manifest is replaced in one step.

use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::InFile;
use crate::manifest::Summary;
use crate::pack::PackWriter;
use crate::{
    Content, ContentBuilder, Launch, PACK_FILE, Problem, Result, SUMMARY_FILE, envelope,
    launch_file,
};

const TEMPORARY_FILE: &str = "incomplete.tmp";
/// Made and removed at once, to learn whether a directory can be written.
const PROBE: &str = ".gcn-recording-probe";

/// After an error, a writer is only good for dropping.
pub struct Writer {
    directory: PathBuf,
    pack: PackWriter,
    summary: Summary,
}

impl Writer {
    /// Fails unless `directory` is empty or does not exist, and could be written. Leaves nothing.
    pub fn check_vacant(directory: &Path) -> Result<()> {
        let is_kept = |entry: io::Result<DirEntry>| !entry.is_ok_and(|it| it.file_name() == PROBE);
        match fs::read_dir(directory).map(|mut entries| entries.any(is_kept)) {
            Ok(true) => Err(Problem::Occupied.at(directory)),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).in_file(directory),
            _ => probe(directory)
                .map_err(Problem::Unwritable)
                .in_file(directory),
        }
    }

    /// Starts a recording. `writer` names the program that makes it.
    pub fn create(directory: &Path, writer: &str) -> Result<Self> {
        Self::check_vacant(directory)?;
        fs::create_dir_all(directory).in_file(directory)?;
        // Of two processes that get this far at once, only one can create the pack.
        let created = Self {
            pack: PackWriter::create(directory.join(PACK_FILE))?,
            directory: directory.to_owned(),
            summary: Summary {
                writer: writer.to_owned(),
                launches: 0,
            },
        };
        created.replace(SUMMARY_FILE, &created.summary)?;
        Ok(created)
    }

    /// The size of the pack so far.
    pub fn stored_bytes(&self) -> u64 {
        self.pack.size()
    }

    pub fn store(&mut self, bytes: &[u8]) -> Result<Content> {
        let mut builder = ContentBuilder::default();
        builder.push(self, bytes)?;
        builder.finish(self)
    }

    /// Gives `launch` the next number, and makes it part of the recording.
    pub fn add(&mut self, launch: &mut Launch) -> Result<()> {
        launch.number = self.summary.launches + 1;
        self.update(launch)?;
        self.summary.launches = launch.number;
        self.replace(SUMMARY_FILE, &self.summary)
    }

    /// Replaces what was written for a launch that has been added.
    pub fn update(&mut self, launch: &Launch) -> Result<()> {
        self.pack.sync()?;
        self.replace(&launch_file(launch.number), launch)
    }

    fn replace(&self, name: &str, body: &impl Serialize) -> Result<()> {
        let [temporary, path] = [TEMPORARY_FILE, name].map(|name| self.directory.join(name));
        let write = || -> io::Result<()> {
            let mut file = File::create_new(&temporary)?;
            file.write_all(&envelope::seal(&serde_json::to_vec_pretty(body)?))?;
            file.sync_data()?;
            fs::rename(&temporary, &path)
        };
        if let Err(error) = write() {
            // Readers ignore the file, so it does no harm if it stays.
            let _ = fs::remove_file(&temporary);
            return Err(error).in_file(&path);
        }
        match File::open(&self.directory).and_then(|directory| directory.sync_all()) {
            // Some file systems cannot do this for a directory.
            Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(()),
            result => result.in_file(&self.directory),
        }
    }
}

impl ContentBuilder {
    pub fn push(&mut self, writer: &mut Writer, bytes: &[u8]) -> Result<()> {
        self.append(&mut writer.pack, bytes)
    }

    pub fn finish(self, writer: &mut Writer) -> Result<Content> {
        self.close(&mut writer.pack)
    }
}

/// Tries to write in as much of `directory` as exists. Its mode would not tell of a quota or of a
/// read-only mount.
fn probe(directory: &Path) -> io::Result<()> {
    let existing = directory
        .ancestors()
        .find(|path| path.symlink_metadata().is_ok());
    let probe = existing.unwrap_or(Path::new(".")).join(PROBE);
    match fs::create_dir(&probe) {
        Ok(()) => fs::remove_dir(&probe),
        // Another rank is asking the same question, and has its answer.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}
