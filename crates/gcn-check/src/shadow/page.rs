//! The shadow of up to 4 KiB of an object.

use std::ops::Range;

use super::cell::Cells;
use super::history::History;

pub const PAGE: usize = 4096;

/// A bit for each of 64 bytes.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub initialised: u64,
    /// The device has the value that the host had in [`Page::host`].
    pub sent: u64,
    /// A kernel has written it at some time.
    pub written: u64,
    /// A kernel has written it, and nothing has read or fetched it since.
    pub unread: u64,
}

pub struct Page {
    pub length: usize,
    pub flags: Box<[Flags]>,
    /// The host's bytes at the last copy in either direction.
    pub host: Option<Box<[u8]>>,
    /// For each running launch that has touched it.
    pub cells: Vec<Cells>,
    pub history: History,
}

/// The words of [`Flags`] that `bytes` lie in, each with their bits in it.
#[inline]
pub fn words(bytes: &Range<usize>) -> impl Iterator<Item = (usize, u64)> + use<> {
    let (start, end) = (bytes.start, bytes.end);
    (start / 64..end.div_ceil(64)).map(move |word| {
        let from_start = u64::MAX << start.saturating_sub(64 * word);
        (
            word,
            from_start & u64::MAX >> (64 * word + 64).saturating_sub(end),
        )
    })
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
            cells: Vec::new(),
            history: History::default(),
        }
    }

    #[inline]
    pub fn update(&mut self, bytes: &Range<usize>, mut change: impl FnMut(&mut Flags, u64)) {
        words(bytes).for_each(|(word, bits)| change(&mut self.flags[word], bits));
    }

    /// How many of `bytes` have the flag that `choose` picks.
    pub fn count(&self, bytes: &Range<usize>, choose: impl Fn(&Flags) -> u64) -> usize {
        let count = |(word, bits): (usize, u64)| (choose(&self.flags[word]) & bits).count_ones();
        words(bytes).map(count).sum::<u32>() as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_cover_their_bytes_and_no_others() {
        assert_eq!(Vec::from_iter(words(&(3..5))), [(0, 0b11000)]);
        assert_eq!(Vec::from_iter(words(&(64..128))), [(1, u64::MAX)]);
        assert_eq!(
            Vec::from_iter(words(&(63..129))),
            [(0, 1 << 63), (1, u64::MAX), (2, 1)]
        );
    }
}
