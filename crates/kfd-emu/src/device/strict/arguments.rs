//! The words of its arguments that one kernel has read through the scalar cache.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::party::Party;
use super::violation;
use crate::memory::Bus;

/// The most bytes that a kernel's arguments can have.
const MAX_SIZE: u64 = 4096;

/// Where arguments that start at `address` may lie.
pub fn extent(address: u64) -> Range<u64> {
    address..address.saturating_add(MAX_SIZE)
}

pub struct Arguments {
    /// `None` for a word that the kernel has written itself.
    read: HashMap<u64, Option<u32>>,
    /// What the scalar cache may have held there at the kernel's start.
    cached: HashMap<u64, u32>,
}

impl Arguments {
    pub fn new(extent: &Range<u64>, cached: &BTreeMap<u64, u32>) -> Self {
        let cached = cached.range(extent.clone());
        Self {
            read: HashMap::new(),
            cached: cached.map(|(&address, &word)| (address, word)).collect(),
        }
    }

    pub fn note_read(&mut self, kernel: &Party, address: u64, bytes: &[u8]) {
        for (address, &word) in (address..).step_by(4).zip(bytes.as_chunks().0) {
            let word = u32::from_le_bytes(word);
            self.read.entry(address).or_insert_with(|| {
                if (self.cached.get(&address)).is_some_and(|&cached| cached != word) {
                    violation(format_args!(
                        "{kernel} reads its arguments at {address:#x}, but without an acquire the \
                         scalar cache may hold an earlier kernel's"
                    ));
                }
                Some(word)
            });
        }
    }

    pub fn note_write(&mut self, range: &Range<u64>) {
        let words = (range.start & !3..range.end).step_by(4);
        self.read.extend(words.map(|address| (address, None)));
    }

    /// Checks that the words are as the kernel read them, and gives them.
    pub fn check(&self, kernel: &Party, bus: Bus<'_>) -> Vec<(u64, u32)> {
        let words = self.read.iter();
        let words = Vec::from_iter(words.filter_map(|(&address, &word)| Some((address, word?))));
        let has_changed = |&&(address, word): &&(u64, u32)| bus.read_u32(address) != Ok(word);
        if let Some((address, _)) = words.iter().filter(has_changed).min() {
            violation(format_args!(
                "the arguments of {kernel} were changed or freed at {address:#x} while it ran"
            ));
        }
        words
    }
}
