//! Host addresses in the hands of queued kernels.
//!
//! Under XNACK a kernel can store through such a pointer. A variable that changes after a later
//! construct was queued may then be the kernel's doing, and not the host's.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use gcn_runtime::DeviceAddress;
use parking_lot::Mutex;

use super::words::{WORD, words_in};
use crate::device::Device;
use crate::memory::{self, HostBytes};
use crate::region::RegionLaunch;

/// Updates can follow an allocation without end, and only a construct's own uploads matter.
const MOST_UPLOADS: usize = 1024;

/// Each pointer, with the number of unfinished launches that have it.
static HELD: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

pub fn any_is_held() -> bool {
    !HELD.lock().is_empty()
}

pub fn any_points_into(range: Range<usize>) -> bool {
    HELD.lock().range(range).next().is_some()
}

/// The small uploads into one construct's block.
#[derive(Default)]
pub struct UploadedWords(VecDeque<(DeviceAddress, Vec<usize>)>);

impl UploadedWords {
    pub fn note(&mut self, to: DeviceAddress, from: HostBytes) {
        let Some(bytes) = from.read() else { return };
        if self.0.len() == MOST_UPLOADS {
            self.0.pop_front();
        }
        self.0.push_back((to, words_in(&bytes).collect()));
    }

    /// Scalars and the entries of `table`. A structure or an array descriptor is left out, since
    /// it arrives with the host's pointers in it even when libgomp goes on to replace them.
    fn arguments(&self, table: Range<usize>) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(move |(to, words)| {
            let (table, placed) = (table.clone(), (to.0..).step_by(WORD).zip(words));
            placed
                .filter(move |(address, _)| words.len() == 1 || table.contains(address))
                .map(|(_, &word)| word)
        })
    }
}

/// The pointers of one launch, which count as held until this is dropped.
#[derive(Default)]
pub struct RawPointers(Vec<usize>);

impl RawPointers {
    /// `table` is where the launch has the addresses of its variables.
    pub fn of(
        device: &Device,
        launch: &RegionLaunch,
        table: Range<usize>,
        uploaded: &UploadedWords,
    ) -> Self {
        let words = uploaded.arguments(table);
        let words = words.chain(launch.table_on_host().iter().copied());
        let pointers = Vec::from_iter(words.filter(|&word| memory::is_ordinary(device, word)));
        let mut held = HELD.lock();
        for &pointer in &pointers {
            *held.entry(pointer).or_default() += 1;
        }
        Self(pointers)
    }
}

impl Drop for RawPointers {
    fn drop(&mut self) {
        for pointer in &self.0 {
            let mut held = HELD.lock();
            match held.get_mut(pointer) {
                Some(1) | None => _ = held.remove(pointer),
                Some(launches) => *launches -= 1,
            }
        }
    }
}
