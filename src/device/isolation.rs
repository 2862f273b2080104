//! Keeps blocks apart in space and in time, so that a checker can tell whose an access is.

use std::collections::{BTreeMap, VecDeque};

use gcn_runtime::DeviceAddress;
use parking_lot::Mutex;

/// The newest block is held whatever its size.
const MOST_BYTES: usize = 64 << 20;
const MOST_BLOCKS: usize = 256;

pub struct Isolation {
    /// How many bytes to leave on each side of a block of some size: whole pages.
    gap: fn(usize) -> usize,
    blocks: Mutex<Blocks>,
}

#[derive(Default)]
struct Blocks {
    /// By the address that the program has.
    sizes: BTreeMap<DeviceAddress, usize>,
    /// Freed ones, oldest first.
    held: VecDeque<DeviceAddress>,
    held_bytes: usize,
}

/// A block that is no longer held.
pub struct Reclaimed {
    pub address: DeviceAddress,
    /// Where its first gap starts.
    pub allocation: DeviceAddress,
}

impl Isolation {
    pub fn new(gap: fn(usize) -> usize) -> Self {
        let blocks = Mutex::default();
        Self { gap, blocks }
    }

    /// How much to allocate for a block.
    pub fn with_gaps(&self, size: usize) -> usize {
        size.saturating_add(2 * (self.gap)(size))
    }

    /// Gives the address of the block within its allocation.
    pub fn add(&self, allocation: DeviceAddress, size: usize) -> DeviceAddress {
        let address = allocation.offset((self.gap)(size));
        self.blocks.lock().sizes.insert(address, size);
        address
    }

    /// Holds a block that the program has freed, if it is one of these. Returns those that are to
    /// be freed in its place.
    pub fn hold(&self, address: DeviceAddress) -> Option<Vec<Reclaimed>> {
        let blocks = &mut *self.blocks.lock();
        let size = *blocks.sizes.get(&address)?;
        if !blocks.held.contains(&address) {
            blocks.held.push_back(address);
            blocks.held_bytes += size;
        }
        let mut surplus = Vec::new();
        while blocks.held.len() > MOST_BLOCKS
            || blocks.held.len() > 1 && blocks.held_bytes > MOST_BYTES
        {
            let address = blocks.held.pop_front()?;
            let size = blocks.sizes.remove(&address)?;
            blocks.held_bytes -= size;
            let allocation = DeviceAddress(address.0 - (self.gap)(size));
            surplus.push(Reclaimed {
                address,
                allocation,
            });
        }
        Some(surplus)
    }
}
