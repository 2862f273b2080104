//! What a kernel takes of a compute unit, and so how many of its waves fit on one.

use super::Descriptor;
use crate::Isa;
use crate::isa::{ALL_LDS, Generation, MOST_THREADS, RegisterFile};

/// Scalar registers in one SIMD, before RDNA.
const ALL_SCALAR_REGISTERS: u32 = 800;

/// For generic code, the figures are those of the family's smallest GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub vector_registers: u32,
    /// `None` on RDNA, where each wave has a full set.
    pub scalar_registers: Option<u32>,
    pub lds_bytes: u32,
    /// The most threads in a team.
    pub most_threads: u32,
    /// The waves that a compute unit can hold of this kernel, in the best size of team.
    pub waves: u32,
    /// The waves that it can hold of any kernel.
    pub wave_slots: u32,
    /// What keeps some of the slots empty.
    pub limit: Option<Resource>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    VectorRegisters,
    ScalarRegisters,
    Lds,
}

impl Occupancy {
    /// `None` for a processor whose descriptors we cannot read.
    pub(super) fn of(descriptor: &Descriptor, isa: Isa) -> Option<Self> {
        let file = RegisterFile::of(isa.processor()?);
        let granules = descriptor.vector_register_granules();
        let scalar_registers = isa.generation()? == Generation::Gfx9;
        let scalar_registers = scalar_registers.then(|| descriptor.scalar_registers());
        let lds_bytes = descriptor.lds_bytes();
        let per_group = file.waves_per_group(granules, descriptor.spans_pair_of_units());
        let most_threads = per_group.min(MOST_THREADS);

        let by_vectors = Some(file.waves_per_group(granules, false));
        let by_scalars = scalar_registers.map(|count| file.simds * (ALL_SCALAR_REGISTERS / count));
        let by_lds = ALL_LDS
            .checked_div(lds_bytes)
            .map(|teams| teams * most_threads);
        let wave_slots = file.simds * file.wave_slots;
        let bounds = [
            (Some(wave_slots), None),
            (by_vectors, Some(Resource::VectorRegisters)),
            (by_scalars, Some(Resource::ScalarRegisters)),
            (by_lds, Some(Resource::Lds)),
        ];
        let bounds = bounds.into_iter();
        let bounds = bounds.filter_map(|(waves, limit)| Some((waves?, limit)));
        let (waves, limit) = bounds.min_by_key(|&(waves, _)| waves)?;
        Some(Self {
            vector_registers: granules * file.granule,
            scalar_registers,
            lds_bytes,
            most_threads,
            waves,
            wave_slots,
            limit,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counts of registers are the descriptor's own fields.
    fn fit(processor: &str, vectors: u32, scalars: u32, lds: u32) -> (u32, u32, Option<Resource>) {
        let mut bytes = [0; 64];
        bytes[..4].copy_from_slice(&lds.to_le_bytes());
        bytes[48..52].copy_from_slice(&(vectors | scalars << 6).to_le_bytes());
        let descriptor = Descriptor::read(&bytes).unwrap();
        let found = Occupancy::of(&descriptor, Isa::named(processor).unwrap()).unwrap();
        (found.waves, found.wave_slots, found.limit)
    }

    #[test]
    fn the_scarcest_resource_is_named() {
        use Resource::*;
        assert_eq!(fit("gfx906", 5, 8, 0), (40, 40, None));
        assert_eq!(fit("gfx906", 31, 8, 0), (8, 40, Some(VectorRegisters)));
        assert_eq!(fit("gfx906", 5, 12, 0), (28, 40, Some(ScalarRegisters)));
        assert_eq!(fit("gfx906", 5, 8, 40_000), (16, 40, Some(Lds)));
        assert_eq!(fit("gfx90a", 7, 8, 1536), (32, 32, None));
        assert_eq!(fit("gfx90a", 15, 8, 1536), (16, 32, Some(VectorRegisters)));
        assert_eq!(fit("gfx1030", 15, 12, 0), (16, 32, Some(VectorRegisters)));
        assert_eq!(fit("gfx1100", 11, 12, 0), (32, 32, None));
    }
}
