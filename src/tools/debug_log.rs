//! Describes each operation under `GCN_DEBUG` or `GCN_LOG=debug`.

use gcn_runtime::Finished;

use crate::device::Device;
use crate::observe::{Lifecycle, Observer, Operation, Outcome, Watch};

pub struct DebugLog {
    ordinal: usize,
}

impl DebugLog {
    pub fn if_wanted(device: &Device) -> Option<Self> {
        let ordinal = device.ordinal();
        log::log_enabled!(log::Level::Debug).then_some(Self { ordinal })
    }
}

impl Observer for DebugLog {
    fn notice(&self, event: Lifecycle<'_>) {
        let device = self.ordinal;
        match event {
            Lifecycle::Loaded(module) => log::debug!(
                "device {device}: image at {} is ready",
                module.range().start
            ),
            Lifecycle::Unloaded(module) => log::debug!(
                "device {device}: image at {} is finished",
                module.range().start
            ),
            Lifecycle::Finalized => log::debug!("device {device} finalised"),
            Lifecycle::Failed(failure) => {
                log::debug!("device {device} stopped: {}", failure.cause())
            }
            Lifecycle::Initialized => {}
        }
    }

    fn begin(&self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        let what = match *operation {
            Operation::Allocate { size } => format!("allocate {size} bytes"),
            Operation::Free { address } => format!("free {address}"),
            Operation::Copy {
                to,
                from,
                size,
                track,
                ..
            } => format!("copy {size} bytes from {from:x?} to {to:x?} ({track:?})"),
            Operation::PeerCopy { to, from, size, .. } => {
                format!("copy {size} bytes from {from:x?} to {to:x?}")
            }
            Operation::Fill { start, size } => format!("fill {size} bytes at {start}"),
            Operation::Launch {
                kernel,
                requested,
                granted,
                track,
                ..
            } => {
                format!(
                    "launch {} with {granted}, for a request of {requested} ({track:?})",
                    kernel.name()
                )
            }
        };
        let entry = Entry(format!("device {}: {what}", self.ordinal));
        log::debug!("{}", entry.0);
        Some(Box::new(entry))
    }
}

struct Entry(String);

impl Watch for Entry {
    fn end(self: Box<Self>, outcome: &Outcome<'_>) {
        match outcome {
            Outcome::Allocated(address) => log::debug!("{}: at {address}", self.0),
            Outcome::Ran(Finished { ending, .. }) => log::debug!("{}: {ending:?}", self.0),
            Outcome::Done => {}
        }
    }
}
