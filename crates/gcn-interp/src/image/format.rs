//! How a texel lies in memory. Only formats whose channels have one size are known.

use crate::Family;
use crate::float::Half;
use crate::integer::{field, ones, sign_extend};

/// Four components as registers hold them: integers, or the bits of `f32`.
pub type Texel = [u32; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
}

#[derive(Clone, Copy)]
pub struct Format {
    channels: usize,
    /// In each channel.
    bits: u32,
    number: Number,
}

/// The channels and bits of each layout, its data format on gfx9, and its format for unsigned
/// integers on RDNA 2 and on RDNA 3.
const LAYOUTS: [(usize, u32, [u32; 3]); 9] = [
    (1, 8, [1, 5, 5]),
    (1, 16, [2, 11, 11]),
    (1, 32, [4, 20, 20]),
    (2, 8, [3, 18, 18]),
    (2, 16, [5, 27, 27]),
    (2, 32, [11, 62, 48]),
    (4, 8, [10, 60, 46]),
    (4, 16, [12, 69, 55]),
    (4, 32, [14, 75, 61]),
];

/// Each kind of number, with its code on gfx9 and its distance from unsigned integers on RDNA.
const NUMBERS: [(Number, u32, i32); 5] = [
    (Number::Unorm, 0, -4),
    (Number::Snorm, 1, -3),
    (Number::Uint, 4, 0),
    (Number::Sint, 5, 1),
    (Number::Float, 7, 2),
];

impl Format {
    pub const MAX_BYTES: usize = 16;

    /// From the ten bits of a descriptor that start with its format.
    pub fn new(family: Family, code: u32) -> Option<Self> {
        LAYOUTS
            .into_iter()
            .find_map(|(channels, bits, [gfx9, gfx10, gfx11])| {
                let (number, ..) =
                    NUMBERS
                        .into_iter()
                        .find(|&(_, own, distance)| match family {
                            Family::Gfx9 => code == own << 6 | gfx9,
                            Family::Gfx10 => {
                                field(code, 0, 9) == gfx10.wrapping_add_signed(distance)
                            }
                            Family::Gfx11 => {
                                field(code, 0, 8) == gfx11.wrapping_add_signed(distance)
                            }
                        })?;
                let exists = match number {
                    Number::Unorm | Number::Snorm => bits < 32,
                    Number::Uint | Number::Sint => true,
                    Number::Float => bits > 8,
                };
                exists.then_some(Self {
                    channels,
                    bits,
                    number,
                })
            })
    }

    pub fn bytes(self) -> usize {
        self.channels * self.channel_bytes()
    }

    fn channel_bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    pub fn decode(self, bytes: [u8; Self::MAX_BYTES]) -> Texel {
        let (all, unsigned_max) = (u128::from_le_bytes(bytes), ones(self.bits) as u32);
        [0, 1, 2, 3].map(|channel| {
            let raw = (all >> (channel * self.bits)) as u32 & unsigned_max;
            let signed = sign_extend(raw, self.bits);
            match self.number {
                Number::Unorm => (raw as f32 / unsigned_max as f32).to_bits(),
                Number::Snorm => (signed as f32 / (unsigned_max / 2) as f32)
                    .max(-1.0)
                    .to_bits(),
                Number::Sint => signed as u32,
                Number::Float if self.bits == 16 => {
                    (Half::from_bits(raw as u16).0 as f32).to_bits()
                }
                Number::Uint | Number::Float => raw,
            }
        })
    }

    /// Values beyond a channel's range saturate.
    pub fn encode(self, texel: Texel) -> [u8; Self::MAX_BYTES] {
        let unsigned_max = ones(self.bits) as u32;
        let signed_max = (unsigned_max / 2) as i32;
        let mut bytes = [0; _];
        for (word, place) in texel
            .into_iter()
            .zip(bytes.chunks_mut(self.channel_bytes()))
        {
            let value = f32::from_bits(word);
            let scaled = |low, scale: f32| (value.clamp(low, 1.0) * scale).round_ties_even() as i32;
            let raw = match self.number {
                Number::Unorm => scaled(0.0, unsigned_max as f32) as u32,
                Number::Snorm => scaled(-1.0, signed_max as f32) as u32,
                Number::Uint => word.min(unsigned_max),
                Number::Sint => (word as i32).clamp(!signed_max, signed_max) as u32,
                Number::Float if self.bits == 16 => Half(value.into()).to_bits().into(),
                Number::Float => word,
            };
            place.copy_from_slice(&raw.to_le_bytes()[..place.len()]);
        }
        bytes
    }
}
