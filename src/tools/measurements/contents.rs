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

use crate::mapping::{Action, Call, Object};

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
    /// Its place in the call's list.
    pub clause: Option<usize>,
    hash: Hash,
    /// `None` once it has been freed.
    device: Option<DeviceAddress>,
    /// It is no longer mapped, though its block may live on.
    is_released: bool,
    /// The side that a new copy writes to has kept these bytes, if need be until it was freed.
    is_kept: bool,
}

impl LastCopy {
    pub fn is_mapped(&self) -> bool {
        self.device.is_some()
    }
}

/// What a copy has done, beside the last one of its bytes.
pub enum Effect {
    New,
    /// Its target had these bytes.
    Repeated(LastCopy),
    /// It has moved the same bytes again, and so undone a change to its target.
    Restored(LastCopy),
}

impl Effect {
    fn of(last: Option<LastCopy>, hash: Option<Hash>) -> Self {
        match last.filter(|it| Some(it.hash) == hash) {
            Some(last) if last.is_kept => Self::Repeated(last),
            Some(last) => Self::Restored(last),
            None => Self::New,
        }
    }

    fn was_result(&self) -> Option<bool> {
        match self {
            Self::Repeated(last) => Some(last.is_result),
            _ => None,
        }
    }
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
    pub fn of(object: &Object) -> Self {
        let (device, clause) = (object.device, object.clause());
        Self {
            device,
            host: clause.host,
            size: clause.size,
        }
    }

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
                clause: call.clause_of(sides.host, sides.size),
                call,
                is_result,
                hash,
                device,
                is_released: false,
                is_kept: true,
            };
            state.last.insert(key, copy);
            state.resident.insert(sides);
        }
    }

    /// Gives the last copy that this one could repeat.
    pub fn before_upload(&self, gpu: &Gpu, sides: Sides, call: &Call) -> Option<LastCopy> {
        let mut last = self.last(sides)?;
        if last.device == Some(sides.device) {
            last.is_kept = sides.hash_on_device(gpu) == Some(last.hash);
            return Some(last);
        }
        if let Some(device) = last.device.take_if(|_| last.is_released) {
            last.is_kept = Sides { device, ..sides }.hash_on_device(gpu) == Some(last.hash);
        }
        // An explicit copy into other device memory is all that fills that.
        let maps = !matches!(call.action, Action::gcn_ext_update | Action::gcn_ext_raw);
        (maps && !last.is_mapped()).then_some(last)
    }

    /// Gives the last copy that this one could repeat.
    pub fn before_download(&self, sides: Sides) -> Option<LastCopy> {
        let mut last = (self.last(sides)).filter(|it| it.device == Some(sides.device))?;
        last.is_kept = sides.hash_on_host() == Some(last.hash);
        Some(last)
    }

    pub fn after_upload(
        &self,
        gpu: &Gpu,
        (sides, call): (Sides, &Arc<Call>),
        last: Option<LastCopy>,
    ) -> Effect {
        let hash = sides.hash_on_device(gpu);
        let effect = Effect::of(last, hash);
        self.note(sides, call, hash, effect.was_result().unwrap_or(false));
        effect
    }

    pub fn after_download(
        &self,
        (sides, call): (Sides, &Arc<Call>),
        last: Option<LastCopy>,
    ) -> Effect {
        let hash = sides.hash_on_host();
        let effect = Effect::of(last, hash);
        self.note(sides, call, hash, effect.was_result().unwrap_or(true));
        effect
    }

    /// Another library may come to have other variables at the same addresses.
    pub fn forget(&self) {
        *self.0.lock() = State::default();
    }

    /// libgomp never frees the block of a construct that maps several members of a structure.
    pub fn release(&self, sides: Sides) {
        let mut state = self.0.lock();
        if let Some(last) = state.last.get_mut(&(sides.host, sides.size)) {
            last.is_released |= last.device == Some(sides.device);
        }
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
                && let Some(last) = state.last.get_mut(&key)
            {
                (last.device, last.is_kept) = (None, Some(last.hash) == hash);
            }
        }
    }
}
