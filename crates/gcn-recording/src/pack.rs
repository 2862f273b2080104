//! The file of compressed chunks, in which equal chunks are stored once.
//!
//! A chunk is its stored length and its own length, as 32-bit numbers, and then an LZ4 block. If
//! the two lengths are equal, the bytes follow as they are.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::envelope::Checksum;
use crate::error::InFile;
use crate::{Error, Problem, Result};

pub(crate) const LARGEST_CHUNK: usize = 64 << 10;
const HEADER: usize = 8;

/// Where a chunk is in the pack, and the checksum of what it unpacks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Chunk {
    pub at: u64,
    pub xxh3: Checksum,
}

pub(crate) struct PackWriter {
    path: PathBuf,
    file: BufWriter<File>,
    size: u64,
    known: HashMap<Checksum, u64>,
}

impl PackWriter {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::create_new(&path).in_file(&path)?;
        Ok(Self {
            path,
            file: BufWriter::with_capacity(16 * LARGEST_CHUNK, file),
            size: 0,
            known: HashMap::new(),
        })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// `bytes` has from 1 to [`LARGEST_CHUNK`] of them.
    pub fn store(&mut self, bytes: &[u8]) -> Result<Chunk> {
        let xxh3 = Checksum::of(bytes);
        if let Some(&at) = self.known.get(&xxh3) {
            return Ok(Chunk { at, xxh3 });
        }
        let compressed = lz4_flex::block::compress(bytes);
        let stored = if compressed.len() < bytes.len() {
            &compressed
        } else {
            bytes
        };
        let lengths = [stored.len(), bytes.len()]
            .map(|length| u32::try_from(length).unwrap_or(u32::MAX).to_le_bytes());
        for part in [lengths.as_flattened(), stored] {
            self.file.write_all(part).in_file(&self.path)?;
        }
        let at = self.size;
        self.size += (HEADER + stored.len()) as u64;
        self.known.insert(xxh3, at);
        Ok(Chunk { at, xxh3 })
    }

    /// Returns once every chunk is on the disk.
    pub fn sync(&mut self) -> Result<()> {
        self.file.flush().in_file(&self.path)?;
        self.file.get_ref().sync_data().in_file(&self.path)
    }
}

pub(crate) enum Source {
    File(File),
    /// A fuzzer's input. It would never get past the checksums, so they are ignored.
    Unchecked(Vec<u8>),
}

pub(crate) struct PackReader {
    pub path: PathBuf,
    pub source: Source,
    pub size: u64,
}

impl PackReader {
    pub fn load(&self, chunk: Chunk) -> Result<Vec<u8>> {
        let mut header = [[0; 4]; 2];
        self.read(chunk.at, header.as_flattened_mut())?;
        let [stored_length, length] = header.map(|word| u32::from_le_bytes(word) as usize);
        if stored_length == 0 || stored_length > length || length > LARGEST_CHUNK {
            return Err(self.damaged(chunk, "has an impossible length"));
        }
        let mut bytes = vec![0; stored_length];
        self.read(chunk.at + HEADER as u64, &mut bytes)?;
        if stored_length < length {
            let stored = std::mem::replace(&mut bytes, vec![0; length]);
            if lz4_flex::block::decompress_into(&stored, &mut bytes).ok() != Some(length) {
                return Err(self.damaged(chunk, "cannot be decompressed"));
            }
        }
        if matches!(self.source, Source::File(_)) && Checksum::of(&bytes) != chunk.xxh3 {
            return Err(self.damaged(chunk, "does not match its checksum"));
        }
        Ok(bytes)
    }

    pub fn damaged(&self, chunk: Chunk, fault: &str) -> Error {
        Problem::Damaged(format!("the chunk at byte {} {fault}", chunk.at)).at(&self.path)
    }

    fn read(&self, at: u64, buffer: &mut [u8]) -> Result<()> {
        let end = at.saturating_add(buffer.len() as u64);
        if end > self.size {
            let reason = format!("it has {} bytes, but needs at least {end}", self.size);
            return Err(Problem::Truncated(reason).at(&self.path));
        }
        match &self.source {
            Source::File(file) => file.read_exact_at(buffer, at),
            Source::Unchecked(bytes) => {
                let mut cursor = io::Cursor::new(bytes);
                cursor.set_position(at);
                io::Read::read_exact(&mut cursor, buffer)
            }
        }
        .in_file(&self.path)
    }
}
