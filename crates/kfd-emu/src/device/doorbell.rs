//! The page through which the host tells a GPU that a queue has new packets.

#![allow(unsafe_code)]

use std::fs::File;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::Device;
use crate::gpu::{Gpu, MAX_GPUS};
use crate::os::{Errno, Mapping, to_usize};
use crate::signals;

/// Doorbells in a page.
pub const SLOTS: u32 = 1024;
const SLOT_SIZE: u64 = 8;
const PAGE_SIZE: u64 = SLOTS as u64 * SLOT_SIZE;

/// ROCr 5 takes the low 32 bits of a doorbell's offset to be its place within the page.
const PAGE_STRIDE: u64 = 1 << 32;
/// The first offset in the device file that lies beyond all doorbell pages.
pub const DOORBELL_PAGES_END: u64 = MAX_GPUS as u64 * PAGE_STRIDE;

/// Where a doorbell lies in the device file.
pub fn doorbell_offset(gpu: Gpu, slot: u32) -> u64 {
    u64::from(gpu.ordinal()) * PAGE_STRIDE + u64::from(slot) * SLOT_SIZE
}

pub struct DoorbellPage {
    mapping: Mapping,
    /// The address of the program's own mapping if stores to it trap, else 0.
    trapped_at: AtomicU64,
}

impl DoorbellPage {
    pub fn new(file: &File, gpu: Gpu) -> Result<Self, Errno> {
        Ok(Self {
            mapping: Mapping::shared(file, doorbell_offset(gpu, 0), PAGE_SIZE)?,
            trapped_at: AtomicU64::new(0),
        })
    }

    pub fn slot(&self, slot: u32) -> &AtomicU64 {
        let page = ptr::with_exposed_provenance(self.mapping.address());
        // SAFETY: the mapping has this size, is aligned, and lives as long as `self`.
        let page: &[AtomicU64; SLOTS as usize] = unsafe { &*page };
        &page[slot as usize]
    }

    /// Prepares the program's mapping of the page, at `address`.
    pub fn adopt(&self, address: u64, trap: bool) {
        let (start, length) = (
            ptr::without_provenance_mut(to_usize(address)),
            to_usize(PAGE_SIZE),
        );
        // SAFETY: this only keeps a child from ringing its parent's doorbells.
        unsafe { libc::madvise(start, length, libc::MADV_DONTFORK) };
        if trap {
            signals::intercept(libc::SIGSEGV);
            // SAFETY: ROCr has put only doorbells here, and the handler emulates stores to them.
            if unsafe { libc::mprotect(start, length, libc::PROT_READ) } == 0 {
                self.trapped_at.store(address, SeqCst);
            }
        }
    }

    /// Notes that the program's mapping is going away.
    pub fn abandon(&self) {
        self.trapped_at.store(0, SeqCst);
    }

    /// The slot that a trapped store to `address` was meant for.
    pub fn trapped_slot(&self, address: u64) -> Option<u32> {
        let start = Some(self.trapped_at.load(SeqCst)).filter(|&start| start != 0)?;
        let slot = u32::try_from(address.checked_sub(start)? / SLOT_SIZE).ok()?;
        (slot < SLOTS).then_some(slot)
    }
}

impl Device {
    /// Whether no queue's doorbell needs polling.
    pub(super) fn all_doorbells_trap(&self) -> bool {
        let traps = |gpu| self.doorbells(gpu).trapped_at.load(SeqCst) != 0;
        self.queues.lock().values().all(|queue| traps(queue.gpu))
    }
}
