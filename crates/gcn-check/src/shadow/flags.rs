//! The state of each byte, in bit masks.

use std::ops::Range;

/// A bit for each of 64 bytes.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub initialised: u64,
    /// The device has the value that the host had at the last copy.
    pub sent: u64,
    /// A kernel has written it at some time.
    pub written: u64,
    /// A kernel has written it, and nothing has read or fetched it since.
    pub unread: u64,
}

impl Flags {
    /// A kernel has written these bytes, for the program if they are a result.
    #[inline]
    pub fn note_write(&mut self, bits: u64, is_result: bool) {
        let results = if is_result { bits } else { 0 };
        self.initialised |= bits;
        self.sent &= !bits;
        self.written |= results;
        self.unread |= results;
    }
}

/// The masks that `bytes` lie in, each with their bits in it.
#[inline]
pub fn words(bytes: &Range<usize>) -> impl Iterator<Item = (usize, u64)> + use<> {
    let (first, end) = (bytes.start / 64, bytes.end.div_ceil(64));
    let head = u64::MAX << (bytes.start % 64);
    let tail = u64::MAX >> (bytes.end.wrapping_neg() % 64);
    (first..end).map(move |word| {
        let from_start = if word == first { head } else { u64::MAX };
        let to_end = if word + 1 == end { tail } else { u64::MAX };
        (word, from_start & to_end)
    })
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
