//! The table from which a kernel takes the addresses of its data.

use std::ops::Range;

use anyhow::Result;
use gcn_recording::{Launch, Recording};

use super::word_at;

const MOST_ARGUMENTS: usize = 4096;

pub struct Arguments(pub Vec<usize>);

impl Arguments {
    /// libgomp does not tell the table's length. But it puts the table at the start of a block,
    /// and the region's own data after it.
    pub fn read(recording: &Recording, recorded: &Launch) -> Result<Self> {
        let (table, mut words) = (recorded.arguments[0], Vec::new());
        if let Some(region) = recorded.blocks().find(|region| region.address == table) {
            let mut content = recording.read(&region.before)?;
            let (mut next, mut end) = (table.0, region.range().end);
            while next + 8 <= end && words.len() < MOST_ARGUMENTS {
                let word = word_at(&mut content, next - table.0)?;
                next += 8;
                if (next..end).contains(&word) {
                    end = word;
                }
                words.push(word);
            }
        }
        Ok(Self(words))
    }

    /// The number, from 1, and the value of the highest argument within `addresses`.
    pub fn nearest(&self, addresses: Range<usize>) -> Option<(usize, usize)> {
        (1..)
            .zip(self.0.iter().copied())
            .filter(|(_, value)| addresses.contains(value))
            .min_by_key(|&(_, value)| addresses.end - value)
    }
}
