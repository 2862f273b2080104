//! Counting how often each instruction runs, and with how many lanes.

use std::ops::AddAssign;

use super::{Flow, Handler, Op, Wave};
use crate::instruction::{Address, Form};

/// What one or more instructions have done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Executions, once for each wave.
    pub instructions: u64,
    /// Those that work on the active lanes.
    pub vector_instructions: u64,
    /// Their active lanes, added up.
    pub lanes: u64,
    /// Loads, stores and atomics, LDS's included: one for each active lane, or for a scalar one.
    pub accesses: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.vector_instructions += other.vector_instructions;
        self.lanes += other.lanes;
        self.accesses += other.accesses;
    }
}

/// The handler that counts an instruction, just before it runs.
pub fn counter(form: &Form) -> Handler {
    match form {
        // `v_readlane`, `v_readfirstlane` and `v_writelane` work on one lane, whatever EXEC is.
        Form::Alu(form) if form.name.ends_with("lane_b32") => count::<false, false>,
        Form::Alu(form) if form.name.starts_with("s_") => count::<false, false>,
        Form::Alu(_) | Form::Dual(_) | Form::Matrix(_) => count::<true, false>,
        Form::Image(_) => count::<true, true>,
        Form::Memory(form) => match form.address {
            Address::None => count::<false, false>,
            Address::Scalar { .. } => count::<false, true>,
            _ => count::<true, true>,
        },
    }
}

fn count<const IS_VECTOR: bool, const ACCESSES: bool>(wave: &mut Wave, op: &Op) -> Flow {
    let lanes = if IS_VECTOR {
        wave.exec().count_ones().into()
    } else {
        1
    };
    *wave.staging.counts.entry(op.pc()).or_default() += Counts {
        instructions: 1,
        vector_instructions: IS_VECTOR.into(),
        lanes: if IS_VECTOR { lanes } else { 0 },
        accesses: if ACCESSES { lanes } else { 0 },
    };
    Flow::Next
}
