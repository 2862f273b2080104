//! One kernel launch.

use crate::integer::field;
use crate::{Arch, KernelDescriptor, WaveSize};

const MAX_GROUP_ITEMS: u64 = 1024;
const MAX_LDS_BYTES: u32 = 64 * 1024;

/// What the command processor knows about a launch: the AQL packet and its queue.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// The GPU that runs it.
    pub arch: Arch,
    /// The address of the descriptor, from the packet.
    pub kernel_object: u64,
    /// The descriptor found there.
    pub descriptor: KernelDescriptor,
    /// Work-items per group in x, y and z. Unused dimensions are 1.
    pub workgroup_size: [u16; 3],
    /// Work-items in the grid in x, y and z. Unused dimensions are 1.
    pub grid_size: [u32; 3],
    /// Bytes of scratch per work-item, from the packet.
    pub private_segment_size: u32,
    /// Bytes of LDS per group, from the packet.
    pub group_segment_size: u32,
    /// The address of the kernel's arguments.
    pub kernarg_address: u64,
    /// The address of the packet in the ring.
    pub packet_address: u64,
    /// The address of the `amd_queue_t`.
    pub queue_address: u64,
    /// The packet's index in its queue.
    pub dispatch_id: u64,
    /// The queue's scratch memory.
    pub scratch: Scratch,
    /// Where the 4 GiB of flat addresses that mean LDS start; a nonzero multiple of 4 GiB.
    pub shared_aperture: u64,
    /// Where the 4 GiB of flat addresses that mean scratch start; a nonzero multiple of 4 GiB.
    pub private_aperture: u64,
    /// Whether to follow GCC's stack pointer, for
    /// [`WorkGroup::stack_depths`](crate::WorkGroup::stack_depths).
    pub measures_stack: bool,
    /// Whether to call [`Memory::announce`](crate::Memory::announce), which is slow.
    pub announces_accesses: bool,
    /// Whether to count for [`CodeCache::take_counts`](crate::CodeCache::take_counts), which is slow.
    pub counts_instructions: bool,
    /// Whether to tell the inspector of [`WorkGroup::inspect`](crate::WorkGroup::inspect).
    pub is_inspected: bool,
}

/// A queue's scratch memory. All zeros if it has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scratch {
    /// The buffer descriptor in the `amd_queue_t`, which kernels receive unchanged.
    pub descriptor: [u32; 4],
    /// The address of the first wave slot: the base for flat scratch.
    pub base: u64,
    /// The distance in bytes from one wave slot to the next.
    pub slot_size: u32,
}

/// A launch that hardware would refuse.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DispatchError {
    /// A work-group is empty or too large.
    #[error("a work-group of {0:?} does not have 1 to {MAX_GROUP_ITEMS} work-items")]
    WorkGroupSize([u16; 3]),
    /// A work-group needs more LDS than there is.
    #[error("the kernel needs {0} bytes of LDS, but a work-group can have {MAX_LDS_BYTES}")]
    GroupSegmentSize(u32),
    /// The kernel descriptor asks for something impossible or unsupported.
    #[error("the kernel descriptor {0}")]
    Descriptor(&'static str),
    /// The group's id is not below [`Dispatch::group_counts`].
    #[error("work-group {0:?} is outside the grid")]
    GroupId([u32; 3]),
}

impl Dispatch {
    /// Checks the sizes and the descriptor. [`WorkGroup::new`](crate::WorkGroup::new) does too.
    pub fn validate(&self) -> Result<(), DispatchError> {
        check_group(self.workgroup_size, self.group_segment_size)?;
        if field(self.descriptor.rsrc1, 12, 4) != 0 {
            return Err(DispatchError::Descriptor(
                "asks for a rounding mode other than to nearest",
            ));
        }
        if self.descriptor.entry_offset % 4 != 0 || !self.kernel_object.is_multiple_of(4) {
            return Err(DispatchError::Descriptor("gives a misaligned entry point"));
        }
        Ok(())
    }

    /// The number of work-groups in x, y and z, counting partial ones at the grid's edge.
    pub fn group_counts(&self) -> [u32; 3] {
        std::array::from_fn(|axis| {
            self.grid_size[axis].div_ceil(self.workgroup_size[axis].max(1).into())
        })
    }

    /// The waves in a whole work-group, and so the scratch slots that it takes.
    pub fn waves_per_group(&self) -> u32 {
        let lanes = self.wave_size().lanes() as u64;
        u32::try_from(items_in_group(self.workgroup_size).div_ceil(lanes)).unwrap_or(u32::MAX)
    }

    /// The lanes in each wave.
    pub fn wave_size(&self) -> WaveSize {
        self.descriptor.wave_size(self.arch)
    }
}

/// Checks a work-group's size and its bytes of LDS, whose limits are the same on every GPU.
pub fn check_group(size: [u16; 3], lds: u32) -> Result<(), DispatchError> {
    if !(1..=MAX_GROUP_ITEMS).contains(&items_in_group(size)) {
        return Err(DispatchError::WorkGroupSize(size));
    }
    if lds > MAX_LDS_BYTES {
        return Err(DispatchError::GroupSegmentSize(lds));
    }
    Ok(())
}

fn items_in_group(size: [u16; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}
