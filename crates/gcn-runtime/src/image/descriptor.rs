//! The 64-byte kernel descriptor, as LLVM's AMDGPU user guide defines it.

use crate::isa::Generation;

pub const SIZE: usize = 64;

const LDS_BYTES: usize = 0;
const PRIVATE_BYTES: usize = 4;
const ENTRY_OFFSET: usize = 16;
const RESOURCES_1: usize = 48;
const RESOURCES_2: usize = 52;
const PROPERTIES: usize = 56;

#[derive(Clone, Copy, Debug)]
pub struct Descriptor([u8; SIZE]);

impl Descriptor {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        bytes.first_chunk().copied().map(Self)
    }

    /// For code of ours: four vector registers, the arguments in `s[0:1]` and the group in `s2`.
    pub fn minimal(generation: Generation) -> Self {
        const UP_TO_32_SCALAR_REGISTERS: u32 = 2 << 6;
        const MEMORY_ORDERED: u32 = 1 << 30;
        const TWO_USER_SGPRS_GROUP_X: u32 = 0x84;
        const ARGUMENT_POINTER: u32 = 8;
        let resources = match generation {
            Generation::Gfx9 => UP_TO_32_SCALAR_REGISTERS,
            Generation::Gfx10 | Generation::Gfx11 => MEMORY_ORDERED,
        };
        Self([0; SIZE])
            .with_word(RESOURCES_1, resources)
            .with_word(RESOURCES_2, TWO_USER_SGPRS_GROUP_X)
            .with_word(PROPERTIES, ARGUMENT_POINTER)
    }

    pub fn without_scratch(self) -> Self {
        self.with_word(PRIVATE_BYTES, 0)
            .with_word(RESOURCES_2, self.word(RESOURCES_2) & !1)
    }

    fn with_word(mut self, offset: usize, value: u32) -> Self {
        self.0[offset..][..4].copy_from_slice(&value.to_le_bytes());
        self
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|i| self.0[offset + i])
    }

    fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.field(offset))
    }

    pub fn lds_bytes(&self) -> u32 {
        self.word(LDS_BYTES)
    }

    /// Nonzero only in GCC 12's code, which keeps its stack in the private segment.
    pub fn private_bytes_per_lane(&self) -> u32 {
        self.word(PRIVATE_BYTES)
    }

    pub fn vector_register_granules(&self) -> u32 {
        (self.word(RESOURCES_1) & 0x3f) + 1
    }

    /// Before RDNA. They are counted in eights, and handed out in sixteens.
    pub fn scalar_registers(&self) -> u32 {
        let granules = (self.word(RESOURCES_1) >> 6 & 0xf) + 1;
        (granules * 8).next_multiple_of(16)
    }

    /// RDNA's WGP mode, in which a work-group spreads over two compute units. GCC does not use it.
    pub fn spans_pair_of_units(&self) -> bool {
        self.word(RESOURCES_1) & 1 << 29 != 0
    }

    /// The address of the first instruction, if the descriptor is at `address`.
    pub fn entry(&self, address: usize) -> usize {
        address.wrapping_add(usize::from_le_bytes(self.field(ENTRY_OFFSET)))
    }

    /// A copy whose code starts `distance` bytes after the descriptor.
    pub fn with_entry_after(mut self, distance: usize) -> [u8; SIZE] {
        self.0[ENTRY_OFFSET..][..8].copy_from_slice(&distance.to_le_bytes());
        self.0
    }

    /// Whether a wave starts with the registers that GCC 12 asks for by default: the scratch
    /// descriptor in s0 to s3, then the packet, queue and argument pointers, the team in s10, the
    /// scratch offset in s11, and the thread in v2.
    pub fn has_gcc_12_entry_registers(&self) -> bool {
        const SCRATCH_TEN_USER_SGPRS_GROUP_X_THREE_IDS: u32 = 0x1095;
        const FOUR_POINTERS: u32 = 0xf;
        self.word(RESOURCES_2) & 0x1fff == SCRATCH_TEN_USER_SGPRS_GROUP_X_THREE_IDS
            && self.word(PROPERTIES) & 0xffff == FOUR_POINTERS
    }
}
