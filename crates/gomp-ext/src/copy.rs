//! The four `omp_target_memcpy` routines.

use std::ffi::c_int;
use std::{ptr, slice};

use gomp_abi::extension::{gcn_ext_array, gcn_ext_copy};
use libc::EINVAL;

use crate::caller::{Caller, export};
use crate::libgomp::{Libgomp, Pointer, Sizes};
use crate::memory::routine;
use crate::plugin::Plugin;
use crate::task::Dependences;

/// Who makes a copy. Pairs hold the target's value, then the source's.
#[derive(Clone, Copy)]
enum Route {
    Libgomp,
    Plugin(&'static Plugin, [c_int; 2]),
}

impl Route {
    fn between(libgomp: &'static Libgomp, [to, from]: [c_int; 2]) -> Self {
        let to_plugin = || {
            // A tool is to start before the probe below takes a lock of libgomp's.
            let plugin = libgomp.plugin_with_tool().or(libgomp.plugin())?;
            let devices @ [to, from] = [libgomp.resolve(to)?, libgomp.resolve(from)?];
            if to == from || devices.contains(&libgomp.initial_device()) {
                return None;
            }
            // This initialises both devices. It succeeds if they share the host's memory.
            let nothing = ptr::dangling_mut();
            // SAFETY: no byte is copied.
            let refused =
                unsafe { libgomp.omp_target_memcpy(nothing, nothing, 0, 0, 0, to, from) } != 0;
            let is_ours = (plugin.has_device)(to) || (plugin.has_device)(from);
            (refused && is_ours).then_some(Self::Plugin(plugin, devices))
        };
        to_plugin().unwrap_or(Self::Libgomp)
    }
}

/// The arguments of a copy, which a task can keep. A plain copy has one dimension, of bytes.
struct Request {
    bases: [Pointer; 2],
    element_size: usize,
    volume: Vec<usize>,
    offsets: [Vec<usize>; 2],
    dimensions: [Vec<usize>; 2],
}

impl Request {
    fn linear(bases: [Pointer; 2], size: usize, offsets: [usize; 2]) -> Self {
        Self {
            bases,
            element_size: 1,
            volume: vec![size],
            offsets: offsets.map(|offset| vec![offset]),
            dimensions: offsets.map(|offset| vec![offset.saturating_add(size)]),
        }
    }

    /// `None` if the arguments describe no rectangle.
    ///
    /// # Safety
    /// Each list is null or has `rank` entries.
    unsafe fn rectangle(
        bases: [Pointer; 2],
        element_size: usize,
        rank: c_int,
        lists: [Sizes; 5],
    ) -> Option<Self> {
        let rank = usize::try_from(rank).ok().filter(|&rank| rank > 0)?;
        if bases.contains(&ptr::null_mut()) || lists.contains(&ptr::null()) {
            return None;
        }
        // SAFETY: no list is null here, so this function's contract gives each `rank` entries.
        let [
            volume,
            to_offsets,
            from_offsets,
            to_dimensions,
            from_dimensions,
        ] = lists.map(|list| unsafe { slice::from_raw_parts(list, rank) }.to_vec());
        Some(Self {
            bases,
            element_size,
            volume,
            offsets: [to_offsets, from_offsets],
            dimensions: [to_dimensions, from_dimensions],
        })
    }

    /// # Safety
    /// The request is valid for these devices.
    unsafe fn by_plugin(&self, libgomp: &Libgomp, plugin: &Plugin, devices: [c_int; 2]) -> c_int {
        let Some(libgomp_memcpy) = libgomp.functions.omp_target_memcpy else {
            return EINVAL;
        };
        let [to, from] = [0, 1].map(|side| gcn_ext_array {
            device: devices[side],
            base: self.bases[side],
            offsets: self.offsets[side].as_ptr(),
            dimensions: self.dimensions[side].as_ptr(),
        });
        let copy = gcn_ext_copy {
            to,
            from,
            element_size: self.element_size,
            rank: self.volume.len(),
            volume: self.volume.as_ptr(),
            initial_device: libgomp.initial_device(),
            libgomp_memcpy,
        };
        // SAFETY: every list has `rank` entries.
        if unsafe { (plugin.copy)(&copy) } {
            0
        } else {
            EINVAL
        }
    }

    /// # Safety
    /// The request is valid for these devices.
    unsafe fn by_libgomp(&self, libgomp: &Libgomp, [to, from]: [c_int; 2]) -> c_int {
        // SAFETY: every list has the volume's length, and the bases are valid by this function's
        // contract.
        unsafe {
            libgomp.omp_target_memcpy_rect(
                self.bases[0],
                self.bases[1],
                self.element_size,
                self.volume.len().try_into().unwrap_or(0),
                self.volume.as_ptr(),
                self.offsets[0].as_ptr(),
                self.offsets[1].as_ptr(),
                self.dimensions[0].as_ptr(),
                self.dimensions[1].as_ptr(),
                to,
                from,
            )
        }
    }

    /// Makes the copy in a task. As in libgomp, a failure there ends the program.
    ///
    /// # Safety
    /// The request stays valid for these devices, and the depend objects are initialised.
    unsafe fn defer(
        self,
        caller: Caller,
        route: Route,
        devices: [c_int; 2],
        after: &Dependences,
    ) -> c_int {
        let libgomp = Libgomp::of(caller);
        let [Some(to), Some(from)] = devices.map(|device| libgomp.resolve(device)) else {
            return EINVAL;
        };
        let copy = move || {
            // SAFETY: the request is still valid when the task runs, by this function's contract,
            // and the route leads between the same devices.
            let status = routine(c"omp_target_memcpy_async", caller, |libgomp| unsafe {
                match route {
                    Route::Plugin(plugin, devices) => self.by_plugin(libgomp, plugin, devices),
                    // To libgomp, two null addresses would be a question.
                    Route::Libgomp if self.volume == [0] => 0,
                    Route::Libgomp => self.by_libgomp(libgomp, [to, from]),
                }
            });
            if status != 0 {
                crate::fatal(format_args!(
                    "an asynchronous copy from device {from} to device {to} failed"
                ));
            }
        };
        // SAFETY: the depend objects are initialised by this function's contract, and the task owns
        // its request and can run on any thread.
        unsafe { libgomp.spawn(after, copy) };
        0
    }
}

/// Whether an asynchronous copy needs a task of ours. libgomp's would not tell a tool who called,
/// and libgomp 12 has no such routines at all.
fn needs_our_task(libgomp: &Libgomp, route: Route) -> bool {
    matches!(route, Route::Plugin(..))
        || libgomp.plugin_with_tool().is_some()
        || libgomp.is_gnu() && libgomp.functions.omp_target_memcpy_async.is_none()
}

export! {
    fn omp_target_memcpy(
        caller; to: Pointer, from: Pointer, size: usize, to_offset: usize, from_offset: usize,
        to_device: c_int, from_device: c_int,
    ) -> c_int {
        // SAFETY: OpenMP has the program name `size` valid bytes on each device, which is all that
        // either route touches.
        routine(c"omp_target_memcpy", caller, |libgomp| unsafe {
            match Route::between(libgomp, [to_device, from_device]) {
                Route::Plugin(plugin, devices) => {
                    Request::linear([to, from], size, [to_offset, from_offset])
                        .by_plugin(libgomp, plugin, devices)
                }
                Route::Libgomp => libgomp.omp_target_memcpy(
                    to, from, size, to_offset, from_offset, to_device, from_device,
                ),
            }
        })
    }
}

export! {
    fn omp_target_memcpy_async(
        caller; to: Pointer, from: Pointer, size: usize, to_offset: usize, from_offset: usize,
        to_device: c_int, from_device: c_int, count: c_int, objects: Pointer,
    ) -> c_int {
        let (libgomp, devices) = (Libgomp::of(caller), [to_device, from_device]);
        let route = Route::between(libgomp, devices);
        // SAFETY: OpenMP has the program pass `count` initialised depend objects, and keep both
        // ranges valid until the copy has run.
        unsafe {
            if !needs_our_task(libgomp, route) {
                return libgomp.omp_target_memcpy_async(
                    to, from, size, to_offset, from_offset, to_device, from_device, count, objects,
                );
            }
            Request::linear([to, from], size, [to_offset, from_offset])
                .defer(caller, route, devices, &Dependences::on_objects(count, objects))
        }
    }
}

export! {
    /// With two null addresses, this asks how many dimensions there may be.
    fn omp_target_memcpy_rect(
        caller; to: Pointer, from: Pointer, element_size: usize, rank: c_int, volume: Sizes,
        to_offsets: Sizes, from_offsets: Sizes, to_dimensions: Sizes, from_dimensions: Sizes,
        to_device: c_int, from_device: c_int,
    ) -> c_int {
        let lists = [volume, to_offsets, from_offsets, to_dimensions, from_dimensions];
        // SAFETY: OpenMP has the program pass lists of `rank` entries, which describe a valid
        // rectangle on each device.
        routine(c"omp_target_memcpy_rect", caller, |libgomp| unsafe {
            match Route::between(libgomp, [to_device, from_device]) {
                Route::Plugin(plugin, devices) if !(to.is_null() && from.is_null()) => {
                    Request::rectangle([to, from], element_size, rank, lists)
                        .map_or(EINVAL, |request| request.by_plugin(libgomp, plugin, devices))
                }
                _ => libgomp.omp_target_memcpy_rect(
                    to, from, element_size, rank, volume, to_offsets, from_offsets, to_dimensions,
                    from_dimensions, to_device, from_device,
                ),
            }
        })
    }
}

export! {
    fn omp_target_memcpy_rect_async(
        caller; to: Pointer, from: Pointer, element_size: usize, rank: c_int, volume: Sizes,
        to_offsets: Sizes, from_offsets: Sizes, to_dimensions: Sizes, from_dimensions: Sizes,
        to_device: c_int, from_device: c_int, count: c_int, objects: Pointer,
    ) -> c_int {
        let (libgomp, devices) = (Libgomp::of(caller), [to_device, from_device]);
        let route = Route::between(libgomp, devices);
        let lists = [volume, to_offsets, from_offsets, to_dimensions, from_dimensions];
        // SAFETY: OpenMP has the program pass lists of `rank` entries and `count` initialised
        // depend objects, and keep both rectangles valid until the copy has run.
        unsafe {
            if !needs_our_task(libgomp, route) {
                return libgomp.omp_target_memcpy_rect_async(
                    to, from, element_size, rank, volume, to_offsets, from_offsets, to_dimensions,
                    from_dimensions, to_device, from_device, count, objects,
                );
            }
            if to.is_null() && from.is_null() {
                return c_int::MAX;
            }
            let after = Dependences::on_objects(count, objects);
            Request::rectangle([to, from], element_size, rank, lists)
                .map_or(EINVAL, |request| request.defer(caller, route, devices, &after))
        }
    }
}
