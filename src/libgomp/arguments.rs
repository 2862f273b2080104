//! Arguments that libgomp packs into words.

use std::ffi::c_uint;

/// What the program's `requires` directives ask for.
#[derive(Clone, Copy, Debug)]
pub struct Requires(pub(super) c_uint);

impl Requires {
    const UNIFIED_ADDRESS: c_uint = 0x10;
    const UNIFIED_SHARED_MEMORY: c_uint = 0x20;
    const REVERSE_OFFLOAD: c_uint = 0x80;
    const TARGET_USED: c_uint = 0x200;
    const SELF_MAPS: c_uint = 0x400;

    pub fn reverse_offload(self) -> bool {
        self.0 & Self::REVERSE_OFFLOAD != 0
    }

    pub fn shared_memory(self) -> bool {
        self.0 & (Self::UNIFIED_SHARED_MEMORY | Self::SELF_MAPS) != 0
    }

    pub fn is_unknown(self) -> bool {
        let memory = Self::UNIFIED_ADDRESS | Self::UNIFIED_SHARED_MEMORY | Self::SELF_MAPS;
        self.0 & !(memory | Self::REVERSE_OFFLOAD | Self::TARGET_USED) != 0
    }
}

/// Reads the number of teams and the thread limit from a `target` region's argument words. Zero or
/// less leaves the choice open.
///
/// In each word, bits 0 to 6 name a device type and bits 8 to 15 the setting. The value is in the
/// next word if bit 7 is set, and else above bit 15. A zero word ends the list.
pub fn team_arguments(mut words: impl Iterator<Item = isize>) -> [i32; 2] {
    const ANY_DEVICE: isize = 0;
    const TEAMS: isize = 1;
    const THREAD_LIMIT: isize = 2;
    // A region that says nothing has no `teams` construct.
    let [mut teams, mut threads] = [1, 0];
    while let Some(word) = words.next().filter(|&word| word != 0) {
        let value = if word & 0x80 != 0 {
            words.next().unwrap_or(0)
        } else {
            word >> 16
        };
        let value = i32::try_from(value.max(-2)).unwrap_or(i32::MAX);
        match (word & 0x7f, word >> 8 & 0xff) {
            // GCC 13 and later write -2 for no `teams`. libgomp 13 and later translate it.
            (ANY_DEVICE, TEAMS) => teams = if value == -2 { 1 } else { value },
            // A limit that only the device can evaluate might be any.
            (ANY_DEVICE, THREAD_LIMIT) => threads = if value < 0 { i32::MAX } else { value },
            _ => {}
        }
    }
    [teams, threads]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_encodings_are_read_in_any_order() {
        let read = |words: &[isize]| team_arguments(words.iter().copied());
        assert_eq!(read(&[]), [1, 0]);
        assert_eq!(
            read(&[4 << 16 | 0x200, 7 << 16 | 0x100, 0, 9 << 16 | 0x100]),
            [7, 4]
        );
        assert_eq!(read(&[0x280, 0, 0x180, 1 << 40, 0]), [i32::MAX, 0]);
        assert_eq!(read(&[-1 << 16 | 0x100, 3 << 16 | 0x205, 0]), [-1, 0]);
    }
}
