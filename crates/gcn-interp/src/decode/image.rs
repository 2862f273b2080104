//! The encoding of image instructions: MIMG.

use super::{Decoded, Decoder};
use crate::Family::{Gfx9, Gfx10, Gfx11};
use crate::image::Shape;
use crate::instruction::{ImageControls, ImageForm};
use crate::integer::{bit, field, join};
use crate::table::ImageAccess;

impl Decoder<'_> {
    pub(super) fn mimg(&mut self) -> Decoded<ImageForm> {
        let (first, second, family) = (self.first, self.second()?, self.features.family);
        let (opcode, extra_words, dim, unorm, sampler) = match family {
            Gfx9 => (field(first, 18, 7), 0, None, 12, 21),
            Gfx10 => {
                let opcode = field(first, 0, 1) << 7 | field(first, 18, 7);
                (opcode, field(first, 1, 2), Some(field(first, 3, 3)), 12, 21)
            }
            Gfx11 => (
                field(first, 18, 8),
                field(first, 0, 1),
                Some(field(first, 2, 3)),
                7,
                26,
            ),
        };
        let row = self.find(&[self.opcodes.images], opcode)?;
        // The positions of `r128`, `a16`, `d16`, `tfe` and `lwe`.
        let unsupported: &[u32] = match family {
            Gfx9 => &[15, 16, 17, 63],
            Gfx10 => &[15, 16, 17, 62, 63],
            Gfx11 => &[15, 16, 17, 53, 54],
        };
        let is_plain = unsupported
            .iter()
            .all(|at| join(first, second) >> at & 1 == 0);
        self.require(
            is_plain && extra_words < 2,
            "this form of image instruction is not supported",
        )?;
        let cubes = || self.illegal("cubes and multisampled images are not supported");
        let controls = ImageControls {
            access: *row.action,
            components: field(first, 8, 4) as u8,
            shape: dim
                .map(|dim| Shape::from_code(dim).ok_or_else(cubes))
                .transpose()?,
            takes_layer: family == Gfx9 && bit(first, 14),
            unorm: bit(first, unorm),
        };
        self.require(controls.components != 0, "it has no component")?;

        let (vaddr, count) = (
            field(second, 0, 8),
            controls.shape.map_or(1, Shape::coordinates),
        );
        let mut address = [None; 3];
        if extra_words == 0 {
            address[0] = Some(self.vector_registers(vaddr, count as u8, false)?);
        } else {
            let others = self.trailing()?;
            let numbers = [vaddr, field(others, 0, 8), field(others, 8, 8)];
            for (operand, number) in address.iter_mut().zip(numbers).take(count) {
                *operand = Some(self.vector_registers(number, 1, false)?);
            }
        }
        let dwords = controls.components.count_ones() as u8;
        Ok(ImageForm {
            name: row.name,
            controls,
            data: self.vector_registers(field(second, 8, 8), dwords, false)?,
            address,
            resource: self.scalar_registers(4 * field(second, 16, 5), 8)?,
            sampler: (controls.access == ImageAccess::Sample)
                .then(|| self.scalar_registers(4 * field(second, sampler, 5), 4))
                .transpose()?,
        })
    }
}
