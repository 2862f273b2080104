//! Allocating while queued work holds memory.
//!
//! libgomp allocates a construct's block when it queues the construct, and frees it when that has
//! run. So an allocation that does not fit may only have come too early, and one that fits may take
//! the room that a queued kernel needs for its stacks.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gcn_runtime::{Bytes, Launch};
use parking_lot::Mutex;

use super::Device;
use crate::complain;
use crate::error::Result;

/// While work is queued, an allocation leaves a margin for what the runtime takes for itself: at
/// most this share of the memory, and less after a small one, so that a full GPU still overlaps.
const MARGIN_DIVISOR: usize = 16;
/// Queued work may be waiting for the host. After this long without progress, the margin is given
/// up, and so are the resources that are kept for the next launch.
const STALL: Duration = Duration::from_secs(1);
/// After this long, the user is told what the program is waiting for.
const NOTICE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_micros(200);
/// Less than this is not worth asking the driver how much memory is free.
pub const NEGLIGIBLE: usize = 1 << 20;

/// The queued steps of one device that may give memory back.
pub struct QueuedWork {
    totals: Mutex<Totals>,
    /// Whether a step was ever queued. A synchronous program's allocations need not take the lock.
    is_used: AtomicBool,
}

#[derive(Clone, Copy)]
struct Totals {
    steps: usize,
    finished: u64,
    /// The launches that have yet to get their stacks and arenas.
    unstarted: usize,
    /// The launches that can make a reverse offload, which takes libgomp's device lock.
    host_callers: usize,
    /// The bytes of the launches' own blocks.
    held: usize,
    /// The most that one of the unstarted launches needs for stacks and arenas.
    largest_launch: usize,
    /// A value of `finished`, and when an allocation first found it so.
    unchanged: Option<(u64, Instant)>,
}

/// Counts a step as queued until it is dropped.
pub struct Ticket {
    work: &'static QueuedWork,
    launch: Option<LaunchShare>,
}

#[derive(Clone, Copy)]
struct LaunchShare {
    held: usize,
    calls_host: bool,
    has_started: bool,
}

/// Whether an allocation may take the stacks and arenas that are kept for the next launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    Early,
    Pressing,
}

impl QueuedWork {
    pub const fn new() -> Self {
        let totals = Mutex::new(Totals {
            steps: 0,
            finished: 0,
            unstarted: 0,
            host_callers: 0,
            held: 0,
            largest_launch: 0,
            unchanged: None,
        });
        let is_used = AtomicBool::new(false);
        Self { totals, is_used }
    }

    pub fn callback_ticket(&'static self) -> Ticket {
        self.is_used.store(true, Relaxed);
        self.totals.lock().steps += 1;
        Ticket {
            work: self,
            launch: None,
        }
    }

    /// `held` is the size of the block that was allocated for `launch`.
    pub fn launch_ticket(&'static self, launch: &Launch, held: usize) -> Ticket {
        let (calls_host, needed) = (launch.kernel.profile().calls_host, launch.device_bytes());
        self.is_used.store(true, Relaxed);
        let mut totals = self.totals.lock();
        totals.steps += 1;
        totals.unstarted += 1;
        totals.host_callers += usize::from(calls_host);
        totals.held += held;
        totals.largest_launch = totals.largest_launch.max(needed);
        Ticket {
            work: self,
            launch: Some(LaunchShare {
                held,
                calls_host,
                has_started: false,
            }),
        }
    }

    pub fn may_call_host(&self) -> bool {
        self.totals.lock().host_callers > 0
    }

    /// How long allocations have seen no step finish.
    fn time_without_progress(&self) -> Duration {
        let mut totals = self.totals.lock();
        let finished = totals.finished;
        let unchanged = totals.unchanged.filter(|&(seen, _)| seen == finished);
        let (_, since) = totals
            .unchanged
            .insert(unchanged.unwrap_or((finished, Instant::now())));
        since.elapsed()
    }
}

impl Ticket {
    /// The launch has its stacks and arenas.
    pub fn note_start(&mut self) {
        if let Some(launch) = self.launch.as_mut().filter(|launch| !launch.has_started) {
            launch.has_started = true;
            let mut totals = self.work.totals.lock();
            totals.unstarted -= 1;
            if totals.unstarted == 0 {
                totals.largest_launch = 0;
            }
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.note_start();
        let mut totals = self.work.totals.lock();
        totals.steps -= 1;
        totals.finished += 1;
        if let Some(launch) = self.launch {
            totals.host_callers -= usize::from(launch.calls_host);
            totals.held -= launch.held;
        }
    }
}

impl Device {
    pub fn queued(&self) -> &QueuedWork {
        &self.queued
    }

    /// Whether queued launches, with one more whose block has `size` bytes, hold more than is free.
    pub fn is_overcommitted(&self, size: usize) -> bool {
        let held = self.queued.totals.lock().held;
        held > 0 && held + size > NEGLIGIBLE && held + size > self.gpu.surely_free_memory()
    }

    /// Whether `size` bytes would fit, and leave enough for a launch that needs `launch` bytes.
    fn has_room(&self, size: usize, launch: usize, urgency: Urgency) -> bool {
        let usage = self.gpu.memory_usage();
        // A launch can take over the stacks and arenas of earlier ones.
        let mut wanted = size + launch.saturating_sub(usage.for_launches);
        match urgency {
            Urgency::Early => wanted += (usage.total / MARGIN_DIVISOR).min(4 * (size + NEGLIGIBLE)),
            Urgency::Pressing => {
                let spare = usage.for_launches.saturating_sub(launch);
                wanted = wanted.saturating_sub(spare.min(self.gpu.idle_launch_bytes()));
            }
        }
        // The driver knows of other processes too, but asking it costs more than a cached or
        // small block.
        usage.live + usage.rounding + wanted <= usage.total
            && (size <= usage.cached.max(NEGLIGIBLE) && launch <= usage.for_launches
                || wanted <= self.gpu.surely_free_memory())
    }

    /// Calls `allocate`, which takes `size` bytes, when that leaves room for the queued launches.
    /// It fails for want of memory only when no queued work is left that could free some.
    pub fn when_memory_allows<T>(
        &self,
        size: usize,
        mut allocate: impl FnMut(Urgency) -> gcn_runtime::Result<T>,
    ) -> Result<T> {
        if !self.queued.is_used.load(Relaxed) {
            return Ok(allocate(Urgency::Pressing)?);
        }
        let total = self.gpu.info().memory_size;
        let (mut waited, mut has_told) = (Duration::ZERO, false);
        // ROCr may print a line for each refusal, so it is not asked the same thing twice.
        let mut refused = None;
        loop {
            let queued = *self.queued.totals.lock();
            let is_stalled = waited >= STALL;
            // We may hold the lock that a reverse offload is waiting for.
            if queued.steps == 0 || size > total || is_stalled && queued.host_callers > 0 {
                return Ok(allocate(Urgency::Pressing)?);
            }
            let urgency = if is_stalled {
                Urgency::Pressing
            } else {
                Urgency::Early
            };
            let attempt = Some((queued.finished, urgency));
            if attempt != refused && self.has_room(size, queued.largest_launch, urgency) {
                match allocate(urgency) {
                    Err(gcn_runtime::Error::OutOfMemory { .. }) => refused = attempt,
                    result => return Ok(result?),
                }
            }
            waited = self.queued.time_without_progress();
            if waited >= NOTICE && !std::mem::replace(&mut has_told, true) {
                complain(format_args!(
                    "device {} has no room for {} more; waiting for queued work to free some",
                    self.ordinal(),
                    Bytes(size)
                ));
            }
            if is_stalled == (waited >= STALL) {
                std::thread::sleep(POLL.max(waited.min(STALL) / 64));
            }
        }
    }
}
