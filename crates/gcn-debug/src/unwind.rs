//! A wave's call stack, by the call frame information that GCC writes with `-g`.

use gimli::{
    BaseAddresses, CfaRule, DebugFrame, Encoding, EvaluationResult, Format, Location, Register,
    RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Value,
};

use crate::CodeObject;
use crate::code_object::Reader;

/// DWARF's numbers for the program counter and for `s0`.
const PC: Register = Register(16);
const FIRST_SGPR: u16 = 32;
/// In GCC's convention, `s14` to `s19` hold the frame, stack and link pointers.
const POINTERS: [u16; 6] = [14, 15, 16, 17, 18, 19];
const STACK_POINTER: usize = 16;

const ENCODING: Encoding = Encoding {
    address_size: 8,
    format: Format::Dwarf32,
    version: 3,
};
const LONGEST_EXPRESSION: u32 = 64;

/// The scalar registers up to the last that unwinding needs.
type Registers = [u32; 20];

pub struct StoppedWave<'a> {
    /// Where the image is loaded.
    pub base: u64,
    pub pc: u64,
    /// From `s0` on.
    pub scalars: &'a [u32],
    /// Reads a word of device memory.
    pub read: &'a dyn Fn(u64) -> Option<u32>,
}

impl CodeObject {
    /// The wave's instruction, and then each call that led to it, as far as that can be told.
    /// A damaged stack can make this endless.
    pub fn backtrace(&self, wave: &StoppedWave<'_>) -> impl Iterator<Item = u64> {
        let registers = wave.scalars.first_chunk().copied();
        let innermost = registers.map(|registers| (wave.pc.wrapping_sub(wave.base), registers));
        let caller = |(address, registers): &(u64, Registers)| {
            let (returns_to, registers) = self.unwind(*address, registers, wave.read)?;
            // What follows a call may belong to another line, or function.
            let call = returns_to.wrapping_sub(wave.base).wrapping_sub(1);
            self.function_at(call).map(|_| (call, registers))
        };
        std::iter::successors(innermost, caller).map(|(address, _)| address)
    }

    /// The return address and the caller's registers.
    fn unwind(
        &self,
        address: u64,
        registers: &Registers,
        read: &dyn Fn(u64) -> Option<u32>,
    ) -> Option<(u64, Registers)> {
        self.function_at(address).filter(|it| !it.is_kernel)?;
        let mut section = DebugFrame::from(self.call_frames.clone());
        section.set_address_size(ENCODING.address_size);
        let (bases, mut context) = (BaseAddresses::default(), UnwindContext::new());
        let row = section.unwind_info_for_address(
            &bases,
            &mut context,
            address,
            DebugFrame::cie_from_offset,
        );
        let row = row.ok()?;

        let CfaRule::Expression(expression) = row.cfa() else {
            return None;
        };
        let frame = evaluate(expression, &section, registers)?;
        let saved = |offset| read(frame.wrapping_add_signed(offset));
        let returns_to = match row.register(PC)? {
            RegisterRule::Offset(at) => {
                u64::from(saved(at)?) | u64::from(saved(at.checked_add(4)?)?) << 32
            }
            // GCC means the value itself, though this rule should give its address.
            RegisterRule::Expression(expression) => evaluate(&expression, &section, registers)?,
            _ => return None,
        };
        let mut callers = *registers;
        for number in POINTERS {
            if let Some(RegisterRule::Offset(at)) = row.register(Register(FIRST_SGPR + number)) {
                callers[usize::from(number)] = saved(at)?;
            }
        }
        for (word, bytes) in callers[STACK_POINTER..]
            .iter_mut()
            .zip(frame.to_le_bytes().as_chunks().0)
        {
            *word = u32::from_le_bytes(*bytes);
        }
        Some((returns_to, callers))
    }
}

fn evaluate(
    expression: &UnwindExpression<usize>,
    section: &DebugFrame<Reader>,
    registers: &Registers,
) -> Option<u64> {
    let mut evaluation = expression.get(section).ok()?.evaluation(ENCODING);
    evaluation.set_max_iterations(LONGEST_EXPRESSION);
    let mut state = evaluation.evaluate().ok()?;
    while state != EvaluationResult::Complete {
        let EvaluationResult::RequiresRegister { register, .. } = state else {
            return None;
        };
        let value = *registers.get(usize::from(register.0.checked_sub(FIRST_SGPR)?))?;
        state = evaluation
            .resume_with_register(Value::Generic(value.into()))
            .ok()?;
    }
    match evaluation.result().first()?.location {
        Location::Address { address } => Some(address),
        _ => None,
    }
}
