//! Bytes with no value that a kernel has only copied.
//!
//! They may be padding, so the copy is no mistake. But it gives its target no value either.

use std::sync::Arc;

use super::access::Access;
use super::launch::Launch;
use crate::machine::{Gpu, JUNK};
use crate::shadow::{Footprint, JunkSource, Object, PAGE, Page};

impl Access<'_> {
    /// A lane has loaded such bytes from `address` on.
    pub fn note_copied_junk(&self, object: &Object, address: u64, lane: usize) {
        let own = || {
            let noun = object.noun(address);
            Arc::new(JunkSource {
                load: self.party(lane),
                fix: self.fix_for_lack_of_value(object, &noun),
                noun,
                is_reported: false.into(),
            })
        };
        let source = || object.junk_source.get().cloned().unwrap_or_else(own);
        self.launch.junk_source.get_or_init(source);
    }
}

impl Launch {
    /// Finds where in a page the launch has put what it had loaded so.
    pub(super) fn follow_junk(
        &self,
        gpu: &dyn Gpu,
        (object, number): (&Object, usize),
        page: &mut Page,
        footprint: &Footprint,
    ) {
        let Some(source) = self.junk_source.get() else {
            return;
        };
        let bytes = &mut [0; PAGE][..page.length];
        if !gpu.read(object.address(number, 0), bytes) {
            return;
        }
        for (index, word) in bytes.as_chunks().0.iter().enumerate() {
            if *word == [JUNK; 4] && footprint.has_written(4 * index) {
                page.update(&(4 * index..4 * index + 4), |flags, bits| {
                    flags.initialised &= !bits;
                });
                object.junk_source.get_or_init(|| Arc::clone(source));
            }
        }
    }
}
