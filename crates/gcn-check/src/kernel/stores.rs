//! Each team's latest store, which it may have announced and not yet made.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU64, fence};

use gcn_interp::VectorAccess;

/// Teams that run at once seldom share a slot.
const SLOTS: usize = 64;

/// Each has a cache line to itself, since it is written on every store.
#[derive(Default)]
#[repr(align(64))]
struct Slot(AtomicU64);

pub struct LatestStores(Box<[Slot]>);

/// Of the first lane's address and value.
#[inline]
fn fingerprint(store: &VectorAccess<'_>) -> u64 {
    let lane = store.lanes.trailing_zeros() as usize;
    let significant = u32::MAX >> (32 - 8 * store.size.min(4));
    let words = store.data.iter().map(|row| row[lane] & significant);
    words.fold(store.address(lane), |all, word| {
        all.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ u64::from(word)
    })
}

impl LatestStores {
    pub fn new() -> Self {
        Self((0..SLOTS).map(|_| Slot::default()).collect())
    }

    /// To be called before the store is entered in the shadow.
    #[inline]
    pub fn note(&self, team: u32, store: &VectorAccess<'_>) {
        self.0[team as usize % SLOTS]
            .0
            .store(fingerprint(store), Release);
        fence(Release);
    }

    /// If `store` is not like the team's latest, any like it that the shadow showed has been made.
    pub fn is_latest(&self, team: u32, store: &VectorAccess<'_>) -> bool {
        fence(Acquire);
        self.0[team as usize % SLOTS].0.load(Acquire) == fingerprint(store)
    }
}
