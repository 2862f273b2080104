//! How each kind of vector memory instruction finds a lane's [`Location`].

use super::location::Location;
use super::{Op, Wave};
use crate::Family;
use crate::integer::{bit, field, join};
use crate::registers::{FLAT_SCRATCH, PRIVATE_BASE, SHARED_BASE, ZERO, scalars};

pub trait Mode {
    /// How many words the first source has, if adding to it moves the location by as much.
    const LINEAR_DWORDS: Option<usize>;

    fn locate(wave: &Wave, op: &Op, lane: usize) -> Location;
}

/// A mode in which each lane has a whole address of its own.
pub trait Pointer: Mode {
    /// Whether addresses with this high word are in global memory.
    fn is_global(wave: &Wave, high: u32) -> bool;
}

/// A 64-bit address that may lie in the LDS or scratch aperture.
pub struct Flat;
/// A 64-bit address.
pub struct Global;
/// A scalar 64-bit address and a 32-bit offset.
pub struct Based;
pub struct Scratch;
pub struct Lds;
pub struct Buffer;

impl Mode for Flat {
    const LINEAR_DWORDS: Option<usize> = Some(2);

    #[inline(always)]
    fn locate(wave: &Wave, op: &Op, lane: usize) -> Location {
        // The aperture is chosen before the offset is added.
        let pointer = op.sources[0].wide(wave.registers, lane);
        let (aperture, address) = (
            (pointer >> 32) as u32,
            pointer.wrapping_add_signed(op.memory.offset.into()),
        );
        if aperture == wave.registers[SHARED_BASE + 1] {
            Location::Lds(address as u32)
        } else if aperture == wave.registers[PRIVATE_BASE + 1] {
            private(wave, lane, address as u32)
        } else {
            Location::Global(address)
        }
    }
}

impl Pointer for Flat {
    #[inline(always)]
    fn is_global(wave: &Wave, high: u32) -> bool {
        let scalars = scalars(wave.registers);
        high != scalars[SHARED_BASE + 1] && high != scalars[PRIVATE_BASE + 1]
    }
}

impl Pointer for Global {
    #[inline(always)]
    fn is_global(_: &Wave, _: u32) -> bool {
        true
    }
}

impl Mode for Global {
    const LINEAR_DWORDS: Option<usize> = Some(2);

    #[inline(always)]
    fn locate(wave: &Wave, op: &Op, lane: usize) -> Location {
        Location::Global(
            op.sources[0]
                .wide(wave.registers, lane)
                .wrapping_add_signed(op.memory.offset.into()),
        )
    }
}

impl Mode for Based {
    const LINEAR_DWORDS: Option<usize> = Some(1);

    #[inline(always)]
    fn locate(wave: &Wave, op: &Op, lane: usize) -> Location {
        let base = op.sources[1]
            .wide(wave.registers, 0)
            .wrapping_add_signed(op.memory.offset.into());
        Location::Global(base.wrapping_add(op.sources[0].narrow(wave.registers, lane).into()))
    }
}

impl Mode for Scratch {
    const LINEAR_DWORDS: Option<usize> = None;

    fn locate(wave: &Wave, op: &Op, lane: usize) -> Location {
        let [vector, scalar] =
            [0, 1].map(|position| op.sources[position].narrow(wave.registers, lane));
        private(
            wave,
            lane,
            vector
                .wrapping_add(scalar)
                .wrapping_add_signed(op.memory.offset),
        )
    }
}

impl Mode for Lds {
    const LINEAR_DWORDS: Option<usize> = Some(1);

    #[inline(always)]
    fn locate(wave: &Wave, op: &Op, lane: usize) -> Location {
        Location::Lds(
            op.sources[0]
                .narrow(wave.registers, lane)
                .wrapping_add_signed(op.memory.offset),
        )
    }
}

impl Mode for Buffer {
    const LINEAR_DWORDS: Option<usize> = None;

    fn locate(wave: &Wave, op: &Op, lane: usize) -> Location {
        let resource = Resource::at(wave, op.memory.resource.into());
        let [vector, scalar, index] = op.sources.map(|source| source.narrow(wave.registers, lane));
        let offset = vector.wrapping_add_signed(op.memory.offset);
        let index = u64::from(index) + if resource.adds_lane { lane as u64 } else { 0 };
        let (base, stride) = (
            resource.base + u64::from(scalar),
            u64::from(resource.stride),
        );
        if let Some(records) = resource.interleaved_records {
            let start = base + index / records * records * stride + index % records * 4;
            return Location::Interleaved {
                start,
                offset,
                pitch: 4 * records as u32,
            };
        }
        let has_index = resource.adds_lane || op.sources[2].index() != ZERO;
        let bytes_left = (resource.records.saturating_sub(scalar)).saturating_sub(offset);
        let all_if = |is_inside: bool| if is_inside { u32::MAX } else { 0 };
        let room = match resource.bounds {
            None if stride == 0 || !has_index => bytes_left,
            Some(Bounds::Bytes) => bytes_left,
            None | Some(Bounds::Index) => all_if(index < resource.records.into()),
            Some(Bounds::IndexAndStride) => {
                all_if(index < resource.records.into()) & resource.stride.saturating_sub(offset)
            }
            Some(Bounds::Unchecked) => all_if(resource.records != 0),
        };
        Location::Bounded {
            address: base + index * stride + u64::from(offset),
            room,
        }
    }
}

fn private(wave: &Wave, lane: usize, offset: u32) -> Location {
    Location::Interleaved {
        start: wave.pair(FLAT_SCRATCH).wrapping_add(4 * lane as u64),
        offset,
        pitch: 4 * wave.size.lanes() as u32,
    }
}

/// What an access to a buffer is checked against.
#[derive(Clone, Copy)]
enum Bounds {
    IndexAndStride,
    Index,
    Unchecked,
    Bytes,
}

/// A buffer descriptor.
pub(super) struct Resource {
    pub base: u64,
    pub stride: u32,
    pub records: u32,
    adds_lane: bool,
    /// On gfx9, the instruction and the stride decide instead.
    bounds: Option<Bounds>,
    /// In a swizzled buffer, how many records have their words interleaved.
    interleaved_records: Option<u64>,
}

impl Resource {
    pub fn at(wave: &Wave, index: usize) -> Self {
        let [low, high, records, flags] = std::array::from_fn(|word| wave.registers[index + word]);
        let bounds = [
            Bounds::IndexAndStride,
            Bounds::Index,
            Bounds::Unchecked,
            Bounds::Bytes,
        ];
        let swizzle_bits = if wave.features.family == Family::Gfx11 {
            2
        } else {
            1
        };
        let is_swizzled = high >> (32 - swizzle_bits) != 0;
        Self {
            bounds: (wave.features.is_rdna()).then_some(bounds[field(flags, 28, 2) as usize]),
            base: join(low, field(high, 0, 16)),
            stride: field(high, 16, 14),
            records,
            adds_lane: bit(flags, 23),
            interleaved_records: is_swizzled.then_some(8 << field(flags, 21, 2)),
        }
    }
}
