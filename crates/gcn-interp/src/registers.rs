//! A wave's registers: one array of words, so that any operand is an index into it.
//!
//! First come the scalar registers, numbered by their operand codes, then the read-only values
//! and temporaries, then one row of 64 words per vector register.

use bytemuck::{cast_slice, pod_read_unaligned};

use crate::instruction::code;
use crate::integer::{bit, field, join};
use crate::{Arch, Dispatch, WAVE_SIZE, WaveSize};

/// One vector register.
pub type Row = [u32; WAVE_SIZE];

pub const VCC: usize = code::VCC as usize;
pub const M0: usize = code::M0 as usize;
/// In a wave of 32, its high word is always zero.
pub const EXEC: usize = code::EXEC as usize;
// Each of these takes two words, since it can be a 64-bit operand.
pub const ZERO: usize = 128;
pub const SCC: usize = 130;
pub const VCCZ: usize = 132;
pub const EXECZ: usize = 134;
pub const SHARED_BASE: usize = 136;
pub const SHARED_LIMIT: usize = 138;
pub const PRIVATE_BASE: usize = 140;
pub const PRIVATE_LIMIT: usize = 142;
pub const FLAT_SCRATCH: usize = 144;
// Where the wave's stack starts, or zero before that is known, and the most bytes it has had.
pub const STACK_BASE: usize = 148;
pub const STACK_DEPTH: usize = 150;
/// The hardware register of that name.
pub const MODE: usize = 151;
/// Takes what is written to `null`: up to 16 words.
pub const DISCARD: usize = 160;
// These pass values between the steps of one instruction. The vectors take two rows each.
pub const SAVED_MASK: usize = 152;
pub const TEMPORARY_MASK: usize = 154;
const FIRST_VECTOR: usize = 3 * WAVE_SIZE;
pub const TEMPORARY_SOURCES: [usize; 3] = [FIRST_VECTOR, 5 * WAVE_SIZE, 7 * WAVE_SIZE];
pub const TEMPORARY_RESULT: usize = 9 * WAVE_SIZE;

pub const FIRST_VGPR: usize = 11 * WAVE_SIZE;

/// The bit of [`MODE`] that `s_set_gpr_idx_on` sets.
pub const INDEXING_BIT: u32 = 27;

/// The start of the registers, which is long enough for a pair at any [`scalar_index`].
pub type Scalars = [u32; 257];

#[inline(always)]
pub fn scalars(registers: &[u32]) -> &Scalars {
    registers.first_chunk().expect("the temporaries fill more")
}

#[inline(always)]
pub fn scalars_mut(registers: &mut [u32]) -> &mut Scalars {
    registers
        .first_chunk_mut()
        .expect("the temporaries fill more")
}

/// A scalar's index fits in a byte. Saying so spares a bounds check for each operand.
#[inline(always)]
pub fn scalar_index(index: u16) -> usize {
    const { assert!(FIRST_VECTOR <= 256) };
    debug_assert!(usize::from(index) < FIRST_VECTOR);
    usize::from(index as u8)
}

/// Everything about a kernel that the meaning of its instructions depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub arch: Arch,
    pub wave_size: WaveSize,
    /// How many vector registers can be named as VGPRs.
    vgprs: usize,
    /// The row of the first accumulation register.
    first_accumulator: usize,
    rows: usize,
    /// Two bits for `f32`, then two for `f16` and `f64`: keep denormal inputs, keep results.
    pub denormal_modes: u32,
    /// Whether M0 moves the registers that vector instructions name.
    pub is_indexing: bool,
    pub measures_stack: bool,
    pub announces_accesses: bool,
    pub counts_instructions: bool,
    pub is_inspected: bool,
}

impl Layout {
    pub fn new(dispatch: &Dispatch) -> Self {
        let (arch, descriptor) = (dispatch.arch, &dispatch.descriptor);
        let vgprs = descriptor.vgprs(arch) as usize;
        let features = arch.features();
        let (first_accumulator, rows) = if features.cdna2 {
            // The top part of the one file.
            ((field(descriptor.rsrc3, 0, 6) as usize + 1) * 4, vgprs)
        } else if features.matrix_cores {
            // A second file of the same size.
            (vgprs, 2 * vgprs)
        } else {
            (vgprs, vgprs)
        };
        Self {
            arch,
            wave_size: dispatch.wave_size(),
            vgprs,
            first_accumulator,
            rows,
            denormal_modes: field(descriptor.rsrc1, 16, 4),
            is_indexing: false,
            measures_stack: dispatch.measures_stack,
            announces_accesses: dispatch.announces_accesses,
            counts_instructions: dispatch.counts_instructions,
            is_inspected: dispatch.is_inspected,
        }
    }

    /// The layout for a wave whose [`MODE`] register holds `mode`.
    pub fn in_mode(self, mode: u32) -> Self {
        Self {
            denormal_modes: field(mode, 4, 4),
            is_indexing: bit(mode, INDEXING_BIT),
            ..self
        }
    }

    /// The size of a wave's registers, in words.
    pub fn words(&self) -> usize {
        FIRST_VGPR + self.rows * WAVE_SIZE
    }

    /// The index of lane 0 of a VGPR, if the kernel has `count` of them from `number` on.
    pub fn vector(&self, number: usize, count: usize) -> Option<usize> {
        (number + count <= self.vgprs).then_some(FIRST_VGPR + number * WAVE_SIZE)
    }

    /// As [`Self::vector`], for accumulation registers.
    pub fn accumulator(&self, number: usize, count: usize) -> Option<usize> {
        let row = self.first_accumulator + number;
        (row + count <= self.rows).then_some(FIRST_VGPR + row * WAVE_SIZE)
    }
}

/// The index of a scalar operand that is not a constant.
pub fn scalar(code: u32) -> usize {
    match code {
        code::VCCZ => VCCZ,
        code::EXECZ => EXECZ,
        code::SCC => SCC,
        code::SHARED_BASE..=code::PRIVATE_LIMIT => {
            SHARED_BASE + 2 * (code - code::SHARED_BASE) as usize
        }
        code::FLAT_SCRATCH.. => FLAT_SCRATCH + (code - code::FLAT_SCRATCH) as usize,
        _ => code as usize,
    }
}

/// A source operand, resolved so that registers and constants are read alike, without branches.
#[derive(Clone, Copy)]
pub struct Source {
    index: u16,
    /// 63 for a vector register, else 0.
    lane_mask: u8,
    /// Whether it is a vector register with no modifier.
    is_plain_vector: bool,
    /// The bits of the top word that `abs` leaves.
    keep: u32,
    /// What `neg` flips, or a constant's value.
    flip: u64,
}

impl Source {
    pub const fn constant(bits: u64) -> Self {
        Self {
            index: ZERO as u16,
            lane_mask: 0,
            is_plain_vector: false,
            keep: u32::MAX,
            flip: bits,
        }
    }

    pub fn register(index: usize) -> Self {
        let lane_mask = if index >= FIRST_VECTOR {
            WAVE_SIZE as u8 - 1
        } else {
            0
        };
        Self {
            index: index as u16,
            lane_mask,
            is_plain_vector: lane_mask != 0,
            ..Self::constant(0)
        }
    }

    pub fn with_sign(self, sign_bit: u64, abs: bool, neg: bool) -> Self {
        let (clear, flip) = (sign_bit * u64::from(abs), sign_bit * u64::from(neg));
        Self {
            keep: !((clear | clear >> 32) as u32),
            flip: self.flip & !clear ^ flip,
            is_plain_vector: self.is_plain_vector && !abs && !neg,
            ..self
        }
    }

    /// The scalar operand of 64 bits that has these two words, if there is one.
    pub fn joined(low: Self, high: Self) -> Option<Self> {
        let are_constants = low.index() == ZERO && high.index() == ZERO;
        (are_constants || high.index == low.index + 1).then_some(Self {
            flip: join(low.flip as u32, high.flip as u32),
            ..low
        })
    }

    /// The second word of a 64-bit operand.
    pub fn high_word(self) -> Self {
        Self {
            index: self.index + u16::from(self.lane_mask) + 1,
            flip: self.flip >> 32,
            ..self
        }
    }

    pub fn as_constant(&self) -> Option<u64> {
        (self.index() == ZERO).then_some(self.flip)
    }

    pub fn is_vector(&self) -> bool {
        self.lane_mask != 0
    }

    pub fn index(&self) -> usize {
        self.index.into()
    }

    /// The index of one of its words in lane 0, and the masks to and and xor that word with.
    #[inline(always)]
    fn word(&self, dword: usize, is_top: bool) -> (usize, u32, u32) {
        let index = self.index() + dword * (usize::from(self.lane_mask) + 1);
        (
            index,
            if is_top { self.keep } else { u32::MAX },
            (self.flip >> (32 * dword)) as u32,
        )
    }

    #[inline(always)]
    fn read(&self, registers: &[u32], lane: usize, dword: usize, is_top: bool) -> u32 {
        let (index, keep, flip) = self.word(dword, is_top);
        registers[index + (lane & usize::from(self.lane_mask))] & keep ^ flip
    }

    /// Whether [`Self::rows`] needs [`Self::spread`] to have filled its spare rows.
    pub fn needs_spreading(&self, dwords: u8) -> bool {
        dwords > 0 && !self.is_plain_vector && (dwords > 1 || self.is_vector())
    }

    /// Its low and high words in all lanes, if it has `dwords` words. Unless they lie in registers
    /// as they are, they come from `spare`.
    #[inline(always)]
    pub fn rows<'a>(
        &self,
        registers: &'a [u32],
        dwords: u8,
        spare: &'a mut [Row; 2],
    ) -> [&'a Row; 2] {
        let dwords = usize::from(dwords);
        if dwords == 0 {
            return [&[0; WAVE_SIZE]; 2];
        }
        let rows = if self.is_plain_vector {
            registers[self.index()..self.index() + dwords * WAVE_SIZE]
                .as_chunks()
                .0
        } else {
            if dwords == 1 && !self.is_vector() {
                let word = scalars(registers)[scalar_index(self.index)];
                spare[0] = [word & self.keep ^ self.flip as u32; WAVE_SIZE];
            }
            &spare[..dwords]
        };
        [&rows[0], &rows[dwords - 1]]
    }

    /// The row of a vector register with no modifier, and the word of lane 0.
    #[inline(always)]
    pub fn row_and_first<'a>(&self, registers: &'a [u32]) -> (&'a Row, u32) {
        let row: &Row = &registers[self.index()..][..WAVE_SIZE].as_chunks().0[0];
        // The compiler must not see that this is lane 0, or it would skip that lane in a comparison
        // with its word, and misalign all the loads.
        (row, row[usize::from(self.lane_mask) / WAVE_SIZE])
    }

    /// Fills a row for each of its words.
    #[inline(always)]
    pub fn spread(&self, registers: &[u32], rows: &mut [Row]) {
        let top = rows.len() - 1;
        for (dword, row) in rows.iter_mut().enumerate() {
            let (index, keep, flip) = self.word(dword, dword == top);
            if self.is_vector() {
                let mut words: Row = registers[index..index + WAVE_SIZE].as_chunks().0[0];
                words
                    .iter_mut()
                    .for_each(|word| *word = *word & keep ^ flip);
                *row = words;
            } else {
                *row = [registers[index] & keep ^ flip; WAVE_SIZE];
            }
        }
    }

    /// As [`Self::scalar_word`], for both words of a pair.
    #[inline(always)]
    pub fn scalar_pair(&self, scalars: &Scalars) -> u64 {
        let index = scalar_index(self.index);
        pod_read_unaligned::<u64>(cast_slice(&scalars[index..index + 2])) ^ self.flip
    }

    /// One word of an operand that is not a vector and has no `abs`.
    #[inline(always)]
    pub fn scalar_word(&self, scalars: &Scalars, dword: usize) -> u32 {
        scalars[scalar_index(self.index) + dword] ^ (self.flip >> (32 * dword)) as u32
    }

    #[inline(always)]
    pub fn narrow(&self, registers: &[u32], lane: usize) -> u32 {
        self.read(registers, lane, 0, true)
    }

    #[inline(always)]
    pub fn wide(&self, registers: &[u32], lane: usize) -> u64 {
        join(
            self.read(registers, lane, 0, false),
            self.read(registers, lane, 1, true),
        )
    }
}
