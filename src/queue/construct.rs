//! What the calling thread is in the middle of, as far as libgomp's calls show it.
//!
//! For a compute construct, libgomp allocates one block, fills it, launches, and copies results
//! back out of it, all on one thread. Only those copies can involve the compiler's temporaries.

use std::cell::Cell;

use gcn_runtime::DeviceAddress;

use crate::memory::{Backtrace, FrameMark, HostBytes};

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

/// Whether copies are an OpenMP region's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InRegion {
    No,
    /// Or the region is over, and libgomp has gone on to something else without a word.
    Perhaps,
    /// And libgomp's next launch or free is for that region.
    Surely,
}

struct Thread {
    phase: Cell<Phase>,
    in_region: Cell<InRegion>,
    /// The copies into the block that is being filled.
    uploads: Cell<usize>,
    /// A pointer may have been stored in an older block since the mapping began.
    has_attached: Cell<bool>,
    /// Taken once for all the copies back of a construct.
    backtrace: Cell<Option<Backtrace>>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            phase: Cell::new(Phase::Outside),
            in_region: Cell::new(InRegion::No),
            uploads: Cell::new(0),
            has_attached: Cell::new(false),
            backtrace: Cell::new(None),
        }
    };
}

impl ConstructBlock {
    pub fn contains(self, address: DeviceAddress) -> bool {
        address.0.wrapping_sub(self.start.0) < self.size
    }
}

/// libgomp is about to map an OpenMP region's data, or to unmap that of a `nowait` region.
pub fn note_region(in_region: InRegion) {
    THREAD.with(|thread| {
        thread.in_region.set(in_region);
        thread.has_attached.set(false);
        // Its copies into older blocks may come before it allocates its own.
        thread.phase.set(Phase::Outside);
    });
}

pub fn note_allocation(start: DeviceAddress, size: usize) {
    THREAD.with(|thread| {
        thread.uploads.set(0);
        thread
            .phase
            .set(Phase::Filling(ConstructBlock { start, size }));
    });
}

pub fn note_free() {
    THREAD.with(|thread| thread.in_region.set(InRegion::No));
}

/// Gives the block that was allocated last, unless a launch has come since. Under libgomp 12, an
/// OpenACC construct whose data is all present has none of its own.
pub fn note_launch() -> Option<ConstructBlock> {
    THREAD.with(|thread| {
        thread.in_region.set(InRegion::No);
        thread.backtrace.set(None);
        let block = match thread.phase.get() {
            Phase::Filling(block) => Some(block),
            Phase::Outside | Phase::Launched(_) => None,
        };
        thread
            .phase
            .set(block.map_or(Phase::Outside, Phase::Launched));
        block
    })
}

/// Tells the calling thread from all others that are alive.
pub fn thread_key() -> usize {
    THREAD.with(|thread| std::ptr::from_ref(thread).addr())
}

pub fn in_region() -> InRegion {
    THREAD.with(|thread| thread.in_region.get())
}

/// The block that a copy to `address` fills, if no launch has followed its allocation.
pub fn filled_by(address: DeviceAddress) -> Option<ConstructBlock> {
    match THREAD.with(|thread| thread.phase.get()) {
        Phase::Filling(block) if block.contains(address) => Some(block),
        _ => None,
    }
}

/// As [`filled_by`], and counts the copy.
pub fn note_upload(address: DeviceAddress) -> Option<ConstructBlock> {
    filled_by(address).inspect(|_| THREAD.with(|thread| thread.uploads.update(|count| count + 1)))
}

pub fn note_attachment() {
    THREAD.with(|thread| thread.has_attached.set(true));
}

pub fn has_attached() -> bool {
    THREAD.with(|thread| thread.has_attached.get())
}

/// How many copies have gone into the last block.
pub fn uploads() -> usize {
    THREAD.with(|thread| thread.uploads.get())
}

/// Whether a copy from `address` brings back data of the construct that was launched last.
pub fn is_copy_back(address: DeviceAddress) -> bool {
    let phase = THREAD.with(|thread| thread.phase.get());
    matches!(phase, Phase::Launched(block) if block.contains(address))
}

/// The frame of a copy back's target, which is on this thread's stack.
pub fn frame_of(target: HostBytes) -> FrameMark {
    let known = THREAD.with(|thread| thread.backtrace.get());
    let backtrace = known.unwrap_or_else(|| Backtrace::up_to(target));
    THREAD.with(|thread| thread.backtrace.set(Some(backtrace)));
    backtrace.frame_of(target)
}
