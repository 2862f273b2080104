//! The shadow of up to 4 KiB of an object.

use std::ops::Range;

use gcn_interp::set_bits;

use super::flags::{Flags, words};
use super::footprint::Footprint;
use super::history::History;

pub const PAGE: usize = 4096;

pub struct Page {
    pub length: usize,
    pub flags: Box<[Flags]>,
    /// The host's bytes at the last copy in either direction.
    pub host: Option<Box<[u8]>>,
    /// Whether, for the bytes that kernels have written, it has the host's as they were by then.
    pub follows_results: bool,
    /// For each running launch that has touched it.
    pub footprints: Vec<Footprint>,
    pub history: History,
}

impl Page {
    pub fn new(length: usize, is_initialised: bool) -> Self {
        let flags = Flags {
            initialised: if is_initialised { u64::MAX } else { 0 },
            ..Flags::default()
        };
        Self {
            length,
            flags: vec![flags; length.div_ceil(64)].into(),
            host: None,
            follows_results: false,
            footprints: Vec::new(),
            history: History::default(),
        }
    }

    #[inline]
    pub fn update(&mut self, bytes: &Range<usize>, mut change: impl FnMut(&mut Flags, u64)) {
        words(bytes).for_each(|(word, bits)| change(&mut self.flags[word], bits));
    }

    /// Brings the flags of `bytes` up to date with a footprint's cells.
    #[inline]
    pub fn settle(&mut self, footprint: usize, bytes: &Range<usize>) {
        if let Some(cells) = &self.footprints[footprint].cells {
            cells.settle(&mut self.flags, bytes);
        }
    }

    /// From here on, a change on the host is newer than what kernels have written.
    pub fn follow_results(&mut self, changed_host: Option<&[u8]>) {
        if let (Some(kept), Some(now)) = (&mut self.host, changed_host) {
            for (word, flags) in self.flags.iter().enumerate() {
                for byte in set_bits(flags.written & !flags.sent).map(|bit| 64 * word + bit) {
                    kept[byte] = now[byte];
                }
            }
        }
    }

    pub fn is_initialised(&self) -> bool {
        words(&(0..self.length)).all(|(word, bits)| bits & !self.flags[word].initialised == 0)
    }

    /// How many of `bytes` have the flag that `choose` picks.
    pub fn count(&self, bytes: &Range<usize>, choose: impl Fn(&Flags) -> u64) -> usize {
        let count = |(word, bits): (usize, u64)| (choose(&self.flags[word]) & bits).count_ones();
        words(bytes).map(count).sum::<u32>() as usize
    }
}
