//! A work-group: its waves and its LDS.

use crate::code_cache::Program;
use crate::exec::{Flow, Op, Wave};
use crate::initial_state::InitialState;
use crate::probe::Probe;
use crate::registers::{Layout, MODE, STACK_DEPTH, VCC};
use crate::scheduler::Scheduler;
use crate::{CodeCache, Dispatch, DispatchError, Inspector, Memory, Schedule, Stop, StopReason};

/// LDS is allocated in multiples of this many bytes.
const LDS_GRANULE: usize = 512;
/// Hardware leaves in LDS whatever was there, so zeros would hide a missing initialisation.
const STALE_BYTE: u8 = 0xcd;
/// Vector registers are kept aligned to the host's cache lines, of this many words.
const LINE_WORDS: usize = 16;

/// What a call of [`WorkGroup::run`] achieved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Progress {
    /// Wave instructions executed by this call.
    pub instructions: u64,
    /// Why it returned.
    pub status: Status,
    /// Whether a wave executed `s_icache_inv`. That has emptied the [`CodeCache`] of this call;
    /// the embedder must empty any other that the group may go on to use.
    pub invalidated_code: bool,
}

/// Why [`WorkGroup::run`] returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Every wave has ended.
    Finished,
    /// The budget is used up; run the group again.
    Preempted,
    /// Every wave that could run has executed `s_sleep`, so the group is probably waiting for
    /// another group or the host. Run it again, after anything more useful.
    Sleeping,
    /// The program failed. Further calls return the same.
    Stopped(Stop),
}

/// One work-group of a [`Dispatch`], from its first instruction to its last.
pub struct WorkGroup {
    layout: Layout,
    /// Every wave's registers, one after another from `first_register` on.
    registers: Vec<u32>,
    first_register: usize,
    pcs: Vec<u64>,
    lds: Vec<u8>,
    scheduler: Scheduler,
    stop: Option<Stop>,
}

impl WorkGroup {
    /// Sets up the group `id`, with the registers that the kernel's descriptor asks for.
    ///
    /// Its waves take [`Dispatch::waves_per_group`] consecutive scratch slots from
    /// `first_scratch_slot` on, which no other unfinished group of the queue may have.
    pub fn new(
        dispatch: &Dispatch,
        id: [u32; 3],
        first_scratch_slot: u32,
        schedule: Schedule,
    ) -> Result<Self, DispatchError> {
        dispatch.validate()?;
        let initial = InitialState::new(dispatch, id, first_scratch_slot)?;
        let layout = Layout::new(dispatch);
        let waves = initial.waves();
        let mut registers = vec![0; waves * layout.words() + LINE_WORDS];
        let first_register = registers
            .as_ptr()
            .align_offset(4 * LINE_WORDS)
            .min(LINE_WORDS);
        for (wave, registers) in registers[first_register..]
            .chunks_exact_mut(layout.words())
            .enumerate()
        {
            initial.initialise(wave, registers);
        }
        let entry = dispatch.descriptor.entry(dispatch.kernel_object);
        Ok(Self {
            layout,
            registers,
            first_register,
            pcs: vec![entry; waves],
            lds: vec![
                STALE_BYTE;
                (dispatch.group_segment_size as usize).next_multiple_of(LDS_GRANULE)
            ],
            scheduler: Scheduler::new(schedule, id, waves),
            stop: None,
        })
    }

    /// Runs the waves in turn for about `budget` instructions.
    pub fn run(&mut self, memory: &mut dyn Memory, code: &mut CodeCache, budget: u64) -> Progress {
        self.inspect(memory, None, code, budget)
    }

    /// As [`Self::run`], in sight of an inspector if [`Dispatch::is_inspected`] is set.
    pub fn inspect(
        &mut self,
        memory: &mut dyn Memory,
        mut inspector: Option<&mut dyn Inspector>,
        code: &mut CodeCache,
        budget: u64,
    ) -> Progress {
        let (mut instructions, mut invalidated_code) = (0, false);
        let status = loop {
            if let Some(stop) = &self.stop {
                break Status::Stopped(stop.clone());
            }
            if self.scheduler.is_finished() {
                break Status::Finished;
            }
            if instructions >= budget {
                break Status::Preempted;
            }
            let (index, quantum) = self.scheduler.next_turn();
            let limit = quantum.min(budget - instructions);
            let lent = inspector.as_deref_mut().map(|it| it as &mut dyn Inspector);
            let (flow, executed) = self.take_turn(index, limit, memory, lent, code);
            instructions += executed;
            match flow {
                Flow::Next | Flow::Jump | Flow::ChangeMode | Flow::Stop => self.scheduler.preempt(),
                Flow::Yield => self.scheduler.yield_to_others(index),
                Flow::InvalidateCode => {
                    code.invalidate();
                    invalidated_code = true;
                }
                Flow::Barrier | Flow::End => {
                    let has_opened = match flow {
                        Flow::Barrier => self.scheduler.wait_at_barrier(index),
                        _ => self.scheduler.finish(index),
                    };
                    if has_opened && let Some(inspector) = &mut inspector {
                        inspector.barrier();
                    }
                }
                Flow::Sleep if self.scheduler.sleep(index) => break Status::Sleeping,
                Flow::Sleep => {}
            }
        };
        Progress {
            instructions,
            status,
            invalidated_code,
        }
    }

    /// The address of a wave's next instruction.
    pub fn pc(&self, wave: usize) -> u64 {
        self.pcs[wave]
    }

    /// A wave's SGPRs, from `s0` on.
    pub fn scalar_registers(&self, wave: usize) -> &[u32] {
        &self.registers[self.first_register + wave * self.layout.words()..][..VCC]
    }

    /// The lane whose access stopped the group, if it was a lane's. Only code is read from `memory`.
    pub fn faulting_lane(&self, memory: &mut dyn Memory) -> Option<usize> {
        let stop = self.stop.as_ref()?;
        let StopReason::Fault(fault) = stop.reason else {
            return None;
        };
        let mut layout = self.layout;
        layout.announces_accesses = true;
        let mut copy = Self {
            layout,
            registers: self.registers.clone(),
            pcs: self.pcs.clone(),
            lds: self.lds.clone(),
            scheduler: Scheduler::new(Schedule::default(), [0; 3], self.pcs.len()),
            stop: None,
            ..*self
        };
        let mut probe = Probe::new(memory, fault);
        copy.take_turn(stop.wave, 1, &mut probe, None, &mut CodeCache::new());
        probe.culprit.filter(|origin| origin.pc == stop.pc)?.lane
    }

    /// The most bytes of stack that each wave has had, if [`Dispatch::measures_stack`] is set.
    pub fn stack_depths(&self) -> impl Iterator<Item = u32> {
        let waves = self.registers[self.first_register..].chunks_exact(self.layout.words());
        waves.map(|registers| registers[STACK_DEPTH])
    }

    fn take_turn(
        &mut self,
        index: usize,
        limit: u64,
        memory: &mut dyn Memory,
        inspector: Option<&mut dyn Inspector>,
        code: &mut CodeCache,
    ) -> (Flow, u64) {
        let words = self.layout.words();
        let registers = &mut self.registers[self.first_register + index * words..][..words];
        let (program, staging) = code.for_layout(self.layout.in_mode(registers[MODE]));
        let mut wave = Wave {
            registers,
            index,
            features: self.layout.arch.features(),
            size: self.layout.wave_size,
            lds: &mut self.lds,
            memory,
            inspector: inspector.map(|it| it as &mut dyn Inspector),
            staging,
            pc: self.pcs[index],
            failure: None,
        };
        let outcome = run_wave(&mut wave, program, limit);
        self.pcs[index] = wave.pc;
        self.stop = wave.failure.map(|reason| Stop {
            pc: wave.pc,
            wave: index,
            reason,
        });
        outcome
    }
}

/// Runs whole traces until the wave yields or `limit` is passed. Returns how the last trace
/// ended and the number of instructions.
#[inline(never)]
fn run_wave(wave: &mut Wave, program: &mut Program, limit: u64) -> (Flow, u64) {
    let mut executed = 0;
    while executed < limit {
        let trace = match program.trace(wave.pc, wave.memory) {
            Ok(trace) => trace,
            Err(reason) => return (wave.stop(reason), executed),
        };
        let (start, ops) = (wave.pc, program.ops(&trace));
        // A loop of one trace needs no search for it.
        while wave.pc == start && executed < limit {
            let Some((op, flow)) = run_ops(wave, ops) else {
                executed += u64::from(trace.instructions);
                wave.pc = trace.end_pc();
                break;
            };
            executed += u64::from(op.retired);
            match flow {
                Flow::Jump => continue,
                Flow::Yield => {}
                Flow::Stop => wave.pc = op.pc(),
                _ => wave.pc = op.next_pc,
            }
            return (flow, executed);
        }
    }
    (Flow::Next, executed)
}

/// Runs ops up to the first that does not go on to the next, and returns that one.
#[inline(always)]
fn run_ops<'a>(wave: &mut Wave, ops: &'a [Op]) -> Option<(&'a Op, Flow)> {
    macro_rules! four_times {
        ($body:expr) => {{
            $body;
            $body;
            $body;
            $body
        }};
    }
    let mut ops = ops.iter();
    // With a call of its own for each op of a trace, the host predicts the handlers far better.
    loop {
        four_times!(four_times!(four_times!({
            let op = ops.next()?;
            let flow = op.run(wave);
            if flow != Flow::Next {
                return Some((op, flow));
            }
        })));
    }
}
