//! One piece of queued work. Submitting it is apart from completing it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use gcn_runtime::{Backoff, DeviceAddress, Finished, Gpu, KernelState, RunningKernel};

use super::construct::ConstructBlock;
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
    pub construct: Option<OwnBlock>,
    pub _raw_pointers: RawPointers,
}

/// The block that libgomp allocated for an OpenACC launch.
pub struct OwnBlock {
    pub block: ConstructBlock,
    /// How many copies filled it.
    pub uploads: usize,
    /// Where the addresses of the variables are.
    pub table: Range<usize>,
}

pub struct QueuedCopy {
    pub device: &'static Device,
    pub observation: Observation,
    pub direction: Direction,
}

pub enum Direction {
    Upload(Arc<Upload>),
    Download(Download),
    Within(Within),
}

pub struct Within {
    pub to: DeviceAddress,
    pub from: DeviceAddress,
    pub size: usize,
}

pub enum Submitted {
    InFlight(InFlight),
    /// The device has no memory or packet for it, until something in flight completes.
    NoRoom(Box<QueuedLaunch>),
}

/// A launch that overlaps with others, and is not complete.
pub enum InFlight {
    Kernel(Box<RunningKernel>, Box<QueuedLaunch>),
    /// It has a thread of its own, which sets the flag at the end.
    Elsewhere(Arc<AtomicBool>),
}

impl Step {
    pub fn as_overlapping(&self) -> Option<&QueuedLaunch> {
        match self {
            Self::Launch(queued) if queued.overlaps => Some(queued),
            _ => None,
        }
    }

    /// Roughly the host memory that this takes while it is queued, apart from a snapshot.
    pub fn size(&self) -> usize {
        match self {
            // Its block of device memory has records in libgomp, ROCr and the driver.
            Self::Launch(_) => 8 << 10,
            Self::Copy(_) | Self::Callback(..) | Self::Wait(_) => 256,
        }
    }
}

impl QueuedCopy {
    pub fn execute(mut observation: Observation, copy: impl FnOnce() -> Result<()>) -> Result<()> {
        observation.tell(|watch| watch.starting(None));
        copy()?;
        observation.end(&Outcome::Done);
        Ok(())
    }
}

impl Within {
    pub fn execute(self, gpu: &Gpu) -> Result<()> {
        let Self { to, from, size } = self;
        Transfer::Within { to, from, size }.execute(gpu)
    }
}

impl QueuedLaunch {
    /// Sets it going beside others. If it `is_alone` in flight, it waits for room.
    pub fn submit(mut self: Box<Self>, is_alone: bool) -> Result<Submitted> {
        if self.launch.may_block() {
            return self.submit_on_own_thread();
        }
        let kernel = match is_alone {
            true => Some(self.launch.start()?),
            false => self.launch.try_start()?,
        };
        Ok(match kernel {
            Some(kernel) => {
                self.ticket.note_start();
                Submitted::InFlight(InFlight::Kernel(Box::new(kernel), self))
            }
            None => Submitted::NoRoom(self),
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

    pub fn conclude(self, finished: &Finished) -> Result<()> {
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
            KernelState::Finished(finished) => return queued.conclude(&finished).map(|()| None),
            KernelState::Talking => backoff.saw_output(),
            KernelState::Quiet => {}
        }
        Ok(Some(Self::Kernel(kernel, queued)))
    }
}
