//! The hardware queues of one GPU, and what is running on them.
//!
//! All processes on a GPU share a few dozen hardware queues, so ours are made only when those we
//! have are busy. Launches overlap even on one queue, until a long kernel blocks it.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::time::{Duration, Instant};

use hsa::{Dispatch, Queue, Signal};
use parking_lot::Mutex;

use super::guard::GuardPackets;
use super::mailbox::Mailbox;
use super::{Dispatcher, Ending, Geometry, Launch};
use crate::transfer::Uploads;
use crate::{Error, Gpu, KernelName, Result, failure};

const DEFAULT_QUEUE_LIMIT: u32 = 4;
const RING_PACKETS: u32 = 256;
/// Painting guards, waiting for that and for uploads, the kernel, and checking the guards.
const MOST_PACKETS_PER_LAUNCH: u64 = 5;
/// When every ring has been blocked for this long, one more is made, whatever the limit: the
/// kernels that block them may be waiting for the very launch that cannot start.
const BLOCKED_LIMIT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Queues(Mutex<State>);

#[derive(Default)]
struct State {
    rings: Vec<Ring>,
    /// The driver refused one more queue.
    exhausted: bool,
    /// The first and the last of an unbroken series of launches that found every ring blocked.
    refusals: Option<(Instant, Instant)>,
    /// The device stamps the signals of all rings.
    stamps: bool,
    record_times: bool,
    running: Vec<Dispatched>,
    last_finished: Option<(KernelName, Geometry)>,
}

struct Ring {
    /// Locked after the state and kept longer, so that packets take their slots in the order of
    /// `submitted` while other rings carry on.
    queue: Arc<Mutex<Queue>>,
    submitted: u64,
    load: usize,
    /// The most scratch that a lane has asked for.
    scratch: u32,
}

/// A launch whose end has not been collected.
#[derive(Clone)]
pub(crate) struct Dispatched {
    pub launch: Launch,
    mailbox: Arc<Mailbox>,
    ring: usize,
    index: u64,
    /// The ring's count of packets after its last.
    end: u64,
    /// It waits for all earlier packets of its ring.
    follows: bool,
    /// It has a packet that waits for earlier ones, and so holds back all later ones.
    closes_ring: bool,
}

pub struct Submitted {
    pub is_timed: bool,
    /// The check of the guards went with the kernel.
    pub is_checked: bool,
}

impl Dispatched {
    /// Prints what the kernel had written when it was stopped.
    pub fn salvage_output(&self) {
        self.mailbox.drain(&mut super::StdoutHost);
    }

    pub fn ending(&self) -> Ending {
        self.mailbox.console().ending()
    }

    pub fn is_complete(&self) -> bool {
        self.mailbox.done.is_complete()
    }

    /// GCC's code reads its packet while it runs, whatever the read index says.
    fn holds_slot(&self, ring: &Ring) -> bool {
        self.index + u64::from(RING_PACKETS) < ring.submitted + MOST_PACKETS_PER_LAUNCH
    }
}

impl State {
    /// The least busy ring that no running kernel blocks for a launch with this much `scratch`.
    fn best_ring(&self, scratch: u32) -> Option<usize> {
        let blocks = |running: &Dispatched, ring: usize| {
            let holds_slot = running.holds_slot(&self.rings[ring]);
            // To enlarge a queue's scratch, ROCr frees the old.
            let holds_scratch = (1..scratch).contains(&self.rings[ring].scratch);
            running.ring == ring
                && (holds_slot || holds_scratch || running.closes_ring)
                && !running.is_complete()
        };
        (0..self.rings.len())
            .filter(|&ring| !self.running.iter().any(|running| blocks(running, ring)))
            .min_by_key(|&ring| (self.is_closed(ring), self.rings[ring].load))
    }

    fn is_closed(&self, ring: usize) -> bool {
        let closes = |running: &Dispatched| running.ring == ring && running.closes_ring;
        self.running.iter().any(closes)
    }

    /// One ring is always left open, for launches that the others may be waiting for.
    fn may_close(&self, gpu: &Gpu, ring: usize) -> bool {
        let others = (0..self.rings.len()).filter(|&other| other != ring && self.is_closed(other));
        others.count() + 1 < self.ring_limit(gpu)
    }

    /// The ring on which a launch can wait for `previous`, and for nothing else.
    fn ring_behind(&self, gpu: &Gpu, previous: &Arc<Mailbox>, scratch: u32) -> Option<usize> {
        let mut newest_first = self.running.iter().rev();
        let previous = newest_first.find(|running| Arc::ptr_eq(&running.mailbox, previous))?;
        let ring = &self.rings[previous.ring];
        let oldest = self.running.iter().find(|it| it.ring == previous.ring)?;
        let is_possible = previous.end == ring.submitted
            && (previous.follows || ring.load == 1)
            && !oldest.holds_slot(ring)
            && scratch <= ring.scratch
            && (previous.closes_ring || self.may_close(gpu, previous.ring));
        is_possible.then_some(previous.ring)
    }

    fn ring_limit(&self, gpu: &Gpu) -> usize {
        match self.exhausted {
            true => self.rings.len(),
            false => gpu.settings.max_queues.unwrap_or(DEFAULT_QUEUE_LIMIT) as usize,
        }
    }

    fn add_ring(&mut self, gpu: &Arc<Gpu>) -> hsa::Result<usize> {
        let watched = Arc::downgrade(gpu);
        let queue = Queue::new(gpu.agent(), RING_PACKETS, move |error| {
            if let Some(gpu) = watched.upgrade() {
                failure::report(&gpu, failure::Event::Queue(error));
            }
        })?;
        if self.stamps {
            queue.record_times()?;
        }
        self.rings.push(Ring {
            queue: Arc::new(Mutex::new(queue)),
            submitted: 0,
            load: 0,
            scratch: 0,
        });
        log::debug!(
            "device {}: {} hardware queues",
            gpu.info().ordinal,
            self.rings.len()
        );
        Ok(self.rings.len() - 1)
    }

    /// Notes that every ring is blocked, and returns whether that has gone on for too long.
    fn is_stuck(&mut self) -> bool {
        let now = Instant::now();
        let unbroken = self
            .refusals
            .filter(|&(_, last)| now - last < BLOCKED_LIMIT);
        let first = unbroken.map_or(now, |(first, _)| first);
        self.refusals = (now - first < BLOCKED_LIMIT).then_some((first, now));
        self.refusals.is_none()
    }

    /// `None` means that every ring is blocked for now.
    fn choose_ring(&mut self, gpu: &Arc<Gpu>, scratch: u32) -> Result<Option<usize>> {
        let best = self.best_ring(scratch);
        let is_idle = best.is_some_and(|ring| self.rings[ring].load == 0);
        let is_at_limit = self.rings.len() >= self.ring_limit(gpu);
        if is_idle || is_at_limit && (best.is_some() || !self.is_stuck()) {
            return Ok(best);
        }
        match self.add_ring(gpu) {
            Ok(ring) => Ok(Some(ring)),
            Err(cause) if self.rings.is_empty() => Err(Error::NoQueue {
                device: gpu.info().ordinal,
                cause,
            }),
            Err(cause) => {
                log::info!(
                    "making do with {} hardware queues: {cause}",
                    self.rings.len()
                );
                self.exhausted = true;
                Ok(best)
            }
        }
    }
}

impl Queues {
    /// Dispatches a kernel, behind `previous` if that is given. `None` means that there is no room.
    ///
    /// # Safety
    /// What the packets point to stays valid until all their signals complete.
    pub unsafe fn submit(
        &self,
        launch: &Launch,
        mut dispatch: Dispatch,
        mailbox: &Arc<Mailbox>,
        guards: Option<GuardPackets<'_>>,
        uploads: &Uploads,
        previous: Option<&Arc<Mailbox>>,
    ) -> Result<Option<Submitted>> {
        let (gpu, scratch) = (launch.kernel.gpu(), dispatch.private_bytes_per_lane);
        let mut state = self.0.lock();
        let ring = match previous {
            Some(previous) => state.ring_behind(gpu, previous, scratch),
            None => state.choose_ring(gpu, scratch)?,
        };
        let Some(ring) = ring else {
            return Ok(None);
        };
        let (follows, has_uploads) = (previous.is_some(), uploads.signals().len() > 0);
        let paint = guards.as_ref().and_then(|guards| guards.paint);
        // The check waits for the kernel at a barrier, which must hold up no other launch.
        let may_close = || follows || state.rings[ring].load == 0 && state.may_close(gpu, ring);
        let check = guards.map(|guards| guards.check).filter(|_| may_close());
        let index =
            state.rings[ring].submitted + 2 * u64::from(paint.is_some()) + u64::from(has_uploads);
        let end = index + 1 + u64::from(check.is_some());
        let (launch, shared) = (launch.clone(), Arc::clone(mailbox));
        state.running.push(Dispatched {
            launch,
            mailbox: shared,
            ring,
            index,
            end,
            follows,
            closes_ring: follows || check.is_some(),
        });
        let ring = &mut state.rings[ring];
        ring.submitted = end;
        ring.load += 1;
        ring.scratch = ring.scratch.max(scratch);
        let (queue, is_timed) = (Arc::clone(&ring.queue), state.record_times);
        let mut queue = queue.lock();
        drop(state);
        // SAFETY: the caller keeps the arguments and signals, and `running` keeps the code. The
        // queue is ours alone.
        unsafe {
            if let Some((mut paint, painted)) = paint {
                paint.barrier = follows;
                queue.dispatch(&paint, painted);
                queue.wait_for([painted]);
            }
            if has_uploads {
                queue.wait_for(uploads.signals());
            }
            dispatch.barrier = follows;
            queue.dispatch(&dispatch, &mailbox.done);
            if let Some((mut check, checked)) = check {
                check.barrier = true;
                queue.dispatch(&check, checked);
            }
        }
        let is_checked = check.is_some();
        Ok(Some(Submitted {
            is_timed,
            is_checked,
        }))
    }

    /// Dispatches a short kernel of our own, and returns whether there was room.
    ///
    /// # Safety
    /// The code, what `dispatch` points to, and `done` stay valid until that completes.
    pub unsafe fn submit_aside(
        &self,
        gpu: &Arc<Gpu>,
        dispatch: &Dispatch,
        done: &Signal,
    ) -> Result<bool> {
        let mut state = self.0.lock();
        let Some(ring) = state.choose_ring(gpu, 0)? else {
            return Ok(false);
        };
        state.rings[ring].submitted += 1;
        let queue = Arc::clone(&state.rings[ring].queue);
        let mut queue = queue.lock();
        drop(state);
        // SAFETY: the caller keeps all that the packet refers to, and the queue is ours alone.
        unsafe { queue.dispatch(dispatch, done) };
        Ok(true)
    }

    /// Forgets the launch that used `mailbox`, which has ended.
    pub fn retire(&self, mailbox: &Arc<Mailbox>) {
        let mut state = self.0.lock();
        if let Some(place) = state
            .running
            .iter()
            .position(|running| Arc::ptr_eq(&running.mailbox, mailbox))
        {
            let Dispatched { launch, ring, .. } = state.running.remove(place);
            state.rings[ring].load -= 1;
            state.last_finished = Some((launch.kernel.name().clone(), launch.geometry));
        }
    }
}

impl Dispatcher {
    /// Whether any launch has yet to give its resources back.
    pub fn is_busy(&self) -> bool {
        !self.queues.0.lock().running.is_empty()
    }

    /// The launches that the device has reached and the host has not collected, oldest first.
    pub fn started(&self) -> Vec<Dispatched> {
        let (state, mut busy) = (self.queues.0.lock(), Vec::new());
        let mut started = state.running.clone();
        started.retain(|launch| {
            let is_waiting = launch.follows && busy.contains(&launch.ring);
            busy.extend((!launch.is_complete()).then_some(launch.ring));
            !is_waiting
        });
        started
    }

    pub fn is_running_kernels(&self) -> bool {
        let state = self.queues.0.lock();
        !state.running.iter().all(Dispatched::is_complete)
    }

    pub fn last_finished(&self) -> Option<(KernelName, Geometry)> {
        self.queues.0.lock().last_finished.clone()
    }
}

impl Gpu {
    /// Lets [`Self::record_times`] be called later. A ring that has had a dispatch ignores that.
    pub fn prepare_to_record_times(&self) -> Result<()> {
        let mut state = self.dispatcher.queues.0.lock();
        if !std::mem::replace(&mut state.stamps, true) {
            let mut rings = state.rings.iter();
            rings.try_for_each(|ring| ring.queue.lock().record_times())?;
        }
        Ok(())
    }

    /// Has the device time every later launch.
    pub fn record_times(&self) -> Result<()> {
        self.prepare_to_record_times()?;
        self.dispatcher.queues.0.lock().record_times = true;
        Ok(())
    }
}
