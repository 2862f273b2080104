//! Why a work-group cannot go on.

use crate::Fault;

/// An error in the running program, and where it happened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} (pc {pc:#x}, wave {wave})")]
pub struct Stop {
    /// The address of the instruction.
    pub pc: u64,
    /// The wave's number within its work-group.
    pub wave: usize,
    /// What went wrong.
    pub reason: StopReason,
}

/// What went wrong in a [`Stop`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StopReason {
    /// [`Memory`](crate::Memory) refused an access.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// An access that hardware rejects before translating it: a memory violation.
    #[error("{problem} at {address:#x}")]
    Violation {
        /// The address used.
        address: u64,
        /// The rule that the access broke.
        problem: &'static str,
    },
    /// The program executed `s_trap`.
    #[error("trap {0}")]
    Trap(u8),
    /// The program asked for something that the interpreter does not do.
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    /// The words are not an instruction that this GPU has and the interpreter knows.
    #[error("illegal instruction {}: {problem}", hex_words(.words))]
    IllegalInstruction {
        /// The instruction's words.
        words: Vec<u32>,
        /// What is wrong with them.
        problem: &'static str,
    },
}

fn hex_words(words: &[u32]) -> String {
    let words: Vec<_> = words.iter().map(|word| format!("{word:08x}")).collect();
    words.join(" ")
}
