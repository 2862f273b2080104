//! Copied bytes, seen as the addresses that they may be.

pub const WORD: usize = size_of::<usize>();

/// Bytes after the last whole word are left out.
pub fn words_in(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let (words, _) = bytes.as_chunks();
    words.iter().copied().map(usize::from_ne_bytes)
}
