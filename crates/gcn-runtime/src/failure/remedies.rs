//! Advice that fits what a kernel's code can do.

use crate::image::Allocation;
use crate::{Bytes, Launch, LiveBlock, Purpose};

/// How a kernel failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symptom {
    /// It stopped itself, as the libraries do when they get no memory.
    Ending,
    Fault,
    Hang,
}

/// Running out of heap or stack shows only as a later fault or abort.
pub fn resource_notes(launches: &[&Launch], symptom: Symptom) -> Vec<String> {
    let least = match symptom {
        Symptom::Ending => Allocation::Checked,
        Symptom::Fault => Allocation::Unchecked,
        Symptom::Hang => return Vec::new(),
    };
    let allocates = |launch: &&&Launch| launch.kernel.profile().allocation >= least;
    let mut allocators = launches.iter().filter(allocates);
    let heap = allocators.find_map(|launch| launch.kernel.module().heap_size());
    let heap = heap.map(|size| {
        format!(
            "if malloc returned NULL: the device heap has {size} bytes ({}); GCN_HEAP_SIZE sets \
             that",
            Bytes(size)
        )
    });
    let unproved = launches.iter();
    let unproved = unproved.filter_map(|launch| launch.kernel.unproved_stack());
    let stack = unproved.min().map(|size| {
        format!(
            "if the kernel outgrew its stack: each thread has {}; GCN_STACK_SIZE sets that",
            Bytes(size)
        )
    });
    let foreign = launches.iter().any(may_free_foreign_block).then(|| {
        "if it called free or realloc: the program and each shared library have a device heap of \
         their own, so a block must be freed by the one that allocated it"
            .to_owned()
    });
    heap.into_iter().chain(foreign).chain(stack).collect()
}

fn may_free_foreign_block(launch: &&Launch) -> bool {
    let module = launch.kernel.module();
    let is_other = |block: &LiveBlock| Some(block.address) != module.heap_address();
    let mut heaps = module.gpu().live_blocks();
    heaps.retain(|block| block.purpose == Purpose::Heap);
    module.heap_address().is_some() && heaps.iter().any(is_other)
}
