//! The ways in which work on a queue goes wrong.

use gcn_interp::{DispatchError, Stop, StopReason};

use crate::memory::PageFault;

/// An error that hardware reports on the queue where it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueError {
    Dimensions,
    Allocation,
    Code,
    PacketFormat,
    WorkGroupSize,
    Registers,
    VendorPacket,
    Abort,
    Trap,
    IllegalInstruction,
    ApertureViolation,
}

impl QueueError {
    /// Its value in the queue's inactive signal, and its number as an exception.
    pub fn encodings(self) -> (u64, u32) {
        match self {
            Self::Dimensions => (2, 16),
            Self::Allocation => (4, 17),
            Self::Code => (8, 18),
            Self::PacketFormat => (32, 20),
            Self::WorkGroupSize => (64, 21),
            Self::Registers => (128, 22),
            Self::VendorPacket => (256, 23),
            Self::Abort => (1 << 31, 1),
            Self::Trap => (1 << 31, 2),
            Self::IllegalInstruction => (1 << 30, 4),
            Self::ApertureViolation => (1 << 29, 6),
        }
    }

    /// Whether the emulator might be refusing what hardware would accept, and so owes the user
    /// its reason.
    pub fn is_emulators_verdict(self) -> bool {
        !matches!(self, Self::Abort | Self::Trap | Self::ApertureViolation)
    }

    pub fn because(self, cause: impl ToString) -> Failure {
        Failure::Queue(self, cause.to_string())
    }
}

/// Why a queue cannot go on.
#[derive(Clone, Debug)]
pub enum Failure {
    Page(PageFault),
    /// The text is for people, and never reaches the program.
    Queue(QueueError, String),
}

impl Failure {
    /// What hardware makes of a wave's error. `explain` consults the page table.
    pub fn of_wave(stop: &Stop, explain: impl FnOnce(gcn_interp::Fault) -> PageFault) -> Self {
        /// The `s_trap` number of `llvm.trap`.
        const ABORT: u8 = 2;
        let error = match stop.reason {
            StopReason::Fault(fault) if is_canonical(fault.address) => {
                return Self::Page(explain(fault));
            }
            StopReason::Fault(_) | StopReason::Violation { .. } => QueueError::ApertureViolation,
            StopReason::Trap(ABORT) => QueueError::Abort,
            StopReason::Trap(_) => QueueError::Trap,
            StopReason::IllegalInstruction { .. } | StopReason::Unsupported(_) => {
                QueueError::IllegalInstruction
            }
        };
        error.because(stop)
    }
}

/// Whether an address fits the 48 bits that reach the page table.
fn is_canonical(address: u64) -> bool {
    matches!(address.cast_signed() >> 47, 0 | -1)
}

impl From<PageFault> for Failure {
    fn from(fault: PageFault) -> Self {
        Self::Page(fault)
    }
}

impl From<DispatchError> for Failure {
    fn from(error: DispatchError) -> Self {
        let kind = match error {
            DispatchError::WorkGroupSize(_) => QueueError::WorkGroupSize,
            DispatchError::GroupSegmentSize(_) => QueueError::Allocation,
            DispatchError::Descriptor(_) => QueueError::Code,
            DispatchError::GroupId(_) => QueueError::Dimensions,
        };
        kind.because(error)
    }
}
