//! The `amd_queue_t`, through which ROCr and the command processor talk about an AQL queue.

use gcn_interp::{Family, Scratch};

use super::bytes::u32_at;
use super::signal::Signal;
use crate::memory::{Bus, PageFault};

const READ_INDEX: u64 = 128;
const TMPRING_SIZE: u64 = 140;
const SCRATCH_DESCRIPTOR: u64 = 144;
const SCRATCH_BASE: u64 = 160;
const SCRATCH_PER_LANE: u64 = 176;
const PROPERTIES: u64 = 180;
const INACTIVE_SIGNAL: u64 = 192;

const PROPERTY_PROFILING: u32 = 1 << 3;
const PROPERTY_SCRATCH_ONCE: u32 = 1 << 4;

/// The scratch memory that ROCr has given to a queue.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScratchGrant {
    pub memory: Scratch,
    /// How many waves it has room for.
    pub slots: u32,
    /// What each lane of a wave of 64 gets.
    pub bytes_per_lane: u32,
}

/// The address of an `amd_queue_t`.
#[derive(Clone, Copy)]
pub struct ControlBlock(u64);

impl ControlBlock {
    /// The driver is told only where the read index lies.
    pub fn around(read_pointer: u64) -> Self {
        Self(read_pointer - READ_INDEX)
    }

    pub fn address(self) -> u64 {
        self.0
    }

    pub fn set_read_index(self, bus: Bus<'_>, index: u64) -> Result<(), PageFault> {
        bus.write(self.0 + READ_INDEX, &index.to_le_bytes())
    }

    pub fn is_profiling(self, bus: Bus<'_>) -> Result<bool, PageFault> {
        Ok(bus.read_u32(self.0 + PROPERTIES)? & PROPERTY_PROFILING != 0)
    }

    /// Whether the scratch must go back to ROCr after one dispatch.
    pub fn is_scratch_single_use(self, bus: Bus<'_>) -> Result<bool, PageFault> {
        Ok(bus.read_u32(self.0 + PROPERTIES)? & PROPERTY_SCRATCH_ONCE != 0)
    }

    /// The signal that calls ROCr's attention to the queue.
    pub fn inactive_signal(self, bus: Bus<'_>) -> Result<Signal, PageFault> {
        Signal::new(bus.read_u64(self.0 + INACTIVE_SIGNAL)?).ok_or(PageFault::not_present(0))
    }

    pub fn scratch(self, bus: Bus<'_>, family: Family) -> Result<ScratchGrant, PageFault> {
        let tmpring = bus.read_u32(self.0 + TMPRING_SIZE)?;
        let descriptor = bus.read::<16>(self.0 + SCRATCH_DESCRIPTOR)?;
        Ok(ScratchGrant {
            memory: Scratch {
                descriptor: [0, 4, 8, 12].map(|at| u32_at(&descriptor, at)),
                base: bus.read_u64(self.0 + SCRATCH_BASE)?,
                slot_size: match family {
                    Family::Gfx9 | Family::Gfx10 => (tmpring >> 12 & 0x1fff) * 1024,
                    Family::Gfx11 => (tmpring >> 12 & 0x7fff) * 256,
                },
            },
            slots: tmpring & 0xfff,
            bytes_per_lane: bus.read_u32(self.0 + SCRATCH_PER_LANE)?,
        })
    }
}
