//! OpenACC's `async` queues.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gcn_runtime::{DeviceAddress, Gpu, HostSource, HostTarget};

use super::pending_write::PendingWrite;
use crate::copy::Transfer;
use crate::device::Device;
use crate::error::Result;
use crate::memory;
use crate::observe::{Observation, Outcome, Track};
use crate::queue::stream::Stream;
use crate::region::RegionLaunch;

/// A copy's source is read at once up to this size.
const LARGEST_SNAPSHOT: usize = 4096;

pub struct AccQueue {
    pub steps: Stream,
    device: &'static Device,
    serial: u32,
}

impl AccQueue {
    pub fn new(device: &'static Device) -> Result<Self> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let (steps, serial) = (Stream::new()?, MADE.fetch_add(1, Relaxed));
        Ok(Self {
            steps,
            device,
            serial,
        })
    }

    pub fn track(&self) -> Track {
        Track::Queue(self.serial)
    }

    pub fn launch(&self, launch: RegionLaunch) {
        let launch = launch.queued();
        self.steps.push(|| launch.run());
        self.steps.limit_backlog();
    }

    /// libgomp queues `firstprivate` values from temporaries that die when the construct returns,
    /// so a small source is read now. Only if queued work may still write it do we wait.
    pub fn upload(&self, to: DeviceAddress, from: HostSource<'static>) {
        let snapshot = (from.size() <= LARGEST_SNAPSHOT && is_settled(from) && from.is_readable())
            .then(|| from.to_vec());
        let observation = Transfer::ToDevice { to, from }.announce(self.device, self.track());
        self.push_copy(observation, move |gpu| {
            let from = snapshot.as_deref().map_or(from, Into::into);
            Transfer::ToDevice { to, from }.execute(gpu)
        });
    }

    pub fn download(&self, to: HostTarget<'static>, from: DeviceAddress) {
        let pending = PendingWrite::new(to.address(), to.size());
        let observation = Transfer::FromDevice { to, from }.announce(self.device, self.track());
        self.push_copy(observation, move |gpu| {
            let _pending = pending;
            Transfer::FromDevice { to, from }.execute(gpu)
        });
    }

    pub fn copy(&self, to: DeviceAddress, from: DeviceAddress, size: usize) {
        let transfer = move || Transfer::Within { to, from, size };
        let observation = transfer().announce(self.device, self.track());
        self.push_copy(observation, move |gpu| transfer().execute(gpu));
    }

    fn push_copy(
        &self,
        mut observation: Observation,
        copy: impl FnOnce(&Gpu) -> Result<()> + Send + 'static,
    ) {
        observation.tell(|watch| watch.queued());
        let gpu = self.device.gpu();
        self.steps.push(move || {
            observation.tell(|watch| watch.starting(None));
            copy(gpu)?;
            observation.end(&Outcome::Done);
            Ok(())
        });
    }
}

/// Whether we know of nothing queued that can change `source` before a copy of it has its turn.
///
/// [`Device::can_reach`] would not do: under XNACK it takes in those temporaries too.
fn is_settled(source: HostSource<'_>) -> bool {
    let range = source.address()..source.address().saturating_add(source.size());
    !PendingWrite::touches(&range) && !memory::is_open_to_kernels(&range)
}
