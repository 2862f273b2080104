//! Reads a recording that may be damaged, or forged.
//!
//! File names are fixed by the format, so nothing in a recording can name a path.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::error::InFile;
use crate::manifest::Summary;
use crate::pack::{PackReader, Source};
use crate::{
    Content, ContentReader, Launch, PACK_FILE, Problem, Result, SUMMARY_FILE, envelope,
    launch_file, validate,
};

/// Enough for half a million allocations.
const LARGEST_MANIFEST: u64 = 256 << 20;

pub struct Recording {
    directory: PathBuf,
    summary: Summary,
    pack: PackReader,
}

impl Recording {
    pub fn open(directory: &Path) -> Result<Self> {
        let summary_path = directory.join(SUMMARY_FILE);
        if matches!(summary_path.try_exists(), Ok(false)) && !directory.join(PACK_FILE).exists() {
            return Err(Problem::Absent.at(directory));
        }
        let summary: Summary = read_manifest(&summary_path)?;
        validate::text("the writer's name", &summary.writer).in_file(&summary_path)?;
        let path = directory.join(PACK_FILE);
        let (file, size) = open_file(&path)?;
        Ok(Self {
            directory: directory.to_owned(),
            summary,
            pack: PackReader {
                path,
                source: Source::File(file),
                size,
            },
        })
    }

    /// The program that made it.
    pub fn writer(&self) -> &str {
        &self.summary.writer
    }

    /// The size of the pack.
    pub fn stored_bytes(&self) -> u64 {
        self.pack.size
    }

    pub fn numbers(&self) -> RangeInclusive<u32> {
        1..=self.summary.launches
    }

    pub fn launch_path(&self, number: u32) -> PathBuf {
        self.directory.join(launch_file(number))
    }

    /// A launch whose sizes and addresses are possible, and agree with each other.
    pub fn launch(&self, number: u32) -> Result<Launch> {
        let path = self.launch_path(number);
        let launch = read_manifest(&path)?;
        validate::launch(&launch, number).in_file(&path)?;
        Ok(launch)
    }

    pub fn read(&self, content: &Content) -> Result<ContentReader<'_>> {
        ContentReader::new(&self.pack, content)
    }

    /// Tests all data of `launch`, apart from what is in `checked` already.
    pub fn check(&self, launch: &Launch, checked: &mut HashSet<Content>) -> Result<()> {
        for content in launch.contents() {
            if !checked.contains(content) {
                self.read(content)?.check()?;
                checked.insert(content.clone());
            }
        }
        Ok(())
    }
}

fn open_file(path: &Path) -> Result<(File, u64)> {
    // Opening a pipe would block, and a device may have no end.
    let metadata = fs::metadata(path).in_file(path)?;
    if !metadata.is_file() {
        return Err(Problem::NotAFile.at(path));
    }
    Ok((File::open(path).in_file(path)?, metadata.len()))
}

fn read_manifest<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let (file, size) = open_file(path)?;
    if size > LARGEST_MANIFEST {
        return Err(Problem::damaged("it is too large to be a manifest").at(path));
    }
    let mut text = Vec::new();
    file.take(LARGEST_MANIFEST)
        .read_to_end(&mut text)
        .in_file(path)?;
    envelope::open(&text).in_file(path)
}
