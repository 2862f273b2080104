//! The one entry for the user's copies, of every shape and in every direction.

mod peer;
pub mod read_ahead;
mod rectangle;

use std::ops::Range;

use gcn_runtime::{DeviceAddress, Gpu, HostSource, HostTarget};

use crate::device::{self, Device};
use crate::error::Result;
use crate::observe::{Observation, Operation, Outcome, Place, Track};
pub use peer::{OtherDevices, PeerCopy};
pub use rectangle::{Array, Rectangle, RectangleCopy};

/// What fits a staging buffer.
const LARGEST_MERGED: usize = 256 << 10;

/// Whether one transfer of both ranges, and of all between them, costs less than two. Each of these
/// sizes takes about as long to move as a round trip takes.
pub fn is_worth_merging(merged: &Range<usize>, next: &Range<usize>) -> bool {
    const WIDEST_GAP: usize = 32 << 10;
    const LARGEST_PART: usize = 64 << 10;
    let whole = merged.end.max(next.end) - merged.start.min(next.start);
    (1..=LARGEST_PART).contains(&next.len())
        && whole <= LARGEST_MERGED.min(merged.len() + next.len() + WIDEST_GAP)
}

pub enum Transfer<'a> {
    ToDevice {
        to: DeviceAddress,
        from: HostSource<'a>,
    },
    FromDevice {
        to: HostTarget<'a>,
        from: DeviceAddress,
    },
    Within {
        to: DeviceAddress,
        from: DeviceAddress,
        size: usize,
    },
    Fill {
        start: DeviceAddress,
        value: u8,
        size: usize,
    },
    Rectangle(RectangleCopy<'a>),
    Peer(PeerCopy<'a>),
}

impl Transfer<'_> {
    /// Makes the copy on the calling thread.
    pub fn run(self, device: &'static Device) -> Result<()> {
        let observation = self.announce(device, Track::Caller);
        self.execute(device.gpu())?;
        observation.end(&Outcome::Done);
        Ok(())
    }

    /// Tells the observers that the program has asked for this.
    pub fn announce(&self, device: &'static Device, track: Track) -> Observation {
        let ([to, from], size) = match *self {
            Self::ToDevice { to, from } => (
                [Place::Device(to), Place::Host(from.address())],
                from.size(),
            ),
            Self::FromDevice { to, from } => {
                ([Place::Host(to.address()), Place::Device(from)], to.size())
            }
            Self::Within { to, from, size } => ([to, from].map(Place::Device), size),
            Self::Rectangle(ref copy) => (copy.places(), copy.size()),
            Self::Fill { start, size, .. } => {
                return device.observe(&Operation::Fill { start, size });
            }
            Self::Peer(ref copy) => return device.observe(&copy.operation()),
        };
        device.observe(&Operation::Copy {
            to,
            from,
            size,
            rectangle: match self {
                Self::Rectangle(copy) => Some(copy.rectangle),
                _ => None,
            },
            track,
        })
    }

    /// Moves the bytes of a copy that has been announced.
    pub fn execute(self, gpu: &Gpu) -> Result<()> {
        match self {
            Self::ToDevice { to, from } => gpu.upload(to, from),
            Self::FromDevice { to, from } => return Ok(gpu.download(to, from)?),
            Self::Within { to, from, size } => gpu.copy(to, from, size),
            Self::Fill { start, value, size } => gpu.fill(start, value, size),
            Self::Rectangle(copy) => copy.execute(gpu),
            Self::Peer(copy) => {
                copy.execute()?;
                device::all().iter().for_each(|it| it.gpu().note_change());
                Ok(())
            }
        }?;
        gpu.note_change();
        Ok(())
    }
}
