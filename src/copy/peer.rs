//! Copies between two devices, which libgomp refuses and the extension library brings to us.

use gcn_runtime::{DeviceAddress, Gpu};

use crate::copy::rectangle::Rectangle;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::observe::{Operation, Remote};
use crate::plugin;

/// The most that we hold on the host for a device of another plugin.
const PIECE: usize = 1 << 20;

/// The way to the devices of other plugins, by OpenMP's numbers. Each call says if it succeeded.
pub trait OtherDevices {
    fn read(&self, device: usize, to: &mut [u8], from: DeviceAddress) -> bool;
    fn write(&self, device: usize, to: DeviceAddress, from: &[u8]) -> bool;
}

/// Our initialised device with OpenMP's `number`.
pub fn device_numbered(number: usize) -> Option<&'static Device> {
    let is_it = |device: &&Device| device.was_initialized() && device.number() == number;
    plugin::devices().iter().find(is_it)
}

/// Copies between the devices with these OpenMP numbers, of which at least one is ours.
pub fn copy(
    to: usize,
    from: usize,
    rectangle: &Rectangle,
    others: &dyn OtherDevices,
) -> Result<()> {
    let [target, source] = [to, from].map(device_numbered);
    let [to, from] = [(to, 0), (from, 1)].map(|(device, side)| Remote {
        device,
        address: rectangle.starts[side],
    });
    let size = rectangle.size;
    let witness = source.or(target).ok_or(Error::OtherDevice(from.device))?;
    witness.observed(&Operation::PeerCopy { to, from, size }, || {
        let [target, source] = [target, source].map(|device| device.map(|device| &**device.gpu()));
        if let (Some(target), Some(source)) = (target, source) {
            let copy = |[to, from]: [_; 2]| source.copy_to_gpu(target, to, from, rectangle.plane);
            return Ok(rectangle.planes().try_for_each(copy)?);
        }
        let end = |gpu, number| End {
            gpu,
            number,
            others,
        };
        through_host(
            &end(target, to.device),
            &end(source, from.device),
            rectangle,
        )
    })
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
