//! Shifting 64 bits left by a small constant, which is how an index becomes an offset.
//!
//! The two words can stay in their rows, where the general loop would pair and part them.

use super::dense::merge;
use super::host::Vectorised;
use super::{Flow, Op, Wave, rows, rows_mut};
use crate::WAVE_SIZE;
use crate::registers::scalars;

/// The dense handler of a `v_lshlrev_b64` that shifts a plain vector by 1 to 31.
pub struct SmallShift;

impl Vectorised for SmallShift {
    #[inline(always)]
    fn execute(wave: &mut Wave, op: &Op) -> Flow {
        let (exec, dest, source) = (wave.exec(), usize::from(op.dest), op.sources[1].index());
        let count = op.sources[0].scalar_word(scalars(wave.registers), 0);
        let [low, high] = rows(wave.registers, source);
        let (mut lows, mut highs) = (*low, [0; WAVE_SIZE]);
        for lane in 0..WAVE_SIZE {
            highs[lane] = high[lane] << count | lows[lane] >> (32 - count);
        }
        let [low, high] = rows_mut(wave.registers, dest);
        merge(high, &highs, exec);
        for word in &mut lows {
            *word <<= count;
        }
        merge(low, &lows, exec);
        Flow::Next
    }
}
