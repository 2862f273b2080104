//! Two- and three-dimensional copies.

use std::ffi::{c_int, c_void};

use gcn_runtime::{DeviceAddress, Gpu, HostSource, HostTarget, Shape, Strided};

use crate::error::{Error, Result};
use crate::observe::{Operation, Place, Track};
use crate::{boundary, plugin};

const HOST: c_int = -1;
const DONE: c_int = 1;
const FAILED: c_int = 0;
const LEFT_TO_LIBGOMP: c_int = -1;

/// One side of a copy.
#[derive(Clone, Copy)]
struct Side {
    on_host: bool,
    /// The first byte that is copied.
    start: usize,
    pitch: usize,
    slice_pitch: usize,
}

impl Side {
    fn new(
        device: c_int,
        base: *const c_void,
        [x, y, z]: [usize; 3],
        pitch: usize,
        rows: usize,
    ) -> Option<Self> {
        let slice_pitch = pitch.checked_mul(rows)?;
        let offset = z
            .checked_mul(slice_pitch)?
            .checked_add(y.checked_mul(pitch)?)?
            .checked_add(x)?;
        let start = base.expose_provenance().checked_add(offset)?;
        Some(Self {
            on_host: device == HOST,
            start,
            pitch,
            slice_pitch,
        })
    }

    fn place(self) -> Place {
        if self.on_host {
            Place::Host(self.start)
        } else {
            Place::Device(DeviceAddress(self.start))
        }
    }

    fn slice(self, index: usize) -> Strided<DeviceAddress> {
        let start = DeviceAddress(self.start).offset(index.wrapping_mul(self.slice_pitch));
        Strided {
            start,
            pitch: self.pitch,
        }
    }
}

/// # Safety
/// A host side is valid for its use.
unsafe fn copy_slice(gpu: &Gpu, to: Side, from: Side, index: usize, shape: Shape) -> Result<()> {
    let (target, source) = (to.slice(index), from.slice(index));
    if from.on_host {
        // SAFETY: as the caller promises.
        let start = unsafe { HostSource::from_raw(source.start.as_ptr(), shape.span(from.pitch)) };
        gpu.upload_rows(
            target,
            Strided {
                start,
                pitch: from.pitch,
            },
            shape,
        )?;
    } else if to.on_host {
        // SAFETY: as the caller promises.
        let start = unsafe { HostTarget::from_raw(target.start.as_ptr(), shape.span(to.pitch)) };
        gpu.download_rows(
            Strided {
                start,
                pitch: to.pitch,
            },
            source,
            shape,
        )?;
    } else {
        gpu.copy_rows(target, source, shape)?;
    }
    Ok(())
}

/// Copies `rows` rows of `row_bytes`. Device -1 is the host, and offsets in x are bytes. Returns 1
/// when done, 0 on failure, and -1 to have libgomp copy row by row.
///
/// # Safety
/// The rows on the host are valid for their use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_memcpy2d(
    to_device: c_int,
    from_device: c_int,
    row_bytes: usize,
    rows: usize,
    to: *mut c_void,
    to_x: usize,
    to_y: usize,
    to_pitch: usize,
    from: *const c_void,
    from_x: usize,
    from_y: usize,
    from_pitch: usize,
) -> c_int {
    let to = Side::new(to_device, to, [to_x, to_y, 0], to_pitch, 0);
    let from = Side::new(from_device, from, [from_x, from_y, 0], from_pitch, 0);
    // SAFETY: as the caller promises.
    unsafe {
        copy(
            [to_device, from_device],
            to.zip(from),
            Shape {
                width: row_bytes,
                rows,
            },
            1,
        )
    }
}

/// As `GOMP_OFFLOAD_memcpy2d`, for `slices` slices that lie `to_rows` and `from_rows` rows apart.
///
/// # Safety
/// The rows on the host are valid for their use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_memcpy3d(
    to_device: c_int,
    from_device: c_int,
    row_bytes: usize,
    rows: usize,
    slices: usize,
    to: *mut c_void,
    to_x: usize,
    to_y: usize,
    to_z: usize,
    to_pitch: usize,
    to_rows: usize,
    from: *const c_void,
    from_x: usize,
    from_y: usize,
    from_z: usize,
    from_pitch: usize,
    from_rows: usize,
) -> c_int {
    let to = Side::new(to_device, to, [to_x, to_y, to_z], to_pitch, to_rows);
    let from = Side::new(
        from_device,
        from,
        [from_x, from_y, from_z],
        from_pitch,
        from_rows,
    );
    // Whole slices follow each other as their rows do.
    let whole = [to_rows, from_rows] == [rows; 2];
    let (rows, slices) = if whole {
        (rows.saturating_mul(slices), 1)
    } else {
        (rows, slices)
    };
    // SAFETY: as the caller promises.
    unsafe {
        copy(
            [to_device, from_device],
            to.zip(from),
            Shape {
                width: row_bytes,
                rows,
            },
            slices,
        )
    }
}

/// # Safety
/// A host side is valid for its use.
unsafe fn copy(
    devices: [c_int; 2],
    sides: Option<(Side, Side)>,
    shape: Shape,
    slices: usize,
) -> c_int {
    let device = match devices {
        [HOST, HOST] => return LEFT_TO_LIBGOMP,
        [HOST, device] | [device, HOST] => device,
        [to, from] if to == from => to,
        _ => return LEFT_TO_LIBGOMP,
    };
    boundary::report_or(FAILED, || {
        let (device, (to, from)) = (
            plugin::device(device)?,
            sides.ok_or(Error::RectangleTooLarge)?,
        );
        let size = shape
            .width
            .checked_mul(shape.rows)
            .and_then(|size| size.checked_mul(slices));
        let size = size.ok_or(Error::RectangleTooLarge)?;
        let operation = Operation::Copy {
            to: to.place(),
            from: from.place(),
            size,
            track: Track::Caller,
        };
        // SAFETY: as the caller promises.
        let copy = |index| unsafe { copy_slice(device.gpu(), to, from, index, shape) };
        device
            .observed(&operation, || (0..slices).try_for_each(copy))
            .map(|()| DONE)
    })
}
