//! Copies from one GPU to another.
//!
//! `hsa_memory_copy` would stage the whole size on the host, even between peers. Here peers copy
//! directly, and other GPUs pass pieces through one staging buffer.

use std::collections::VecDeque;

use hsa::{Agent, Signal};
use parking_lot::Mutex;

use super::{Access, STAGING_SIZE};
use crate::{DeviceAddress, Error, Gpu, Result, Shape, Strided};

/// How many rows the copy engine is given before we wait for the oldest.
const ROWS_IN_FLIGHT: usize = 16;

/// Opening an allocation replaces its list of agents, so two threads must not both extend it.
static ACCESS_LISTS: Mutex<()> = Mutex::new(());

type Side = Strided<DeviceAddress>;

impl Gpu {
    /// Copies rows of this GPU's memory to `target`'s. No lock is held while they move.
    pub fn copy_to_gpu(&self, target: &Gpu, to: Side, from: Side, shape: Shape) -> Result<()> {
        if shape.width == 0 || shape.rows == 0 {
            return Ok(());
        }
        let (to_span, from_span) = (shape.span(to.pitch), shape.span(from.pitch));
        target.check_device_side(to.start, to_span, Access::Write)?;
        self.check_device_side(from.start, from_span, Access::Read)?;
        let shape = if shape.is_contiguous([to.pitch, from.pitch]) {
            Shape {
                width: to_span,
                rows: 1,
            }
        } else {
            shape
        };
        let turns = self.engine_turn().zip(target.engine_turn());
        if turns.is_some()
            && target.open_to(self.agent(), to.start, to_span)?
            && self.open_to(target.agent(), from.start, from_span)?
        {
            self.fence_running_kernels(from.start)?;
            target.fence_running_kernels(to.start)?;
            // SAFETY: both GPUs can now reach both sides.
            unsafe { self.copy_directly(target, to, from, shape) }?;
            target.fence_running_kernels(to.start)
        } else if shape.rows > 1 && shape.width <= STAGING_SIZE {
            self.stage_batches_of_rows(target, to, from, shape)
        } else {
            (0..shape.rows)
                .try_for_each(|row| self.stage_row(target, to.row(row), from.row(row), shape.width))
        }
    }

    /// Lets `peer` reach a range of this GPU's memory. Returns false if it cannot.
    ///
    /// The runtime is asked each time. It maps small allocations in groups, and our cache hands
    /// blocks out again, so a record of our own could be wrong either way.
    fn open_to(&self, peer: &Agent, start: DeviceAddress, size: usize) -> Result<bool> {
        let runtime = self.agent().runtime();
        let _lists = ACCESS_LISTS.lock();
        let allocation = runtime.allocation_at(start.0)?.filter(|allocation| {
            allocation.owner == self.agent().id()
                && allocation.range.contains(&start.0)
                && size <= allocation.range.end - start.0
        });
        let Some(mut allocation) = allocation else {
            return Ok(false);
        };
        if allocation.accessible_to.contains(&peer.id()) {
            return Ok(true);
        }
        match self.agent().device_pool()? {
            Some(pool) if pool.can_open_to(peer)? => {}
            _ => return Ok(false),
        }
        allocation.accessible_to.push(peer.id());
        Ok(runtime
            .allow_access(&allocation.accessible_to, allocation.range.start)
            .inspect_err(|error| log::debug!("staging a copy between GPUs: {error}"))
            .is_ok())
    }

    /// # Safety
    /// Both GPUs can reach both sides.
    unsafe fn copy_directly(&self, target: &Gpu, to: Side, from: Side, shape: Shape) -> Result<()> {
        let device = self.info().ordinal;
        let wait = |done: Signal| match done.wait() {
            true => Ok(done),
            false => Err(Error::CopyFailed { device }),
        };
        let mut in_flight = VecDeque::new();
        let started = (0..shape.rows).try_for_each(|row| {
            let is_full = in_flight.len() == ROWS_IN_FLIGHT;
            let done = match is_full.then(|| in_flight.pop_front()).flatten() {
                Some(oldest) => wait(oldest)?,
                None => Signal::new(self.agent().runtime())?,
            };
            let (to, from) = (to.row(row).as_ptr(), from.row(row).as_ptr());
            // SAFETY: this function's contract lets both GPUs reach the row, and every copy that
            // starts is waited for below.
            unsafe {
                self.agent()
                    .start_copy_to(target.agent(), to, from, shape.width, None, &done)
            }?;
            self.traffic.add(shape.width);
            in_flight.push_back(done);
            Ok(())
        });
        let ends: Vec<_> = in_flight
            .into_iter()
            .map(|done| wait(done).map(drop))
            .collect();
        started.and(ends.into_iter().collect())
    }

    fn stage_row(
        &self,
        target: &Gpu,
        to: DeviceAddress,
        from: DeviceAddress,
        size: usize,
    ) -> Result<()> {
        self.in_staged_pieces(size, |buffer, offset, length| {
            // SAFETY: the piece fits the buffer, which is ours and pinned for every GPU.
            unsafe {
                self.runtime_copy(buffer, from.offset(offset).as_ptr(), length)?;
                Ok(target.runtime_copy(to.offset(offset).as_ptr(), buffer, length)?)
            }
        })
    }

    fn stage_batches_of_rows(
        &self,
        target: &Gpu,
        to: Side,
        from: Side,
        shape: Shape,
    ) -> Result<()> {
        let (pitch, most_rows) = (shape.width, STAGING_SIZE / shape.width);
        let mut buffer = vec![0; pitch * most_rows.min(shape.rows)];
        for first in (0..shape.rows).step_by(most_rows) {
            let rows = most_rows.min(shape.rows - first);
            let (batch, packed) = (Shape { rows, ..shape }, &mut buffer[..rows * pitch]);
            let [to, from] = [to, from].map(|side| Strided {
                start: side.row(first),
                ..side
            });
            let start = (&mut *packed).into();
            self.download_rows(Strided { start, pitch }, from, batch)?;
            let start = (&*packed).into();
            target.upload_rows(to, Strided { start, pitch }, batch)?;
        }
        Ok(())
    }
}
