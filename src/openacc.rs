//! OpenACC's `async` queues.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::async_queue::AsyncQueue;
use crate::device::Device;
use crate::error::Result;
use crate::launch::RegionLaunch;
use crate::observe::{Outcome, Track};
use crate::transfer::Transfer;

/// A copy's source is read at once up to this size.
const LARGEST_SNAPSHOT: usize = 4096;

pub struct AccQueue {
    pub steps: AsyncQueue,
    device: &'static Device,
    serial: u32,
}

impl AccQueue {
    pub fn new(device: &'static Device) -> Result<Self> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let (steps, serial) = (AsyncQueue::new()?, MADE.fetch_add(1, Relaxed));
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
    /// so a small source is read now. Only if a queued copy is still to write it do we wait.
    pub fn transfer(&self, transfer: Transfer<'static>) {
        let mut observation = self.device.observe(&transfer.operation(self.track()));
        observation.tell(|watch| watch.queued());
        let (snapshot, pending) = match &transfer {
            Transfer::ToDevice { to, from }
                if from.size() <= LARGEST_SNAPSHOT
                    && !PendingWrite::touches(from.address(), from.size()) =>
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

/// How many queued copies, on any device, will write each range of host addresses.
static PENDING_WRITES: Mutex<BTreeMap<(usize, usize), usize>> = Mutex::new(BTreeMap::new());

/// An entry in [`PENDING_WRITES`], from its start to its end.
struct PendingWrite((usize, usize));

impl PendingWrite {
    fn new(start: usize, size: usize) -> Self {
        let range = (start, start.saturating_add(size));
        *PENDING_WRITES.lock().entry(range).or_default() += 1;
        Self(range)
    }

    fn touches(start: usize, size: usize) -> bool {
        let pending = PENDING_WRITES.lock();
        pending
            .range(..(start.saturating_add(size), 0))
            .rev()
            .any(|(&(_, end), _)| end > start)
    }
}

impl Drop for PendingWrite {
    fn drop(&mut self) {
        let mut pending = PENDING_WRITES.lock();
        match pending.get_mut(&self.0) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(pending.remove(&self.0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_pending_until_its_last_copy_is_done() {
        let [first, second] = [(); 2].map(|()| PendingWrite::new(100, 50));
        let touched = [(90, 10), (90, 11), (149, 4), (150, 4)]
            .map(|(start, size)| PendingWrite::touches(start, size));
        assert_eq!(touched, [false, true, true, false]);
        drop(first);
        assert!(PendingWrite::touches(120, 1));
        drop(second);
        assert!(!PendingWrite::touches(120, 1));
    }
}
