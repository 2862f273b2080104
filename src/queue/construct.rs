//! What the calling thread is in the middle of, as far as libgomp's calls show it.
//!
//! For a compute construct, libgomp allocates one block, fills it, launches, and copies results
//! back out of it, all on one thread. Only those copies can involve the compiler's temporaries.

use std::cell::Cell;

use gcn_runtime::DeviceAddress;

use crate::memory::{Backtrace, Frame, HostBytes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ConstructBlock {
    pub start: DeviceAddress,
    pub size: usize,
}

#[derive(Clone, Copy)]
enum Phase {
    Outside,
    Filling(ConstructBlock),
    Launched(ConstructBlock),
}

thread_local! {
    static PHASE: Cell<Phase> = const { Cell::new(Phase::Outside) };
    static IS_MAPPING: Cell<bool> = const { Cell::new(false) };
    /// Taken once for all the copies back of a construct.
    static BACKTRACE: Cell<Option<Backtrace>> = const { Cell::new(None) };
}

impl ConstructBlock {
    fn contains(self, address: DeviceAddress) -> bool {
        address.0.wrapping_sub(self.start.0) < self.size
    }
}

/// libgomp is about to map an OpenMP region's data, or to unmap that of a `nowait` region.
pub fn note_mapping() {
    IS_MAPPING.set(true);
}

pub fn note_allocation(start: DeviceAddress, size: usize) {
    PHASE.set(Phase::Filling(ConstructBlock { start, size }));
}

pub fn note_free() {
    IS_MAPPING.set(false);
}

/// Gives the block that was allocated for this launch, if there is one.
pub fn note_launch() -> Option<ConstructBlock> {
    IS_MAPPING.set(false);
    BACKTRACE.set(None);
    let block = match PHASE.get() {
        Phase::Filling(block) => Some(block),
        Phase::Outside | Phase::Launched(_) => None,
    };
    PHASE.set(block.map_or(Phase::Outside, Phase::Launched));
    block
}

/// Tells the calling thread from all others that are alive.
pub fn thread_key() -> usize {
    PHASE.with(|phase| phase.as_ptr().addr())
}

/// Whether copies are now an OpenMP region's own.
pub fn is_mapping() -> bool {
    IS_MAPPING.get()
}

/// The block that a copy to `address` fills, if no launch has followed its allocation.
pub fn filled_by(address: DeviceAddress) -> Option<ConstructBlock> {
    match PHASE.get() {
        Phase::Filling(block) if block.contains(address) => Some(block),
        _ => None,
    }
}

/// Whether a copy from `address` brings back data of the construct that was launched last.
pub fn is_copy_back(address: DeviceAddress) -> bool {
    matches!(PHASE.get(), Phase::Launched(block) if block.contains(address))
}

/// The frame of a copy back's target, which is on this thread's stack.
pub fn frame_of(target: HostBytes) -> Frame {
    let backtrace = BACKTRACE.get().unwrap_or_else(|| Backtrace::up_to(target));
    BACKTRACE.set(Some(backtrace));
    backtrace.frame_of(target)
}
