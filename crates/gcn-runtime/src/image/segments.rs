//! The parts of a loaded image that can change.

use std::ops::Range;

use goblin::elf::program_header::PT_LOAD;

use super::{File, Image};

impl Image {
    /// Where its variables lie, relative to its start. Loading it again restores all the rest.
    pub fn writable_segments(&self) -> Vec<Range<usize>> {
        // It has been parsed before, so this cannot fail.
        let segments = File::parse(&self.elf).map(|file| file.elf.program_headers);
        segments
            .unwrap_or_default()
            .iter()
            .filter(|segment| segment.p_type == PT_LOAD && segment.is_write())
            .map(|segment| segment.vm_range())
            .collect()
    }
}
