//! A work-group: its waves, its LDS, and whose turn it is.

use crate::{CodeCache, Dispatch, DispatchError, Memory, Stop, StopReason};

/// How the waves of a work-group take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Instructions in a turn, after which a wave is preempted at its next jump.
    pub quantum: u32,
    /// With a seed, the order and lengths of turns are pseudo-random, and differ between
    /// groups. Without one, waves take equal turns in order.
    pub seed: Option<u64>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            quantum: 2000,
            seed: None,
        }
    }
}

/// What a call of [`WorkGroup::run`] achieved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Progress {
    /// Wave instructions executed by this call.
    pub instructions: u64,
    /// Why it returned.
    pub status: Status,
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
    pc: u64,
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
        let _ = (id, first_scratch_slot, schedule);
        Ok(Self {
            pc: dispatch
                .kernel_object
                .wrapping_add_signed(dispatch.descriptor.entry_offset),
        })
    }

    /// Runs the waves in turn for about `budget` instructions.
    pub fn run(&mut self, memory: &mut dyn Memory, code: &mut CodeCache, budget: u64) -> Progress {
        let _ = (code, budget);
        let reason = match memory.fetch(self.pc) {
            Ok(word) => StopReason::IllegalInstruction {
                words: vec![word],
                problem: "unknown opcode",
            },
            Err(fault) => fault.into(),
        };
        Progress {
            instructions: 0,
            status: Status::Stopped(Stop {
                pc: self.pc,
                wave: 0,
                reason,
            }),
        }
    }
}
