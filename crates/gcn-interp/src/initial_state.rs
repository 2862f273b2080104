//! The registers that a wave starts with.

use crate::integer::{bit, field, halves, ones};
use crate::registers::{
    EXEC, FIRST_VGPR, FLAT_SCRATCH, MODE, PRIVATE_BASE, PRIVATE_LIMIT, SHARED_BASE, SHARED_LIMIT,
};
use crate::{Dispatch, DispatchError, WAVE_SIZE, WaveSize};

/// What decides them: one work-group's place in its dispatch.
pub struct InitialState<'a> {
    dispatch: &'a Dispatch,
    id: [u32; 3],
    /// Smaller than the dispatch's at the edge of the grid.
    size: [u32; 3],
    first_scratch_slot: u32,
}

impl<'a> InitialState<'a> {
    pub fn new(
        dispatch: &'a Dispatch,
        id: [u32; 3],
        first_scratch_slot: u32,
    ) -> Result<Self, DispatchError> {
        if id
            .iter()
            .zip(dispatch.group_counts())
            .any(|(&id, count)| id >= count)
        {
            return Err(DispatchError::GroupId(id));
        }
        let size = std::array::from_fn(|axis| {
            let whole = u32::from(dispatch.workgroup_size[axis]);
            whole.min(dispatch.grid_size[axis] - id[axis] * whole)
        });
        Ok(Self {
            dispatch,
            id,
            size,
            first_scratch_slot,
        })
    }

    fn items(&self) -> usize {
        self.size.iter().product::<u32>() as usize
    }

    pub fn waves(&self) -> usize {
        self.items().div_ceil(self.wave_lanes())
    }

    fn wave_lanes(&self) -> usize {
        self.dispatch.wave_size().lanes()
    }

    /// Fills in registers that are all zero.
    pub fn initialise(&self, wave: usize, registers: &mut [u32]) {
        let dispatch = self.dispatch;
        let lanes = (self.items() - wave * self.wave_lanes()).min(self.wave_lanes());
        let rsrc1 = dispatch.descriptor.rsrc1;
        // Rounding and denormals, then DX10 clamping and IEEE mode.
        registers[MODE] = field(rsrc1, 12, 8) | field(rsrc1, 21, 1) << 8 | field(rsrc1, 23, 1) << 9;
        let scratch_offset = (u64::from(self.first_scratch_slot) + wave as u64)
            .wrapping_mul(dispatch.scratch.slot_size.into());
        let mut set_pair =
            |index: usize, value: u64| registers[index..index + 2].copy_from_slice(&halves(value));
        set_pair(EXEC, ones(lanes as u32));
        set_pair(SHARED_BASE, dispatch.shared_aperture);
        set_pair(SHARED_LIMIT, dispatch.shared_aperture | ones(32));
        set_pair(PRIVATE_BASE, dispatch.private_aperture);
        set_pair(PRIVATE_LIMIT, dispatch.private_aperture | ones(32));
        if self.has_architected_scratch() {
            set_pair(
                FLAT_SCRATCH,
                dispatch.scratch.base.wrapping_add(scratch_offset),
            );
        }
        let (user, system) =
            registers.split_at_mut(field(dispatch.descriptor.rsrc2, 1, 5) as usize);
        self.set_user_sgprs(user);
        self.set_system_sgprs(wave, scratch_offset as u32, system);
        self.set_item_ids(wave, lanes, &mut registers[FIRST_VGPR..]);
    }

    fn has_architected_scratch(&self) -> bool {
        self.dispatch.arch.features().architected_scratch
    }

    /// On RDNA, the runtime leaves it to the hardware to say how many lanes are interleaved.
    fn scratch_descriptor(&self) -> [u32; 4] {
        let mut descriptor = self.dispatch.scratch.descriptor;
        if self.dispatch.arch.features().is_rdna() {
            let index_stride = match self.dispatch.wave_size() {
                WaveSize::Wave32 => 2,
                WaveSize::Wave64 => 3,
            };
            descriptor[3] = descriptor[3] & !(3 << 21) | index_stride << 21;
        }
        descriptor
    }

    fn set_user_sgprs(&self, registers: &mut [u32]) {
        let dispatch = self.dispatch;
        // In the order of their bits in the descriptor.
        let values: [&[u32]; 7] = [
            &self.scratch_descriptor(),
            &halves(dispatch.packet_address),
            &halves(dispatch.queue_address),
            &halves(dispatch.kernarg_address),
            &halves(dispatch.dispatch_id),
            &halves(dispatch.scratch.base),
            &[dispatch.private_segment_size.wrapping_add(3) & !3],
        ];
        let wanted = (0..)
            .zip(values)
            .filter(|&(index, _)| bit(dispatch.descriptor.properties.into(), index));
        for (register, &word) in registers
            .iter_mut()
            .zip(wanted.flat_map(|(_, words)| words))
        {
            *register = word;
        }
    }

    fn set_system_sgprs(&self, wave: usize, scratch_offset: u32, registers: &mut [u32]) {
        let rsrc2 = self.dispatch.descriptor.rsrc2;
        let group_info = u32::from(wave == 0) << 31 | self.waves() as u32;
        let values = [
            (bit(rsrc2, 7), self.id[0]),
            (bit(rsrc2, 8), self.id[1]),
            (bit(rsrc2, 9), self.id[2]),
            (bit(rsrc2, 10), group_info),
            (
                bit(rsrc2, 0) && !self.has_architected_scratch(),
                scratch_offset,
            ),
        ];
        for (register, (_, word)) in registers
            .iter_mut()
            .zip(values.into_iter().filter(|&(wanted, _)| wanted))
        {
            *register = word;
        }
    }

    fn set_item_ids(&self, wave: usize, lanes: usize, vgprs: &mut [u32]) {
        let axes = (field(self.dispatch.descriptor.rsrc2, 11, 2) as usize + 1).min(3);
        let is_packed = self.dispatch.arch.features().packed_item_ids;
        let [width, height, _] = self.size;
        let first = (wave * self.wave_lanes()) as u32;
        let mut id = [
            first % width,
            first / width % height,
            first / width / height,
        ];
        for lane in 0..lanes {
            for (axis, &value) in id.iter().enumerate().take(axes) {
                if is_packed {
                    vgprs[lane] |= value << (10 * axis);
                } else {
                    vgprs[axis * WAVE_SIZE + lane] = value;
                }
            }
            id = match id {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
    }
}
