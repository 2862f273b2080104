//! Copies between two devices, which libgomp refuses and the extension library brings to us.

use gcn_runtime::{DeviceAddress, Gpu};

use super::Rectangle;
use crate::device::{self, Device};
use crate::error::{Error, Result};
use crate::observe::{Operation, Remote};

/// The most that we hold on the host for a device of another plugin.
const PIECE: usize = 1 << 20;

/// The way to the devices of other plugins, by OpenMP's numbers. Each call says if it succeeded.
pub trait OtherDevices {
    fn read(&self, device: usize, to: &mut [u8], from: DeviceAddress) -> bool;
    fn write(&self, device: usize, to: DeviceAddress, from: &[u8]) -> bool;
}

/// A copy between two devices, of which at least one is ours. Numbers are OpenMP's.
pub struct PeerCopy<'a> {
    pub to: usize,
    pub from: usize,
    pub rectangle: &'a Rectangle,
    pub others: &'a dyn OtherDevices,
}

impl PeerCopy<'_> {
    /// The device whose observers see the copy: its source, unless that is another plugin's.
    pub fn observed_device(&self) -> Result<&'static Device> {
        let ours = device::numbered(self.from).or(device::numbered(self.to));
        ours.ok_or(Error::OtherDevice(self.from))
    }

    pub(super) fn operation(&self) -> Operation<'_> {
        let [to, from] = [(self.to, 0), (self.from, 1)].map(|(device, side)| Remote {
            device,
            address: self.rectangle.starts[side],
        });
        let size = self.rectangle.size;
        Operation::PeerCopy {
            to,
            from,
            size,
            rectangle: self.rectangle,
        }
    }

    pub(super) fn execute(&self) -> Result<()> {
        let [target, source] = [self.to, self.from].map(|number| End {
            gpu: device::numbered(number).map(|device| &**device.gpu()),
            number,
            others: self.others,
        });
        let (Some(target), Some(source)) = (target.gpu, source.gpu) else {
            return through_host(&target, &source, self.rectangle);
        };
        let copy = |[to, from]: [_; 2]| source.copy_to_gpu(target, to, from, self.rectangle.plane);
        Ok(self.rectangle.planes().try_for_each(copy)?)
    }
}

fn through_host(target: &End<'_>, source: &End<'_>, rectangle: &Rectangle) -> Result<()> {
    let width = rectangle.plane.width;
    let mut buffer = vec![0; width.min(PIECE)];
    for [to, from] in rectangle.planes() {
        for row in 0..rectangle.plane.rows {
            for offset in (0..width).step_by(PIECE) {
                let piece = &mut buffer[..PIECE.min(width - offset)];
                source.read(piece, from.row(row).offset(offset))?;
                target.write(to.row(row).offset(offset), piece)?;
            }
        }
    }
    Ok(())
}

/// A device of ours, or failing that of another plugin.
struct End<'a> {
    gpu: Option<&'a Gpu>,
    number: usize,
    others: &'a dyn OtherDevices,
}

impl End<'_> {
    fn read(&self, to: &mut [u8], from: DeviceAddress) -> Result<()> {
        match self.gpu {
            Some(gpu) => Ok(gpu.download(to, from)?),
            None if self.others.read(self.number, to, from) => Ok(()),
            None => Err(Error::OtherDevice(self.number)),
        }
    }

    fn write(&self, to: DeviceAddress, from: &[u8]) -> Result<()> {
        match self.gpu {
            Some(gpu) => Ok(gpu.upload(to, from)?),
            None if self.others.write(self.number, to, from) => Ok(()),
            None => Err(Error::OtherDevice(self.number)),
        }
    }
}
