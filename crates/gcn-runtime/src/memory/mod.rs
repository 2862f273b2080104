//! Device memory, with a bounded cache of freed blocks.
//!
//! Every block is one allocation of the runtime's, never a piece of one, so that HIP libraries and
//! GPU-aware MPI recognise the pointers.

mod ledger;

use std::fmt;
use std::sync::Arc;

use hsa::{DeviceAllocation, DevicePool, Status};
use parking_lot::{Mutex, MutexGuard, RwLock};

use crate::{DeviceAddress, Error, Gpu, PAGE, Result};
use ledger::Ledger;
pub(crate) use ledger::Neighbour;
pub use ledger::is_overrun;

/// The default cache is this share of the memory, up to [`LARGEST_DEFAULT_CACHE`], because other
/// processes on the GPU cannot reclaim it.
const DEFAULT_CACHE_DIVISOR: usize = 8;
const LARGEST_DEFAULT_CACHE: usize = 1 << 30;

/// What a block is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The program's own data.
    Data,
    /// What device `malloc` hands out.
    Heap,
    Stacks,
    /// Where libgomp keeps each team's state.
    Arenas,
    /// Addresses that a kernel reads: its arguments, or the indirect functions.
    Table,
}

impl Purpose {
    fn is_for_launches(self) -> bool {
        matches!(self, Self::Stacks | Self::Arenas)
    }

    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::Data | Self::Table => {
                "map less data at a time, or lower GCN_HEAP_SIZE or GCN_STACK_SIZE"
            }
            Self::Heap => "lower GCN_HEAP_SIZE",
            Self::Stacks => "lower GCN_STACK_SIZE, or ask for fewer teams or gangs",
            Self::Arenas => "ask for fewer teams, or from GCC 13 on lower GCN_TEAM_ARENA_SIZE",
        }
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Data => "data",
            Self::Heap => "the device heap",
            Self::Stacks => "stack space",
            Self::Arenas => "team arena space",
            Self::Table => "an address table",
        })
    }
}

/// This process's use of one GPU's memory, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub live: usize,
    pub peak: usize,
    pub cached: usize,
    /// The part of `live` that is stacks and arenas.
    pub for_launches: usize,
    /// What the runtime adds to the live blocks, at most.
    pub rounding: usize,
    pub total: usize,
}

/// An allocated block, as [`Gpu::live_blocks`] lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveBlock {
    pub address: DeviceAddress,
    /// What was asked for.
    pub size: usize,
    /// What the runtime allocated.
    pub capacity: usize,
    pub purpose: Purpose,
}

/// Even an empty block needs an address of its own.
fn capacity_for(size: usize) -> usize {
    size.max(1).next_multiple_of(PAGE)
}

pub(crate) struct DeviceMemory {
    device: usize,
    pool: DevicePool,
    ledger: Mutex<Ledger<DeviceAllocation>>,
    /// Read-locked, after `ledger`, while allocations that have left it go back to the runtime.
    releasing: RwLock<()>,
}

impl DeviceMemory {
    pub fn new(device: usize, pool: DevicePool, cache_limit: Option<usize>) -> Self {
        let default = (pool.size() / DEFAULT_CACHE_DIVISOR).min(LARGEST_DEFAULT_CACHE);
        let ledger = Mutex::new(Ledger::new(cache_limit.unwrap_or(default)));
        Self {
            device,
            pool,
            ledger,
            releasing: RwLock::new(()),
        }
    }

    /// `None` means that the memory is exhausted.
    fn try_allocate(&self, size: usize, purpose: Purpose) -> Result<Option<DeviceAddress>> {
        if size > self.pool.size() {
            return Ok(None);
        }
        let capacity = capacity_for(size);
        if let Some(address) = self.ledger.lock().reuse(size, capacity, purpose) {
            return Ok(Some(address));
        }
        // What the ledger counts as free must be so before the runtime is asked.
        drop(self.releasing.write());
        let allocation = match self.pool.allocate(capacity) {
            Err(error) if error.status() == Some(Status::Exhausted) => return Ok(None),
            result => result?,
        };
        let address = DeviceAddress(allocation.address());
        let block = LiveBlock {
            address,
            size,
            capacity,
            purpose,
        };
        self.ledger.lock().insert(block, allocation);
        Ok(Some(address))
    }

    fn free(&self, address: DeviceAddress, purpose: Purpose) -> Result<()> {
        let (mut ledger, device) = (self.ledger.lock(), self.device);
        let Some(evicted) = ledger.free(address, purpose) else {
            return Err(Error::NotAllocated { device, address });
        };
        if !evicted.is_empty() {
            self.release(ledger, evicted);
        }
        Ok(())
    }

    pub fn empty_cache(&self) {
        let mut ledger = self.ledger.lock();
        let evicted = ledger.evict_down_to(0);
        self.release(ledger, evicted);
    }

    /// That takes system calls, so the ledger is unlocked meanwhile.
    fn release(
        &self,
        ledger: MutexGuard<'_, Ledger<DeviceAllocation>>,
        evicted: Vec<DeviceAllocation>,
    ) {
        let _releasing = self.releasing.read_recursive();
        drop(ledger);
        drop(evicted);
    }

    /// Refuses a range that starts in one of our blocks and leaves it. The runtime would take it
    /// for host memory, and crash. Returns whether the range is in one of them.
    pub fn check_range(&self, address: DeviceAddress, size: usize) -> Result<bool> {
        match self.ledger.lock().block_around(address) {
            Some(block) if size > block.capacity - (address.0 - block.address.0) => {
                Err(Error::PastTheEnd {
                    device: self.device,
                    address,
                    size,
                    block: block.address,
                    block_size: block.size,
                })
            }
            block => Ok(block.is_some()),
        }
    }

    pub fn neighbour(&self, address: DeviceAddress) -> Option<Neighbour> {
        self.ledger.lock().neighbour(address)
    }
}

/// Device memory that is freed on drop.
pub struct Block {
    memory: Arc<DeviceMemory>,
    address: DeviceAddress,
    size: usize,
    purpose: Purpose,
}

impl Block {
    pub fn address(&self) -> DeviceAddress {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Err(error) = self.memory.free(self.address, self.purpose) {
            log::warn!("{error}");
        }
    }
}

impl Gpu {
    /// Allocates memory for the program, which gives it back with [`Gpu::free`].
    pub fn allocate(&self, size: usize) -> Result<DeviceAddress> {
        self.allocate_for(size, Purpose::Data)
    }

    /// As [`Gpu::allocate`], but leaves the stacks and arenas that are kept for the next launch.
    pub fn allocate_sparingly(&self, size: usize) -> Result<DeviceAddress> {
        let capacity = capacity_for(size);
        if let Some(address) = self
            .memory
            .ledger
            .lock()
            .reuse(size, capacity, Purpose::Data)
        {
            return Ok(address);
        }
        // ROCr prints a line when it refuses, so the cache makes way beforehand.
        let cached = self.memory_usage().cached;
        if cached > 0 && 2 * (capacity + cached) > self.surely_free_memory() {
            self.memory.empty_cache();
        }
        let address = self.memory.try_allocate(size, Purpose::Data)?;
        address.ok_or_else(|| self.out_of_memory(size, Purpose::Data))
    }

    /// Frees what [`Gpu::allocate`] returned.
    pub fn free(&self, address: DeviceAddress) -> Result<()> {
        self.memory.free(address, Purpose::Data)
    }

    pub fn allocate_block(&self, size: usize, purpose: Purpose) -> Result<Block> {
        Ok(Block {
            address: self.allocate_for(size, purpose)?,
            memory: Arc::clone(&self.memory),
            size,
            purpose,
        })
    }

    fn allocate_for(&self, size: usize, purpose: Purpose) -> Result<DeviceAddress> {
        if let Some(address) = self.memory.try_allocate(size, purpose)? {
            return Ok(address);
        }
        self.release_spare_memory();
        self.memory
            .try_allocate(size, purpose)?
            .ok_or_else(|| self.out_of_memory(size, purpose))
    }

    /// Sees to it that the runtime could allocate `size` bytes for itself.
    pub(crate) fn make_room(&self, size: usize, purpose: Purpose) -> Result<()> {
        let fits = || size + self.memory_usage().cached <= self.free_memory();
        if !fits() {
            self.release_spare_memory();
        }
        fits()
            .then_some(())
            .ok_or_else(|| self.out_of_memory(size, purpose))
    }

    fn release_spare_memory(&self) {
        self.release_idle_resources();
        self.memory.empty_cache();
    }

    fn out_of_memory(&self, size: usize, purpose: Purpose) -> Error {
        Error::OutOfMemory {
            device: self.info().ordinal,
            size,
            purpose,
            usage: self.memory_usage(),
        }
    }

    pub fn memory_usage(&self) -> Usage {
        self.memory.ledger.lock().usage(self.info().memory_size)
    }

    /// What a new allocation could draw on. That includes our cache, which would make way.
    pub fn free_memory(&self) -> usize {
        let Usage {
            live,
            cached,
            total,
            ..
        } = self.memory_usage();
        let reported = self.agent().free_memory();
        reported.map_or(total.saturating_sub(live), |free| {
            (free + cached).min(total)
        })
    }

    /// As [`Gpu::free_memory`], but too low rather than too high where the driver does not say.
    pub fn surely_free_memory(&self) -> usize {
        let usage = self.memory_usage();
        let taken = usage.live + usage.rounding + self.dispatcher.scratch_bytes();
        self.free_memory().min(usage.total.saturating_sub(taken))
    }

    /// Every allocated block, in address order.
    pub fn live_blocks(&self) -> Vec<LiveBlock> {
        self.memory.ledger.lock().live_blocks().collect()
    }

    /// The allocated block that contains `address`.
    pub fn live_block_at(&self, address: DeviceAddress) -> Option<LiveBlock> {
        self.memory.ledger.lock().live_block_around(address)
    }
}
