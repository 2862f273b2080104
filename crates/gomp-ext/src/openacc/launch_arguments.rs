//! The list that ends the call for a compute construct: tags, each followed by its operands.

use std::ffi::{c_int, c_uint};

/// A tag has one of these in its top four bits, and an operand in its low sixteen.
const DIMENSIONS: c_uint = 1;
const ASYNC: c_uint = 2;
const WAITS: c_uint = 3;
/// As the operand of `ASYNC`: the queue is in the next argument.
const IN_NEXT: c_uint = 0xffff;

pub struct LaunchArguments {
    /// In words, with the zero at the end.
    pub length: usize,
    /// The argument of its `async` clause.
    pub queue: Option<c_int>,
}

#[expect(clippy::cast_possible_truncation, reason = "each word holds an `int`")]
pub fn low_half(word: usize) -> c_uint {
    word as c_uint
}

impl LaunchArguments {
    /// `None` if it has a tag that no release up to 17 has.
    ///
    /// # Safety
    /// `start` begins such a list.
    pub unsafe fn read(start: *const usize) -> Option<Self> {
        let (mut length, mut queue) = (0, None);
        loop {
            let word = start.wrapping_add(length);
            // SAFETY: each tag says how many arguments follow it, so this stays within the list.
            let tag = low_half(unsafe { *word });
            let operand = tag & 0xffff;
            length += 1 + match tag >> 28 {
                DIMENSIONS => operand.count_ones() as usize,
                WAITS => operand as usize,
                ASYNC => {
                    // SAFETY: such an operand says that the list has one more argument.
                    let next = (operand == IN_NEXT).then(|| low_half(unsafe { *word.add(1) }));
                    queue = Some(next.unwrap_or(operand).cast_signed());
                    usize::from(next.is_some())
                }
                _ => {
                    let length = length + 1;
                    return (tag == 0).then_some(Self { length, queue });
                }
            };
        }
    }
}
