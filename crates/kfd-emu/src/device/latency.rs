//! Doorbells on their way to a GPU: `--latency`, and the count of round trips.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;

use super::Device;
use crate::counters::COUNTERS;
use crate::os;

struct Ring {
    /// The end of the work that it announces.
    end: u64,
    due: u64,
    /// The longest chain of rings that ends with it, each after the last had taken effect.
    round_trips: u64,
}

/// The rings of one queue's doorbell that have been noticed, but have yet to take effect.
#[derive(Default)]
pub struct DelayLine(VecDeque<Ring>);

impl DelayLine {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes a ring that announces work up to `end`.
    pub fn send(&mut self, device: &Device, end: u64) {
        self.0.push_back(Ring {
            end,
            due: os::now() + device.config.latency,
            round_trips: COUNTERS.round_trips.get() + 1,
        });
    }

    /// Moves `announced` past the work of the rings that are due.
    pub fn receive(&mut self, device: &Device, announced: &mut u64) {
        while let Some(ring) = self.0.front() {
            if device.config.latency > 0 && ring.due > os::now() {
                device.next_ring.fetch_min(ring.due, SeqCst);
                return;
            }
            *announced = ring.end.max(*announced);
            COUNTERS.round_trips.raise_to(ring.round_trips);
            self.0.pop_front();
        }
    }
}
