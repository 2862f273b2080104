//! What lies at each device address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rangemap::{RangeMap, RangeSet};

use super::object::Object;
use crate::event::Storage;

/// How far from an object an access may be and still be meant for it.
const REACH: u64 = 2 << 20;

#[derive(Clone)]
pub enum Zone {
    /// It stays after its release, until the memory is put to another use.
    Object(Arc<Object>),
    /// A block of the runtime's, of which no object is known. Anything goes there.
    Opaque,
    /// The rest of a block that has objects.
    Gap,
    /// The part of the device heap that no block takes.
    Heap,
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Eq for Zone {}

#[derive(Default)]
pub struct AddressMap {
    zones: RangeMap<u64, Zone>,
    /// The end of each of the runtime's blocks, by its start.
    blocks: BTreeMap<u64, u64>,
    /// The objects in `zones` that stand for host data, by their host and device addresses.
    mirrors: BTreeMap<(u64, u64), Arc<Object>>,
    heaps: RangeSet<u64>,
}

impl AddressMap {
    pub fn add_block(&mut self, block: Range<u64>) {
        self.clear(block.clone());
        self.blocks.insert(block.start, block.end);
        self.set(block, Zone::Opaque);
    }

    pub fn remove_block(&mut self, start: u64) {
        if let Some(end) = self.blocks.remove(&start) {
            self.clear(start..end);
        }
    }

    pub fn clear(&mut self, range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        let gone = self
            .objects_in(range.clone())
            .map(|it| (it.mapping.host, it.start()));
        for key in Vec::from_iter(gone) {
            self.mirrors.remove(&key);
        }
        self.zones.remove(range.clone());
        self.heaps.remove(range);
    }

    pub fn add_heap(&mut self, heap: Range<u64>) {
        if !heap.is_empty() {
            self.heaps.insert(heap.clone());
            self.zones.insert(heap, Zone::Heap);
        }
    }

    pub fn is_in_heap(&self, address: u64) -> bool {
        self.heaps.contains(&address)
    }

    /// The start of the block at `address`, if none of its objects is known.
    pub fn unknown_block_at(&self, address: u64) -> Option<u64> {
        let block = self
            .block_at(address)
            .filter(|_| self.at(address) == Some(&Zone::Opaque));
        Some(block?.start)
    }

    pub fn block_at(&self, address: u64) -> Option<Range<u64>> {
        let (&start, &end) = self.blocks.range(..=address).next_back()?;
        (address < end).then_some(start..end)
    }

    fn set(&mut self, range: Range<u64>, zone: Zone) {
        if !range.is_empty() {
            self.zones.insert(range, zone);
        }
    }

    pub fn add_object(&mut self, object: Arc<Object>) {
        if let Some(block) = self.block_at(object.start())
            && self.at(object.start()) == Some(&Zone::Opaque)
        {
            self.set(block, Zone::Gap);
        }
        if object.storage().mirrors_host() {
            self.mirrors
                .insert((object.mapping.host, object.start()), Arc::clone(&object));
        }
        self.set(object.start()..object.end(), Zone::Object(object));
    }

    pub fn at(&self, address: u64) -> Option<&Zone> {
        self.zones.get(&address)
    }

    /// The zone at `address`, and how far that or the lack of any reaches within `around`.
    pub fn extent(&self, address: u64, around: Range<u64>) -> (Range<u64>, Option<Zone>) {
        match self.zones.get_key_value(&address) {
            Some((range, zone)) => (range.clone(), Some(zone.clone())),
            None => {
                let below = self.zones.overlapping(around.start..address).next_back();
                let above = self.zones.overlapping(address..around.end).next();
                let start = below.map_or(around.start, |(range, _)| range.end);
                (
                    start..above.map_or(around.end, |(range, _)| range.start),
                    None,
                )
            }
        }
    }

    /// The objects that have a part in `range`, released or not.
    pub fn objects_in(&self, range: Range<u64>) -> impl DoubleEndedIterator<Item = &Arc<Object>> {
        self.zones
            .overlapping(range)
            .filter_map(|(_, zone)| match zone {
                Zone::Object(object) => Some(object),
                _ => None,
            })
    }

    /// The object at `address`, or else the one that an access there was most likely meant for.
    pub fn nearest(&self, address: u64) -> Option<&Arc<Object>> {
        /// A freed block's neighbour has overrun into it if it is this near.
        const OVERRUN: u64 = 16;
        let range = address.saturating_sub(REACH)..address.saturating_add(REACH);
        let below = self
            .objects_in(range.start..address.saturating_add(1))
            .rev()
            .take(2);
        let above = self.objects_in(address..range.end).take(2);
        let distance = |it: &&Arc<Object>| {
            let after = address.saturating_sub(it.end() - 1);
            // Far more accesses run off the end than start too early.
            let distance = after.max(it.start().saturating_sub(address).saturating_mul(2));
            let is_table = it.storage() == Storage::Internal && distance > 0;
            (is_table, distance + if it.is_live() { 0 } else { OVERRUN })
        };
        below.chain(above).min_by_key(distance)
    }

    /// The live objects, one for each device, that stand for the host's data at `address`.
    pub fn mirrors_of(&self, address: u64) -> impl Iterator<Item = &Arc<Object>> {
        /// Released objects stay for a while, and each device can have one that is live.
        const CANDIDATES: usize = 16;
        let below = self
            .mirrors
            .range(..=(address, u64::MAX))
            .rev()
            .map(|(_, it)| it);
        let live = below.filter(|it| it.is_live()).take(CANDIDATES);
        live.filter(move |it| it.host().contains(&address))
    }

    /// A released object that stood for the host's data at `address`.
    pub fn last_mirror_of(&self, address: u64) -> Option<&Arc<Object>> {
        let all = self
            .mirrors
            .values()
            .filter(|it| it.host().contains(&address));
        all.max_by_key(|it| it.call().map(|call| call.id))
    }

    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects_in(0..u64::MAX)
    }
}
