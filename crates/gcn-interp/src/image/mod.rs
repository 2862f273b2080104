//! Images, as compute runtimes make them: one level, of one to three dimensions or in an array.
//!
//! Only image instructions can make sense of a tiled image, so its texels simply lie in order.

mod format;
mod sampler;

use format::Format;
pub use format::Texel;
pub use sampler::Sampler;

use crate::integer::{field, join};
use crate::{Family, Memory, StopReason};

/// The rows of a linear image start at multiples of this many bytes.
const ROW_ALIGNMENT: u32 = 256;

/// What the coordinates of a texel are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// The dimensions within a layer: 1 to 3.
    pub dimensions: usize,
    /// Whether the number of a layer follows.
    pub is_array: bool,
}

impl Shape {
    /// From an instruction's `dim` field. A descriptor's type is 8 more.
    pub fn from_code(code: u32) -> Option<Self> {
        matches!(code, 0..=2 | 4 | 5).then_some(Self {
            dimensions: code as usize % 4 + 1,
            is_array: code >= 4,
        })
    }

    pub fn coordinates(self) -> usize {
        self.dimensions + usize::from(self.is_array)
    }

    /// The column, the row, and the slice or layer. Those that this shape lacks are zero.
    pub fn spread(self, given: [u32; 3]) -> [u32; 3] {
        let mut all = [0; 3];
        all[..self.dimensions].copy_from_slice(&given[..self.dimensions]);
        if self.is_array {
            all[2] = given[self.dimensions];
        }
        all
    }
}

/// What a descriptor says.
pub struct Image {
    pub shape: Shape,
    base: u64,
    format: Format,
    /// For each component of a result: 0 or 1 for that constant, or 4 more than its channel.
    selectors: [u32; 4],
    /// In the order of [`Shape::spread`].
    extent: [u32; 3],
    /// The texels from one row to the next.
    pitch: u32,
}

impl Image {
    pub fn new(family: Family, words: [u32; 8]) -> Result<Self, StopReason> {
        let shape = (field(words[3], 28, 4).checked_sub(8))
            .and_then(Shape::from_code)
            .ok_or(StopReason::Unsupported("this type of image"))?;
        if field(words[3], 12, 8) != 0 {
            return Err(StopReason::Unsupported("an image with several levels"));
        }
        let format = Format::new(family, field(words[1], 20, 10))
            .ok_or(StopReason::Unsupported("this format of image"))?;
        let has_slices = shape.is_array || shape.dimensions == 3;
        let width = 1 + match family {
            Family::Gfx9 => field(words[2], 0, 14),
            _ => field(words[2], 0, 12) << 2 | words[1] >> 30,
        };
        let height = if shape.dimensions > 1 {
            1 + field(words[2], 14, 14)
        } else {
            1
        };
        let depth = if has_slices {
            1 + field(words[4], 0, 13)
        } else {
            1
        };
        let is_tiled = field(words[3], 20, 5) != 0;
        let pitch = match family {
            _ if is_tiled => width,
            Family::Gfx9 => 1 + field(words[4], 13, 16),
            _ if !has_slices && field(words[4], 0, 14) != 0 => 1 + field(words[4], 0, 14),
            _ => width.next_multiple_of(ROW_ALIGNMENT / format.bytes() as u32),
        };
        Ok(Self {
            shape,
            base: join(words[0], field(words[1], 0, 8)) << 8,
            format,
            selectors: [0, 3, 6, 9].map(|low| field(words[3], low, 3)),
            extent: [width, height, depth],
            pitch,
        })
    }

    /// A texel outside the image has zero in every channel.
    pub fn load(&self, memory: &mut dyn Memory, position: [u32; 3]) -> Result<Texel, StopReason> {
        let mut bytes = [0; Format::MAX_BYTES];
        if let Some(address) = self.address(position) {
            memory.read(address, &mut bytes[..self.format.bytes()])?;
        }
        let channels = self.format.decode(bytes);
        Ok(self.selectors.map(|selector| match selector {
            1 => self.format.one(),
            4.. => channels[selector as usize - 4],
            _ => 0,
        }))
    }

    /// A store outside the image is dropped.
    pub fn store(
        &self,
        memory: &mut dyn Memory,
        position: [u32; 3],
        texel: Texel,
    ) -> Result<(), StopReason> {
        let channels = [4, 5, 6, 7].map(|channel| {
            let component = self.selectors.iter().position(|&it| it == channel);
            component.map_or(0, |component| texel[component])
        });
        if let Some(address) = self.address(position) {
            memory.write(
                address,
                &self.format.encode(channels)[..self.format.bytes()],
            )?;
        }
        Ok(())
    }

    fn address(&self, position: [u32; 3]) -> Option<u64> {
        let is_inside = position
            .iter()
            .zip(self.extent)
            .all(|(&at, size)| at < size);
        let [column, row, slice] = position.map(u64::from);
        is_inside.then(|| {
            let texel = (slice * u64::from(self.extent[1]) + row) * u64::from(self.pitch) + column;
            self.base + texel * self.format.bytes() as u64
        })
    }
}
