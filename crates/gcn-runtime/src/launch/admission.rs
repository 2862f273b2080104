//! Waiting for the room that a launch needs: a packet, and memory for its stacks and arenas.

use std::time::{Duration, Instant};

use super::{Launch, RunningKernel};
use crate::{Error, Result};

/// With no kernel running, a launch waits this long for other threads to free some memory.
const SHORTAGE_LIMIT: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_micros(200);

/// What earlier attempts to start one launch have found.
#[derive(Default)]
pub struct Admission(Option<Shortage>);

/// ROCr may print a line each time that it refuses memory, so it is asked again only after a change.
struct Shortage {
    returned: u64,
    live: usize,
    /// When there was last a kernel to wait for.
    since: Instant,
}

impl Launch {
    /// Hands the kernel to the device. Someone must then poll it, or its output stalls.
    pub fn start(&self) -> Result<RunningKernel> {
        let mut admission = Admission::default();
        loop {
            match self.try_start(&mut admission)? {
                Some(running) => return Ok(running),
                None => std::thread::sleep(POLL),
            }
        }
    }

    /// Gives `None` while other work blocks every hardware queue, or may yet give memory back.
    pub fn try_start(&self, admission: &mut Admission) -> Result<Option<RunningKernel>> {
        let gpu = self.kernel.gpu();
        let returned = gpu.dispatcher.resources.returned();
        if let Some(shortage) = &mut admission.0 {
            if gpu.dispatcher.is_busy() || returned != shortage.returned {
                shortage.since = Instant::now();
            }
            if shortage.since.elapsed() >= SHORTAGE_LIMIT {
                return self.dispatch();
            }
            if returned == shortage.returned && gpu.memory_usage().live >= shortage.live {
                return Ok(None);
            }
        }
        match self.dispatch() {
            Err(Error::OutOfMemory { size, usage, .. }) if size <= usage.total => {
                gpu.dispatcher.resources.note_shortage();
                admission.0 = Some(Shortage {
                    returned,
                    live: gpu.memory_usage().live,
                    since: admission
                        .0
                        .take()
                        .map_or_else(Instant::now, |old| old.since),
                });
                Ok(None)
            }
            result => result,
        }
    }
}
