//! Bytes with no value that a kernel has only copied.
//!
//! They may be padding, so the copy is no mistake. But it gives its target no value either.

use std::sync::Arc;

use super::access::Access;
use super::thread::CopiedJunk;
use crate::machine::{Gpu, JUNK};
use crate::shadow::{Footprint, JunkSource, Object, PAGE, Page};

/// A copy's store comes within so many of its load.
const STORES: u8 = 16;

impl Access<'_> {
    /// A lane has loaded such bytes from `address` on.
    pub fn note_junk_load(&self, object: &Object, address: u64, lane: usize) {
        let latest = &mut *self.thread.copied_junk.borrow_mut();
        let own = || {
            let noun = object.noun(address);
            Arc::new(JunkSource {
                load: self.party(lane),
                fix: self.fix_for_lack_of_value(object, &noun),
                noun,
            })
        };
        let known = latest.take().filter(|it| it.from == object.start());
        let copied = known.unwrap_or_else(|| CopiedJunk {
            source: object.junk_source.get().cloned().unwrap_or_else(own),
            from: object.start(),
            to: object.start(),
            pc: self.pc,
            stores_left: STORES,
        });
        *latest = Some(CopiedJunk {
            pc: self.pc,
            stores_left: STORES,
            ..copied
        });
    }

    /// Notes `object` as their target, if this is the store that the load was for.
    #[cold]
    pub fn note_store_after_junk(&self, object: &Object) {
        let latest = &mut *self.thread.copied_junk.borrow_mut();
        if let Some(copied) = latest {
            let is_known = [copied.from, copied.to].contains(&object.start());
            if !is_known && self.launch.load_feeds(self.gpu, copied.pc, self.pc) {
                copied.to = object.start();
                let mut targets = self.launch.junk_targets.lock();
                targets.insert(copied.to, Arc::clone(&copied.source));
            }
            copied.stores_left -= 1;
        }
        latest.take_if(|it| it.stores_left == 0);
    }
}

/// Finds where in a page of such a target a launch has put them.
pub fn follow(
    gpu: &dyn Gpu,
    (object, number): (&Object, usize),
    (page, footprint): (&mut Page, &Footprint),
    source: &Arc<JunkSource>,
) {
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
