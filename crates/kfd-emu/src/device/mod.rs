//! The GPUs: queues, the engines that work through them, and the threads behind those.
//!
//! Nothing here blocks. Any thread may [advance](Device::advance) a queue, which does what can be
//! done at once and says whether to come back. The `poller` thread does so when it sees a doorbell
//! change, a worker when it finishes a work-group, and the program's own threads when they enter
//! the driver anyway.
//!
//! Locks are taken in this order: a queue, the address space, then any one of the others.

mod aql;
mod blit;
mod bytes;
mod checked;
mod control;
mod doorbell;
pub mod doorbell_trap;
mod failure;
mod group;
mod image;
mod kernel;
mod latency;
mod observers;
mod packet;
mod pm4;
mod poller;
mod post_mortem;
mod profile;
mod scratch;
mod sdma;
mod signal;
mod sources;
mod stack_report;
mod strict;
mod symbols;
#[cfg(test)]
mod tests;
mod transfer;
mod workers;

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use gcn_check::Checker;
use parking_lot::Mutex;

use self::aql::AqlEngine;
use self::doorbell::DoorbellPage;
pub use self::doorbell::{DOORBELL_PAGES_END, doorbell_offset};
use self::failure::Failure;
use self::poller::Poller;
use self::sdma::SdmaEngine;
use self::strict::Strict;
use self::symbols::Symbols;
use self::workers::Workers;
use crate::check;
use crate::config::{Config, trace};
use crate::counters::COUNTERS;
use crate::events::Events;
use crate::gpu::Gpu;
use crate::memory::{Bus, Memory, PageFault};
use crate::os::{self, Errno};
use crate::topology::SDMA_QUEUES;

/// The rate in kHz of the clock that stamps dispatches and copies.
pub const CLOCK_KILOHERTZ: u32 = 100_000;

/// That clock's reading at `nanoseconds` on the host's.
pub fn clock_at(nanoseconds: u64) -> u64 {
    nanoseconds / u64::from(1_000_000 / CLOCK_KILOHERTZ)
}

/// What a queue holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueKind {
    /// Kernel dispatches and barriers.
    Aql,
    /// Commands for a copy engine.
    Sdma,
}

/// Where a queue lies in the GPU's address space.
#[derive(Clone, Copy, Debug)]
pub struct QueueLayout {
    pub ring: u64,
    /// In bytes; a power of two.
    pub ring_size: u64,
    pub read_pointer: u64,
    pub write_pointer: u64,
    pub save_area: u64,
}

/// What a queue needs next, in order of urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    /// Nothing until a doorbell rings or a work-group ends.
    Idle,
    /// To be looked at again, since it waits for a change in memory or for a delayed doorbell.
    Stalled,
    /// To be advanced again at once.
    Busy,
}

enum Engine {
    Aql(Box<AqlEngine>),
    Sdma(Box<SdmaEngine>),
}

struct Queue {
    id: u32,
    gpu: Gpu,
    kind: QueueKind,
    paused: AtomicBool,
    /// Set by an error or by destruction, for good. The queue's waves stop too.
    halted: AtomicBool,
    engine: Mutex<Engine>,
}

struct GpuState {
    doorbells: DoorbellPage,
    /// After a page fault the driver takes all of a process's queues off that GPU, for good.
    evicted: AtomicBool,
}

/// What an engine has to hand while it advances its queue.
#[derive(Clone, Copy)]
struct Context<'a> {
    device: &'static Device,
    queue: &'a Arc<Queue>,
    bus: Bus<'a>,
}

/// All the GPUs, as one process sees them.
pub struct Device {
    pub config: &'static Config,
    pub memory: Memory,
    pub events: Events,
    /// Whether ROCr has asked to get queue errors as exceptions.
    pub exceptions_enabled: AtomicBool,
    gpus: Vec<GpuState>,
    queues: Mutex<BTreeMap<u32, Arc<Queue>>>,
    /// Grows whenever the instruction caches are invalidated.
    code_generation: AtomicU64,
    symbols: Mutex<Symbols>,
    /// When a delayed doorbell is next due. The poller resets this, and each queue lowers it.
    next_doorbell: AtomicU64,
    strict: Option<Strict>,
    checker: Option<&'static Checker>,
    poller: Poller,
    workers: Workers,
}

impl Device {
    /// `file` is what the device files map. It starts with the doorbell pages.
    pub fn new(config: &'static Config, file: &File) -> Result<Self, Errno> {
        let gpus = config.gpus().map(|gpu| {
            Ok(GpuState {
                doorbells: DoorbellPage::new(file, gpu)?,
                evicted: AtomicBool::new(false),
            })
        });
        Ok(Self {
            config,
            memory: Memory::default(),
            events: Events::default(),
            exceptions_enabled: AtomicBool::new(false),
            gpus: gpus.collect::<Result<_, Errno>>()?,
            queues: Mutex::default(),
            code_generation: AtomicU64::new(0),
            symbols: Mutex::default(),
            next_doorbell: AtomicU64::new(u64::MAX),
            strict: config.strict.then(Strict::default),
            checker: config.findings.as_deref().map(check::start),
            poller: Poller::default(),
            workers: Workers::new(config),
        })
    }

    /// Starts the thread that works through the queues. A process's first thread needs the
    /// loader's lock, which a driver takes at no later time.
    pub fn start(&'static self) -> Result<(), Errno> {
        self.poller.start(self)
    }

    pub fn doorbells(&self, gpu: Gpu) -> &DoorbellPage {
        &self.gpus[gpu.index()].doorbells
    }

    /// Returns the new queue's id, which is also its doorbell's slot.
    pub fn create_queue(
        &'static self,
        gpu: Gpu,
        kind: QueueKind,
        layout: QueueLayout,
    ) -> Result<u32, Errno> {
        let mut queues = self.queues.lock();
        let limit = match kind {
            QueueKind::Aql => self.config.max_queues,
            QueueKind::Sdma => SDMA_QUEUES,
        };
        let alike = |queue: &&Arc<Queue>| queue.gpu == gpu && queue.kind == kind;
        let id = (0..doorbell::SLOTS)
            .find(|id| !queues.contains_key(id))
            .filter(|_| queues.values().filter(alike).count() < limit)
            .ok_or(Errno::NO_MEMORY)?;

        let doorbell = self.doorbells(gpu).slot(id);
        let engine = match kind {
            QueueKind::Aql => {
                COUNTERS.queues_created.add(1);
                COUNTERS.live_queues.add(1);
                Engine::Aql(Box::new(AqlEngine::new(layout, doorbell)))
            }
            QueueKind::Sdma => {
                COUNTERS.live_sdma_queues.add(1);
                Engine::Sdma(Box::new(SdmaEngine::new(layout, doorbell)))
            }
        };
        let queue = Queue {
            id,
            gpu,
            kind,
            paused: AtomicBool::new(false),
            halted: AtomicBool::new(false),
            engine: Mutex::new(engine),
        };
        queues.insert(id, Arc::new(queue));
        self.invalidate_code();
        self.poller.wake();
        Ok(id)
    }

    /// When this returns, neither the queue nor its waves will access memory again.
    pub fn destroy_queue(&self, id: u32) -> Result<(), Errno> {
        let queue = self.queue(id).ok_or(Errno::INVALID)?;
        queue.halted.store(true, SeqCst);
        // Whoever takes either lock after us sees that the queue is halted.
        drop(queue.engine.lock());
        self.memory.write(|_| ());
        // Only now may a new queue have the id: our engine would have answered its doorbell.
        self.queues.lock().remove(&id).ok_or(Errno::INVALID)?;
        match queue.kind {
            QueueKind::Aql => COUNTERS.live_queues.subtract(1),
            QueueKind::Sdma => COUNTERS.live_sdma_queues.subtract(1),
        }
        Ok(())
    }

    /// Stops or resumes the processing of packets.
    pub fn pause_queue(&self, id: u32, paused: bool) -> Result<(), Errno> {
        let queue = self.queue(id).ok_or(Errno::INVALID)?;
        queue.paused.store(paused, SeqCst);
        self.poller.wake();
        Ok(())
    }

    /// Says that the buffer at these addresses is gone. The driver flushes the caches for that.
    pub fn note_free(&self, addresses: Range<u64>) {
        if let Some(strict) = &self.strict {
            strict.forget(&addresses);
        }
        if let Some(checker) = self.checker {
            checker.forget(addresses);
        }
    }

    /// Judges an access of the host's that has faulted, and returns whether to try it again.
    pub fn excuses_host_fault(&self, address: u64) -> bool {
        (self.strict.as_ref()).is_some_and(|strict| strict.excuses_host_fault(address))
    }

    /// Says that the program is active, so a doorbell or a signal may well change soon.
    pub fn expect_work(&self) {
        self.poller.expect_work();
    }

    /// Lends the calling thread, which is about to wait for the GPUs, to any queue with work.
    pub fn help(&'static self) {
        match self.advance_all() {
            Activity::Idle => {}
            // The poller's nap may outlast a doorbell that only this thread has seen.
            _ if self.config.latency > 0 => self.poller.wake(),
            _ => self.poller.resume(),
        }
    }

    fn queue(&self, id: u32) -> Option<Arc<Queue>> {
        self.queues.lock().get(&id).cloned()
    }

    fn advance_all(&'static self) -> Activity {
        let next = |id| Some(Arc::clone(self.queues.lock().range(id..).next()?.1));
        std::iter::successors(next(0), |queue| next(queue.id + 1))
            .map(|queue| self.advance(&queue))
            .fold(Activity::Idle, Activity::max)
    }

    /// Advances a queue on a thread that will not come back to it.
    fn advance_in_passing(&'static self, queue: &Arc<Queue>) {
        if self.advance(queue) != Activity::Idle {
            self.poller.wake();
        }
    }

    /// Does a bounded amount of the queue's work.
    fn advance(&'static self, queue: &Arc<Queue>) -> Activity {
        let mut engine = queue.engine.lock();
        let has_work = match &*engine {
            Engine::Aql(engine) => engine.has_work(),
            Engine::Sdma(engine) => engine.has_work(),
        };
        if !has_work || self.is_stopped(queue) || queue.paused.load(SeqCst) {
            return Activity::Idle;
        }
        self.memory.read(|space| {
            let context = Context {
                device: self,
                queue,
                bus: Bus::new(space, queue.gpu),
            };
            let result = match &mut *engine {
                Engine::Aql(engine) => engine.advance(context),
                Engine::Sdma(engine) => engine.advance(context),
            };
            result.unwrap_or_else(|failure| {
                self.fail(context, &engine, failure);
                Activity::Idle
            })
        })
    }

    fn is_stopped(&self, queue: &Queue) -> bool {
        queue.halted.load(SeqCst) || self.gpus[queue.gpu.index()].evicted.load(SeqCst)
    }

    /// Halts a queue and tells the process what the real driver would.
    fn fail(&self, context: Context<'_>, engine: &Engine, failure: Failure) {
        let Queue { id, gpu, .. } = **context.queue;
        context.queue.halted.store(true, SeqCst);
        let reported = match (failure, engine) {
            (Failure::Page(fault), _) => Err(fault),
            (Failure::Queue(error, cause), Engine::Aql(engine)) => {
                if error.is_emulators_verdict() || self.config.trace {
                    os::say(format_args!("{gpu}, queue {id}: {cause}"));
                }
                COUNTERS.queue_errors.add(1);
                engine.report(context, error)
            }
            // Hardware would hang until the driver reset it.
            (Failure::Queue(_, cause), Engine::Sdma(_)) => {
                os::fatal(format_args!("{gpu}, queue {id}: {cause}"))
            }
        };
        if let Err(fault) = reported {
            self.page_fault(gpu, fault);
        }
    }

    fn page_fault(&self, gpu: Gpu, fault: PageFault) {
        if !self.gpus[gpu.index()].evicted.swap(true, SeqCst) {
            trace!("{gpu}: {fault}");
            COUNTERS.memory_faults.add(1);
            self.events.raise_fault(gpu, fault);
        }
    }

    /// Raises an event. Like the driver, it drops an interrupt whose event does not exist.
    fn interrupt(&self, event: u32) {
        let _ = self.events.raise(event);
    }

    fn invalidate_code(&self) {
        self.code_generation.fetch_add(1, SeqCst);
    }
}
