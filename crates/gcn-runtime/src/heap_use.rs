//! How much of an image's heap holds anything.

use crate::{Module, Result};

/// What newlib's pointer holds before the first `malloc`.
const UNTOUCHED: usize = usize::MAX;
/// The word in which the heap's size is given to newlib.
const HEADER: usize = 8;

impl Module {
    /// The bytes from [`Module::heap_address`] on that newlib's `sbrk` has handed out, with the
    /// header. It is the whole heap if the code does not tell. No kernel may be running.
    pub fn heap_in_use(&self) -> Result<usize> {
        let Some((start, size)) = self.heap_address().zip(self.heap_size()) else {
            return Ok(0);
        };
        let pointer = self.symbol_address("__heap_ptr");
        let top = pointer.map(|pointer| self.gpu().read_words(pointer, 1));
        Ok(match top.transpose()?.as_deref() {
            Some([UNTOUCHED]) => HEADER,
            Some([top]) => top.wrapping_sub(start.0).min(size + HEADER),
            _ => size + HEADER,
        })
    }
}
