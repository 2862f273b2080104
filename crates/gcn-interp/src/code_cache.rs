//! Decoded instructions, kept by address.

use std::collections::HashMap;

use crate::decode::{DecodeError, decode_for};
use crate::exec::Op;
use crate::exec::staging::Staging;
use crate::instruction::MAX_WORDS;
use crate::lower::{Fuser, Output, lower};
use crate::registers::Layout;
use crate::table::Sequence;
use crate::{Counts, Memory, StopReason};

/// The most instructions in a trace. Waves are preempted only between traces.
const TRACE_LENGTH: u8 = 64;
const RECENT_TRACES: usize = 2048;

/// Instructions that have been decoded already. Keep one per thread, for as long as possible.
///
/// It serves any number of kernels and GPU models within one address space.
#[derive(Default)]
pub struct CodeCache {
    programs: Vec<Program>,
    staging: Box<Staging>,
}

impl CodeCache {
    /// An empty cache.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forgets everything. Call it when code may have been replaced, as on a cache flush.
    pub fn invalidate(&mut self) {
        self.programs.clear();
    }

    /// What each instruction has done since the last call, by its address, in dispatches that
    /// [count instructions](crate::Dispatch::counts_instructions).
    pub fn take_counts(&mut self) -> impl Iterator<Item = (u64, Counts)> {
        self.staging.counts.drain()
    }

    #[inline(always)]
    pub(crate) fn for_layout(&mut self, layout: Layout) -> (&mut Program, &mut Staging) {
        let index = self
            .programs
            .iter()
            .position(|program| program.layout == layout)
            .unwrap_or_else(|| {
                self.programs.push(Program::new(layout));
                self.programs.len() - 1
            });
        (&mut self.programs[index], &mut self.staging)
    }
}

/// The code that has run in kernels of one [`Layout`].
pub struct Program {
    layout: Layout,
    ops: Vec<Op>,
    traces: HashMap<u64, Trace>,
    /// A direct-mapped cache of `traces`.
    recent: Box<[Option<Trace>; RECENT_TRACES]>,
}

/// Consecutive instructions from a jump's target up to the next unconditional jump.
#[derive(Clone, Copy)]
pub struct Trace {
    pc: u64,
    first_op: u32,
    op_count: u16,
    pub instructions: u8,
    words: u8,
}

impl Trace {
    pub fn end_pc(&self) -> u64 {
        self.pc.wrapping_add(4 * u64::from(self.words))
    }
}

impl Program {
    fn new(layout: Layout) -> Self {
        Self {
            layout,
            ops: Vec::new(),
            traces: HashMap::new(),
            recent: Box::new([None; RECENT_TRACES]),
        }
    }

    #[inline]
    pub fn trace(&mut self, pc: u64, memory: &mut dyn Memory) -> Result<Trace, StopReason> {
        let slot = (pc / 4) as usize % RECENT_TRACES;
        match self.recent[slot] {
            Some(trace) if trace.pc == pc => Ok(trace),
            _ => {
                let trace = self.find(pc, memory)?;
                self.recent[slot] = Some(trace);
                Ok(trace)
            }
        }
    }

    #[inline]
    pub fn ops(&self, trace: &Trace) -> &[Op] {
        &self.ops[trace.first_op as usize..][..trace.op_count.into()]
    }

    #[cold]
    fn find(&mut self, pc: u64, memory: &mut dyn Memory) -> Result<Trace, StopReason> {
        if let Some(&trace) = self.traces.get(&pc) {
            return Ok(trace);
        }
        let mut trace = Trace {
            pc,
            first_op: self.ops.len() as u32,
            op_count: 0,
            instructions: 0,
            words: 0,
        };
        let mut fuser = Fuser::default();
        while trace.instructions < TRACE_LENGTH {
            match self.extend(&mut trace, &mut fuser, memory) {
                Ok(Sequence::Ends) => break,
                Ok(Sequence::Continues | Sequence::Vanishes) => {}
                Err(reason) if trace.instructions == 0 => return Err(reason),
                // If the wave does get there, that starts a trace and fails as above.
                Err(_) => break,
            }
        }
        self.traces.insert(pc, trace);
        Ok(trace)
    }

    fn extend(
        &mut self,
        trace: &mut Trace,
        fuser: &mut Fuser,
        memory: &mut dyn Memory,
    ) -> Result<Sequence, StopReason> {
        let pc = trace.end_pc();
        let (mut words, mut fetched) = ([0; MAX_WORDS], 0);
        let decoded = loop {
            words[fetched] = memory.fetch(pc.wrapping_add(4 * fetched as u64))?;
            fetched += 1;
            match decode_for(self.layout.arch, self.layout.wave_size, &words[..fetched]) {
                Ok(instruction) => break Ok(instruction),
                Err(DecodeError::Illegal { problem, .. }) => break Err(problem),
                Err(DecodeError::Truncated) => {}
            }
        };
        let illegal = |problem| StopReason::IllegalInstruction {
            words: words[..fetched].to_vec(),
            problem,
        };
        let instruction = decoded.map_err(illegal)?;
        let length = instruction.words().len();
        let (size, retired) = (4 * length as u8, trace.instructions + 1);
        let mut output = Output {
            ops: &mut self.ops,
            fuser,
            next_pc: pc.wrapping_add(size.into()),
            size,
            retired,
        };
        let sequence = lower(&instruction, &self.layout, &mut output).map_err(illegal)?;
        trace.instructions = retired;
        trace.words += length as u8;
        trace.op_count = (self.ops.len() - trace.first_op as usize) as u16;
        Ok(sequence)
    }
}
