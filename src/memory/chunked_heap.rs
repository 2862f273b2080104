//! Hands out pieces of chunks that are costly to get.

use std::collections::HashMap;
use std::ops::Range;

use range_alloc::RangeAllocator;

use crate::error::Result;

/// A cache line, which also suits every type.
const ALIGNMENT: usize = 64;

/// Each chunk is backed by a `B`, whose drop releases it.
pub struct ChunkedHeap<B> {
    chunks: Vec<Chunk<B>>,
    sizes: HashMap<usize, usize>,
}

struct Chunk<B> {
    pieces: RangeAllocator<usize>,
    _backing: B,
}

impl<B> Default for ChunkedHeap<B> {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            sizes: HashMap::new(),
        }
    }
}

impl<B> ChunkedHeap<B> {
    /// If there is no room, `grow` supplies an aligned chunk of at least the size that it is given.
    pub fn allocate(
        &mut self,
        size: usize,
        grow: impl FnOnce(usize) -> Result<Option<(Range<usize>, B)>>,
    ) -> Result<Option<usize>> {
        if size > isize::MAX.cast_unsigned() {
            return Ok(None);
        }
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        let take = |chunk: &mut Chunk<B>| {
            chunk
                .pieces
                .allocate_range(size)
                .ok()
                .map(|piece| piece.start)
        };
        let mut start = self.chunks.iter_mut().rev().find_map(take);
        if start.is_none()
            && let Some((range, _backing)) = grow(size)?
        {
            self.chunks.push(Chunk {
                pieces: RangeAllocator::new(range),
                _backing,
            });
            start = self.chunks.last_mut().and_then(take);
        }
        self.sizes.extend(start.map(|start| (start, size)));
        Ok(start)
    }

    /// Returns false if no piece starts there. One empty chunk is kept for reuse.
    pub fn free(&mut self, start: usize) -> bool {
        let (Some(size), Some(index)) = (self.sizes.remove(&start), self.chunk_of(start)) else {
            return false;
        };
        self.chunks[index].pieces.free_range(start..start + size);
        if self.chunks[index].pieces.is_empty() {
            self.chunks.retain(|chunk| {
                !chunk.pieces.is_empty() || chunk.pieces.initial_range().contains(&start)
            });
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty()
    }

    /// Whether `range` lies within one chunk.
    pub fn covers(&self, range: &Range<usize>) -> bool {
        self.chunk_of(range.start)
            .is_some_and(|index| range.end <= self.chunks[index].pieces.initial_range().end)
    }

    fn chunk_of(&self, address: usize) -> Option<usize> {
        self.chunks
            .iter()
            .position(|chunk| chunk.pieces.initial_range().contains(&address))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn pieces_never_overlap_and_empty_chunks_are_released(
            steps in prop::collection::vec((any::<bool>(), 0..6000_usize), 0..100),
        ) {
            let (mut heap, mut top) = (ChunkedHeap::default(), 4096);
            let mut live: Vec<Range<usize>> = Vec::new();
            for (free, number) in steps {
                if free && !live.is_empty() {
                    let start = live.swap_remove(number % live.len()).start;
                    prop_assert!(heap.free(start) && !heap.free(start));
                    continue;
                }
                let grow = |size: usize| {
                    let chunk = top..top + size.next_multiple_of(4096);
                    top = chunk.end;
                    Ok(Some((chunk, ())))
                };
                let start = heap.allocate(number, grow).unwrap().unwrap();
                let piece = start..start + number.max(1);
                prop_assert!(start.is_multiple_of(ALIGNMENT) && heap.covers(&piece));
                prop_assert!(live.iter().all(|other| other.end <= piece.start || piece.end <= other.start));
                live.push(piece);
            }
            prop_assert!(live.iter().all(|piece| heap.free(piece.start)));
            prop_assert!(heap.chunks.len() <= 1);
        }
    }
}
