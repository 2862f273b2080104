//! A running kernel: which of its work-groups are resident, and which are yet to come.

use std::sync::Arc;

use gcn_interp::{Dispatch, WaveSize};
use rangemap::RangeSet;

use super::failure::{Failure, QueueError};
use super::observers::Observers;

/// RDNA hands out vector registers in blocks, of which every register file has this many.
const RDNA_BLOCKS: u32 = 64;

/// A work-group's place in its grid and in the queue's scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupSlot {
    pub id: [u32; 3],
    pub first_scratch_slot: u32,
}

/// The scratch slots of a queue that resident waves occupy.
pub type TakenSlots = RangeSet<u32>;

pub struct Kernel {
    pub dispatch: Arc<Dispatch>,
    pub observers: Observers,
    /// The size of the queue's scratch in waves, if the kernel uses scratch.
    scratch_slots: Option<u32>,
    next_group: Option<[u32; 3]>,
    resident: u32,
    max_resident: u32,
}

impl Kernel {
    /// Up to `max_waves` of its waves will be resident at a time.
    pub fn new(dispatch: Dispatch, scratch_slots: u32, max_waves: u32) -> Self {
        Self {
            scratch_slots: (dispatch.private_segment_size != 0).then_some(scratch_slots),
            next_group: (!dispatch.grid_size.contains(&0)).then_some([0; 3]),
            observers: Observers::default(),
            resident: 0,
            max_resident: (max_waves / dispatch.waves_per_group()).max(1),
            dispatch: Arc::new(dispatch),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.next_group.is_none() && self.resident == 0
    }

    /// Makes the next work-group resident, if there is one and it fits.
    pub fn admit(&mut self, taken: &mut TakenSlots) -> Option<GroupSlot> {
        let id = (self.next_group).filter(|_| self.resident < self.max_resident)?;
        let mut first_scratch_slot = 0;
        if let Some(slots) = self.scratch_slots {
            let waves = self.dispatch.waves_per_group();
            let gap = (taken.gaps(&(0..slots))).find(|gap| gap.end - gap.start >= waves)?;
            taken.insert(gap.start..gap.start + waves);
            first_scratch_slot = gap.start;
        }
        self.resident += 1;
        self.next_group = successor(id, self.dispatch.group_counts());
        Some(GroupSlot {
            id,
            first_scratch_slot,
        })
    }

    /// Frees what a finished work-group had.
    pub fn release(&mut self, group_slot: GroupSlot, taken: &mut TakenSlots) {
        self.resident -= 1;
        if self.scratch_slots.is_some() {
            let first = group_slot.first_scratch_slot;
            taken.remove(first..first + self.dispatch.waves_per_group());
        }
    }
}

/// Checks that one compute unit has the vector registers for a whole work-group.
pub fn check_registers(dispatch: &Dispatch) -> Result<(), Failure> {
    /// In `COMPUTE_PGM_RSRC1`: a work-group may spread over a pair of RDNA's compute units.
    const WGP_MODE: u32 = 1 << 29;
    let features = dispatch.arch.features();
    let simds = match features.is_rdna() && dispatch.descriptor.rsrc1 & WGP_MODE == 0 {
        true => 2,
        false => 4,
    };
    let per_wave = dispatch.descriptor.vgprs(dispatch.arch);
    let (waves, room) = (dispatch.waves_per_group(), waves_per_simd(dispatch) * simds);
    if waves > room {
        return Err(QueueError::Registers.because(format_args!(
            "a work-group has {waves} waves, but only {room} with {per_wave} VGPRs each fit"
        )));
    }
    Ok(())
}

/// How many of a kernel's waves one SIMD has the vector registers for.
pub fn waves_per_simd(dispatch: &Dispatch) -> u32 {
    let per_simd = dispatch.arch.features().vgprs_per_simd;
    let registers = match dispatch.wave_size() {
        WaveSize::Wave32 => 2 * per_simd,
        WaveSize::Wave64 => per_simd,
    };
    let asked = dispatch.descriptor.vgprs(dispatch.arch);
    match dispatch.arch.features().is_rdna() {
        true => RDNA_BLOCKS / asked.div_ceil(registers / RDNA_BLOCKS),
        false => registers / asked,
    }
}

/// The group after `id`, with x running fastest.
fn successor(mut id: [u32; 3], counts: [u32; 3]) -> Option<[u32; 3]> {
    let axis = (0..3).find(|&axis| id[axis] + 1 < counts[axis])?;
    id[..axis].fill(0);
    id[axis] += 1;
    Some(id)
}

#[cfg(test)]
mod tests {
    use gcn_interp::Arch;

    use super::*;
    use crate::device::tests::dispatch;

    #[test]
    fn every_group_runs_once_within_the_residency_limit() {
        let mut taken = TakenSlots::new();
        let mut kernel = Kernel::new(dispatch(2, [2, 3, 2], 0), 0, 10);
        let mut ids = Vec::new();
        while !kernel.is_finished() {
            let group_slots: Vec<_> = std::iter::from_fn(|| kernel.admit(&mut taken)).collect();
            assert_eq!(group_slots.len(), 5.min(12 - ids.len()));
            for group_slot in group_slots {
                ids.push(group_slot.id[0] + 2 * group_slot.id[1] + 6 * group_slot.id[2]);
                kernel.release(group_slot, &mut taken);
            }
        }
        assert_eq!(ids, Vec::from_iter(0..12));
        assert!(Kernel::new(dispatch(1, [4, 0, 1], 0), 0, 10).is_finished());
    }

    #[test]
    fn the_register_file_limits_a_work_group() {
        let limits = [
            (Arch::Gfx906, 64 / 4, 16),
            (Arch::Gfx906, 108 / 4, 8),
            (Arch::Gfx90a, 136 / 8, 12),
            (Arch::Gfx1030, 128 / 4, 8),
            (Arch::Gfx1100, 120 / 4, 12),
            (Arch::Gfx1100, 124 / 4, 10),
            (Arch::Gfx1102, 128 / 4, 8),
        ];
        for (arch, granules, room) in limits {
            for waves in [room, room + 1] {
                let mut dispatch = dispatch(waves, [1, 1, 1], 0);
                (dispatch.arch, dispatch.descriptor.rsrc1) = (arch, granules - 1);
                assert_eq!(check_registers(&dispatch).is_ok(), waves == room);
            }
        }
    }

    #[test]
    fn kernels_of_one_queue_never_share_a_scratch_slot() {
        let mut taken = TakenSlots::new();
        let mut small = Kernel::new(dispatch(3, [1, 1, 1], 16), 8, 100);
        let mut large = Kernel::new(dispatch(4, [3, 1, 1], 16), 8, 100);
        let first = small.admit(&mut taken).unwrap();
        let second = large.admit(&mut taken).unwrap();
        assert_eq!(
            (first.first_scratch_slot, second.first_scratch_slot),
            (0, 3)
        );
        small.release(first, &mut taken);
        assert_eq!(large.admit(&mut taken), None, "no four slots in a row");
        large.release(second, &mut taken);
        assert_eq!(large.admit(&mut taken).unwrap().first_scratch_slot, 0);
    }
}
