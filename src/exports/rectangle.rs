//! Two- and three-dimensional copies.

use std::ffi::{c_int, c_void};

use gcn_runtime::{DeviceAddress, HostSource, HostTarget, Strided};

use crate::copy::rectangle::{Array, Rectangle};
use crate::error::Error;
use crate::observe::{Operation, Place, Track};
use crate::plugin;
use crate::process::boundary;

const HOST: c_int = -1;
const DONE: c_int = 1;
const FAILED: c_int = 0;
const LEFT_TO_LIBGOMP: c_int = -1;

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
    let to = Array {
        base: to.expose_provenance(),
        offsets: &[to_y, to_x],
        dimensions: &[0, to_pitch],
    };
    let from = Array {
        base: from.expose_provenance(),
        offsets: &[from_y, from_x],
        dimensions: &[0, from_pitch],
    };
    // SAFETY: as the caller promises.
    unsafe { copy([to_device, from_device], &to, &from, &[rows, row_bytes]) }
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
    let to = Array {
        base: to.expose_provenance(),
        offsets: &[to_z, to_y, to_x],
        dimensions: &[0, to_rows, to_pitch],
    };
    let from = Array {
        base: from.expose_provenance(),
        offsets: &[from_z, from_y, from_x],
        dimensions: &[0, from_rows, from_pitch],
    };
    let volume = [slices, rows, row_bytes];
    // SAFETY: as the caller promises.
    unsafe { copy([to_device, from_device], &to, &from, &volume) }
}

/// Copies between arrays of bytes.
///
/// # Safety
/// A host side is valid for its use.
unsafe fn copy(devices: [c_int; 2], to: &Array<'_>, from: &Array<'_>, volume: &[usize]) -> c_int {
    let device = match devices {
        [HOST, HOST] => return LEFT_TO_LIBGOMP,
        [HOST, device] | [device, HOST] => device,
        [to, from] if to == from => to,
        _ => return LEFT_TO_LIBGOMP,
    };
    boundary::report_or(FAILED, || {
        let device = plugin::device(device)?;
        let rectangle = Rectangle::new(to, from, 1, volume).ok_or(Error::RectangleTooLarge)?;
        let (gpu, shape) = (device.gpu(), rectangle.plane);
        let copy_plane = |[to, from]: [Strided<DeviceAddress>; 2]| match devices {
            [_, HOST] => {
                let (start, pitch) = (from.start.as_ptr(), from.pitch);
                // SAFETY: as the caller promises.
                let start = unsafe { HostSource::from_raw(start, shape.span(pitch)) };
                gpu.upload_rows(to, Strided { start, pitch }, shape)
            }
            [HOST, _] => {
                let (start, pitch) = (to.start.as_ptr(), to.pitch);
                // SAFETY: as the caller promises.
                let start = unsafe { HostTarget::from_raw(start, shape.span(pitch)) };
                gpu.download_rows(Strided { start, pitch }, from, shape)
            }
            _ => gpu.copy_rows(to, from, shape),
        };
        let [to, from] = [0, 1].map(|side| match devices[side] {
            HOST => Place::Host(rectangle.starts[side].0),
            _ => Place::Device(rectangle.starts[side]),
        });
        let operation = Operation::Copy {
            to,
            from,
            size: rectangle.size,
            track: Track::Caller,
        };
        device.observed(&operation, || {
            Ok(rectangle.planes().try_for_each(copy_plane)?)
        })?;
        Ok(DONE)
    })
}
