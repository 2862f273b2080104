//! One piece of queued work. Submitting it is apart from completing it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use gcn_runtime::{Backoff, DeviceAddress, Finished, Progress, RunningKernel};

use super::download::Download;
use super::progress::Mark;
use super::raw_pointers::RawPointers;
use super::upload::Upload;
use crate::copy::Transfer;
use crate::device::{Device, Ticket};
use crate::error::Result;
use crate::libgomp::{Callback, TargetTask};
use crate::observe::{Observation, Outcome};
use crate::process::worker;
use crate::region::RegionLaunch;

pub enum Step {
    Launch(Box<QueuedLaunch>),
    Copy(QueuedCopy),
    /// libgomp frees memory in its callbacks.
    Callback(Callback, Ticket),
    Wait(Mark),
}

pub struct QueuedLaunch {
    pub launch: RegionLaunch,
    /// It may run together with its neighbours in the stream that overlap too.
    pub overlaps: bool,
    pub task: Option<TargetTask>,
    pub ticket: Ticket,
    pub _raw_pointers: RawPointers,
}

pub struct QueuedCopy {
    pub device: &'static Device,
    pub observation: Observation,
    pub direction: Direction,
}

pub enum Direction {
    Upload(Arc<Upload>),
    Download(Download),
    Within {
        to: DeviceAddress,
        from: DeviceAddress,
        size: usize,
    },
}

pub enum Submitted {
    Complete,
    InFlight(InFlight),
    /// The device has no memory or packet for it, until something in flight completes.
    NoRoom(Step),
}

/// A launch that has been submitted, and is not complete.
pub enum InFlight {
    Kernel(Box<RunningKernel>, Box<QueuedLaunch>),
    /// It has a thread of its own, which sets the flag at the end.
    Elsewhere(Arc<AtomicBool>),
}

impl Step {
    pub fn overlaps(&self) -> bool {
        matches!(self, Self::Launch(queued) if queued.overlaps)
    }

    /// Whether this must not be left to a thread that serves other steps meanwhile.
    pub fn needs_thread(&self) -> bool {
        matches!(self, Self::Launch(queued) if queued.overlaps && queued.launch.may_block())
    }

    /// Roughly the host memory that this takes while it is queued, apart from a snapshot.
    pub fn size(&self) -> usize {
        match self {
            // Its block of device memory has records in libgomp, ROCr and the driver.
            Self::Launch(_) => 8 << 10,
            Self::Copy(_) | Self::Callback(..) | Self::Wait(_) => 256,
        }
    }

    /// Does the step, or sets it going. If it `is_alone` in flight, it waits for room.
    pub fn submit(self, is_alone: bool) -> Result<Submitted> {
        let needs_thread = self.needs_thread();
        match self {
            Self::Launch(queued) if needs_thread => return queued.submit_on_own_thread(),
            Self::Launch(queued) => return queued.submit(is_alone),
            Self::Copy(copy) => copy.execute()?,
            Self::Callback(callback, _ticket) => callback.call(),
            Self::Wait(mark) => mark.wait(),
        }
        Ok(Submitted::Complete)
    }
}

impl QueuedCopy {
    fn execute(mut self) -> Result<()> {
        self.observation.tell(|watch| watch.starting(None));
        let gpu = self.device.gpu();
        match self.direction {
            Direction::Upload(upload) => upload.execute(gpu),
            Direction::Download(download) => download.execute(gpu),
            Direction::Within { to, from, size } => {
                Transfer::Within { to, from, size }.execute(gpu)
            }
        }?;
        self.observation.end(&Outcome::Done);
        Ok(())
    }
}

impl QueuedLaunch {
    fn submit(mut self: Box<Self>, is_alone: bool) -> Result<Submitted> {
        let kernel = match is_alone {
            true => Some(self.launch.start()?),
            false => self.launch.try_start()?,
        };
        Ok(match kernel {
            Some(kernel) => {
                self.ticket.note_start();
                Submitted::InFlight(InFlight::Kernel(Box::new(kernel), self))
            }
            None => Submitted::NoRoom(Step::Launch(self)),
        })
    }

    fn submit_on_own_thread(mut self: Box<Self>) -> Result<Submitted> {
        let is_complete = Arc::new(AtomicBool::new(false));
        let in_flight = InFlight::Elsewhere(Arc::clone(&is_complete));
        worker::spawn(c"gcn-nowait", move || {
            let kernel = self.launch.start()?;
            self.ticket.note_start();
            let finished = kernel.wait(&mut self.launch)?;
            self.conclude(&finished)?;
            is_complete.store(true, Release);
            Ok(())
        })?;
        Ok(Submitted::InFlight(in_flight))
    }

    fn conclude(self, finished: &Finished) -> Result<()> {
        self.launch.conclude(finished)?;
        self.task.into_iter().for_each(TargetTask::complete);
        Ok(())
    }
}

impl InFlight {
    /// Serves its console. Gives it back unless it is complete.
    pub fn poll(self, backoff: &mut Backoff) -> Result<Option<Self>> {
        let Self::Kernel(mut kernel, mut queued) = self else {
            let is_complete = matches!(&self, Self::Elsewhere(flag) if flag.load(Acquire));
            return Ok((!is_complete).then_some(self));
        };
        match kernel.poll(&mut queued.launch)? {
            Progress::Finished(finished) => return queued.conclude(&finished).map(|()| None),
            Progress::Talking => backoff.saw_output(),
            Progress::Quiet => {}
        }
        Ok(Some(Self::Kernel(kernel, queued)))
    }

    /// Waits for its end. Unlike a loop that polls, this is woken by the device.
    pub fn complete(self) -> Result<()> {
        match self {
            Self::Kernel(kernel, mut queued) => {
                let finished = kernel.wait(&mut queued.launch)?;
                queued.conclude(&finished)
            }
            Self::Elsewhere(_) => unreachable!("only steps that overlap get a thread"),
        }
    }
}
