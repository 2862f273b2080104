//! Tells the program's heap blocks from free space and from the libraries' buffers.
//!
//! As in a conservative garbage collector, a block counts if the program's data holds an address
//! in it, directly or through other blocks.

use std::ops::Range;

use anyhow::Result;
use gcn_recording::{ContentReader, Launch, MemoryKind, Recording};

use super::arguments::Arguments;
use super::{Area, Name, Part, for_each_word, word_at};

/// newlib's chunks start with two words: the last of the previous block's data, then their own
/// size. Its low bit says that the previous chunk is in use.
const SIZE_WORD: usize = 8;
const CHUNK_HEADER: usize = 16;
const FLAGS: usize = 3;
const PREVIOUS_IN_USE: usize = 1;
/// The first chunk follows the heap's own header, at the alignment that newlib was built for.
const FIRST_CHUNK: [usize; 2] = [16, 8];

/// The heaps, each with those of its blocks that `roots` and `arguments` lead to.
pub fn reachable<'a>(
    recording: &Recording,
    recorded: &'a Launch,
    roots: &[Area<'_>],
    arguments: &Arguments,
) -> Result<Vec<Area<'a>>> {
    let mut heaps = Vec::new();
    for region in recorded
        .regions
        .iter()
        .filter(|r| r.kind == MemoryKind::Heap)
    {
        let Some(content) = &region.after else {
            continue;
        };
        let start = region.address.0;
        let block = |offsets: Range<usize>| Part {
            name: Name::HeapBlock,
            addresses: start + offsets.start..start + offsets.end,
        };
        let offsets = blocks_in_use(&mut recording.read(content)?)?;
        heaps.push(Area {
            start,
            content,
            parts: offsets.into_iter().map(block).collect(),
        });
    }
    heaps.sort_by_key(|heap| heap.start);
    let blocks = heaps.iter().flat_map(|heap| &heap.parts);
    let blocks: Vec<_> = blocks.map(|part| part.addresses.clone()).collect();
    if blocks.is_empty() {
        return Ok(Vec::new());
    }
    let find = |address| {
        let place = blocks.partition_point(|block| block.end <= address);
        blocks.get(place)?.contains(&address).then_some(place)
    };

    // Reading in order and following the links afterwards unpacks each chunk only once.
    let links = targets(recording, &heaps, find)?;
    let mut pending = targets(recording, roots, find)?.concat();
    pending.extend(arguments.0.iter().copied().filter_map(find));
    let mut is_reached = vec![false; blocks.len()];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            pending.extend(&links[block]);
        }
    }
    let mut is_reached = is_reached.into_iter();
    for heap in &mut heaps {
        heap.parts.retain(|_| is_reached.next() == Some(true));
    }
    Ok(heaps)
}

/// For each part of `areas`, the blocks that it points into.
fn targets(
    recording: &Recording,
    areas: &[Area<'_>],
    find: impl Fn(usize) -> Option<usize>,
) -> Result<Vec<Vec<usize>>> {
    let mut all = Vec::new();
    for area in areas {
        let mut content = recording.read(area.content)?;
        for Part { addresses, .. } in &area.parts {
            let offsets = addresses.start - area.start..addresses.end - area.start;
            let mut found = Vec::new();
            for_each_word(&mut content, offsets, |word| {
                found.extend(find(word).filter(|block| found.last() != Some(block)));
            })?;
            all.push(found);
        }
    }
    Ok(all)
}

/// A heap that is not a chain of chunks, as after a direct `sbrk`, counts as one block.
fn blocks_in_use(heap: &mut ContentReader<'_>) -> Result<Vec<Range<usize>>> {
    let size = heap.size();
    for first in FIRST_CHUNK {
        if let Some(blocks) = walk(first, size, |offset| word_at(heap, offset))? {
            return Ok(blocks);
        }
    }
    let all = SIZE_WORD..size;
    Ok(Vec::from_iter((!all.is_empty()).then_some(all)))
}

/// `None` unless the chunks from `first` on end exactly at `end`. The last is always free.
fn walk(
    first: usize,
    end: usize,
    mut word: impl FnMut(usize) -> Result<usize>,
) -> Result<Option<Vec<Range<usize>>>> {
    let (mut blocks, mut previous, mut chunk) = (Vec::new(), None, first);
    while chunk < end {
        let header = word(chunk + SIZE_WORD)?;
        let size = header & !FLAGS;
        if size < CHUNK_HEADER || size > end - chunk || !size.is_multiple_of(SIZE_WORD) {
            return Ok(None);
        }
        if let Some(previous) = previous.filter(|_| header & PREVIOUS_IN_USE != 0) {
            blocks.push(previous + CHUNK_HEADER..chunk + SIZE_WORD);
        }
        previous = Some(chunk);
        chunk += size;
    }
    Ok((chunk == end).then_some(blocks))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_chain_of_chunks_is_believed() {
        // In use, free, in use, and the rest.
        let header = |offset| {
            Ok(match offset {
                24 => 32 | 1,
                56 => 48 | 1,
                104 => 32,
                136 => 128 | 1,
                _ => 0,
            })
        };
        assert_eq!(walk(16, 256, header).unwrap().unwrap(), [32..56, 112..136]);
        for (first, end) in [(8, 256), (16, 248), (16, 272)] {
            assert_eq!(walk(first, end, header).unwrap(), None);
        }
    }
}
