//! Moving and filling memory.

use std::ptr;

use hsa_sys::*;

use crate::{Agent, Result, Runtime, Signal};

/// One side of a rectangle copy. Both fields must be multiples of four.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub start: *mut u8,
    pub pitch: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    HostToDevice,
    DeviceToHost,
    WithinDevice,
}

impl Runtime {
    /// Copies with `hsa_memory_copy`, which pins a pageable host side while it works.
    ///
    /// # Safety
    /// Each side is `size` bytes of device memory, or of host memory that is valid for that use.
    /// No other call is pinning the same host pages: ROCr can abort on that.
    pub unsafe fn copy(&self, to: *mut u8, from: *const u8, size: usize) -> Result<()> {
        // SAFETY: the call touches `size` bytes of each side, which this function's contract makes
        // valid and keeps other copies from pinning.
        unsafe { call!(self, hsa_memory_copy(to.cast(), from.cast(), size)) }
    }

    /// Stores `value` in `words` consecutive 32-bit words.
    ///
    /// # Safety
    /// The range is aligned, lies in one allocation of the runtime's, and may be written.
    pub unsafe fn fill(&self, start: *mut u8, value: u32, words: usize) -> Result<()> {
        // SAFETY: the call writes only those words, which this function's contract puts in one of
        // the runtime's allocations.
        unsafe { call!(self, hsa_amd_memory_fill(start.cast(), value, words)) }
    }
}

impl Agent {
    /// Starts a copy from this agent's memory to `peer`'s, once `after` has completed.
    ///
    /// # Safety
    /// The GPUs can reach both ranges. These and `after` stay as they are until `done` completes.
    pub unsafe fn start_copy_to(
        &self,
        peer: &Agent,
        to: *mut u8,
        from: *const u8,
        size: usize,
        after: Option<&Signal>,
        done: &Signal,
    ) -> Result<()> {
        done.arm();
        let (to, from, count) = (to.cast(), from.cast(), after.is_some().into());
        let after = after.map_or(ptr::null(), |signal| &raw const signal.raw);
        // SAFETY: `after` points to `count` signals, `done` is alive and armed, and this function's
        // contract keeps both ranges reachable until it completes.
        unsafe {
            call!(
                self.runtime,
                hsa_amd_memory_async_copy(
                    to, peer.raw, from, self.raw, size, count, after, done.raw
                )
            )
        }
    }

    /// Starts a copy of `[width, rows]` bytes on this agent's DMA engine, which `done` reports.
    ///
    /// # Safety
    /// The agent can reach both rectangles, which stay valid until `done` completes.
    pub unsafe fn start_rectangle_copy(
        &self,
        direction: Direction,
        to: Rows,
        from: Rows,
        [width, rows]: [u32; 2],
        done: &Signal,
    ) -> Result<()> {
        let [to, from] = [to, from].map(|side| hsa_pitched_ptr_t {
            base: side.start.cast(),
            pitch: side.pitch,
            slice: 0,
        });
        let origin = hsa_dim3_t::default();
        let range = hsa_dim3_t {
            x: width,
            y: rows,
            z: 1,
        };
        let direction = match direction {
            Direction::HostToDevice => hsaHostToDevice,
            Direction::DeviceToHost => hsaDeviceToHost,
            Direction::WithinDevice => hsaDeviceToDevice,
        };
        done.arm();
        // SAFETY: the descriptions are read before the call returns, `done` is alive and armed, and
        // this function's contract keeps both rectangles reachable until it completes.
        unsafe {
            call!(
                self.runtime,
                hsa_amd_memory_async_copy_rect(
                    &to,
                    &origin,
                    &from,
                    &origin,
                    &range,
                    self.raw,
                    direction,
                    0,
                    ptr::null(),
                    done.raw,
                )
            )
        }
    }
}
