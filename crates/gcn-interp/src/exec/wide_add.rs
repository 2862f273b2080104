//! Additions of 64 bits, which take the place of an addition and an addition with carry.
//!
//! A vector op's first two sources and its destination are the low words. Every source is read before
//! anything is written.

use super::dense::merge;
use super::host::{self, Vectorised};
use super::{Detail, Flow, Handlers, Op, Wave, row_mut, scalar};
use crate::WAVE_SIZE;
use crate::integer::add_carry;
use crate::registers::{Row, Source, scalars};

/// The operands of the addition with carry.
#[derive(Clone, Copy)]
pub struct HighWords {
    pub sources: [Source; 2],
    pub dest: u16,
}

#[inline(always)]
pub fn high_words(op: &Op) -> &HighWords {
    match op.detail.as_deref() {
        Some(Detail::HighWords(high)) => high,
        _ => unreachable!("lowering gives this op its high words"),
    }
}

/// Here the sources and the destination are whole pairs.
pub fn scalar(wave: &mut Wave, op: &Op) -> Flow {
    scalar::execute(wave, op, u64::overflowing_add)
}

/// The handlers for vector operands. They are quickest if any scalars come second.
pub fn vector(low: &[Source; 2], high: &[Source; 2]) -> Handlers {
    let dense = match [high[0], low[1], high[1]].map(|source| source.is_vector()) {
        [false, false, false] => host::version::<Dense<1>>(),
        [true, false, false] => host::version::<Dense<2>>(),
        _ => host::version::<Dense<4>>(),
    };
    Handlers {
        general: |wave, op| any_lanes(wave, op, high_words(op)),
        dense,
    }
}

/// One lane is done here, and more by the dense handler.
#[inline(always)]
pub fn any_lanes(wave: &mut Wave, op: &Op, high: &HighWords) -> Flow {
    let exec = wave.exec();
    if !exec.is_power_of_two() {
        return (op.handlers.dense)(wave, op);
    }
    let lane = exec.trailing_zeros() as usize;
    let read = |source: &Source| source.narrow(wave.registers, lane);
    let (low_word, carry) = read(&op.sources[0]).overflowing_add(read(&op.sources[1]));
    let (high_word, carry) = read(&high.sources[0]).carrying_add(read(&high.sources[1]), carry);
    wave.set_lane(op.dest.into(), lane, 1, low_word.into());
    wave.set_lane(high.dest.into(), lane, 1, high_word.into());
    wave.set_pair(op.flag_out.into(), u64::from(carry) << lane);
    Flow::Next
}

/// Of the first operand's two words and then the second's, only the first `ROWS` can be vectors.
struct Dense<const ROWS: usize>;

impl<const ROWS: usize> Vectorised for Dense<ROWS> {
    #[inline(always)]
    fn execute(wave: &mut Wave, op: &Op) -> Flow {
        let (exec, high) = (wave.exec(), high_words(op));
        let [a, b, c, d] = &mut wave.staging.sources;
        let a_low = Words::new(&op.sources[0], wave.registers, Some(a));
        let a_high = Words::new(&high.sources[0], wave.registers, (ROWS > 1).then_some(b));
        let b_low = Words::new(&op.sources[1], wave.registers, (ROWS > 2).then_some(c));
        let b_high = Words::new(&high.sources[1], wave.registers, (ROWS > 3).then_some(d));
        // Addresses and their offsets lack the top bit, so their sums cannot carry.
        let (mut all_bits, mut carries) = (0, 0);
        for lane in 0..WAVE_SIZE {
            all_bits |= a_high.at(lane) | b_high.at(lane);
        }
        if all_bits >> 31 != 0 {
            for lane in 0..WAVE_SIZE {
                let (_, carry) = add_carry(a_low.at(lane), b_low.at(lane), false);
                let (_, carry) = add_carry(a_high.at(lane), b_high.at(lane), carry);
                carries |= u64::from(carry) << lane;
            }
        }
        let (mut lows, mut highs) = ([0; WAVE_SIZE], [0; WAVE_SIZE]);
        for lane in 0..WAVE_SIZE {
            lows[lane] = a_low.at(lane).wrapping_add(b_low.at(lane));
            let carry = lows[lane] < b_low.at(lane);
            let sum = a_high.at(lane).wrapping_add(b_high.at(lane));
            highs[lane] = sum.wrapping_add(carry.into());
        }
        merge(row_mut(wave.registers, op.dest.into()), &lows, exec);
        merge(row_mut(wave.registers, high.dest.into()), &highs, exec);
        wave.set_pair(op.flag_out.into(), carries & exec);
        Flow::Next
    }
}

/// One word of an operand in every lane.
#[derive(Clone, Copy)]
enum Words<'a> {
    Row(&'a Row),
    Uniform(u32),
}

impl<'a> Words<'a> {
    /// With no `spare`, the source is a scalar.
    #[inline(always)]
    fn new(source: &Source, registers: &'a [u32], spare: Option<&'a mut [Row; 2]>) -> Self {
        match spare {
            Some(spare) => Self::Row(source.rows(registers, 1, spare)[0]),
            None => Self::Uniform(source.scalar_word(scalars(registers), 0)),
        }
    }

    #[inline(always)]
    fn at(self, lane: usize) -> u32 {
        match self {
            Self::Row(row) => row[lane],
            Self::Uniform(word) => word,
        }
    }
}
