//! The instruction set: one table per encoding, one row per instruction.
//!
//! A row is a mnemonic, the GPUs that have it in brackets unless all do, its opcode, and what it
//! does. It feeds decoding, printing and execution.

use crate::Arch;
use crate::exec::Handler;
use crate::operation::Signature;

/// Builds a table from rows whose actions `$action` makes, then any `special` rows, whose
/// actions are written out.
macro_rules! table {
    (
        $action:ident;
        $($name:ident $(($targets:ident))? $opcode:literal $function:expr;)*
        $(@special $($special:ident $(($special_targets:ident))? $special_opcode:literal $written:expr;)*)?
    ) => {
        &[
            $(row!($name $(($targets))? $opcode $action!($function)),)*
            $($(row!($special $(($special_targets))? $special_opcode $written),)*)?
        ]
    };
}

macro_rules! row {
    ($name:ident $opcode:literal $action:expr) => {
        row!($name(ALL) $opcode $action)
    };
    ($name:ident($targets:ident) $opcode:literal $action:expr) => {
        $crate::table::Row { name: stringify!($name), opcode: $opcode, targets: $crate::table::Targets::$targets, action: $action }
    };
}

/// The action of a scalar instruction that computes `$function`.
macro_rules! scalar {
    ($function:expr) => {
        $crate::table::Alu::special($crate::operation::Signature::of(&$function), |wave, op| {
            $crate::exec::scalar::execute(wave, op, $function)
        })
    };
}

/// The action of a vector instruction that computes `$function` in each active lane.
macro_rules! vector {
    ($function:expr) => {{
        static LANES: $crate::exec::vector::LaneFunctions = $crate::exec::vector::LaneFunctions {
            signature: $crate::operation::Signature::of(&$function),
            one: |values| $crate::operation::Operation::apply(&$function, values),
            all: |wave, op| $crate::exec::vector::execute_all(wave, op, $function, &LANES),
        };
        $crate::table::Alu {
            signature: LANES.signature,
            execute: |wave, op| $crate::exec::vector::execute(wave, op, $function, &LANES),
            takes_modifiers: true,
            sequence: $crate::table::Sequence::Continues,
        }
    }};
}

/// An action that the row writes out.
macro_rules! written {
    ($action:expr) => {
        $action
    };
}

pub mod ds;
pub mod memory;
pub mod sop;
pub mod steps;
pub mod vop1;
pub mod vop2;
pub mod vop3;
pub mod vopc;

pub struct Row<A> {
    pub name: &'static str,
    pub opcode: u32,
    pub targets: Targets,
    pub action: A,
}

pub type Table<A> = &'static [Row<A>];

/// The oldest and the newest GPU that have an instruction.
pub struct Targets(Arch, Arch);

impl Targets {
    const ALL: Self = Self(Arch::Gfx900, Arch::Gfx942);
    const FROM_906: Self = Self(Arch::Gfx906, Arch::Gfx942);
    const FROM_908: Self = Self(Arch::Gfx908, Arch::Gfx942);
    const FROM_90A: Self = Self(Arch::Gfx90a, Arch::Gfx942);
    const FROM_942: Self = Self(Arch::Gfx942, Arch::Gfx942);
    const UP_TO_908: Self = Self(Arch::Gfx900, Arch::Gfx908);
    const UP_TO_90A: Self = Self(Arch::Gfx900, Arch::Gfx90a);
    const ONLY_90A: Self = Self(Arch::Gfx90a, Arch::Gfx90a);

    pub fn contains(&self, arch: Arch) -> bool {
        (self.0..=self.1).contains(&arch)
    }
}

/// What an instruction outside the memory encodings does.
pub struct Alu {
    pub signature: Signature,
    pub execute: Handler,
    /// True of vector instructions whose lanes are independent.
    pub takes_modifiers: bool,
    pub sequence: Sequence,
}

/// How an instruction affects the run of instructions that is decoded with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sequence {
    /// The next instruction may follow.
    Continues,
    /// It never falls through.
    Ends,
    /// It only concerns timing, so it is counted but not executed.
    Vanishes,
}

impl Alu {
    const fn special(signature: Signature, execute: Handler) -> Self {
        Self {
            signature,
            execute,
            takes_modifiers: false,
            sequence: Sequence::Continues,
        }
    }

    const fn leaving(signature: Signature, execute: Handler) -> Self {
        Self {
            sequence: Sequence::Ends,
            ..Self::special(signature, execute)
        }
    }

    const fn nothing(signature: Signature) -> Self {
        Self {
            sequence: Sequence::Vanishes,
            ..Self::special(signature, crate::exec::scalar::nothing)
        }
    }
}

/// What a memory instruction does at each lane's address.
#[derive(Clone, Copy)]
pub enum Transfer {
    Load {
        bytes: u8,
        signed: bool,
        part: Part,
    },
    Store {
        bytes: u8,
        part: Part,
    },
    /// Replaces memory by `update(memory, first operand, second operand)`.
    Atomic {
        bytes: u8,
        operands: u8,
        update: Update,
    },
    /// Two LDS loads; the instruction's two offsets count in steps of `stride` bytes.
    LoadPair {
        bytes: u8,
        stride: u16,
    },
    /// Two LDS stores, likewise.
    StorePair {
        bytes: u8,
        stride: u16,
    },
    /// Moves data between lanes and touches no memory.
    CrossLane {
        has_data: bool,
        execute: Handler,
    },
    /// Reads the clock.
    Clock,
    /// Writes back or invalidates a cache.
    Fence,
}

pub type Update = fn(u64, u64, u64) -> u64;

/// The part of a register that a load or store of under four bytes uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// The low half; a load keeps the other.
    Low,
    /// The high half; a load keeps the other.
    High,
}
