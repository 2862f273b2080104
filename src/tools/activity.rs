//! Operations that take time on a device, as the profile and the timeline see them.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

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
            } => match (to, from) {
                (_, Place::Host(_)) => (Route::FromHost, size, track),
                (Place::Host(_), _) => (Route::ToHost, size, track),
                _ => (Route::Within, size, track),
            },
            Operation::PeerCopy { to, from, size } if from.device == device.number() => {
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
