//! The render nodes, and the little of libdrm that ROCr uses to identify a GPU.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use super::{next, or_minus_one};
use crate::config::Config;
use crate::device::CLOCK_KILOHERTZ;
use crate::driver::Driver;
use crate::gpu::{Gpu, MAX_GPUS};
use crate::os::Errno;

const NONE: c_int = -1;

/// One GPU's render node. Its address serves as libdrm's device handle.
struct Node {
    /// The descriptor that was last opened for it, which ROCr passes straight to libdrm.
    opened: AtomicI32,
    /// The descriptor that libdrm would keep for itself.
    kept: AtomicI32,
}

static NODES: [Node; MAX_GPUS] = [const {
    Node {
        opened: AtomicI32::new(NONE),
        kept: AtomicI32::new(NONE),
    }
}; MAX_GPUS];

/// The start of libdrm's `amdgpu_gpu_info`, up to the last field that ROCr reads.
#[repr(C)]
#[derive(Default)]
struct GpuInfo {
    identity: [u32; 3],
    family_id: u32,
    ids_flags: u32,
    clocks_and_shape: [u32; 13],
    gpu_counter_freq: u32,
}

const _: () = assert!(std::mem::offset_of!(GpuInfo, gpu_counter_freq) == 72);

/// Opens a render node if it is an emulated one. They appear once the driver is open.
pub(super) fn open_render_node(minor: u32) -> Option<Result<c_int, Errno>> {
    let mut gpus = Driver::inherited()?.device.config.gpus();
    let gpu = gpus.find(|gpu| gpu.render_minor() == minor)?;
    Some(Driver::open().inspect(|&descriptor| {
        for node in &NODES {
            // The number may have been another node's before it was closed.
            let _ = (node.opened).compare_exchange(descriptor, NONE, SeqCst, SeqCst);
        }
        NODES[gpu.index()].opened.store(descriptor, SeqCst);
    }))
}

fn handle_of(gpu: Gpu) -> *const c_void {
    ptr::from_ref(&NODES[gpu.index()]).cast()
}

fn gpu_of(handle: *const c_void) -> Option<Gpu> {
    Gpu::first(MAX_GPUS).find(|&gpu| handle_of(gpu) == handle)
}

#[unsafe(no_mangle)]
extern "C" fn drmOpenRender(minor: c_int) -> c_int {
    match open_render_node(minor.cast_unsigned()) {
        Some(descriptor) => or_minus_one(descriptor),
        // SAFETY: the call is passed on unchanged.
        None => unsafe { next::drmOpenRender()(minor) },
    }
}

/// # Safety
/// As for libdrm's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_initialize(
    descriptor: c_int,
    major: *mut u32,
    minor: *mut u32,
    handle: *mut *const c_void,
) -> c_int {
    let is_opened = |gpu: &Gpu| NODES[gpu.index()].opened.load(SeqCst) == descriptor;
    let gpu = Driver::behind(descriptor).and_then(|_| Gpu::first(MAX_GPUS).find(is_opened));
    // SAFETY: the caller's pointers are valid for the results.
    unsafe {
        let Some(gpu) = gpu else {
            return next::amdgpu_device_initialize()(descriptor, major, minor, handle);
        };
        (*major, *minor, *handle) = (3, 57, handle_of(gpu));
    }
    0
}

/// # Safety
/// As for libdrm's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_deinitialize(handle: *const c_void) -> c_int {
    match gpu_of(handle) {
        Some(_) => 0,
        // SAFETY: the call is passed on unchanged.
        None => unsafe { next::amdgpu_device_deinitialize()(handle) },
    }
}

/// # Safety
/// As for libdrm's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_get_fd(handle: *const c_void) -> c_int {
    let Some(gpu) = gpu_of(handle) else {
        // SAFETY: the call is passed on unchanged.
        return unsafe { next::amdgpu_device_get_fd()(handle) };
    };
    // ROCr calls this under a lock of its own.
    let kept = &NODES[gpu.index()].kept;
    if Driver::behind(kept.load(SeqCst)).is_none() {
        kept.store(or_minus_one(Driver::open()), SeqCst);
    }
    kept.load(SeqCst)
}

/// # Safety
/// As for libdrm's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_get_marketing_name(handle: *const c_void) -> *const c_char {
    match gpu_of(handle) {
        Some(_) => c"Emulated AMD GPU".as_ptr(),
        // SAFETY: the call is passed on unchanged.
        None => unsafe { next::amdgpu_get_marketing_name()(handle) },
    }
}

/// # Safety
/// As for libdrm's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_query_gpu_info(handle: *const c_void, info: *mut c_void) -> c_int {
    let Some(gpu) = gpu_of(handle) else {
        // SAFETY: the call is passed on unchanged.
        return unsafe { next::amdgpu_query_gpu_info()(handle, info) };
    };
    const FLAG_FUSION: u32 = 1;
    let model = Config::get().model(gpu);
    let answer = GpuInfo {
        family_id: model.drm_family(),
        ids_flags: FLAG_FUSION * u32::from(model.has(|it| it.integrated)),
        gpu_counter_freq: CLOCK_KILOHERTZ,
        ..GpuInfo::default()
    };
    // SAFETY: the caller's structure starts with these fields.
    unsafe { info.cast::<GpuInfo>().write(answer) };
    0
}
