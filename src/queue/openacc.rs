//! OpenACC's `async` queues.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gcn_runtime::HostSource;

use super::pending_write::PendingWrite;
use crate::copy::Transfer;
use crate::device::Device;
use crate::error::Result;
use crate::memory;
use crate::observe::{Outcome, Track};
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
    pub fn transfer(&self, transfer: Transfer<'static>) {
        let mut observation = self.device.observe(&transfer.operation(self.track()));
        observation.tell(|watch| watch.queued());
        let (snapshot, pending) = match &transfer {
            Transfer::ToDevice { to, from }
                if from.size() <= LARGEST_SNAPSHOT && is_settled(*from) =>
            {
                (Some((*to, from.to_vec())), None)
            }
            Transfer::FromDevice { to, .. } => {
                (None, Some(PendingWrite::new(to.address(), to.size())))
            }
            _ => (None, None),
        };
        let gpu = self.device.gpu();
        self.steps.push(move || {
            observation.tell(|watch| watch.starting(None));
            match snapshot {
                Some((to, bytes)) => gpu.upload(to, &bytes[..])?,
                None => transfer.execute(gpu)?,
            }
            drop(pending);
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
