//! Tells which copies move bytes that their target holds already.
//!
//! Only values count. The device's side is read back, so a copy that undoes a kernel's changes is
//! never called needless. Whatever cannot be read counts as changed.

#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use gcn_runtime::{DeviceAddress, Gpu, HostSource};
use parking_lot::Mutex;
use twox_hash::XxHash3_128;

use crate::mapping::Call;

/// Smaller copies are of scalars and descriptors, which the user can do little about.
pub const LEAST_SIZE: usize = 1024;
const PIECE: usize = 4 << 20;
/// A program may copy new addresses for ever. With this many, all are forgotten.
const MOST_RANGES: usize = 1 << 16;

type Hash = u128;

/// The two sides of a copy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sides {
    pub device: DeviceAddress,
    pub host: usize,
    pub size: usize,
}

/// The last copy of some host bytes.
#[derive(Clone)]
pub struct LastCopy {
    pub call: Arc<Call>,
    /// A kernel has made these bytes.
    pub is_result: bool,
    hash: Hash,
    /// `None` once it has been freed, with these bytes still in it.
    device: Option<DeviceAddress>,
}

#[derive(Default)]
pub struct Contents(Mutex<State>);

#[derive(Default)]
struct State {
    /// By host address and size.
    last: BTreeMap<(usize, usize), LastCopy>,
    resident: BTreeSet<Sides>,
}

fn hash(size: usize, mut read: impl FnMut(Range<usize>) -> Option<Vec<u8>>) -> Option<Hash> {
    let mut hasher = XxHash3_128::new();
    for start in (0..size).step_by(PIECE) {
        hasher.write(&read(start..size.min(start + PIECE))?);
    }
    Some(hasher.finish_128())
}

impl Sides {
    fn hash_on_device(self, gpu: &Gpu) -> Option<Hash> {
        hash(self.size, |piece| {
            let mut bytes = vec![0; piece.len()];
            let read = gpu.download(&mut bytes[..], self.device.offset(piece.start));
            read.ok().map(|()| bytes)
        })
    }

    /// Only for a download that is under way: a queued upload's source may have gone.
    fn hash_on_host(self) -> Option<Hash> {
        hash(self.size, |piece| {
            let start = std::ptr::with_exposed_provenance(self.host.wrapping_add(piece.start));
            // SAFETY: the program keeps a download's target until that has ended.
            unsafe { HostSource::from_raw(start, piece.len()) }.to_vec()
        })
    }
}

impl Contents {
    fn last(&self, sides: Sides) -> Option<LastCopy> {
        self.0.lock().last.get(&(sides.host, sides.size)).cloned()
    }

    fn note(&self, sides: Sides, call: &Arc<Call>, hash: Option<Hash>, is_result: bool) {
        let (mut state, key) = (self.0.lock(), (sides.host, sides.size));
        if state.last.len() == MOST_RANGES {
            *state = State::default();
        }
        if let Some(device) = state.last.remove(&key).and_then(|it| it.device) {
            state.resident.remove(&Sides { device, ..sides });
        }
        if let Some(hash) = hash {
            let (call, device) = (Arc::clone(call), Some(sides.device));
            let copy = LastCopy {
                call,
                is_result,
                hash,
                device,
            };
            state.last.insert(key, copy);
            state.resident.insert(sides);
        }
    }

    /// The last copy, if the device has kept its bytes.
    pub fn before_upload(&self, gpu: &Gpu, sides: Sides) -> Option<LastCopy> {
        self.last(sides).filter(|last| match last.device {
            Some(device) => device == sides.device && sides.hash_on_device(gpu) == Some(last.hash),
            None => true,
        })
    }

    /// The last copy, if the host has kept its bytes.
    pub fn before_download(&self, sides: Sides) -> Option<LastCopy> {
        let last = self
            .last(sides)
            .filter(|it| it.device == Some(sides.device));
        last.filter(|last| sides.hash_on_host() == Some(last.hash))
    }

    /// Gives `kept` back if the upload has only repeated it.
    pub fn after_upload(
        &self,
        gpu: &Gpu,
        (sides, call): (Sides, &Arc<Call>),
        kept: Option<LastCopy>,
    ) -> Option<LastCopy> {
        let hash = sides.hash_on_device(gpu);
        let repeated = kept.filter(|it| Some(it.hash) == hash);
        self.note(sides, call, hash, repeated.iter().any(|it| it.is_result));
        repeated
    }

    /// Gives `kept` back if the download has only repeated it.
    pub fn after_download(
        &self,
        (sides, call): (Sides, &Arc<Call>),
        kept: Option<LastCopy>,
    ) -> Option<LastCopy> {
        let hash = sides.hash_on_host();
        let repeated = kept.filter(|it| Some(it.hash) == hash);
        self.note(sides, call, hash, repeated.iter().all(|it| it.is_result));
        repeated
    }

    /// The block is still allocated, and no kernel uses it.
    pub fn before_free(&self, gpu: &Gpu, block: Range<usize>) {
        let [start, end] = [block.start, block.end].map(|address| Sides {
            device: DeviceAddress(address),
            host: 0,
            size: 0,
        });
        let inside = Vec::from_iter(self.0.lock().resident.range(start..end).copied());
        for sides in inside {
            let (hash, mut state) = (sides.hash_on_device(gpu), self.0.lock());
            let key = (sides.host, sides.size);
            if state.resident.remove(&sides)
                && let Some(mut last) = state.last.remove(&key)
                && Some(last.hash) == hash
            {
                last.device = None;
                state.last.insert(key, last);
            }
        }
    }
}
