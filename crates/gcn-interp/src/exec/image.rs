//! Image instructions, lane by lane.

use super::{Detail, Flow, Op, Wave};
use crate::image::{Image, Sampler, Shape};
use crate::instruction::ImageControls;
use crate::integer::set_bits;
use crate::table::ImageAccess;
use crate::{StopReason, WAVE_SIZE};

/// An image instruction's registers, as indices.
pub struct ImageOperands {
    pub controls: ImageControls,
    pub data: usize,
    /// Those past the image's last coordinate need not exist.
    pub coordinates: [usize; 3],
    pub resource: usize,
    pub sampler: usize,
}

pub fn access(wave: &mut Wave, op: &Op) -> Flow {
    let Some(Detail::Image(operands)) = op.detail.as_deref() else {
        unreachable!("lowering gives this instruction its operands");
    };
    let result = set_bits(wave.exec()).try_for_each(|lane| {
        wave.announce(op, Some(lane));
        access_lane(wave, operands, lane)
    });
    wave.proceed(result)
}

fn access_lane(wave: &mut Wave, operands: &ImageOperands, lane: usize) -> Result<(), StopReason> {
    let controls = operands.controls;
    let image = Image::new(wave.features.family, descriptor(wave, operands.resource))?;
    let shape = controls.shape.unwrap_or(Shape {
        is_array: image.shape.is_array && controls.takes_layer,
        ..image.shape
    });
    let read = |index| wave.registers.get(index + lane).copied().unwrap_or(0);
    let position = shape.spread(operands.coordinates.map(read));
    let registers = (operands.data + lane..).step_by(WAVE_SIZE);
    let components = set_bits(controls.components.into()).zip(registers);
    let texel = match controls.access {
        ImageAccess::Load => image.load(wave.memory, position)?,
        ImageAccess::Sample => Sampler::new(descriptor(wave, operands.sampler), controls.unorm)?
            .sample(&image, wave.memory, position.map(f32::from_bits))?,
        ImageAccess::Store => {
            let mut texel = [0; 4];
            components.for_each(|(component, index)| texel[component] = wave.registers[index]);
            return image.store(wave.memory, position, texel);
        }
    };
    components.for_each(|(component, index)| wave.registers[index] = texel[component]);
    Ok(())
}

fn descriptor<const WORDS: usize>(wave: &Wave, first: usize) -> [u32; WORDS] {
    std::array::from_fn(|word| wave.registers[first + word])
}
