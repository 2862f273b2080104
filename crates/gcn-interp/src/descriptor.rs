//! The 64 bytes that a dispatch packet's kernel object points at.

use crate::integer::bit;
use crate::{Arch, WaveSize};

/// A kernel descriptor. The older `amd_kernel_code_t` of ROCr's own kernels parses as one too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelDescriptor {
    /// Distance in bytes from the descriptor to the first instruction.
    pub entry_offset: i64,
    /// `COMPUTE_PGM_RSRC1`: register counts and floating-point modes.
    pub rsrc1: u32,
    /// `COMPUTE_PGM_RSRC2`: the system registers to initialise.
    pub rsrc2: u32,
    /// `COMPUTE_PGM_RSRC3`: where the accumulation registers start, from gfx90a on.
    pub rsrc3: u32,
    /// The user SGPRs to initialise, one bit each, and the size of a wave.
    pub properties: u16,
}

impl KernelDescriptor {
    /// Its size in memory, in bytes.
    pub const SIZE: usize = 64;

    /// Reads a descriptor. Any bytes will do; [`Dispatch::validate`](crate::Dispatch::validate)
    /// checks the values.
    pub fn parse(bytes: &[u8; Self::SIZE]) -> Self {
        fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
            std::array::from_fn(|index| bytes[offset + index])
        }
        Self {
            entry_offset: i64::from_le_bytes(field(bytes, 16)),
            rsrc3: u32::from_le_bytes(field(bytes, 44)),
            rsrc1: u32::from_le_bytes(field(bytes, 48)),
            rsrc2: u32::from_le_bytes(field(bytes, 52)),
            properties: u16::from_le_bytes(field(bytes, 56)),
        }
    }

    /// The address of the first instruction, if the descriptor lies at `address`.
    pub fn entry(&self, address: u64) -> u64 {
        address.wrapping_add_signed(self.entry_offset)
    }

    /// The lanes in each wave on `arch`.
    pub fn wave_size(&self, arch: Arch) -> WaveSize {
        match arch.features().is_rdna() && bit(self.properties.into(), 10) {
            true => WaveSize::Wave32,
            false => WaveSize::Wave64,
        }
    }

    /// The vector registers that each wave is given on `arch`.
    pub fn vgprs(&self, arch: Arch) -> u32 {
        let granule = match arch.features().cdna2 || self.wave_size(arch) == WaveSize::Wave32 {
            true => 8,
            false => 4,
        };
        ((self.rsrc1 & 63) + 1) * granule
    }
}
