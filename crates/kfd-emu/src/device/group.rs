//! A resident work-group, which runs in time slices on any worker.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use gcn_check::Team;
use gcn_interp::{CodeCache, Dispatch, Inspector, Schedule, Status, WorkGroup};

use super::failure::Failure;
use super::kernel::GroupSlot;
use super::observers::Observers;
use super::strict::Occupant;
use super::{Device, Engine, Queue, post_mortem};
use crate::config::trace;
use crate::counters::COUNTERS;
use crate::memory::{Bus, KernelMemory};

/// Instructions between checks on whether the slice should end early.
const BURST: u64 = 4096;
/// Instructions in a slice of a group whose waves keep going to sleep.
const SLEEPY_SLICE: u64 = 512;

/// How much longer each nap is than the one before.
const NAP_STEP: Duration = Duration::from_micros(20);
/// The longest nap of a group that may be doing useful work between its sleeps.
const SHORT_NAP: Duration = Duration::from_micros(200);
/// The longest nap of a group that only reads memory.
const LONG_NAP: Duration = Duration::from_millis(4);

/// A worker's decoded instructions.
#[derive(Default)]
pub struct InstructionCache {
    code: CodeCache,
    generation: u64,
}

/// When a group wants its next slice.
pub enum Next {
    Soon,
    After(Duration),
    Never,
}

pub struct Group {
    queue: Arc<Queue>,
    dispatch: Arc<Dispatch>,
    observers: Observers,
    pub occupant: Option<Occupant>,
    group_slot: GroupSlot,
    /// Made by the first slice, so that groups which are waiting for a worker take no memory.
    waves: Option<Box<WorkGroup>>,
    team: Option<Box<Team>>,
    nap: Duration,
}

enum Outcome {
    Unfinished(Next),
    Ended(Result<(), Failure>),
}

impl Group {
    pub(super) fn new(
        queue: Arc<Queue>,
        dispatch: &Arc<Dispatch>,
        observers: Observers,
        group_slot: GroupSlot,
    ) -> Self {
        Self {
            queue,
            dispatch: Arc::clone(dispatch),
            observers,
            occupant: None,
            group_slot,
            waves: None,
            team: None,
            nap: Duration::ZERO,
        }
    }

    /// Runs about `budget` instructions. If the group ends, its queue moves on.
    pub fn run(
        &mut self,
        device: &'static Device,
        cache: &mut InstructionCache,
        budget: u64,
    ) -> Next {
        let outcome = device.memory.read(|space| {
            // Checked under the lock, which whoever destroys the queue then waits for.
            if device.is_stopped(&self.queue) {
                return Outcome::Unfinished(Next::Never);
            }
            let generation = device.code_generation.load(SeqCst);
            if std::mem::replace(&mut cache.generation, generation) != generation {
                cache.code.invalidate();
            }
            let gpu = self.queue.gpu;
            let megahertz = device.config.model(gpu).clock_megahertz();
            let bus = Bus::new(space, gpu);
            let mut memory = KernelMemory::new(bus, megahertz);
            memory.drops_host_atomics = device.config.no_pcie_atomics;
            self.interpret(device, bus, &mut memory, &mut cache.code, budget)
        });
        let result = match outcome {
            Outcome::Unfinished(next) => return next,
            Outcome::Ended(result) => result,
        };
        self.occupant = None;
        if let Engine::Aql(engine) = &mut *self.queue.engine.lock() {
            engine.end_group(self.dispatch.dispatch_id, self.group_slot, result);
        }
        device.advance_in_passing(&self.queue);
        Next::Never
    }

    fn interpret(
        &mut self,
        device: &Device,
        bus: Bus<'_>,
        memory: &mut KernelMemory<'_>,
        code: &mut CodeCache,
        budget: u64,
    ) -> Outcome {
        let waves = match &mut self.waves {
            Some(waves) => waves,
            empty => {
                let GroupSlot {
                    id,
                    first_scratch_slot,
                } = self.group_slot;
                let schedule = Schedule {
                    seed: (device.config.seed).map(|seed| seed ^ self.dispatch.dispatch_id << 32),
                    ..Schedule::default()
                };
                match WorkGroup::new(&self.dispatch, id, first_scratch_slot, schedule) {
                    Ok(waves) => empty.insert(Box::new(waves)),
                    Err(error) => return Outcome::Ended(Err(error.into())),
                }
            }
        };
        let team = self.observers.check.as_ref().map(|launch| {
            let (id, waves) = (self.group_slot.id[0], self.dispatch.waves_per_group());
            (self.team).get_or_insert_with(|| Box::new(Team::new(Arc::clone(launch), id, waves)))
        });
        let mut inspector = team.map(|team| team.inspector(&bus));
        let mut executed = 0;
        let outcome = loop {
            let inspector = inspector.as_mut().map(|it| it as &mut dyn Inspector);
            let burst = BURST.min(budget);
            let progress = match &self.observers.watch {
                Some(watch) => {
                    waves.inspect(&mut watch.around(bus, memory), inspector, code, burst)
                }
                None => waves.inspect(memory, inspector, code, burst),
            };
            executed += progress.instructions;
            for event in memory.interrupts.drain(..) {
                device.interrupt(event);
            }
            if progress.invalidated_code {
                // The group's next slice may be on another worker.
                device.invalidate_code();
            }
            let must_yield = executed >= budget || device.memory.is_wanted();
            match progress.status {
                Status::Finished => break Outcome::Ended(Ok(())),
                Status::Stopped(stop) => {
                    trace!(
                        "{}: work-group {:?}: {stop}",
                        self.queue.gpu, self.group_slot.id
                    );
                    let failure = Failure::of_wave(&stop, |fault| memory.explain(fault));
                    if let Some(kernel) = self.observers.symbol.as_ref().filter(|it| it.is_gccs()) {
                        let team = self.group_slot.id[0];
                        post_mortem::report(bus, memory, kernel, team, waves, &stop);
                    }
                    break Outcome::Ended(Err(failure));
                }
                Status::Sleeping if must_yield || executed >= SLEEPY_SLICE => {
                    let longest = if memory.has_written() {
                        SHORT_NAP
                    } else {
                        LONG_NAP
                    };
                    self.nap = longest.min(self.nap + NAP_STEP);
                    break Outcome::Unfinished(Next::After(self.nap));
                }
                Status::Sleeping => {}
                Status::Preempted => {
                    self.nap = Duration::ZERO;
                    if must_yield {
                        break Outcome::Unfinished(Next::Soon);
                    }
                }
            }
        };
        COUNTERS.wave_instructions.add(executed);
        (self.observers).end_slice(device.config, self.group_slot.id, waves, code);
        outcome
    }
}
