//! Looks ahead in a stream, so that the device need not wait for the host between steps.
//!
//! Kernels go to the device as a chain, and small copies as batches. Steps still complete in order.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gcn_runtime::{Backoff, KernelState, RunningKernel};

use super::batch::{Downloads, Uploads};
use super::progress::Progress;
use super::step::{Direction, QueuedCopy, QueuedLaunch, Step};
use crate::device::Ticket;
use crate::error::Result;
use crate::libgomp::Callback;
use crate::region::RegionLaunch;

/// Each kernel in flight has a console of its own, in 268 KiB of pinned memory.
const LONGEST_CHAIN: usize = 32;
/// Uploads wait this long for the launch that is likely to follow them.
const LINGER: Duration = Duration::from_micros(50);
/// A copy is a kernel too, for which ROCr spins while a long one fills the GPU. After one that took
/// this many times the quickest, as many copies wait for their turn instead.
const SLOW_COPY: u32 = 64;

/// A step that has been taken, and has yet to count as complete.
enum Taken {
    Kernel(Box<RunningKernel>, Box<QueuedLaunch>),
    Callback(Callback, Ticket),
    Done,
}

enum Batch {
    Uploads(Uploads),
    Downloads(Downloads),
}

pub struct Pipeline<'a> {
    progress: &'a Progress,
    taken: VecDeque<Taken>,
    kernels: usize,
    /// The count of completed steps that someone may be waiting for.
    marked: u64,
    batch: Option<Batch>,
    /// How many of the last steps wait for the batch.
    unsent: usize,
    backoff: Backoff,
    idle_since: Option<Instant>,
    quickest_copy: Duration,
    copies_in_turn: u32,
}

impl<'a> Pipeline<'a> {
    pub fn new(progress: &'a Progress) -> Self {
        Self {
            progress,
            taken: VecDeque::new(),
            kernels: 0,
            marked: 0,
            batch: None,
            unsent: 0,
            backoff: Backoff::default(),
            idle_since: None,
            quickest_copy: Duration::MAX,
            copies_in_turn: 0,
        }
    }

    /// The steps that are taken and not complete.
    pub fn len(&self) -> usize {
        self.taken.len()
    }

    /// Someone may be waiting for just the steps that are taken so far.
    pub fn note_mark(&mut self) {
        self.marked = self.progress.completed() + self.taken.len() as u64;
    }

    pub fn take(&mut self, step: Step) -> Result<()> {
        self.idle_since = None;
        match step {
            Step::Launch(launch) => self.launch(launch)?,
            Step::Copy(copy) => self.copy(copy)?,
            Step::Callback(callback, ticket) => self.push(Taken::Callback(callback, ticket)),
            Step::Wait(mark) => {
                if !mark.is_reached() {
                    self.finish()?;
                    mark.wait();
                }
                self.push(Taken::Done);
            }
        }
        self.restart_backoff();
        self.complete().map(drop)
    }

    /// Waking late costs nothing while the device has another kernel to go on with.
    fn restart_backoff(&mut self) {
        self.backoff = match self.kernels {
            1 => Backoff::eager(),
            _ => Backoff::default(),
        };
    }

    /// Makes some progress, or lets some time pass, while no step is waiting.
    pub fn idle(&mut self) -> Result<()> {
        if self.kernels > 0 {
            return self.await_first();
        }
        let may_linger = matches!(self.batch, Some(Batch::Uploads(_)))
            && !self.progress.is_wanted()
            && self.idle_since.get_or_insert_with(Instant::now).elapsed() < LINGER;
        if may_linger && self.backoff.spin() {
            return Ok(());
        }
        self.finish()
    }

    /// Completes all steps that are taken.
    pub fn finish(&mut self) -> Result<()> {
        self.drain()?;
        self.send_batch()
    }

    fn push(&mut self, step: Taken) {
        self.taken.push_back(step);
        self.unsent += usize::from(self.batch.is_some());
    }

    /// Completes what it can without waiting, and returns whether anything happened.
    fn complete(&mut self) -> Result<bool> {
        let mut has_moved = false;
        while self.taken.len() > self.unsent {
            let mut finished = None;
            if let Some(Taken::Kernel(kernel, queued)) = self.taken.front_mut() {
                match kernel.poll(&mut queued.launch)? {
                    KernelState::Finished(end) => finished = Some(end),
                    KernelState::Quiet => break,
                    KernelState::Talking => {
                        self.backoff.saw_output();
                        std::thread::yield_now();
                        return Ok(true);
                    }
                }
            }
            match (self.taken.pop_front(), finished) {
                (Some(Taken::Kernel(_, queued)), Some(finished)) => {
                    self.kernels -= 1;
                    self.restart_backoff();
                    queued.conclude(&finished)?;
                }
                (Some(Taken::Callback(callback, _ticket)), _) => callback.call(),
                _ => {}
            }
            self.progress.count_completed();
            has_moved = true;
        }
        Ok(has_moved)
    }

    fn await_first(&mut self) -> Result<()> {
        if !self.complete()?
            && let Some(Taken::Kernel(kernel, _)) = self.taken.front()
        {
            kernel.pause(&mut self.backoff);
        }
        Ok(())
    }

    /// Completes all steps before the batch.
    fn drain(&mut self) -> Result<()> {
        while self.taken.len() > self.unsent {
            self.await_first()?;
        }
        Ok(())
    }

    fn last_kernel(&mut self) -> Option<(&mut RunningKernel, &RegionLaunch)> {
        self.taken.iter_mut().rev().find_map(|step| match step {
            Taken::Kernel(kernel, queued) => Some((&mut **kernel, &queued.launch)),
            Taken::Callback(..) | Taken::Done => None,
        })
    }

    fn launch(&mut self, mut queued: Box<QueuedLaunch>) -> Result<()> {
        let is_own = |batch: &mut Batch| match (batch, &queued.construct) {
            (Batch::Uploads(uploads), Some(construct)) => {
                uploads.block == construct.block && uploads.count() == construct.uploads
            }
            _ => false,
        };
        match (self.batch.take_if(is_own), &queued.construct) {
            (Some(Batch::Uploads(uploads)), Some(construct)) => {
                match uploads.as_table(&construct.table) {
                    Some(table) if queued.launch.carry(&table) => uploads.dismiss()?,
                    _ => self.send_ahead(uploads)?,
                }
                self.unsent = 0;
            }
            _ => self.send_batch()?,
        }
        while self.kernels >= LONGEST_CHAIN {
            self.await_first()?;
        }
        let previous = self.last_kernel();
        let following = previous.map(|(kernel, launch)| queued.launch.try_follow(launch, kernel));
        let kernel = match following.transpose()?.flatten() {
            Some(kernel) => kernel,
            None => {
                self.drain()?;
                queued.launch.start()?
            }
        };
        queued.ticket.note_start();
        self.kernels += 1;
        self.push(Taken::Kernel(Box::new(kernel), queued));
        Ok(())
    }

    fn copy(&mut self, copy: QueuedCopy) -> Result<()> {
        let (device, observation) = (copy.device, copy.observation);
        match copy.direction {
            Direction::Upload(upload) => {
                let is_open = |batch: &Batch| match batch {
                    Batch::Uploads(it) => Some(it.block) == upload.block && it.has_room(),
                    Batch::Downloads(_) => false,
                };
                if !self.batch.as_ref().is_some_and(is_open) {
                    self.send_batch()?;
                }
                let mut bytes = (self.kernels > 0).then(|| upload.take_early()).flatten();
                if bytes.is_none() {
                    self.drain()?;
                    bytes = upload.take_in_turn();
                }
                if let Some((bytes, block)) = bytes.zip(upload.block) {
                    let new = || Batch::Uploads(Uploads::new(device, block));
                    if let Batch::Uploads(uploads) = self.batch.get_or_insert_with(new) {
                        uploads.push(upload.to, bytes, observation);
                    }
                } else {
                    self.send_batch()?;
                    QueuedCopy::execute(observation, || upload.execute(device.gpu()))?;
                }
            }
            Direction::Download(download) => match &mut self.batch {
                Some(Batch::Downloads(downloads)) if downloads.admits(&download) => {
                    downloads.push(download, observation);
                }
                _ => {
                    self.send_batch()?;
                    let downloads = Downloads::new(device, download, observation);
                    self.batch = Some(Batch::Downloads(downloads));
                }
            },
            Direction::Within(within) => {
                self.finish()?;
                QueuedCopy::execute(observation, || within.execute(device.gpu()))?;
            }
        }
        self.push(Taken::Done);
        Ok(())
    }

    fn send_batch(&mut self) -> Result<()> {
        let Some(batch) = self.batch.take() else {
            return Ok(());
        };
        self.drain()?;
        match batch {
            Batch::Uploads(uploads) => uploads.send(false)?,
            Batch::Downloads(downloads) => downloads.fetch()?,
        }
        self.unsent = 0;
        self.complete().map(drop)
    }

    /// Their launch has shown that their block is new, so they need not wait for earlier kernels.
    fn send_ahead(&mut self, uploads: Uploads) -> Result<()> {
        let needs_host =
            |(_, last): (_, &RegionLaunch)| last.launch().kernel.profile().needs_host();
        // A tool shows a queue's work as one thing after another.
        let is_watched = uploads.is_watched() || uploads.device.is_recorded();
        // A full GPU holds the copy up, and with it the news that earlier kernels have ended.
        let is_awaited = self.marked > self.progress.completed();
        if self.copies_in_turn > 0
            || is_watched
            || is_awaited
            || self.last_kernel().is_some_and(needs_host)
        {
            self.drain()?;
        }
        let (start, is_early) = (Instant::now(), self.kernels > 0);
        uploads.send(true)?;
        let time = start.elapsed();
        self.quickest_copy = self.quickest_copy.min(time);
        self.copies_in_turn = match is_early && time / SLOW_COPY > self.quickest_copy {
            true => SLOW_COPY,
            false => self.copies_in_turn.saturating_sub(1),
        };
        Ok(())
    }
}
