//! The GPUs' view of memory.
//!
//! ROCr picks every GPU address by reserving host address space, so host and GPUs share one
//! layout. They do not share one mapping: the [`AddressSpace`] leads from a GPU address to pages
//! that the host may be unable to see, and knows which GPUs may go there.
//!
//! The device holds the address space's read lock for as long as it uses a translation. A request
//! that takes memory away needs the write lock, so when it returns no wave can touch that memory.

mod bus;
mod host;
mod kernel;
mod space;
mod span;
mod svm;
mod vram;

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::RwLock;

pub use bus::{Bus, Grain};
pub use host::pin;
pub use kernel::KernelMemory;
pub use space::{AddressSpace, Backing, Buffer};
pub use svm::{Attribute, Reach};
pub use vram::Vram;

use crate::gpu::Gpu;

/// The memory that an address leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Host,
    Vram(Gpu),
}

/// An access that the page table does not allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PageFault {
    pub address: u64,
    /// The page is there, but may not be written.
    pub read_only: bool,
}

impl PageFault {
    pub fn not_present(address: u64) -> Self {
        let read_only = false;
        Self { address, read_only }
    }

    pub fn read_only(address: u64) -> Self {
        let read_only = true;
        Self { address, read_only }
    }
}

impl fmt::Display for PageFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let page = if self.read_only {
            "read-only"
        } else {
            "absent"
        };
        write!(f, "page fault at {:#x} (page {page})", self.address)
    }
}

thread_local! {
    static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) };
}

/// The address space and its lock, which is taken after a queue's, and never twice.
#[derive(Default)]
pub struct Memory {
    space: RwLock<AddressSpace>,
    writers: AtomicUsize,
}

impl Memory {
    pub fn read<T>(&self, body: impl FnOnce(&AddressSpace) -> T) -> T {
        holding_lock(|| body(&self.space.read()))
    }

    /// Changes the address space, as soon as every running wave has paused.
    pub fn write<T>(&self, body: impl FnOnce(&mut AddressSpace) -> T) -> T {
        holding_lock(|| {
            self.writers.fetch_add(1, Relaxed);
            let mut space = self.space.write();
            self.writers.fetch_sub(1, Relaxed);
            body(&mut space)
        })
    }

    /// Whether a GPU has a way to any of these host pages. This never waits for a request, so it
    /// can be asked under a lock that running waves take.
    pub fn is_shared_now(&self, pages: &std::ops::Range<u64>) -> bool {
        self.space.read_recursive().shares(pages)
    }

    /// Whether a request is waiting for the readers to let go.
    pub fn is_wanted(&self) -> bool {
        self.writers.load(Relaxed) > 0
    }

    /// Runs `unmap`, which takes away host pages, while no wave can be using them. Their SVM
    /// attributes go with them.
    pub fn unmap_host<T>(&self, address: u64, length: u64, unmap: impl FnOnce() -> T) -> T {
        // A replacement `malloc` may unmap pages of its own while we allocate under the lock.
        let shared = space::page_range(address, length)
            .filter(|_| !HOLDS_LOCK.get())
            .filter(|range| self.read(|space| space.may_reach_host_pages(range)));
        match shared {
            None => unmap(),
            Some(range) => self.write(|space| {
                space.svm.forget(range);
                unmap()
            }),
        }
    }
}

fn holding_lock<T>(body: impl FnOnce() -> T) -> T {
    HOLDS_LOCK.set(true);
    let result = body();
    HOLDS_LOCK.set(false);
    result
}
