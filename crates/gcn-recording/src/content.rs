//! Sparse sequences of bytes: memory, an ELF file or a kernel's output.
//!
//! A content's index lists the extents that are not zero, and is itself kept in chunks. So an
//! allocation that has not changed takes no new space at all.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::envelope::Checksum;
use crate::pack::{Chunk, LARGEST_CHUNK, PackReader, PackWriter};
use crate::{PAGE, Problem, Result};

/// Some bytes in the pack. Two that are equal here have equal bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    pub size: usize,
    pub(crate) index: Vec<Chunk>,
}

/// An entry of an index: five 64-bit numbers.
struct Extent {
    range: Range<usize>,
    chunk: Chunk,
}

const ENTRY: usize = 40;
const LARGEST_INDEX_CHUNK: usize = LARGEST_CHUNK / ENTRY * ENTRY;

impl Extent {
    fn encode(&self, index: &mut Vec<u8>) {
        index.extend((self.range.start as u64).to_le_bytes());
        index.extend((self.range.len() as u64).to_le_bytes());
        index.extend(self.chunk.at.to_le_bytes());
        index.extend(self.chunk.xxh3.0.to_le_bytes());
    }

    fn decode(entry: &[u8; ENTRY]) -> Option<Self> {
        let word = |place: usize| u64::from_le_bytes(entry.as_chunks().0[place]);
        let (start, length) = (usize::try_from(word(0)).ok()?, word(1).try_into().ok()?);
        Some(Self {
            range: start..start.checked_add(length)?,
            chunk: Chunk {
                at: word(2),
                xxh3: Checksum(u128::from(word(4)) << 64 | u128::from(word(3))),
            },
        })
    }
}

/// Takes bytes in pieces of any size, and holds no more than a chunk of them.
#[derive(Default)]
pub struct ContentBuilder {
    content: Content,
    /// The bytes after `content.size`. Chunks never cross a multiple of their largest size, so
    /// that a change in one place leaves the others as they were.
    window: Vec<u8>,
    entries: Vec<u8>,
}

impl ContentBuilder {
    pub(crate) fn append(&mut self, pack: &mut PackWriter, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (piece, rest) = bytes.split_at(bytes.len().min(LARGEST_CHUNK - self.window.len()));
            self.window.extend_from_slice(piece);
            if self.window.len() == LARGEST_CHUNK {
                self.store_window(pack)?;
            }
            bytes = rest;
        }
        Ok(())
    }

    pub(crate) fn close(mut self, pack: &mut PackWriter) -> Result<Content> {
        self.store_window(pack)?;
        if !self.entries.is_empty() {
            self.content.index.push(pack.store(&self.entries)?);
        }
        Ok(self.content)
    }

    fn store_window(&mut self, pack: &mut PackWriter) -> Result<()> {
        let is_zero = |page: &[u8]| *page == [0; PAGE][..page.len()];
        let zero_pages: Vec<_> = self.window.chunks(PAGE).map(is_zero).collect();
        let mut start = 0;
        for run in zero_pages.chunk_by(bool::eq) {
            let end = self.window.len().min(start + run.len() * PAGE);
            if !run[0] {
                let extent = Extent {
                    range: self.content.size + start..self.content.size + end,
                    chunk: pack.store(&self.window[start..end])?,
                };
                extent.encode(&mut self.entries);
            }
            if self.entries.len() == LARGEST_INDEX_CHUNK {
                self.content.index.push(pack.store(&self.entries)?);
                self.entries.clear();
            }
            start = end;
        }
        self.content.size += self.window.len();
        self.window.clear();
        Ok(())
    }
}

/// Reads any part of a content, holding only its index and one chunk.
pub struct ContentReader<'a> {
    pack: &'a PackReader,
    size: usize,
    /// In order, apart, and within `size`.
    extents: Vec<Extent>,
    loaded: Option<(Chunk, Vec<u8>)>,
}

impl<'a> ContentReader<'a> {
    pub(crate) fn new(pack: &'a PackReader, content: &Content) -> Result<Self> {
        let mut extents: Vec<Extent> = Vec::new();
        for &chunk in &content.index {
            let bytes = pack.load(chunk)?;
            let (entries, []) = bytes.as_chunks() else {
                return Err(pack.damaged(chunk, "is not an index"));
            };
            for entry in entries {
                let taken = extents.last().map_or(0, |last| last.range.end);
                let fits = |Extent { range, .. }: &Extent| {
                    range.start >= taken
                        && range.start.is_multiple_of(PAGE)
                        && (1..=LARGEST_CHUNK).contains(&range.len())
                        && range.end <= content.size
                };
                let misplaced = || pack.damaged(chunk, "lists data that is out of place");
                extents.push(Extent::decode(entry).filter(fits).ok_or_else(misplaced)?);
            }
        }
        Ok(Self {
            pack,
            size: content.size,
            extents,
            loaded: None,
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The first offset from `offset` on that may hold something other than zero.
    pub fn next_data(&self, offset: usize) -> Option<usize> {
        let extent = self.extents.get(self.first_after(offset))?;
        Some(extent.range.start.max(offset))
    }

    /// Fills `buffer` from `offset` on. Beyond the end there are only zeros.
    pub fn read_at(&mut self, offset: usize, buffer: &mut [u8]) -> Result<()> {
        buffer.fill(0);
        let end = offset.saturating_add(buffer.len());
        for place in self.first_after(offset)..self.extents.len() {
            let range = self.extents[place].range.clone();
            if range.start >= end {
                break;
            }
            let (from, to) = (range.start.max(offset), range.end.min(end));
            let bytes = &self.load(place)?[from - range.start..to - range.start];
            buffer[from - offset..to - offset].copy_from_slice(bytes);
        }
        Ok(())
    }

    /// All of it, unless it claims to have more than `limit` bytes.
    pub fn read_all(mut self, limit: usize) -> Result<Vec<u8>> {
        if self.size > limit {
            let reason = format!("{} bytes are claimed where {limit} is the most", self.size);
            return Err(Problem::Damaged(reason).at(&self.pack.path));
        }
        let mut bytes = vec![0; self.size];
        self.read_at(0, &mut bytes).map(|()| bytes)
    }

    /// Tests every chunk against its checksum.
    pub(crate) fn check(mut self) -> Result<()> {
        (0..self.extents.len()).try_for_each(|place| self.load(place).map(drop))
    }

    fn first_after(&self, offset: usize) -> usize {
        self.extents
            .partition_point(|extent| extent.range.end <= offset)
    }

    fn load(&mut self, place: usize) -> Result<&[u8]> {
        let Extent { ref range, chunk } = self.extents[place];
        let loaded = match self.loaded.take() {
            Some(loaded) if loaded.0 == chunk => loaded,
            _ => (chunk, self.pack.load(chunk)?),
        };
        if loaded.1.len() != range.len() {
            return Err(self.pack.damaged(chunk, "is not as long as its index says"));
        }
        Ok(&self.loaded.insert(loaded).1)
    }
}
