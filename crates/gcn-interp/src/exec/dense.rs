//! Computing all 64 lanes at once, in loops that the compiler turns into the host's vector
//! instructions. Inactive lanes are computed too, and then dropped.

use multiversion::multiversion;

use super::vector::LaneFunctions;
use super::{Op, Wave, row, row_mut};
use crate::WAVE_SIZE;
use crate::integer::{halves, join};
use crate::operation::{Operands, Operation};
use crate::registers::Row;

/// Masks are handled in halves, so that their bits sit in lanes as wide as the data's.
const HALF: usize = WAVE_SIZE / 2;

/// Rows for intermediate values, kept so that no instruction has to clear its own.
#[repr(align(64))]
pub struct Workspace {
    sources: [[Row; 2]; 3],
    results: [Row; 2],
}

impl Default for Workspace {
    fn default() -> Self {
        const ZEROS: Row = [0; WAVE_SIZE];
        Self {
            sources: [[ZEROS; 2]; 3],
            results: [ZEROS; 2],
        }
    }
}

/// Every lane's operands: the low and the high words of each source.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    rows: [[&'a Row; 2]; 3],
    flags: u64,
}

struct InLane<'a> {
    sources: Sources<'a>,
    lane: usize,
    flag: bool,
}

impl Operands for InLane<'_> {
    #[inline(always)]
    fn narrow(&self, position: usize) -> u32 {
        self.sources.rows[position][0][self.lane]
    }

    #[inline(always)]
    fn wide(&self, position: usize) -> u64 {
        join(
            self.narrow(position),
            self.sources.rows[position][1][self.lane],
        )
    }

    #[inline(always)]
    fn flag(&self) -> bool {
        self.flag
    }

    #[inline(always)]
    fn lane(&self) -> u32 {
        self.lane as u32
    }
}

/// Applies `function` in every lane, and returns the flags.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn map<Args, F: Operation<Args>>(
    sources: &Sources,
    results: &mut [Row; 2],
    function: F,
) -> u64 {
    let sources = *sources;
    let dwords = const { F::SIGNATURE.result_dwords() };
    let mut flags = [0; 2];
    for (half, flags_in) in halves(sources.flags).into_iter().enumerate() {
        for index in 0..HALF {
            let lane = half * HALF + index;
            let (value, flag) = function.apply(&InLane {
                sources,
                lane,
                flag: flags_in & 1 << index != 0,
            });
            if dwords > 0 {
                results[0][lane] = value as u32;
            }
            if dwords > 1 {
                results[1][lane] = (value >> 32) as u32;
            }
            flags[half] |= u32::from(flag) << index;
        }
    }
    join(flags[0], flags[1])
}

/// Runs an instruction, apart from storing the flags, which it returns.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn execute(wave: &mut Wave, op: &Op, lanes: &LaneFunctions) -> u64 {
    let (exec, flags) = (wave.exec(), wave.pair(op.flag_in.into()));
    let Workspace {
        sources: buffers,
        results,
    } = &mut *wave.workspace;
    let registers = &*wave.registers;
    let mut rows = [[row(registers, 0); 2]; 3];
    for (position, buffers) in buffers.iter_mut().enumerate() {
        let Some(ty) = lanes.signature.source_type(position) else {
            break;
        };
        let (source, dwords) = (&op.sources[position], usize::from(ty.dwords()));
        for (dword, buffer) in buffers.iter_mut().enumerate().take(dwords) {
            let (index, keep, flip) = source.word(dword, dword + 1 == dwords);
            rows[position][dword] = if !source.is_vector() {
                buffer.fill(registers[index] & keep ^ flip);
                buffer
            } else if keep == u32::MAX && flip == 0 {
                row(registers, index)
            } else {
                for (modified, word) in buffer.iter_mut().zip(row(registers, index)) {
                    *modified = word & keep ^ flip;
                }
                buffer
            };
        }
    }
    let flags = (lanes.all)(&Sources { rows, flags }, results);
    for (dword, result) in results
        .iter()
        .enumerate()
        .take(lanes.signature.result_dwords().into())
    {
        merge(
            row_mut(wave.registers, usize::from(op.dest) + dword * WAVE_SIZE),
            result,
            exec,
        );
    }
    flags
}

/// Copies the lanes in `mask`.
#[inline(always)]
pub fn merge(to: &mut Row, from: &Row, mask: u64) {
    if mask == u64::MAX {
        *to = *from;
        return;
    }
    for (half, mask) in halves(mask).into_iter().enumerate() {
        for index in 0..HALF {
            let lane = half * HALF + index;
            let taken = (mask >> index & 1).wrapping_neg();
            to[lane] = from[lane] & taken | to[lane] & !taken;
        }
    }
}
