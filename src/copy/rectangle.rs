//! Rectangle copies of any rank, and where their bytes lie.

#![allow(unsafe_code)]

use gcn_runtime::{DeviceAddress, Gpu, HostSource, HostTarget, Shape, Strided};

use crate::observe::{Place, Planes};

/// A rectangle copy that involves one device.
pub struct RectangleCopy<'a> {
    pub(super) rectangle: &'a Rectangle,
    /// Whether the target is on the host, and whether the source is. At most one is.
    on_host: [bool; 2],
}

impl<'a> RectangleCopy<'a> {
    /// # Safety
    /// The rows of a side that is `on_host` are valid for their use while the result lives.
    pub unsafe fn new(rectangle: &'a Rectangle, on_host: [bool; 2]) -> Self {
        Self { rectangle, on_host }
    }

    pub(super) fn places(&self) -> [Place; 2] {
        [0, 1].map(|side| match self.on_host[side] {
            true => Place::Host(self.rectangle.starts[side].0),
            false => Place::Device(self.rectangle.starts[side]),
        })
    }

    pub(super) fn size(&self) -> usize {
        self.rectangle.size
    }

    pub(super) fn execute(&self, gpu: &Gpu) -> gcn_runtime::Result<()> {
        let shape = self.rectangle.plane;
        let copy_plane = |[to, from]: [Strided<DeviceAddress>; 2]| match self.on_host {
            [_, true] => {
                let (start, pitch) = (from.start.as_ptr(), from.pitch);
                // SAFETY: these are rows of the source, which `new` was promised are readable.
                let start = unsafe { HostSource::from_raw(start, shape.span(pitch)) };
                gpu.upload_rows(to, Strided { start, pitch }, shape)
            }
            [true, _] => {
                let (start, pitch) = (to.start.as_ptr(), to.pitch);
                // SAFETY: these are rows of the target, which `new` was promised are writable.
                let start = unsafe { HostTarget::from_raw(start, shape.span(pitch)) };
                gpu.download_rows(Strided { start, pitch }, from, shape)
            }
            _ => gpu.copy_rows(to, from, shape),
        };
        self.rectangle.planes().try_for_each(copy_plane)
    }
}

/// One side, as `omp_target_memcpy_rect` describes it: in elements, outermost dimension first.
pub struct Array<'a> {
    pub base: usize,
    pub offsets: &'a [usize],
    /// The first makes no difference.
    pub dimensions: &'a [usize],
}

/// A copy as a series of equal planes. Pairs hold the target's value, then the source's.
#[derive(Debug, PartialEq, Eq)]
pub struct Rectangle {
    pub starts: [DeviceAddress; 2],
    /// The bytes that move.
    pub size: usize,
    pub plane: Shape,
    pitches: [usize; 2],
    /// The dimensions beyond the plane, innermost first.
    outer: Vec<Axis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Axis {
    count: usize,
    strides: [usize; 2],
}

impl Axis {
    fn continues(self, inner: Self) -> bool {
        let lengths = inner.strides.map(|stride| stride.checked_mul(inner.count));
        self.strides.map(Some) == lengths
    }
}

impl Array<'_> {
    /// The first byte that is copied and each dimension's stride, unless an address overflows.
    fn measure(&self, element_size: usize, volume: &[usize]) -> Option<(usize, Vec<usize>)> {
        let mut strides = vec![element_size; volume.len()];
        for axis in (1..volume.len()).rev() {
            strides[axis - 1] = strides[axis].checked_mul(self.dimensions[axis])?;
        }
        let advance = |from: usize, steps: &[usize]| {
            let mut terms = steps.iter().zip(&strides);
            terms.try_fold(from, |sum, (steps, &stride)| {
                sum.checked_add(steps.checked_mul(stride)?)
            })
        };
        let start = advance(self.base, self.offsets)?;
        advance(start, volume)?;
        Some((start, strides))
    }
}

impl Rectangle {
    /// `None` if there is no dimension, or the copy reaches beyond the address space.
    pub fn new(
        to: &Array<'_>,
        from: &Array<'_>,
        element_size: usize,
        volume: &[usize],
    ) -> Option<Self> {
        let (to, to_strides) = to.measure(element_size, volume)?;
        let (from, from_strides) = from.measure(element_size, volume)?;
        // Innermost first, so that no product below can overflow, even if a count is zero.
        let mut counts = volume.iter().rev();
        let size = counts.try_fold(element_size, |size, &count| size.checked_mul(count))?;
        let mut width = volume.last()?.checked_mul(element_size)?;
        let axis = |index: usize| Axis {
            count: volume[index],
            strides: [to_strides[index], from_strides[index]],
        };
        let mut axes = (0..volume.len() - 1)
            .rev()
            .map(axis)
            .filter(|axis| axis.count != 1)
            .peekable();
        // Rows that follow each other on both sides are one long row.
        while let Some(axis) = axes.next_if(|axis| axis.strides == [width; 2]) {
            width *= axis.count;
        }
        let mut rows = axes.next().unwrap_or(Axis {
            count: 1,
            strides: [width; 2],
        });
        // Likewise, planes that follow each other as their rows do are one tall plane.
        while let Some(axis) = axes.next_if(|axis| axis.continues(rows)) {
            rows.count = rows.count.checked_mul(axis.count)?;
        }
        Some(Self {
            starts: [to, from].map(DeviceAddress),
            size,
            plane: Shape {
                width,
                rows: rows.count,
            },
            pitches: rows.strides,
            outer: axes.collect(),
        })
    }

    pub fn planes(&self) -> impl Iterator<Item = [Strided<DeviceAddress>; 2]> {
        let count = self.size.checked_div(self.plane.width * self.plane.rows);
        (0..count.unwrap_or(0)).map(|plane| {
            [0, 1].map(|side| {
                let (mut start, mut rest) = (self.starts[side], plane);
                for axis in &self.outer {
                    start = start.offset(rest % axis.count * axis.strides[side]);
                    rest /= axis.count;
                }
                let pitch = self.pitches[side];
                Strided { start, pitch }
            })
        })
    }
}

impl Planes for Rectangle {
    fn shape(&self) -> Shape {
        self.plane
    }

    fn all(&self) -> Vec<[Strided<DeviceAddress>; 2]> {
        self.planes().collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn array<'a>(base: usize, offsets: &'a [usize], dimensions: &'a [usize]) -> Array<'a> {
        Array {
            base,
            offsets,
            dimensions,
        }
    }

    /// The address of each byte, from the definition.
    fn addresses(array: &Array<'_>, element_size: usize, volume: &[usize]) -> Vec<usize> {
        let mut elements = vec![0];
        for (axis, &count) in volume.iter().enumerate() {
            let first = |outer: usize| outer * array.dimensions[axis] + array.offsets[axis];
            elements = elements
                .into_iter()
                .flat_map(|outer| first(outer)..first(outer) + count)
                .collect();
        }
        let bytes =
            |element| (0..element_size).map(move |byte| array.base + element * element_size + byte);
        elements.into_iter().flat_map(bytes).collect()
    }

    proptest! {
        #[test]
        fn planes_cover_each_byte_in_order(
            element_size in 1..4usize,
            axes in prop::collection::vec((0..4usize, [0..2usize, 0..2, 0..2, 0..2]), 1..6),
        ) {
            let volume: Vec<_> = axes.iter().map(|axis| axis.0).collect();
            let offsets = [0, 1].map(|side| Vec::from_iter(axes.iter().map(|axis| axis.1[side])));
            let dimensions = [0, 1].map(|side| {
                Vec::from_iter(axes.iter().map(|(count, gaps)| count + gaps[side] + gaps[side + 2]))
            });
            let arrays = [0, 1].map(|side| array(1000 << side, &offsets[side], &dimensions[side]));
            let rectangle = Rectangle::new(&arrays[0], &arrays[1], element_size, &volume).unwrap();
            for (side, array) in arrays.iter().enumerate() {
                let mut copied = Vec::new();
                for Strided { start, pitch } in rectangle.planes().map(|plane| plane[side]) {
                    for row in (0..rectangle.plane.rows).map(|row| start.0 + row * pitch) {
                        copied.extend(row..row + rectangle.plane.width);
                    }
                }
                prop_assert_eq!(copied, addresses(array, element_size, &volume));
            }
        }
    }

    #[test]
    fn a_whole_array_is_one_row() {
        let whole = array(64, &[0; 3], &[2, 3, 4]);
        let rectangle = Rectangle::new(&whole, &whole, 8, &[2, 3, 4]).unwrap();
        assert_eq!(
            rectangle.plane,
            Shape {
                width: 192,
                rows: 1
            }
        );
    }

    #[test]
    fn whole_slices_are_one_plane() {
        let narrowed = array(64, &[0; 3], &[2, 3, 4]);
        let rectangle = Rectangle::new(&narrowed, &narrowed, 8, &[2, 3, 1]).unwrap();
        assert_eq!(rectangle.plane, Shape { width: 8, rows: 6 });
    }

    #[test]
    fn overflow_and_rank_zero_are_refused() {
        let (sane, far) = (array(64, &[0], &[1]), array(64, &[usize::MAX / 8], &[1]));
        assert_eq!(Rectangle::new(&sane, &far, 8, &[1]), None);
        assert_eq!(Rectangle::new(&sane, &sane, 8, &[usize::MAX / 4]), None);
        assert_eq!(Rectangle::new(&sane, &sane, 8, &[]), None);
    }
}
