//! The PM4 commands with which ROCr controls the caches.

use crate::memory::{Bus, PageFault};

/// Whether the commands invalidate the instruction cache, the only one that is modelled.
pub fn invalidates_code(bus: Bus<'_>, address: u64, words: u32) -> Result<bool, PageFault> {
    const ACQUIRE_MEM: u32 = 0x58;
    /// For each length of the command, the word and the bits that mean the instruction cache.
    /// RDNA's command is a word longer than gfx9's.
    const INSTRUCTION_CACHE: [(u32, u32, u32); 2] = [(7, 1, 1 << 29), (8, 7, 3)];
    let word = |index: u32| bus.read_u32(address + 4 * u64::from(index));
    let mut index = 0;
    while index < words {
        let header = word(index)?;
        let length = (header >> 16 & 0x3fff) + 2;
        if header >> 8 & 0xff == ACQUIRE_MEM
            && let Some((_, at, bits)) = INSTRUCTION_CACHE.iter().find(|it| it.0 == length)
            && word(index + at)? & bits != 0
        {
            return Ok(true);
        }
        index += length;
    }
    Ok(false)
}
