//! The book-keeping of device memory: which blocks exist, and which are free for reuse.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{LiveBlock, Purpose, Usage};
use crate::DeviceAddress;

/// How many blocks that went back to the runtime are remembered, to explain faults.
const HISTORY: usize = 256;

/// Tracks blocks, each backed by a `T` whose drop releases it.
pub struct Ledger<T> {
    entries: BTreeMap<DeviceAddress, Entry<T>>,
    /// By capacity, then the oldest first. So a loop gets the same addresses on each trip, as it
    /// does from the runtime, and gfortran 12 leaves pointers mapped that rely on that.
    cache: BTreeSet<CacheKey>,
    /// The block that was freed last is often wanted next, so it waits outside `cache`.
    last_freed: Option<CacheKey>,
    cache_limit: usize,
    released: VecDeque<LiveBlock>,
    clock: u64,
    usage: Usage,
}

type CacheKey = (usize, u64, DeviceAddress);

struct Entry<T> {
    block: LiveBlock,
    live: bool,
    /// The ledger's clock when the block was made, and when it was last freed.
    made: u64,
    freed: u64,
    backing: T,
}

/// The block that best explains an access to some address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neighbour {
    pub block: LiveBlock,
    pub freed: bool,
    /// Zero if the address is inside the block.
    pub distance: usize,
}

/// ROCr takes memory from the driver in units of this size, and only smaller blocks share one.
const UNIT: usize = 2 << 20;

fn rounding(capacity: usize) -> usize {
    if capacity > UNIT / 2 {
        capacity.next_multiple_of(UNIT) - capacity
    } else {
        0
    }
}

/// Whether a loop that runs on past `end` may well fault in `page`. The rest of the unit can be
/// read, so that page may lie nearer to the next block.
pub fn is_overrun(end: usize, page: DeviceAddress) -> bool {
    const NEAR: usize = 1 << 16;
    let follows = |end| page.0.checked_sub(end).is_some_and(|gap| gap < NEAR);
    follows(end) || end.checked_next_multiple_of(UNIT) == Some(page.0)
}

fn distance(block: &LiveBlock, address: DeviceAddress) -> usize {
    match address.0.checked_sub(block.address.0) {
        Some(offset) => offset.saturating_sub(block.capacity - 1),
        None => block.address.0 - address.0,
    }
}

impl<T> Ledger<T> {
    pub fn new(cache_limit: usize) -> Self {
        Self {
            entries: BTreeMap::new(),
            cache: BTreeSet::new(),
            last_freed: None,
            cache_limit,
            released: VecDeque::new(),
            clock: 0,
            usage: Usage::default(),
        }
    }

    /// Takes the smallest cached block that holds `capacity` bytes and wastes at most an eighth.
    pub fn reuse(
        &mut self,
        size: usize,
        capacity: usize,
        purpose: Purpose,
    ) -> Option<DeviceAddress> {
        let smallest = (capacity, 0, DeviceAddress(0));
        let is_best = |key: &mut CacheKey| {
            key.0 == capacity && self.cache.range(smallest..*key).next().is_none()
        };
        let exact = self.last_freed.take_if(is_best);
        let (found, _, address) = exact.or_else(|| self.take_best_fit(capacity))?;
        let entry = self.entries.get_mut(&address)?;
        (entry.live, entry.block.size, entry.block.purpose) = (true, size, purpose);
        self.usage.cached -= found;
        self.count_live(found, purpose);
        Some(address)
    }

    fn take_best_fit(&mut self, capacity: usize) -> Option<CacheKey> {
        self.cache.extend(self.last_freed.take());
        let smallest = (capacity, 0, DeviceAddress(0));
        let key @ (found, ..) = *self.cache.range(smallest..).next()?;
        if found - capacity > capacity / 8 {
            return None;
        }
        self.cache.take(&key)
    }

    pub fn insert(&mut self, block: LiveBlock, backing: T) {
        self.count_live(block.capacity, block.purpose);
        self.clock += 1;
        let live = true;
        self.entries.insert(
            block.address,
            Entry {
                block,
                live,
                made: self.clock,
                freed: 0,
                backing,
            },
        );
    }

    fn count_live(&mut self, capacity: usize, purpose: Purpose) {
        self.usage.live += capacity;
        self.usage.rounding += rounding(capacity);
        if purpose.is_for_launches() {
            self.usage.for_launches += capacity;
        }
        self.usage.peak = self.usage.peak.max(self.usage.live);
    }

    /// Frees a live block. Gives whatever the cache has no room for now.
    pub fn free(&mut self, address: DeviceAddress, purpose: Purpose) -> Option<Vec<T>> {
        let entry = self.entries.get_mut(&address);
        let entry = entry.filter(|entry| entry.live && entry.block.purpose == purpose)?;
        self.clock += 1;
        (entry.live, entry.freed) = (false, self.clock);
        let (made, capacity) = (entry.made, entry.block.capacity);
        self.usage.live -= capacity;
        self.usage.rounding -= rounding(capacity);
        if purpose.is_for_launches() {
            self.usage.for_launches -= capacity;
        }
        if capacity > self.cache_limit {
            return Some(self.release(address).into_iter().collect());
        }
        let mut evicted = Vec::new();
        if self.usage.cached + capacity > self.cache_limit {
            // Making more room than is needed keeps the cost of sorting rare.
            evicted = self.evict_down_to((self.cache_limit - capacity) / 4 * 3);
        }
        let key = (capacity, made, address);
        self.cache.extend(self.last_freed.replace(key));
        self.usage.cached += capacity;
        Some(evicted)
    }

    /// Removes the blocks that were freed longest ago, until at most `bytes` are cached.
    pub fn evict_down_to(&mut self, bytes: usize) -> Vec<T> {
        self.cache.extend(self.last_freed.take());
        let mut oldest_first: Vec<_> = self.cache.iter().copied().collect();
        oldest_first.sort_unstable_by_key(|(.., address)| self.entries[address].freed);
        let mut evicted = Vec::new();
        for key @ (capacity, _, address) in oldest_first {
            if self.usage.cached <= bytes {
                break;
            }
            self.cache.remove(&key);
            self.usage.cached -= capacity;
            evicted.extend(self.release(address));
        }
        evicted
    }

    fn release(&mut self, address: DeviceAddress) -> Option<T> {
        let entry = self.entries.remove(&address)?;
        self.released.truncate(HISTORY - 1);
        self.released.push_front(entry.block);
        Some(entry.backing)
    }

    pub fn usage(&self, total: usize) -> Usage {
        Usage {
            total,
            ..self.usage
        }
    }

    pub fn live_blocks(&self) -> impl Iterator<Item = LiveBlock> {
        self.entries
            .values()
            .filter(|entry| entry.live)
            .map(|entry| entry.block)
    }

    fn entry_around(&self, address: DeviceAddress) -> Option<&Entry<T>> {
        let (_, entry) = self.entries.range(..=address).next_back()?;
        (distance(&entry.block, address) == 0).then_some(entry)
    }

    /// The block, live or cached, that contains `address`.
    pub fn block_around(&self, address: DeviceAddress) -> Option<LiveBlock> {
        self.entry_around(address).map(|entry| entry.block)
    }

    pub fn live_block_around(&self, address: DeviceAddress) -> Option<LiveBlock> {
        self.entry_around(address)
            .filter(|entry| entry.live)
            .map(|entry| entry.block)
    }

    /// The block that contains `address`, or did so lately, or else the nearest one. Overruns are
    /// far more common than underruns, so a block that ends just before it wins over a closer one.
    pub fn neighbour(&self, address: DeviceAddress) -> Option<Neighbour> {
        let rate = |block: &LiveBlock, freed| Neighbour {
            block: *block,
            freed,
            distance: distance(block, address),
        };
        let current = self
            .entries
            .values()
            .map(|entry| rate(&entry.block, !entry.live));
        let former = self.released.iter().map(|block| rate(block, true));
        current
            .chain(former.filter(|former| former.distance == 0))
            .min_by_key(|it| {
                let end = it.block.address.0 + it.block.capacity;
                (it.distance != 0 && !is_overrun(end, address), it.distance)
            })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::PAGE;

    /// A ledger over imaginary memory, whose backing is the address itself.
    struct Harness {
        ledger: Ledger<DeviceAddress>,
        top: usize,
        from_runtime: usize,
    }

    impl Harness {
        fn new(limit: usize) -> Self {
            let ledger = Ledger::new(limit);
            Self {
                ledger,
                top: PAGE,
                from_runtime: 0,
            }
        }

        fn allocate(&mut self, size: usize) -> DeviceAddress {
            let (capacity, purpose) = (size.max(1).next_multiple_of(PAGE), Purpose::Data);
            self.ledger
                .reuse(size, capacity, purpose)
                .unwrap_or_else(|| {
                    let address = DeviceAddress(self.top);
                    self.top += capacity + PAGE;
                    self.from_runtime += 1;
                    self.ledger.insert(
                        LiveBlock {
                            address,
                            size,
                            capacity,
                            purpose,
                        },
                        address,
                    );
                    address
                })
        }

        fn free(&mut self, address: DeviceAddress) -> Option<Vec<DeviceAddress>> {
            self.ledger.free(address, Purpose::Data)
        }
    }

    #[test]
    fn a_freed_block_is_reused_but_not_freed_twice() {
        let mut memory = Harness::new(1 << 20);
        let first = memory.allocate(100);
        assert_eq!(memory.free(first), Some(vec![]));
        assert_eq!(memory.free(first), None);
        assert_eq!(memory.allocate(4000), first);
        assert_eq!(memory.free(first.offset(8)), None);
    }

    #[test]
    fn the_oldest_blocks_make_way() {
        let mut memory = Harness::new(8 * PAGE);
        let [old, recent, new] = [4, 2, 4].map(|pages| memory.allocate(pages * PAGE));
        memory.free(old);
        memory.free(recent);
        assert_eq!(memory.free(new), Some(vec![old]));
    }

    #[test]
    fn faults_are_traced_to_freed_and_nearby_blocks() {
        let mut memory = Harness::new(0);
        let [kept, _next, freed] = [PAGE; 3].map(|size| memory.allocate(size));
        memory.free(freed);
        let explain = |address| {
            let found = memory.ledger.neighbour(address).unwrap();
            (found.block.address, found.freed, found.distance)
        };
        assert_eq!(explain(freed.offset(5)), (freed, true, 0));
        assert_eq!(explain(kept.offset(2 * PAGE - 1)), (kept, false, PAGE));
    }

    #[test]
    fn the_page_after_a_unit_is_blamed_on_the_block_in_it() {
        let mut memory = Harness::new(0);
        memory.top = UNIT;
        let overrun = memory.allocate(UNIT + PAGE);
        memory.top = 3 * UNIT + PAGE;
        memory.allocate(PAGE);
        let found = memory.ledger.neighbour(DeviceAddress(3 * UNIT)).unwrap();
        assert_eq!(found.block.address, overrun);
    }

    proptest! {
        #[test]
        fn blocks_never_overlap_and_nothing_is_lost(
            limit in 0..64 * PAGE,
            steps in prop::collection::vec((any::<bool>(), 0..20 * PAGE), 0..200),
        ) {
            let mut memory = Harness::new(limit);
            let mut live: Vec<(DeviceAddress, usize)> = Vec::new();
            let mut released = BTreeSet::new();
            for (free, number) in steps {
                if free && !live.is_empty() {
                    let (address, _) = live.swap_remove(number % live.len());
                    released.extend(memory.free(address).unwrap());
                } else {
                    let (address, size) = (memory.allocate(number), number.max(1));
                    let apart = |&(other, length): &(DeviceAddress, usize)| {
                        other.offset(length) <= address || address.offset(size) <= other
                    };
                    prop_assert!(live.iter().all(apart) && !released.contains(&address));
                    live.push((address, size));
                }
                let usage = memory.ledger.usage(0);
                prop_assert!(usage.cached <= limit);
                prop_assert_eq!(usage.live, memory.ledger.live_blocks().map(|b| b.capacity).sum::<usize>());
            }
            released.extend(memory.ledger.evict_down_to(0));
            prop_assert_eq!(released.len() + live.len(), memory.from_runtime);
        }
    }
}
