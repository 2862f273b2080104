//! `target nowait` regions, which overlap on the device.
//!
//! One thread for each device starts them, serves their consoles and reports their ends.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gcn_runtime::hsa::Signal;
use gcn_runtime::{Flight, Patience, Progress};
use parking_lot::{Condvar, Mutex};

use crate::device::Device;
use crate::error::Result;
use crate::launch::RegionLaunch;
use crate::libgomp::TargetTask;
use crate::{termination, worker};

/// Each region in flight has stacks of its own.
const MOST_IN_FLIGHT: usize = 16;
const MOST_THREADS: usize = 64;
const POLL: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct NowaitRegions(OnceLock<Arc<Shared>>);

struct Shared {
    state: Mutex<State>,
    /// The length of `waiting`, for the monitor to watch without the lock.
    arrivals: AtomicUsize,
    /// Regions that shutting down waits for.
    unfinished: AtomicUsize,
    /// Regions that have a thread of their own.
    threads: AtomicUsize,
    /// These wake the monitor when it has nothing in flight, and when it has.
    work: Condvar,
    interrupt: Signal,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(RegionLaunch, TargetTask)>,
    has_monitor: bool,
    monitor_awaits_signals: bool,
}

impl NowaitRegions {
    pub fn submit(
        &self,
        device: &'static Device,
        launch: RegionLaunch,
        task: TargetTask,
    ) -> Result<()> {
        let launch = launch.queued();
        let shared = self.shared(device)?;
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
            worker::spawn("gcn-nowait", || monitor.run())?;
            state.has_monitor = true;
        }
        shared.unfinished.fetch_add(1, Relaxed);
        state.waiting.push_back((launch, task));
        shared.arrivals.store(state.waiting.len(), Relaxed);
        if std::mem::take(&mut state.monitor_awaits_signals) {
            shared.interrupt.complete();
        }
        drop(state);
        shared.work.notify_one();
        Ok(())
    }

    fn shared(&self, device: &Device) -> Result<&Arc<Shared>> {
        if let Some(shared) = self.0.get() {
            return Ok(shared);
        }
        let shared = Shared {
            state: Mutex::default(),
            arrivals: AtomicUsize::new(0),
            unfinished: AtomicUsize::new(0),
            threads: AtomicUsize::new(0),
            work: Condvar::new(),
            interrupt: Signal::new(device.gpu().agent().runtime())?,
        };
        Ok(self.0.get_or_init(|| Arc::new(shared)))
    }

    /// Lets the regions that were submitted finish. The monitor then sleeps until there are more.
    pub fn shut_down(&self) {
        let Some(shared) = self.0.get() else { return };
        let (mut left, mut since) = (usize::MAX, Instant::now());
        loop {
            let now_left = shared.unfinished.load(Relaxed);
            if now_left < left {
                (left, since) = (now_left, Instant::now());
            }
            if left == 0 || termination::drain_limit().is_some_and(|limit| since.elapsed() >= limit)
            {
                return;
            }
            std::thread::sleep(POLL);
        }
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
            shared.unfinished.fetch_sub(awaited, Relaxed);
            Ok(())
        };
        worker::spawn("gcn-nowait", run).map(drop)
    }
}

struct Monitor {
    shared: Arc<Shared>,
    flights: Vec<(Flight, RegionLaunch, TargetTask)>,
    /// Prepared, but there was no room for it.
    next: Option<(RegionLaunch, TargetTask)>,
}

impl Monitor {
    fn run(mut self) -> Result<()> {
        let mut patience = Patience::default();
        loop {
            if self.start_one()? {
                patience = Patience::default();
            }
            let mut index = 0;
            while let Some((flight, launch, _)) = self.flights.get_mut(index) {
                match flight.poll(launch)? {
                    Progress::Quiet => index += 1,
                    Progress::Talking => {
                        patience.saw_output();
                        index += 1;
                    }
                    Progress::Finished(finished) => {
                        let (_, launch, task) = self.flights.remove(index);
                        launch.conclude(&finished)?;
                        task.complete();
                        self.shared.unfinished.fetch_sub(1, Relaxed);
                        patience = Patience::default();
                    }
                }
            }
            if !patience.spin() {
                self.sleep(&patience);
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

    fn sleep(&self, patience: &Patience) {
        let mut state = self.shared.state.lock();
        if self.has_room() && !state.waiting.is_empty() {
            return;
        }
        if self.flights.is_empty() && self.next.is_none() {
            self.shared.work.wait(&mut state);
            return;
        }
        self.shared.interrupt.arm();
        state.monitor_awaits_signals = self.has_room();
        drop(state);
        let flights = self.flights.iter().map(|(flight, ..)| flight.signal());
        patience.sleep(&flights.chain([&self.shared.interrupt]).collect::<Vec<_>>());
        self.shared.state.lock().monitor_awaits_signals = false;
    }
}
