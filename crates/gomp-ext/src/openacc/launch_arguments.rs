//! The list that ends the call for a compute construct: tags, each followed by its operands.

use std::ffi::{c_int, c_uint};

/// A tag has one of these in its top four bits, and an operand in its low sixteen.
const DIMENSIONS: c_uint = 1;
const ASYNC: c_uint = 2;
const WAITS: c_uint = 3;
/// As the operand of `ASYNC`: the queue is in the next argument.
const IN_NEXT: c_uint = 0xffff;
/// Dimensions, but none of them.
const NOTHING: usize = (DIMENSIONS as usize) << 28;

pub struct LaunchArguments {
    /// In words, with the zero at the end.
    pub length: usize,
    async_tag: Option<*mut usize>,
}

#[expect(clippy::cast_possible_truncation, reason = "each word holds an `int`")]
pub fn low_half(word: usize) -> c_uint {
    word as c_uint
}

impl LaunchArguments {
    /// `None` if it has a tag that no release up to 17 has.
    ///
    /// # Safety
    /// `start` begins such a list, which is ours to change while the result lasts.
    pub unsafe fn read(start: *mut usize) -> Option<Self> {
        let (mut length, mut async_tag) = (0, None);
        loop {
            let word = start.wrapping_add(length);
            // SAFETY: each tag says how many arguments follow it, so this stays within the list.
            let tag = low_half(unsafe { *word });
            let operand = tag & 0xffff;
            length += 1 + match tag >> 28 {
                DIMENSIONS => operand.count_ones() as usize,
                WAITS => operand as usize,
                ASYNC => {
                    async_tag = Some(word);
                    usize::from(operand == IN_NEXT)
                }
                _ => {
                    let length = length + 1;
                    return (tag == 0).then_some(Self { length, async_tag });
                }
            };
        }
    }

    /// Gives the queue that the construct was to go on.
    pub fn remove_async(&mut self) -> Option<c_int> {
        let tag = self.async_tag.take()?;
        // SAFETY: `read` found the tag in a list that is ours to change, with its operand after it.
        let queue = unsafe {
            match low_half(tag.replace(NOTHING)) & 0xffff {
                IN_NEXT => low_half(tag.add(1).replace(NOTHING)),
                queue => queue,
            }
        };
        Some(queue.cast_signed())
    }
}
