//! `target nowait` regions, which overlap on the device.
//!
//! One thread for each device starts them, serves their consoles and reports their ends.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Duration;

use gcn_runtime::{Backoff, Progress, RunningKernel};
use parking_lot::{Condvar, Mutex};

use crate::device::{Device, PerDevice};
use crate::error::Result;
use crate::libgomp::TargetTask;
use crate::process::exit;
use crate::process::worker;
use crate::region::RegionLaunch;

/// Each region in flight has stacks of its own.
const MOST_IN_FLIGHT: usize = 16;
const MOST_THREADS: usize = 64;
const POLL: Duration = Duration::from_millis(1);

static REGIONS: PerDevice<NowaitRegions> = PerDevice::new();

pub fn submit(device: &'static Device, launch: RegionLaunch, task: TargetTask) -> Result<()> {
    REGIONS.of(device).submit(device, launch, task)
}

pub fn finish(device: &Device) {
    REGIONS.of(device).shut_down();
}

#[derive(Default)]
struct NowaitRegions(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// The length of `waiting`, for the monitor to watch without the lock.
    arrivals: AtomicUsize,
    /// Regions that shutting down waits for.
    unfinished: AtomicUsize,
    /// Regions that have a thread of their own.
    threads: AtomicUsize,
    work: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(RegionLaunch, TargetTask)>,
    has_monitor: bool,
}

impl NowaitRegions {
    pub fn submit(
        &self,
        device: &'static Device,
        launch: RegionLaunch,
        task: TargetTask,
    ) -> Result<()> {
        let launch = launch.queued();
        let shared = &self.0;
        // A reverse offload or an observer may block, and must not hold up the other regions.
        let mut observers = device.observers().iter();
        if launch.launch().kernel.profile().calls_host
            || observers.any(|observer| observer.holds_up_launches())
        {
            return shared.run_on_own_thread(launch, task);
        }
        let mut state = shared.state.lock();
        if !state.has_monitor {
            let monitor = Monitor {
                shared: Arc::clone(shared),
                flights: Vec::new(),
                next: None,
            };
            worker::spawn(c"gcn-nowait", || monitor.run())?;
            state.has_monitor = true;
        }
        shared.unfinished.fetch_add(1, Relaxed);
        state.waiting.push_back((launch, task));
        shared.arrivals.store(state.waiting.len(), Relaxed);
        drop(state);
        shared.work.notify_one();
        Ok(())
    }

    /// Lets the regions that were submitted finish. The monitor then sleeps until there are more.
    pub fn shut_down(&self) {
        worker::await_zero(&self.0.unfinished, exit::drain_limit);
    }
}

impl Shared {
    fn run_on_own_thread(self: &Arc<Self>, launch: RegionLaunch, task: TargetTask) -> Result<()> {
        while self.threads.load(Relaxed) >= MOST_THREADS {
            std::thread::sleep(POLL);
        }
        // A reverse offload needs the lock that libgomp holds while we shut down.
        let awaited = usize::from(!launch.launch().kernel.profile().calls_host);
        self.unfinished.fetch_add(awaited, Relaxed);
        self.threads.fetch_add(1, Relaxed);
        let shared = Arc::clone(self);
        let run = move || {
            launch.run()?;
            task.complete();
            shared.threads.fetch_sub(1, Relaxed);
            shared.unfinished.fetch_sub(awaited, Release);
            Ok(())
        };
        worker::spawn(c"gcn-nowait", run)
    }
}

struct Monitor {
    shared: Arc<Shared>,
    flights: Vec<(RunningKernel, RegionLaunch, TargetTask)>,
    /// Prepared, but there was no room for it.
    next: Option<(RegionLaunch, TargetTask)>,
}

impl Monitor {
    fn run(mut self) -> Result<()> {
        let mut backoff = Backoff::default();
        loop {
            if self.start_one()? {
                backoff = Backoff::default();
            }
            let mut index = 0;
            while let Some((flight, launch, _)) = self.flights.get_mut(index) {
                match flight.poll(launch)? {
                    Progress::Quiet => index += 1,
                    Progress::Talking => {
                        backoff.saw_output();
                        index += 1;
                    }
                    Progress::Finished(finished) => {
                        let (_, launch, task) = self.flights.remove(index);
                        launch.conclude(&finished)?;
                        task.complete();
                        self.shared.unfinished.fetch_sub(1, Release);
                        backoff = Backoff::default();
                    }
                }
            }
            if !backoff.spin() {
                self.sleep(&backoff);
            }
        }
    }

    fn has_room(&self) -> bool {
        self.next.is_none() && self.flights.len() < MOST_IN_FLIGHT
    }

    /// Returns whether a region was started.
    fn start_one(&mut self) -> Result<bool> {
        if self.has_room() && self.shared.arrivals.load(Relaxed) > 0 {
            let mut state = self.shared.state.lock();
            self.next = state.waiting.pop_front();
            self.shared.arrivals.store(state.waiting.len(), Relaxed);
            drop(state);
            self.next
                .as_mut()
                .map(|(launch, _)| launch.prepare())
                .transpose()?;
        }
        let Some((launch, task)) = self.next.take() else {
            return Ok(false);
        };
        let flight = match launch.launch().try_start() {
            // It can have the stacks of a region in flight, when that ends.
            Err(gcn_runtime::Error::OutOfMemory { .. }) if !self.flights.is_empty() => None,
            result => result?,
        };
        match flight {
            Some(flight) => self.flights.push((flight, launch, task)),
            None => self.next = Some((launch, task)),
        }
        Ok(self.next.is_none())
    }

    fn sleep(&self, backoff: &Backoff) {
        let mut state = self.shared.state.lock();
        if self.has_room() && !state.waiting.is_empty() {
            return;
        }
        if self.flights.is_empty() && self.next.is_none() {
            self.shared.work.wait(&mut state);
        } else {
            self.shared.work.wait_for(&mut state, backoff.nap());
        }
    }
}
