//! Measuring the stack of code that follows GCC's calling convention.
//!
//! The stack grows upwards, and every function moves the stack pointer past its whole frame. A
//! kernel points the frame pointer at its wave's stack, and derives the stack pointer from that.

use super::{Flow, Op, Wave};
use crate::registers::{STACK_BASE, STACK_DEPTH};

const FRAME_POINTER: usize = 14;
const STACK_POINTER: usize = 16;
/// The half of the stack pointer that is written last, so that the whole is valid after it.
pub const STACK_POINTER_HIGH: u32 = 17;

/// Runs after each instruction that writes [`STACK_POINTER_HIGH`].
pub fn measure(wave: &mut Wave, _: &Op) -> Flow {
    if wave.pair(STACK_BASE) == 0 {
        wave.set_pair(STACK_BASE, wave.pair(FRAME_POINTER));
    }
    let depth = wave
        .pair(STACK_POINTER)
        .saturating_sub(wave.pair(STACK_BASE));
    let deepest = &mut wave.registers[STACK_DEPTH];
    *deepest = (*deepest).max(depth.try_into().unwrap_or(u32::MAX));
    Flow::Next
}
