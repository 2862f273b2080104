//! Computing all 64 lanes at once, in loops that the compiler turns into the host's vector
//! instructions. Inactive lanes are computed too, and then dropped.
//!
//! Each loop does two lanes per step, chosen so that all its values have one width and the
//! host has nothing to shuffle.

use bytemuck::cast;

use super::vector::Values;
use super::{Flow, Op, Wave, host, row_mut};
use crate::WAVE_SIZE;
use crate::integer::halves;
use crate::operation::Operation;
use crate::registers::Row;

const HALF: usize = WAVE_SIZE / 2;
const LOW_WORD: u64 = 0xffff_ffff;

/// The low and the high words of each source.
type Sources<'a> = [[&'a Row; 2]; 3];

/// Runs an instruction that computes `function` in every lane.
#[inline(always)]
pub fn execute<Args, F: Operation<Args>>(wave: &mut Wave, op: &Op, function: F) -> Flow {
    let exec = wave.exec();
    let flags = if const { F::SIGNATURE.reads_flag() } {
        wave.pair(op.flag_in.into())
    } else {
        0
    };
    let [a, b, c, _] = &mut wave.staging.sources;
    let registers = &*wave.registers;
    let b = op.sources[1].rows(registers, const { F::SIGNATURE.source_dwords(1) }, b);
    let c = op.sources[2].rows(registers, const { F::SIGNATURE.source_dwords(2) }, c);
    let first = &op.sources[0];
    let ([low, high], flags) = if const { F::SIGNATURE.has_width(64) } {
        let a = first.rows(registers, const { F::SIGNATURE.source_dwords(0) }, a);
        map_wide(&[a, b, c], flags, &function)
    } else if first.is_vector() {
        let [a, _] = first.rows(registers, 1, a);
        map_narrow(|lane| [a[lane], b[0][lane], c[0][lane]], flags, &function)
    } else {
        // Only this source can be a scalar in the short encodings, so it often is.
        let a = first.narrow(registers, 0);
        map_narrow(|lane| [a, b[0][lane], c[0][lane]], flags, &function)
    };
    if const { F::SIGNATURE.result_dwords() > 0 } {
        merge(row_mut(wave.registers, op.dest.into()), &low, exec);
    }
    if const { F::SIGNATURE.result_dwords() > 1 } {
        merge(
            row_mut(wave.registers, usize::from(op.dest) + WAVE_SIZE),
            &high,
            exec,
        );
    }
    if F::SIGNATURE.sets_flag {
        wave.set_pair(op.flag_out.into(), flags & exec);
    }
    Flow::Next
}

/// Takes a lane from each half of the wave, so that masks are 32 bits wide like the data.
#[inline(always)]
fn map_narrow<Args>(
    sources: impl Fn(usize) -> [u32; 3],
    flags: u64,
    function: &impl Operation<Args>,
) -> ([Row; 2], u64) {
    let (mut results, flags_in, mut flags_out) = ([0; WAVE_SIZE], halves(flags), [0; WAVE_SIZE]);
    for index in 0..HALF {
        for (half, flags) in flags_in.into_iter().enumerate() {
            let (lane, bit) = (half * HALF + index, 1 << index);
            let [a, b, c] = sources(lane);
            let (value, flag) = function.apply(&Values {
                sources: [a.into(), b.into(), c.into()],
                flag: flags & bit != 0,
                lane,
            });
            results[lane] = value as u32;
            flags_out[lane] = u8::from(flag).wrapping_neg();
        }
    }
    ([results; 2], host::top_bits(&flags_out))
}

/// Takes two neighbouring lanes, whose words in one register make 64 bits like the data.
#[inline(always)]
fn map_wide<Args>(
    sources: &Sources,
    flags: u64,
    function: &impl Operation<Args>,
) -> ([Row; 2], u64) {
    let (mut low, mut high, mut flags_out) = ([0; HALF], [0; HALF], 0);
    for pair in 0..HALF {
        let mut operands = [[0; 2]; 3];
        for (operand, [low, high]) in operands.iter_mut().zip(sources) {
            *operand = transpose([two_words(low, pair), two_words(high, pair)]);
        }
        let mut values = [0; 2];
        for odd in 0..2 {
            let (lane, [a, b, c]) = (2 * pair + odd, operands);
            let flag = flags >> lane & 1 != 0;
            let (value, flag) = function.apply(&Values {
                sources: [a[odd], b[odd], c[odd]],
                flag,
                lane,
            });
            values[odd] = value;
            flags_out |= 1 << lane & u64::from(flag).wrapping_neg();
        }
        [low[pair], high[pair]] = transpose(values);
    }
    ([cast(low), cast(high)], flags_out)
}

/// The words of lanes `2 * pair` and the next.
#[inline(always)]
fn two_words(row: &Row, pair: usize) -> u64 {
    cast(row.as_chunks::<2>().0[pair])
}

/// Gathers the low words of both numbers in the first, and the high words in the second.
#[inline(always)]
fn transpose([a, b]: [u64; 2]) -> [u64; 2] {
    [a & LOW_WORD | b << 32, a >> 32 | b & !LOW_WORD]
}

/// Copies the lanes in `mask`.
#[inline(always)]
pub fn merge(to: &mut Row, from: &Row, mask: u64) {
    if mask == u64::MAX {
        *to = *from;
        return;
    }
    let groups = to.as_chunks_mut::<GROUP>().0.iter_mut();
    for ((to, from), bits) in groups.zip(from.as_chunks().0).zip(mask.to_le_bytes()) {
        let (from, taken): (&[u32; GROUP], _) = (from, lane_masks(bits));
        *to = std::array::from_fn(|lane| from[lane] & taken[lane] | to[lane] & !taken[lane]);
    }
}

/// The lanes that one byte of a mask covers.
pub const GROUP: usize = 8;

/// A word of ones for each bit that is set. If these were computed, the compiler would turn a merge
/// into masked stores, which are slow on processors such as Zen 2.
#[inline(always)]
pub fn lane_masks(bits: u8) -> &'static [u32; GROUP] {
    #[repr(align(32))]
    struct Table([[u32; GROUP]; 256]);
    static TABLE: Table = {
        let (mut table, mut index) = ([[0; GROUP]; 256], 0);
        while index < 256 * GROUP {
            let (bits, lane) = (index / GROUP, index % GROUP);
            table[bits][lane] = ((bits >> lane & 1) as u32).wrapping_neg();
            index += 1;
        }
        Table(table)
    };
    &TABLE.0[usize::from(bits)]
}
