//! Image instructions.

use super::{Lowered, Output, index};
use crate::WAVE_SIZE;
use crate::exec::Detail;
use crate::exec::image::{self, ImageOperands};
use crate::instruction::ImageForm;
use crate::registers::Layout;
use crate::table::Sequence;

pub fn access(form: &ImageForm, layout: &Layout, output: &mut Output) -> Lowered<Sequence> {
    let index = |operand| index(operand, layout).map(usize::from);
    let first = index(form.address[0])?;
    let coordinate = |position: usize| match form.address[position] {
        None => Ok(first + position * WAVE_SIZE),
        named => index(named),
    };
    let mut op = output.blank(image::access);
    op.detail = Some(Box::new(Detail::Image(ImageOperands {
        controls: form.controls,
        data: index(Some(form.data))?,
        coordinates: [first, coordinate(1)?, coordinate(2)?],
        resource: index(Some(form.resource))?,
        sampler: index(form.sampler)?,
    })));
    output.push(op);
    Ok(Sequence::Continues)
}
