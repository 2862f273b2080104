//! Reading an image at coordinates that are floats.

use super::{Image, Texel};
use crate::integer::{bit, field};
use crate::{Memory, StopReason};

/// What lies beyond an image's edge.
#[derive(Clone, Copy)]
enum Edge {
    Repeat,
    Mirror,
    LastTexel,
    Border,
}

/// What a sampler's descriptor says.
pub struct Sampler {
    edges: [Edge; 3],
    /// Whether coordinates run from 0 to 1, rather than over the texels.
    is_normalised: bool,
    is_linear: bool,
}

impl Edge {
    fn from_code(code: u32) -> Result<Self, StopReason> {
        match code {
            0 => Ok(Self::Repeat),
            1 => Ok(Self::Mirror),
            2 => Ok(Self::LastTexel),
            6 => Ok(Self::Border),
            _ => Err(StopReason::Unsupported("this addressing mode of a sampler")),
        }
    }

    /// The texel that stands for `index`. The border is the one just beyond the last.
    fn apply(self, index: i64, size: u32) -> u32 {
        let size = i64::from(size);
        let folded = index.rem_euclid(2 * size);
        (match self {
            Self::Repeat => folded % size,
            Self::Mirror => folded.min(2 * size - 1 - folded),
            Self::LastTexel => index.clamp(0, size - 1),
            Self::Border if index < 0 => size,
            Self::Border => index.min(size),
        }) as u32
    }
}

impl Sampler {
    /// `unorm` is the instruction's way to say that coordinates count texels.
    pub fn new(words: [u32; 4], unorm: bool) -> Result<Self, StopReason> {
        let [x, y, z] = [0, 3, 6].map(|low| Edge::from_code(field(words[0], low, 3)));
        let (filter, border_colour) = (field(words[2], 20, 2), field(words[3], 30, 2));
        if filter > 1 || border_colour != 0 {
            return Err(StopReason::Unsupported(
                "an anisotropic filter or a coloured border",
            ));
        }
        Ok(Self {
            edges: [x?, y?, z?],
            is_normalised: !unorm && !bit(words[0], 15),
            is_linear: filter == 1,
        })
    }

    pub fn sample(
        &self,
        image: &Image,
        memory: &mut dyn Memory,
        position: [f32; 3],
    ) -> Result<Texel, StopReason> {
        let blends = self.is_linear && !image.format.is_integer();
        let axes = [0, 1, 2].map(|axis| self.neighbours(image, axis, position[axis], blends));
        if !blends {
            return image.load(memory, axes.map(|[(index, _), _]| index));
        }
        let mut sum = [0.0; 4];
        for corner in 0..8 {
            let taps = [0, 1, 2].map(|axis| axes[axis][corner >> axis & 1]);
            let weight: f32 = taps.iter().map(|(_, weight)| weight).product();
            if weight != 0.0 {
                let texel = image.load(memory, taps.map(|(index, _)| index))?;
                for (sum, component) in sum.iter_mut().zip(texel) {
                    *sum += weight * f32::from_bits(component);
                }
            }
        }
        Ok(sum.map(f32::to_bits))
    }

    /// The two texels around `coordinate` on one axis, with their weights.
    fn neighbours(
        &self,
        image: &Image,
        axis: usize,
        coordinate: f32,
        blends: bool,
    ) -> [(u32, f32); 2] {
        let size = image.extent[axis];
        if axis >= image.shape.dimensions {
            let layer = (coordinate.round_ties_even() as u32).min(size - 1);
            return [(layer, 1.0), (layer, 0.0)];
        }
        let scale = if self.is_normalised { size as f32 } else { 1.0 };
        let texels = coordinate * scale - if blends { 0.5 } else { 0.0 };
        let (below, fraction) = (i64::from(texels.floor() as i32), texels - texels.floor());
        let texel = |index| self.edges[axis].apply(index, size);
        [(texel(below), 1.0 - fraction), (texel(below + 1), fraction)]
    }
}
