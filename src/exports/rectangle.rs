//! Two- and three-dimensional copies.

use std::ffi::{c_int, c_void};

use crate::copy::{Array, Rectangle, RectangleCopy, Transfer};
use crate::device;
use crate::error::Error;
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
    // SAFETY: the export's contract makes the host's rows valid, which is all that `copy` asks.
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
    // SAFETY: the export's contract makes the host's rows valid, which is all that `copy` asks.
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
        let device = device::get(device)?;
        let rectangle = Rectangle::new(to, from, 1, volume).ok_or(Error::RectangleTooLarge)?;
        // SAFETY: a side is on the host only where this function's contract makes it valid.
        let copy = unsafe { RectangleCopy::new(&rectangle, devices.map(|side| side == HOST)) };
        Transfer::Rectangle(copy).run(device)?;
        Ok(DONE)
    })
}
