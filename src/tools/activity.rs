//! Operations that take time on a device, as the profile and the timeline see them.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};

use gcn_runtime::{Finished, Geometry, KernelName};

use crate::device::Device;
use crate::observe::{Operation, Outcome, Place, Track};

#[derive(Clone)]
pub enum Activity {
    Kernel(KernelName, Geometry),
    Transfer(Route, usize),
}

/// Where bytes go, as one device sees it. Numbers are OpenMP's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    FromHost,
    ToHost,
    Within,
    ToDevice(usize),
    FromDevice(usize),
    Fill,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FromHost => f.write_str("host to device"),
            Self::ToHost => f.write_str("device to host"),
            Self::Within => f.write_str("within device"),
            Self::ToDevice(peer) => write!(f, "device to device {peer}"),
            Self::FromDevice(peer) => write!(f, "device from device {peer}"),
            Self::Fill => f.write_str("memset"),
        }
    }
}

impl Activity {
    pub fn of(device: &Device, operation: &Operation<'_>) -> Option<(Self, Track)> {
        let (route, size, track) = match *operation {
            Operation::Allocate { .. } | Operation::Free { .. } => return None,
            Operation::Launch {
                kernel,
                granted,
                track,
                ..
            } => {
                return Some((Self::Kernel(kernel.name().clone(), granted), track));
            }
            Operation::Copy {
                to,
                from,
                size,
                track,
                ..
            } => match (to, from) {
                (_, Place::Host(_)) => (Route::FromHost, size, track),
                (Place::Host(_), _) => (Route::ToHost, size, track),
                _ => (Route::Within, size, track),
            },
            Operation::PeerCopy { to, from, size, .. } if from.device == device.number() => {
                (Route::ToDevice(to.device), size, Track::Caller)
            }
            Operation::PeerCopy { from, size, .. } => {
                (Route::FromDevice(from.device), size, Track::Caller)
            }
            Operation::Fill { size, .. } => (Route::Fill, size, Track::Caller),
        };
        Some((Self::Transfer(route, size), track))
    }
}

// The time that this thread has spent on work that is no operation's.
thread_local!(static SET_ASIDE: Cell<Duration> = const { Cell::new(Duration::ZERO) });

/// Times an operation on one thread, by the host's own clock: ROCr 5 asks the driver for each
/// reading of its own.
pub struct Stopwatch {
    started: Instant,
    set_aside: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            started: Instant::now(),
            set_aside: SET_ASIDE.get(),
        }
    }

    /// The device times kernels.
    pub fn read(&self, outcome: &Outcome<'_>) -> Duration {
        match outcome {
            Outcome::Ran(Finished {
                time: Some(time), ..
            }) => time.end.saturating_sub(time.start),
            _ => (self.started.elapsed())
                .saturating_sub(SET_ASIDE.get().saturating_sub(self.set_aside)),
        }
    }
}

/// Does `work`, and leaves it out of this thread's stopwatches.
pub fn untimed<T>(work: impl FnOnce() -> T) -> T {
    let (before, started) = (SET_ASIDE.get(), Instant::now());
    let result = work();
    SET_ASIDE.set(before + started.elapsed());
    result
}

/// The time on the clock that the device stamps its kernels with.
pub fn now(device: &Device) -> Duration {
    device.gpu().agent().runtime().now().unwrap_or_default()
}

/// When an operation that has just ended ran. The device times kernels, and the host the rest.
pub fn span(device: &Device, started: Duration, outcome: &Outcome<'_>) -> Range<Duration> {
    match outcome {
        Outcome::Ran(Finished {
            time: Some(time), ..
        }) => time.start..time.end.max(time.start),
        _ => started..now(device).max(started),
    }
}
