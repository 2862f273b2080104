//! Hands out pieces of chunks that are costly to get.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use crate::error::Result;

/// A cache line, which also suits every type.
const ALIGNMENT: usize = 64;

/// Each chunk is backed by a `B`, whose drop releases it. No operation searches a list.
pub struct ChunkedHeap<B> {
    /// By their starts, each with its end.
    chunks: BTreeMap<usize, (usize, B)>,
    /// The size of each piece, by its start.
    pieces: HashMap<usize, usize>,
    /// The end of each gap, by its start. Two gaps touch only where two chunks do.
    gaps: BTreeMap<usize, usize>,
    /// The same gaps, as sizes and starts.
    gaps_by_size: BTreeSet<(usize, usize)>,
    /// The chunk that became empty last, which is kept for reuse.
    spare: Option<Range<usize>>,
}

impl<B> Default for ChunkedHeap<B> {
    fn default() -> Self {
        Self {
            chunks: BTreeMap::new(),
            pieces: HashMap::new(),
            gaps: BTreeMap::new(),
            gaps_by_size: BTreeSet::new(),
            spare: None,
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
        let best_fit = self.gaps_by_size.range((size, 0)..).next().copied();
        let gap = match best_fit.and_then(|(_, start)| self.take_gap(start)) {
            Some(gap) => gap,
            None => {
                let Some((chunk, backing)) = grow(size)? else {
                    return Ok(None);
                };
                self.chunks.insert(chunk.start, (chunk.end, backing));
                chunk
            }
        };
        self.spare.take_if(|spare| *spare == gap);
        self.add_gap(gap.start + size..gap.end);
        self.pieces.insert(gap.start, size);
        Ok(Some(gap.start))
    }

    /// Returns false if no piece starts there.
    pub fn free(&mut self, start: usize) -> bool {
        let (Some(size), Some(chunk)) = (self.pieces.remove(&start), self.chunk_at(start)) else {
            return false;
        };
        let mut gap = start..start + size;
        if let Some((&before, &end)) = self.gaps.range(chunk.start..start).next_back()
            && end == start
        {
            self.take_gap(before);
            gap.start = before;
        }
        if gap.end < chunk.end
            && let Some(after) = self.take_gap(gap.end)
        {
            gap.end = after.end;
        }
        if gap == chunk {
            self.release_spare();
            self.spare = Some(chunk);
        }
        self.add_gap(gap);
        true
    }

    /// Gives up the empty chunk, if there is one.
    pub fn release_spare(&mut self) {
        if let Some(spare) = self.spare.take() {
            self.take_gap(spare.start);
            self.chunks.remove(&spare.start);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Whether `range` lies within one chunk.
    pub fn covers(&self, range: &Range<usize>) -> bool {
        let chunk = self.chunk_at(range.start);
        chunk.is_some_and(|chunk| range.end <= chunk.end)
    }

    fn chunk_at(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &(end, _)) = self.chunks.range(..=address).next_back()?;
        (address < end).then_some(start..end)
    }

    fn add_gap(&mut self, gap: Range<usize>) {
        if !gap.is_empty() {
            self.gaps.insert(gap.start, gap.end);
            self.gaps_by_size.insert((gap.len(), gap.start));
        }
    }

    fn take_gap(&mut self, start: usize) -> Option<Range<usize>> {
        let end = self.gaps.remove(&start)?;
        self.gaps_by_size.remove(&(end - start, start));
        Some(start..end)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn pieces_freed_out_of_order_merge_into_room_for_a_large_one() {
        const COUNT: usize = 200_000;
        let mut heap = ChunkedHeap::default();
        let mut chunk = Some((0..COUNT * ALIGNMENT, ()));
        for index in 0..COUNT {
            let start = heap.allocate(1, |_| Ok(chunk.take())).unwrap();
            assert_eq!(start, Some(index * ALIGNMENT));
        }
        let mut order = (0..COUNT).step_by(2).chain((1..COUNT).step_by(2));
        assert!(order.all(|index| heap.free(index * ALIGNMENT)));
        let whole = heap.allocate(COUNT * ALIGNMENT, |_| Ok(None)).unwrap();
        assert_eq!(whole, Some(0));
    }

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
            prop_assert!(heap.chunks.len() <= 1 && heap.gaps.len() == heap.chunks.len());
            heap.release_spare();
            prop_assert!(heap.chunks.is_empty() && heap.gaps_by_size.is_empty());
        }
    }
}
