//! The ordered stream under every kind of asynchronous work.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gcn_runtime::Backoff;
use parking_lot::{Condvar, Mutex};

use super::backlog::{self, Charge};
use super::pipeline::Pipeline;
use super::progress::{Mark, Progress};
use super::step::{QueuedLaunch, Step, Submitted};
use super::thread_pool::{Job, ThreadPool};
use crate::device::Device;
use crate::error::Result;
use crate::process::exit;

/// Each kernel in flight has stacks of its own.
const MOST_IN_FLIGHT: usize = 16;
/// Launches that have a thread of their own spend most of their time waiting for the host.
const MOST_ON_THREADS: usize = 64;
/// GCC's plugin takes this many steps without blocking, so a program may rely on it: the kernel
/// at the head of the stream may be waiting for something that the host has yet to do.
const PROMISED_DEPTH: u64 = 64;
/// Within that depth, a program is held back only while steps complete at least this often.
const STALL: Duration = Duration::from_secs(1);
/// An idle stream keeps room for this many steps.
const IDLE_CAPACITY: usize = 1024;

static POOL: ThreadPool<Steps> = ThreadPool::new();

pub struct Stream {
    steps: Arc<Steps>,
    /// The count of completed steps at which the stream was last found stalled.
    stalled_at: AtomicU64,
}

#[derive(Default)]
struct Steps {
    /// Never held while a step is submitted, completed or dropped.
    waiting: Mutex<Waiting>,
    /// Wakes a worker that naps while launches overlap.
    arrived: Condvar,
    progress: Arc<Progress>,
}

#[derive(Default)]
struct Waiting {
    steps: VecDeque<Entry>,
    /// Someone has begun to wait for all steps so far.
    is_marked: bool,
    /// The pool is serving this stream, or has been asked to.
    is_scheduled: bool,
}

struct Entry {
    step: Step,
    /// Someone may be waiting for the steps before it, and not for this one.
    follows_mark: bool,
    _charge: Charge,
}

impl Entry {
    /// Gives its share of the backlog back.
    fn into_step(self) -> Step {
        self.step
    }
}

impl Stream {
    pub fn new() -> Result<Self> {
        POOL.grow()?;
        Ok(Self {
            steps: Arc::default(),
            stalled_at: AtomicU64::new(u64::MAX),
        })
    }

    pub fn progress(&self) -> &Progress {
        &self.steps.progress
    }

    /// Gives the count of completed steps at which this one is complete, unless it overlaps.
    pub fn push(&self, step: Step) -> u64 {
        self.make_room(step.size());
        let charge = Charge::new(step.size());
        let mut waiting = self.steps.waiting.lock();
        let follows_mark = std::mem::take(&mut waiting.is_marked);
        waiting.steps.push_back(Entry {
            step,
            follows_mark,
            _charge: charge,
        });
        let count = self.progress().count_queued();
        let was_scheduled = std::mem::replace(&mut waiting.is_scheduled, true);
        drop(waiting);
        if was_scheduled {
            self.steps.arrived.notify_one();
        } else {
            POOL.schedule(Arc::clone(&self.steps));
        }
        count
    }

    /// Holds the program back while the backlog has no room for `bytes` more.
    pub fn make_room(&self, bytes: usize) {
        self.hold_back(|| !backlog::has_room_for(bytes));
    }

    /// Holds the program back while queued launches, and one more with a `block` of that size,
    /// hold too much of the device's memory. libgomp's device lock must be free, since the
    /// threads that free the blocks of `nowait` regions take it.
    pub fn make_room_on(&self, device: &Device, block: usize) {
        self.hold_back(|| device.is_overcommitted(block));
    }

    /// Waits while `is_too_far_ahead`, unless the stream is empty or has stalled.
    pub fn hold_back(&self, is_too_far_ahead: impl Fn() -> bool) {
        // An exit handler that runs on a worker would wait for itself.
        while is_too_far_ahead() && !exit::is_ending_here() {
            let completed = self.progress().completed();
            let depth = self.progress().queued().saturating_sub(completed);
            if depth >= PROMISED_DEPTH {
                // Waiting for many steps at once saves the worker from waking us for each.
                let steps = (depth / 4).min(depth - PROMISED_DEPTH + 1);
                self.progress().wait_for(completed + steps, None);
            } else if depth == 0 || self.stalled_at.load(Relaxed) == completed {
                return;
            } else if !self.progress().wait_for(completed + 1, Some(STALL)) {
                self.stalled_at.store(completed, Relaxed);
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        let queued = self.progress().queued();
        self.progress().completed() >= queued
    }

    /// Waits for the steps that were pushed before this call.
    pub fn synchronize(&self) {
        self.mark().wait();
    }

    fn mark(&self) -> Mark {
        let mut waiting = self.steps.waiting.lock();
        waiting.is_marked = true;
        self.steps.progress.mark()
    }

    /// Makes later steps wait for those that `other` holds now. `other` may be this stream.
    pub fn wait_for(&self, other: &Self) {
        let mark = other.mark();
        if !mark.is_reached() {
            self.push(Step::Wait(mark));
        }
    }

    /// As [`Self::synchronize`], but returns false if no step completes for as long as `limit`
    /// allows. That is asked anew now and then, and `None` means for ever.
    pub fn drain(&self, limit: impl Fn() -> Option<Duration>) -> bool {
        self.drain_to(self.progress().queued(), limit)
    }

    /// As [`Self::drain`], for the first `count` steps.
    pub fn drain_to(&self, count: u64, limit: impl Fn() -> Option<Duration>) -> bool {
        const SLICE: Duration = Duration::from_millis(50);
        let (mut seen, mut since) = (self.progress().completed(), Instant::now());
        loop {
            let slice = limit().map_or(SLICE, |limit| limit.min(SLICE));
            if self.progress().wait_for(count, Some(slice)) {
                return true;
            }
            let completed = self.progress().completed();
            if completed > seen {
                (seen, since) = (completed, Instant::now());
            } else if limit().is_some_and(|limit| since.elapsed() >= limit) {
                return false;
            }
        }
    }

    /// Finishes all steps, and lets a thread go.
    pub fn close(self) {
        self.synchronize();
        POOL.shrink();
    }
}

impl Job for Steps {
    /// Takes steps until there are none.
    fn run(&self) -> Result<()> {
        let mut pipeline = Pipeline::new(&self.progress);
        loop {
            let entry = match pipeline.len() {
                0 => self.next_or_rest(),
                taken => self.next_if(taken, |_| true),
            };
            if entry.as_ref().is_some_and(|entry| entry.follows_mark) {
                pipeline.note_mark();
            }
            match entry.map(Entry::into_step) {
                Some(Step::Launch(queued)) if queued.overlaps => {
                    pipeline.finish()?;
                    self.overlap(queued)?;
                }
                Some(step) => pipeline.take(step)?,
                None if pipeline.len() == 0 => return Ok(()),
                None => pipeline.idle()?,
            }
        }
    }
}

/// Whether `step` may be submitted beside `count` launches that overlap.
fn can_join(step: &Step, count: usize) -> bool {
    step.as_overlapping()
        .is_some_and(|queued| match queued.launch.may_block() {
            true => count < MOST_ON_THREADS,
            false => count < MOST_IN_FLIGHT,
        })
}

impl Steps {
    /// `None` hands the stream back, to be scheduled again by the next step that arrives.
    fn next_or_rest(&self) -> Option<Entry> {
        let mut waiting = self.waiting.lock();
        let next = waiting.steps.pop_front();
        if next.is_none() {
            waiting.is_scheduled = false;
            waiting.steps.shrink_to(IDLE_CAPACITY);
        }
        next
    }

    /// Submits the launches that may overlap with `first`, as they arrive, until all are complete.
    fn overlap(&self, first: Box<QueuedLaunch>) -> Result<()> {
        let (mut in_flight, mut polled) = (Vec::new(), Vec::new());
        let mut refused = Some(first);
        let mut backoff = Backoff::eager();
        while !in_flight.is_empty() || refused.is_some() {
            let count = in_flight.len();
            let next = || match self.next_if(count, |step| can_join(step, count))?.step {
                Step::Launch(queued) => Some(queued),
                _ => unreachable!("only launches overlap"),
            };
            if let Some(queued) = refused.take().or_else(next) {
                match queued.submit(in_flight.is_empty())? {
                    Submitted::InFlight(launch) => {
                        in_flight.push(launch);
                        backoff = Backoff::eager();
                    }
                    Submitted::NoRoom(queued) => refused = Some(queued),
                }
            }
            for launch in in_flight.drain(..) {
                if let Some(launch) = launch.poll(&mut backoff)? {
                    polled.push(launch);
                } else {
                    self.progress.count_completed();
                    backoff = Backoff::eager();
                }
            }
            std::mem::swap(&mut in_flight, &mut polled);
            if !backoff.spin() {
                let mut waiting = self.waiting.lock();
                let joins = |entry: &Entry| can_join(&entry.step, in_flight.len());
                if refused.is_some() || !waiting.steps.front().is_some_and(joins) {
                    self.arrived.wait_for(&mut waiting, backoff.nap());
                }
            }
        }
        Ok(())
    }

    /// `taken` steps have left the stream, and are not complete.
    fn next_if(&self, taken: usize, suits: impl FnOnce(&Step) -> bool) -> Option<Entry> {
        // The counts spare the lock, which the program's thread wants, while nothing has arrived.
        if self.progress.queued() == self.progress.completed() + taken as u64 {
            return None;
        }
        let steps = &mut self.waiting.lock().steps;
        let is_suitable = suits(&steps.front()?.step);
        is_suitable.then(|| steps.pop_front())?
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use proptest::prelude::*;

    use super::*;
    use crate::device::QueuedWork;
    use crate::libgomp::Callback;

    fn call(work: impl FnOnce() + Send + 'static) -> Step {
        static WORK: QueuedWork = QueuedWork::new();
        Step::Callback(Callback::of_closure(work), WORK.callback_ticket())
    }

    const QUEUES: usize = 4;

    #[derive(Clone, Debug)]
    enum Action {
        Step(usize),
        Wait { queue: usize, on: usize },
        Synchronize(usize),
    }

    fn action() -> impl Strategy<Value = Action> {
        prop_oneof![
            4 => (0..QUEUES).prop_map(Action::Step),
            2 => (0..QUEUES, 0..QUEUES).prop_map(|(queue, on)| Action::Wait { queue, on }),
            1 => (0..QUEUES).prop_map(Action::Synchronize),
        ]
    }

    #[test]
    fn a_stuck_step_keeps_the_queue_busy_and_can_be_left_behind() {
        let (queue, (release, gate)) = (Stream::new().unwrap(), mpsc::channel::<()>());
        assert!(queue.is_idle());
        queue.push(call(move || gate.recv().unwrap()));
        assert!(!queue.is_idle());
        assert!(!queue.drain(|| Some(Duration::from_millis(1))));
        release.send(()).unwrap();
        assert!(queue.drain(|| None));
    }

    #[test]
    fn a_stalled_stream_holds_the_program_back_only_beyond_the_promised_depth() {
        let (queue, (release, gate)) = (Stream::new().unwrap(), mpsc::channel::<()>());
        queue.push(call(move || gate.recv().unwrap()));
        for _ in 1..PROMISED_DEPTH {
            queue.hold_back(|| true);
            queue.push(call(|| ()));
        }
        std::thread::scope(|scope| {
            let held = scope.spawn(|| {
                queue.hold_back(|| true);
                queue.progress().completed()
            });
            std::thread::sleep(Duration::from_millis(20));
            release.send(()).unwrap();
            assert!(held.join().unwrap() > 0);
        });
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        /// The model is a vector clock: how many steps of each queue must precede a new one.
        #[test]
        fn steps_follow_all_that_a_sequential_model_puts_first(actions in prop::collection::vec(action(), 0..100)) {
            let queues = [(); QUEUES].map(|()| Stream::new().unwrap());
            let done = Arc::new(Mutex::new(([0; QUEUES], true)));
            let covers = |done: [u32; QUEUES], clock: [u32; QUEUES]| (0..QUEUES).all(|q| done[q] >= clock[q]);
            let mut clocks = [[0; QUEUES]; QUEUES];
            for action in actions {
                match action {
                    Action::Step(queue) => {
                        let (before, done) = (clocks[queue], Arc::clone(&done));
                        clocks[queue][queue] += 1;
                        queues[queue].push(call(move || {
                            std::thread::yield_now();
                            let (counts, in_order) = &mut *done.lock();
                            *in_order &= covers(*counts, before) && counts[queue] == before[queue];
                            counts[queue] += 1;
                        }));
                    }
                    Action::Wait { queue, on } => {
                        queues[queue].wait_for(&queues[on]);
                        clocks[queue] = std::array::from_fn(|q| clocks[queue][q].max(clocks[on][q]));
                    }
                    Action::Synchronize(queue) => {
                        queues[queue].synchronize();
                        prop_assert!(queues[queue].is_idle() && covers(done.lock().0, clocks[queue]));
                    }
                }
            }
            queues.into_iter().for_each(Stream::close);
            prop_assert_eq!(*done.lock(), (std::array::from_fn(|q| clocks[q][q]), true));
        }
    }
}
