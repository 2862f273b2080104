//! Running kernels.
//!
//! A launch borrows resources (kernel arguments, console, signal, stacks and arenas) and a place on
//! a hardware queue. Both are reused, so a warm launch asks nothing of the driver.

mod admission;
mod backoff;
mod console;
mod dispatch;
mod guard;
mod mailbox;
mod queues;
mod resources;
mod running;
mod sizing;
mod stacks;

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

pub use admission::Admission;
pub use backoff::Backoff;
pub use console::{Host, ReverseCall, StdoutHost};
pub(crate) use queues::Dispatched;
pub use running::{KernelState, RunningKernel};
pub use sizing::Footprint;

use crate::{DeviceAddress, Kernel, Result};

/// The kind of code that a kernel is, which decides what it needs from us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    OpenMp,
    OpenAcc,
    /// `main`, constructors or destructors.
    Bare,
}

/// OpenACC calls these gangs and workers. Each thread is one wave of 64 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub teams: u32,
    pub threads: u32,
}

impl Geometry {
    pub const SINGLE: Self = Self {
        teams: 1,
        threads: 1,
    };

    fn waves(self) -> usize {
        self.teams as usize * self.threads as usize
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        let Self { teams, threads } = *self;
        write!(
            f,
            "{teams} team{} of {threads} thread{}",
            plural(teams),
            plural(threads)
        )
    }
}

/// The launch sizes at which a kernel does what the program means it to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SizeLimits {
    pub teams: RangeInclusive<u32>,
    pub threads: RangeInclusive<u32>,
}

impl SizeLimits {
    pub fn exactly(Geometry { teams, threads }: Geometry) -> Self {
        Self {
            teams: teams..=teams,
            threads: threads..=threads,
        }
    }

    /// The allowed size that is nearest to `wanted`.
    pub fn nearest(&self, wanted: Geometry) -> Geometry {
        let nearest = |count: u32, allowed: &RangeInclusive<u32>| {
            count.max(*allowed.start()).min(*allowed.end())
        };
        Geometry {
            teams: nearest(wanted.teams, &self.teams),
            threads: nearest(wanted.threads, &self.threads),
        }
    }
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub model: Model,
    /// At least one team, and at most [`Kernel::most_threads`].
    pub geometry: Geometry,
    pub limits: SizeLimits,
    /// The address of the mapped variables' table and zero, or else `argc` and `argv`.
    pub arguments: [usize; 2],
    /// A table that travels with the arguments, and whose address takes the place of the first.
    pub table: Option<Arc<[usize]>>,
}

impl Launch {
    /// The most entries in [`Self::table`].
    pub const LONGEST_TABLE: usize = mailbox::LONGEST_TABLE;

    /// One wave of `main`, constructors or destructors.
    pub fn bare(kernel: Arc<Kernel>, argc: usize, argv: DeviceAddress) -> Self {
        Self {
            kernel,
            model: Model::Bare,
            geometry: Geometry::SINGLE,
            limits: SizeLimits::exactly(Geometry::SINGLE),
            arguments: [argc, argv.0],
            table: None,
        }
    }

    /// Runs the kernel to its end, and serves its console meanwhile.
    pub fn run(&self, host: &mut dyn Host) -> Result<Finished> {
        self.start()?.wait(host)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finished {
    pub ending: Ending,
    /// When it ran, on the clock of [`hsa::Runtime::now`], if [`crate::Gpu::record_times`] is on.
    pub time: Option<Range<Duration>>,
}

/// How device code ended. After `exit` or a signal, other waves may still be running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It stored no status, as an offload region or a constructor does.
    Normal,
    /// `main` returned this. From any other kernel it means that the status was overwritten.
    Returned(i32),
    Exit(u8),
    /// `abort` is signal 6.
    Signal(u8),
}

impl Ending {
    /// The status that the host stores before a launch.
    const UNSET: u32 = 0xcafe_0000;

    fn from_status(status: u32) -> Self {
        match status.to_be_bytes() {
            _ if status == Self::UNSET => Self::Normal,
            [0xff, 0xff, 0, code] => Self::Exit(code),
            // Checking the code keeps a negative result of `main` from looking like a signal.
            [0xff, 0xff, signal @ 1..=64, code] if code == 128 + signal => Self::Signal(signal),
            _ => Self::Returned(status.cast_signed()),
        }
    }
}

/// What a GPU keeps from one launch to the next.
#[derive(Default)]
pub(crate) struct Dispatcher {
    resources: resources::ResourcePool,
    queues: queues::Queues,
    /// The most scratch for one launch that has been found to fit.
    proven_scratch: AtomicUsize,
}

impl Dispatcher {
    /// The least that the runtime holds as scratch.
    pub fn scratch_bytes(&self) -> usize {
        self.proven_scratch.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statuses_are_told_apart() {
        let endings = [
            0xcafe_0000,
            0xffff_0003,
            0xffff_0686,
            0xffff_ffff,
            0xffff_0601,
            7,
        ];
        let expected = [
            Ending::Normal,
            Ending::Exit(3),
            Ending::Signal(6),
            Ending::Returned(-1),
            Ending::Returned(-63999),
            Ending::Returned(7),
        ];
        assert_eq!(endings.map(Ending::from_status), expected);
    }
}
