//! The one entry for the user's copies, of every shape and in every direction.

mod peer;
mod rectangle;

use gcn_runtime::{DeviceAddress, Gpu, HostSource, HostTarget};

use crate::device::Device;
use crate::error::Result;
use crate::observe::{Observation, Operation, Outcome, Place, Track};
pub use peer::{OtherDevices, PeerCopy};
pub use rectangle::{Array, Rectangle, RectangleCopy};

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
            track,
        })
    }

    /// Moves the bytes of a copy that has been announced.
    pub fn execute(self, gpu: &Gpu) -> Result<()> {
        Ok(match self {
            Self::ToDevice { to, from } => gpu.upload(to, from),
            Self::FromDevice { to, from } => gpu.download(to, from),
            Self::Within { to, from, size } => gpu.copy(to, from, size),
            Self::Fill { start, value, size } => gpu.fill(start, value, size),
            Self::Rectangle(copy) => copy.execute(gpu),
            Self::Peer(copy) => return copy.execute(),
        }?)
    }
}
