//! The user's copies between the host and one device.

pub mod peer;
pub mod rectangle;

use gcn_runtime::{DeviceAddress, Gpu, HostSource, HostTarget};

use crate::device::Device;
use crate::error::Result;
use crate::observe::{Operation, Place, Track};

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
}

impl Transfer<'_> {
    pub fn operation(&self, track: Track) -> Operation<'static> {
        let (to, from, size) = match self {
            Self::ToDevice { to, from } => {
                (Place::Device(*to), Place::Host(from.address()), from.size())
            }
            Self::FromDevice { to, from } => {
                (Place::Host(to.address()), Place::Device(*from), to.size())
            }
            Self::Within { to, from, size } => (Place::Device(*to), Place::Device(*from), *size),
        };
        Operation::Copy {
            to,
            from,
            size,
            track,
        }
    }

    pub fn execute(self, gpu: &Gpu) -> Result<()> {
        Ok(match self {
            Self::ToDevice { to, from } => gpu.upload(to, from),
            Self::FromDevice { to, from } => gpu.download(to, from),
            Self::Within { to, from, size } => gpu.copy(to, from, size),
        }?)
    }
}

impl Device {
    pub fn transfer(&'static self, transfer: Transfer<'_>) -> Result<()> {
        let operation = transfer.operation(Track::Caller);
        self.observed(&operation, || transfer.execute(self.gpu()))
    }

    pub fn fill(&'static self, start: DeviceAddress, value: u8, size: usize) -> Result<()> {
        self.observed(&Operation::Fill { start, size }, || {
            Ok(self.gpu().fill(start, value, size)?)
        })
    }
}
