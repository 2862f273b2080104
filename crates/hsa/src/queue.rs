//! Hardware queues and their packets.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use hsa_sys::*;

use crate::runtime::log_leak;
use crate::{Agent, Error, Result, Runtime, Signal};

const PACKET_SIZE: usize = 64;
/// The header and the word after it, which hand a packet to the device in one store.
const HEADER_SIZE: usize = 4;
/// Host and device see each other's writes across every kernel that we send.
const SYSTEM_FENCES: u32 = HSA_FENCE_SCOPE_SYSTEM.0 << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE.0
    | HSA_FENCE_SCOPE_SYSTEM.0 << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE.0;
const BARRIER: u32 = 1 << HSA_PACKET_HEADER_BARRIER.0;
const THREE_DIMENSIONS: u32 = 3 << 16;

/// Why the device has stopped a queue. ROCr gives these statuses other meanings elsewhere.
#[derive(Clone, Debug, thiserror::Error)]
pub enum QueueError {
    #[error("trap (__builtin_trap, or undefined behaviour)")]
    Trap,
    #[error("illegal instruction")]
    IllegalInstruction,
    #[error("memory fault at an address that no memory can have")]
    BadAddress,
    #[error("out of memory for stacks")]
    NoScratch,
    #[error("a team asks for more LDS than the GPU has")]
    TooMuchLds,
    #[error("a team needs more registers than the GPU has")]
    TooManyRegisters,
    #[error("the GPU refuses that many teams or threads")]
    BadGeometry,
    #[error(transparent)]
    Other(Error),
}

/// A ring of packets that one GPU works through.
pub struct Queue {
    raw: *mut hsa_queue_t,
    /// Boxed, because the runtime holds its address.
    context: Box<Context>,
}

struct Context {
    runtime: Arc<Runtime>,
    on_error: Box<dyn Fn(QueueError) + Send + Sync>,
}

// SAFETY: a multi-producer queue may be used from any thread.
unsafe impl Send for Queue {}
// SAFETY: producers reserve their slots atomically, so several may share the queue.
unsafe impl Sync for Queue {}

/// A three-dimensional kernel launch.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// The device address of the kernel descriptor.
    pub kernel: usize,
    pub grid: [u32; 3],
    pub work_group: [u16; 3],
    pub private_bytes_per_lane: u32,
    pub lds_bytes: u32,
    pub kernargs: *mut u8,
    /// Whether it waits for all earlier packets of its queue.
    pub barrier: bool,
}

impl Dispatch {
    /// The packet, without its header and signal.
    pub fn packet(&self) -> hsa_kernel_dispatch_packet_t {
        hsa_kernel_dispatch_packet_t {
            workgroup_size_x: self.work_group[0],
            workgroup_size_y: self.work_group[1],
            workgroup_size_z: self.work_group[2],
            grid_size_x: self.grid[0],
            grid_size_y: self.grid[1],
            grid_size_z: self.grid[2],
            private_segment_size: self.private_bytes_per_lane,
            group_segment_size: self.lds_bytes,
            kernel_object: self.kernel as u64,
            kernarg_address: self.kernargs.cast(),
            ..Default::default()
        }
    }
}

impl Queue {
    /// Makes a queue of at least `packets` slots, a power of two. If the device stops it,
    /// `on_error` is called on ROCr's thread; a panic there aborts the process.
    pub fn new(
        agent: &Agent,
        packets: u32,
        on_error: impl Fn(QueueError) + Send + Sync + 'static,
    ) -> Result<Self> {
        let context = Box::new(Context {
            runtime: Arc::clone(&agent.runtime),
            on_error: Box::new(on_error),
        });
        let packets = packets.max(agent.smallest_queue()?);
        let data = ptr::from_ref(&*context).cast_mut().cast();
        let (kind, unknown) = (HSA_QUEUE_TYPE_MULTI, u32::MAX);
        let mut raw = ptr::null_mut();
        // SAFETY: `context` is what `deliver_error` expects, and outlives the queue.
        unsafe {
            call!(
                agent.runtime,
                hsa_queue_create(
                    agent.raw,
                    packets,
                    kind,
                    Some(deliver_error),
                    data,
                    unknown,
                    unknown,
                    &raw mut raw,
                )
            )
        }?;
        Ok(Self { raw, context })
    }

    /// The `hsa_queue_t *`, for other code to submit to.
    pub fn as_raw(&self) -> *mut c_void {
        self.raw.cast()
    }

    /// Has the device stamp each dispatch's signal; see [`Signal::dispatch_time`].
    pub fn record_times(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe {
            call!(
                self.context.runtime,
                hsa_amd_profiling_set_profiler_enabled(self.raw, 1)
            )
        }
    }

    /// Launches a kernel. `done` reports its end.
    ///
    /// # Safety
    /// The kernel, its arguments, all that they point to, and `done` stay valid until then. No
    /// other code submits to the queue.
    pub unsafe fn dispatch(&mut self, dispatch: &Dispatch, done: &Signal) {
        let packet = hsa_kernel_dispatch_packet_t {
            completion_signal: done.raw,
            ..dispatch.packet()
        };
        done.arm();
        let order = if dispatch.barrier { BARRIER } else { 0 };
        let header = HSA_PACKET_TYPE_KERNEL_DISPATCH.0 | SYSTEM_FENCES | THREE_DIMENSIONS | order;
        // SAFETY: the header matches the packet, for whose contents the caller answers.
        unsafe { self.submit(header, &packet) }
    }

    /// Holds back later packets until `signals` complete. Earlier ones are not waited for, and
    /// there is no fence: the kernel that follows has its own.
    ///
    /// # Safety
    /// The signals stay alive, and are not armed again, until a later packet has completed. No
    /// other code submits to the queue.
    ///
    /// # Panics
    /// If there are more than five.
    pub unsafe fn wait_for<'a>(&mut self, signals: impl IntoIterator<Item = &'a Signal>) {
        let mut packet = hsa_barrier_and_packet_t::default();
        for (index, signal) in signals.into_iter().enumerate() {
            packet.dep_signal[index] = signal.raw;
        }
        // SAFETY: the header matches the packet, whose signals outlive it.
        unsafe { self.submit(HSA_PACKET_TYPE_BARRIER_AND.0, &packet) }
    }

    /// Waits until all that was submitted so far, by anyone, has finished.
    pub fn synchronize(&self) -> Result<()> {
        let done = Signal::new(&self.context.runtime)?;
        let packet = hsa_barrier_and_packet_t {
            completion_signal: done.raw,
            ..Default::default()
        };
        done.arm();
        let header = HSA_PACKET_TYPE_BARRIER_AND.0 | SYSTEM_FENCES | BARRIER;
        // SAFETY: the queue is alive, and the addition gives us the slot, as other producers expect.
        // The header matches the packet, and we keep `done` until it completes.
        unsafe {
            let api = &self.context.runtime.api;
            let index = (api.hsa_queue_add_write_index_relaxed)(self.raw, 1);
            self.fill(index, header, &packet);
            self.ring(index);
        }
        let status = if done.wait() {
            HSA_STATUS_SUCCESS
        } else {
            HSA_STATUS_ERROR
        };
        self.context.runtime.check("a barrier packet", status)
    }

    /// The device can read a slot as soon as the write index shows it, and has been seen to take a
    /// torn packet from one. So a sole producer fills the slot first.
    ///
    /// # Safety
    /// `packet` is a valid packet of the type that `header` states, and no other code submits.
    unsafe fn submit<P>(&mut self, header: u32, packet: &P) {
        let api = &self.context.runtime.api;
        // SAFETY: the queue is alive, and with no other producer the next slot is ours.
        unsafe {
            let index = (api.hsa_queue_load_write_index_relaxed)(self.raw);
            self.fill(index, header, packet);
            (api.hsa_queue_store_write_index_screlease)(self.raw, index + 1);
            self.ring(index);
        }
    }

    fn ring(&self, index: u64) {
        let store = self.context.runtime.api.hsa_signal_store_screlease;
        // SAFETY: the queue is alive, and so is its doorbell.
        unsafe { store((*self.raw).doorbell_signal, index.cast_signed()) }
    }

    /// # Safety
    /// `packet` is a valid packet of the type that `header` states, and `index` is ours.
    unsafe fn fill<P>(&self, index: u64, header: u32, packet: &P) {
        const { assert!(size_of::<P>() == PACKET_SIZE) };
        let api = &self.context.runtime.api;
        // SAFETY: the queue is alive. The slot at our index is ours once the read index is within
        // one ring of it, and stays marked invalid until the header is stored, last.
        unsafe {
            let queue = *self.raw;
            while index - (api.hsa_queue_load_read_index_scacquire)(self.raw) >= queue.size.into() {
                std::thread::yield_now();
            }
            let position = usize::try_from(index % u64::from(queue.size)).unwrap_or_default();
            let slot = queue.base_address.cast::<u8>().add(position * PACKET_SIZE);
            let body = ptr::from_ref(packet).cast::<u8>().add(HEADER_SIZE);
            ptr::copy_nonoverlapping(body, slot.add(HEADER_SIZE), PACKET_SIZE - HEADER_SIZE);
            AtomicU32::from_ptr(slot.cast()).store(header, Ordering::Release);
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: we alone own the queue, and no callback runs after this returns.
        if let Err(error) = unsafe { call!(self.context.runtime, hsa_queue_destroy(self.raw)) } {
            // The queue lives on, and so must what its callback reads.
            let spare = Box::new(Context {
                runtime: Arc::clone(&self.context.runtime),
                on_error: Box::new(drop),
            });
            Box::leak(std::mem::replace(&mut self.context, spare));
            log_leak(Err(error));
        }
    }
}

/// # Safety
/// `context` points to a [`Context`].
unsafe extern "C" fn deliver_error(
    status: hsa_status_t,
    _: *mut hsa_queue_t,
    context: *mut c_void,
) {
    // SAFETY: ROCr passes back the `Context` that the queue was made with, which outlives it.
    let context = unsafe { &*context.cast::<Context>() };
    if let Err(error) = context.runtime.check("a hardware queue", status) {
        /// Newer than the oldest header that we follow.
        const OUT_OF_REGISTERS: hsa_status_t = hsa_status_t(45);
        (context.on_error)(match status {
            HSA_STATUS_ERROR_EXCEPTION => QueueError::Trap,
            HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION => QueueError::IllegalInstruction,
            HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION | HSA_STATUS_ERROR_MEMORY_FAULT => {
                QueueError::BadAddress
            }
            HSA_STATUS_ERROR_OUT_OF_RESOURCES => QueueError::NoScratch,
            HSA_STATUS_ERROR_INVALID_ALLOCATION => QueueError::TooMuchLds,
            HSA_STATUS_ERROR_INVALID_ISA | OUT_OF_REGISTERS => QueueError::TooManyRegisters,
            HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS | HSA_STATUS_ERROR_INVALID_ARGUMENT => {
                QueueError::BadGeometry
            }
            _ => QueueError::Other(error),
        });
    }
}
