//! Turning registers, which hold one word of each lane, into arrays of elements and back.

use bytemuck::{cast_slice, cast_slice_mut};
use rustc_hash::FxHashMap;

use super::counting::Counts;
use super::dense::merge;
use super::row_mut;
use crate::WAVE_SIZE;
use crate::integer::halves;
use crate::registers::Row;

/// Room for one instruction's work, kept so that no instruction has to clear its own.
#[repr(C, align(64))]
pub struct Staging {
    /// Every lane's data, as an array in memory would hold it.
    data: [u64; 2 * WAVE_SIZE],
    /// Each source that is not a vector register as it stands.
    pub sources: [[Row; 2]; 4],
    /// By the address of the instruction, in kernels that count them.
    pub counts: FxHashMap<u64, Counts>,
}

impl Default for Staging {
    fn default() -> Self {
        Self {
            data: [0; _],
            sources: [[[0; _]; _]; _],
            counts: FxHashMap::default(),
        }
    }
}

impl Staging {
    /// An array with an element of `BYTES` for each lane, to be loaded into.
    #[inline(always)]
    pub fn elements<const BYTES: usize>(&mut self) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.data)[..WAVE_SIZE * BYTES]
    }

    /// Moves the [`Self::elements`] of the lanes in `mask` to the registers from `dest` on.
    #[inline(always)]
    pub fn unpack<const BYTES: usize>(&self, registers: &mut [u32], dest: usize, mask: u64) {
        for dword in 0..BYTES.div_ceil(4) {
            let mut words: Row = [0; WAVE_SIZE];
            for (lane, word) in words.iter_mut().enumerate() {
                *word = match BYTES {
                    1 => cast_slice::<u64, u8>(&self.data)[lane].into(),
                    2 => cast_slice::<u64, u16>(&self.data)[lane].into(),
                    4 => cast_slice::<u64, u32>(&self.data)[lane],
                    _ => halves(self.data[lane * (BYTES / 8) + dword / 2])[dword % 2],
                };
            }
            merge(row_mut(registers, dest + dword * WAVE_SIZE), &words, mask);
        }
    }

    /// The registers from `data` on, as an array with an element of `BYTES` for each lane.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "`lane` indexes several arrays")]
    pub fn pack<'a, const BYTES: usize>(
        &'a mut self,
        registers: &'a [u32],
        data: usize,
    ) -> &'a [u8] {
        let dwords = BYTES.div_ceil(4);
        let rows: &[Row] = registers[data..data + dwords * WAVE_SIZE].as_chunks().0;
        if BYTES == 4 {
            return cast_slice(rows);
        }
        let words: &mut [u32] = cast_slice_mut(&mut self.data);
        for lane in 0..WAVE_SIZE {
            match BYTES {
                1 => cast_slice_mut::<u32, u8>(words)[lane] = rows[0][lane] as u8,
                2 => cast_slice_mut::<u32, u16>(words)[lane] = rows[0][lane] as u16,
                _ => (0..dwords).for_each(|dword| words[lane * dwords + dword] = rows[dword][lane]),
            }
        }
        self.elements::<BYTES>()
    }
}
