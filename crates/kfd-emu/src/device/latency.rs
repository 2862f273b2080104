//! Doorbells on their way to a GPU: `--latency`, and the count of round trips.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;

use super::Device;
use crate::counters::COUNTERS;
use crate::os;

struct Doorbell {
    /// The end of the work that it announces.
    end: u64,
    due: u64,
    /// The longest chain of doorbells that ends with it, each rung after the last had taken effect.
    round_trips: u64,
}

/// One queue's doorbells that have been noticed, but have yet to take effect.
#[derive(Default)]
pub struct DelayLine(VecDeque<Doorbell>);

impl DelayLine {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes a doorbell that announces work up to `end`.
    pub fn send(&mut self, device: &Device, end: u64) {
        self.0.push_back(Doorbell {
            end,
            due: os::now() + device.config.latency,
            round_trips: COUNTERS.round_trips.get() + 1,
        });
    }

    /// Moves `announced` past the work of the doorbells that are due.
    pub fn receive(&mut self, device: &Device, announced: &mut u64) {
        while let Some(doorbell) = self.0.front() {
            if device.config.latency > 0 && doorbell.due > os::now() {
                device.next_doorbell.fetch_min(doorbell.due, SeqCst);
                return;
            }
            *announced = doorbell.end.max(*announced);
            COUNTERS.round_trips.raise_to(doorbell.round_trips);
            self.0.pop_front();
        }
    }
}
