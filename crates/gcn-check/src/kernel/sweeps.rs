//! A thread's latest loads of whole vectors, which show a loop-carried dependence.
//!
//! If a loop goes up an array and each trip stores a little above what it has loaded, a later
//! iteration has read too early. One such trip alone may be a valid shift within a small array.

use gcn_interp::{Addresses, Effect, VectorAccess, WAVE_SIZE};

use crate::shadow::Cell;

/// The most loads of one trip that are kept.
const LOADS: usize = 8;

#[derive(Clone, Copy)]
pub struct Dependence {
    pub load: Cell,
    /// The lane that has read what the first one now writes.
    pub lane: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Sweep {
    cell: Cell,
    start: u64,
    size: u8,
}

#[derive(Default)]
pub struct Sweeps {
    /// Each instruction has one place, so a load replaces that of the trip before.
    loads: [Sweep; LOADS],
    /// The load and the store that would repeat the last such pair, one vector on.
    expected: [Sweep; 2],
}

impl Sweeps {
    #[inline]
    pub fn note(&mut self, cell: Cell, access: &VectorAccess<'_>) -> Option<Dependence> {
        let (Addresses::Array(start), u64::MAX) = (access.addresses, access.lanes) else {
            return None;
        };
        let size = access.size;
        let own = Sweep { cell, start, size };
        if access.effect == Effect::Load {
            self.loads[usize::from(cell.site()) % LOADS] = own;
            return None;
        }
        let span = WAVE_SIZE as u64 * u64::from(size);
        let load = *self.loads.iter().find(|it| {
            (1..span).contains(&start.wrapping_sub(it.start))
                && (it.size, it.cell.epoch()) == (size, cell.epoch())
        })?;
        let next = |it: Sweep| Sweep {
            start: it.start + span,
            ..it
        };
        let expected = std::mem::replace(&mut self.expected, [load, own].map(next));
        (expected == [load, own]).then(|| Dependence {
            load: load.cell,
            lane: ((start - load.start) / u64::from(size)) as usize,
        })
    }
}
