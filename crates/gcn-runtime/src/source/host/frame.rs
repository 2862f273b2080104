//! Where the variables of a function are while it waits for a call to return.

use gimli::{AttributeValue, EvaluationResult, Expression, Location, Value};

use super::entry::Entry;
use crate::source::debug_info::Reader;

/// Damaged data may hold a loop.
const MOST_STEPS: u32 = 256;

/// One activation of a host function.
pub struct HostFrame<'a> {
    /// The file's address of the call that it is making.
    pub code: usize,
    /// What the loader has added to the file's addresses.
    pub bias: usize,
    /// Its canonical frame address, which GCC takes as the frame base too.
    pub base: usize,
    /// Those that a call preserves, by their DWARF numbers.
    pub registers: &'a [(u16, usize)],
    /// `None` for an address that cannot be read.
    pub read_word: &'a dyn Fn(usize) -> Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Storage {
    Memory(usize),
    /// It has no address, and this is its value.
    Value(usize),
}

impl HostFrame<'_> {
    pub(super) fn locate(&self, variable: &Entry<'_>) -> Option<Storage> {
        let expression = self.expression(variable)?;
        let mut evaluation = expression.evaluation(variable.unit.encoding());
        evaluation.set_max_iterations(MOST_STEPS);
        let generic = |word: usize| Value::Generic(word as u64);
        let mut state = evaluation.evaluate();
        loop {
            state = match state.ok()? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresFrameBase => {
                    evaluation.resume_with_frame_base(self.base as u64)
                }
                EvaluationResult::RequiresRegister { register, .. } => {
                    evaluation.resume_with_register(generic(self.register(register)?))
                }
                EvaluationResult::RequiresMemory {
                    address, size: 8, ..
                } => {
                    let word = (self.read_word)(address.try_into().ok()?)?;
                    evaluation.resume_with_memory(generic(word))
                }
                EvaluationResult::RequiresRelocatedAddress(address) => {
                    evaluation.resume_with_relocated_address(address.wrapping_add(self.bias as u64))
                }
                _ => return None,
            };
        }
        match evaluation.as_result().first()?.location {
            Location::Address { address } => address.try_into().ok().map(Storage::Memory),
            Location::Register { register } => self.register(register).map(Storage::Value),
            Location::Value { value } => value.to_u64(!0).ok()?.try_into().ok().map(Storage::Value),
            _ => None,
        }
    }

    fn register(&self, register: gimli::Register) -> Option<usize> {
        let found = self.registers.iter().find(|it| it.0 == register.0);
        found.map(|&(_, value)| value)
    }

    fn expression(&self, variable: &Entry<'_>) -> Option<Expression<Reader>> {
        let location = variable.attribute(gimli::DW_AT_location)?;
        if let AttributeValue::Exprloc(expression) = location {
            return Some(expression);
        }
        let mut list = variable.unit.attr_locations(location).ok()??;
        let mut entries = std::iter::from_fn(|| list.next().ok()?);
        let found = entries.find(|it| (it.range.begin..it.range.end).contains(&(self.code as u64)));
        found.map(|entry| entry.data)
    }
}
