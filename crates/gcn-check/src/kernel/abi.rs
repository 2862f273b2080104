//! Where GCC's code keeps its stack, and passes arguments and results.

use gcn_interp::WaveState;

use crate::machine::Gpu;

/// SGPRs, each with the next.
pub const FRAME_POINTER: usize = 14;
pub const STACK_POINTER: usize = 16;
const FIRST_ARGUMENT: usize = 24;
/// From GCC 13 on, the result is in this VGPR and the next.
const RESULT: usize = 8;

/// One of the first three arguments of a call, if none before it is narrower than a pointer.
pub fn argument(wave: WaveState<'_>, position: usize) -> u64 {
    wave.scalar_pair(FIRST_ARGUMENT + 2 * position)
}

/// One of those that follow. The stack grows upwards, and each takes eight bytes.
pub fn stack_argument(gpu: &dyn Gpu, wave: WaveState<'_>, position: u64) -> Option<u64> {
    let top = wave.scalar_pair(STACK_POINTER);
    let address = top.checked_sub(8 * (position + 1))?;
    gpu.load(address).map(u64::from_le_bytes)
}

pub fn result(wave: WaveState<'_>, is_gcc_12: bool) -> Option<u64> {
    match is_gcc_12 {
        true => Some(argument(wave, 0)),
        false => wave.vector_pair(RESULT),
    }
}
