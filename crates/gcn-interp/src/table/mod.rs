//! The operations, each named once, apart from its encodings; `opcodes` has those.
//!
//! A row is a name and what the operation does, which feeds decoding, printing and execution. The
//! name is gfx9's mnemonic, or that of the first family to have it.

#![allow(non_upper_case_globals, reason = "operations are named by mnemonics")]

use crate::exec::Handler;
use crate::operation::{Param, Signature, Type};

/// Defines operations of one kind, then any `special` ones, whose actions are written out. A
/// `clamped` function is what an integer operation does with the `clamp` modifier.
macro_rules! operations {
    (
        $kind:ident;
        $($name:ident $function:expr $(, clamped $clamped:expr)?;)*
        $(@special $($special:ident $written:expr;)*)?
    ) => {
        $(operation!($kind $name $function $(, $clamped)?);)*
        $($(operation!(written $special $written);)*)?
    };
}

macro_rules! operation {
    (transfer $name:ident $action:expr) => {
        pub static $name: $crate::table::Transfer = $action;
    };
    (matrix $name:ident $action:expr) => {
        pub static $name: $crate::table::Matrix = $action;
    };
    (written $name:ident $action:expr) => {
        pub static $name: $crate::table::Alu = $action;
    };
    ($kind:ident $name:ident $function:expr) => {
        operation!(written $name $kind!($function));
    };
    ($kind:ident $name:ident $function:expr, $clamped:expr) => {
        operation!(written $name {
            static CLAMPED: $crate::table::Alu = $kind!($clamped);
            $crate::table::Alu { clamped: Some(&CLAMPED), ..$kind!($function) }
        });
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
        static LANES: $crate::exec::vector::LaneFunction = $crate::exec::vector::LaneFunction {
            signature: $crate::operation::Signature::of(&$function),
            one: |values| $crate::operation::Operation::apply(&$function, values),
        };
        struct Dense;
        impl $crate::exec::host::Vectorised for Dense {
            #[inline(always)]
            fn execute(wave: &mut $crate::exec::Wave, op: &$crate::exec::Op) -> $crate::exec::Flow {
                $crate::exec::vector::execute_dense(wave, op, $function, &LANES)
            }
        }
        $crate::table::Alu {
            signature: LANES.signature,
            execute: |wave, op| $crate::exec::vector::execute(wave, op, $function, &LANES),
            dense: Some($crate::exec::host::version::<Dense>),
            takes: $crate::table::Takes::Modifiers,
            clamped: None,
            sequence: $crate::table::Sequence::Continues,
        }
    }};
}

mod comparison;
mod image;
mod matrix;
mod memory;
mod sop;
pub mod steps;
mod vop1;
mod vop2;
mod vop3;

pub use image::ImageAccess;
pub use matrix::Matrix;

/// Every operation.
pub mod named {
    pub use super::comparison::*;
    pub use super::image::*;
    pub use super::matrix::*;
    pub use super::memory::*;
    pub use super::sop::*;
    pub use super::vop1::*;
    pub use super::vop2::*;
    pub use super::vop3::*;
}

/// What an instruction outside the memory encodings does.
pub struct Alu {
    pub signature: Signature,
    pub execute: Handler,
    /// Picks the handler for many lanes, if it has one of its own.
    pub dense: Option<fn() -> Handler>,
    pub takes: Takes,
    /// The operation that stands in for an integer one under the `clamp` modifier.
    pub clamped: Option<&'static Alu>,
    pub sequence: Sequence,
}

/// What an encoding's modifier bits can mean to an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    /// All the usual ones, since it is a vector operation whose lanes are independent.
    Modifiers,
    /// Two bits of `op_sel` say what becomes of inactive lanes.
    LaneControl,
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
            dense: None,
            takes: Takes::Nothing,
            clamped: None,
            sequence: Sequence::Continues,
        }
    }

    const fn leaving(signature: Signature, execute: Handler) -> Self {
        Self {
            sequence: Sequence::Ends,
            ..Self::special(signature, execute)
        }
    }

    const fn permutation(execute: Handler) -> Self {
        const SCALAR: Param = Param::Source(Type::Scalar);
        let signature =
            Signature::new(&[Param::Source(Type::U32), SCALAR, SCALAR], Some(Type::U32));
        Self {
            takes: Takes::LaneControl,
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
    /// The low half. A load keeps the other, unless the GPU has SRAM ECC.
    Low,
    /// The high half, likewise.
    High,
}
