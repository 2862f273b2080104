//! The thread that notices doorbells and changed signals, and carries out long copies.
//!
//! Ringing a doorbell is a plain store, so it has to be polled for. ROCr spins while it waits: on
//! a busy machine a poller that yielded would lose whole time slices to it, so this one sleeps.
//! It sleeps for a fraction of the time that the program has been quiet, which keeps both the
//! added delay and the cost of an idle process small. Only `--latency` makes it spin, since no
//! sleep ends within a few microseconds of its time.

use std::hint;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use super::{Activity, Device};
use crate::os::{self, Errno};

/// With shorter naps the thread uses up its share of a busy core, and is then woken late.
const SHORTEST_NAP: Duration = Duration::from_micros(50);
/// A nap that is worth a system call to cut short.
const LONG_NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(20);
const QUIET_TIME_PER_NAP: u32 = 8;
/// How late a sleep may end. The thread spins for this last part of a doorbell's delay.
const WAKING_TIME: Duration = Duration::from_micros(100);
/// How long the thread spins for the next doorbell if the latency is too short to wake it in.
const SPIN_TIME: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Poller {
    thread: OnceLock<Result<Thread, Errno>>,
    last_activity: AtomicU64,
    in_long_nap: AtomicBool,
    /// Asleep until woken, because every doorbell traps and no queue is stalled.
    is_parked: AtomicBool,
}

impl Poller {
    pub fn start(&self, device: &'static Device) -> Result<(), Errno> {
        let spawn = || {
            Ok(os::spawn("gcn-emu-queues", move || {
                device.poller.poll(device)
            })?)
        };
        self.thread.get_or_init(spawn).clone().map(drop)
    }

    /// Has the thread look at every queue now.
    pub fn wake(&self) {
        self.last_activity.store(os::now(), SeqCst);
        self.unpark();
    }

    /// Makes sure that the thread is polling, at whatever pace.
    pub fn resume(&self) {
        if self.is_parked.load(SeqCst) {
            self.unpark();
        }
    }

    /// Brings the thread back to its fastest pace, if it is polling.
    pub fn expect_work(&self) {
        self.last_activity.store(os::now(), SeqCst);
        if self.in_long_nap.load(SeqCst) && self.in_long_nap.swap(false, SeqCst) {
            self.unpark();
        }
    }

    fn unpark(&self) {
        if let Some(Ok(thread)) = self.thread.get() {
            thread.unpark();
        }
    }

    fn poll(&self, device: &'static Device) {
        let latency = Duration::from_nanos(device.config.latency);
        let spins = !latency.is_zero() && latency < WAKING_TIME;
        loop {
            // Set before looking, so that a queue which stalls behind our back wakes us.
            self.is_parked.store(device.config.trap_doorbells, SeqCst);
            device.next_doorbell.store(u64::MAX, SeqCst);
            let activity = device.advance_all();
            let now = os::now();
            let quiet = Duration::from_nanos(now.saturating_sub(self.last_activity.load(SeqCst)));
            let to_doorbell =
                Duration::from_nanos(device.next_doorbell.load(SeqCst).saturating_sub(now));
            match activity {
                Activity::Busy => self.last_activity.store(now, SeqCst),
                _ if to_doorbell <= WAKING_TIME || spins && quiet < SPIN_TIME => pause(),
                Activity::Idle if device.all_doorbells_trap() => thread::park(),
                Activity::Idle | Activity::Stalled => {
                    self.nap(quiet / QUIET_TIME_PER_NAP, to_doorbell - WAKING_TIME);
                }
            }
        }
    }

    fn nap(&self, nap: Duration, limit: Duration) {
        self.is_parked.store(false, SeqCst);
        self.in_long_nap.store(nap >= LONG_NAP, SeqCst);
        thread::park_timeout(nap.clamp(SHORTEST_NAP, LONGEST_NAP).min(limit));
        self.in_long_nap.store(false, SeqCst);
    }
}

/// Leaves the queues' locks to other threads for about a microsecond.
fn pause() {
    let until = os::now() + 1000;
    while os::now() < until {
        hint::spin_loop();
    }
}
