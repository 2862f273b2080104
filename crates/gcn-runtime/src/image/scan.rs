//! Reads one function's stack frame and calls from its machine code.
//!
//! GCC keeps the stack pointer in `s[16:17]`, and reaches other symbols by adding a constant to the
//! program counter. It may do that long before a call, so addresses are followed through the
//! registers along every path. Whatever cannot be followed is reported as unknown.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::decode::{Operation, Registers, decode, register};
use crate::isa::Generation;

const FRAME_POINTER: u32 = 14;
const STACK_POINTER: u32 = 16;
const LINK_REGISTER: u32 = 18;
/// s24 to s31 carry arguments and results.
const ARGUMENTS: Registers = 0xf << 12;
/// Where a number goes that follows two pointers.
const THIRD_ARGUMENT: u32 = 28;
/// Compiled code settles in a few passes. The limit keeps the time linear for any other.
const MOST_PASSES: usize = 32;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Scan {
    /// Bytes that it adds to the stack pointer.
    pub frame: usize,
    /// It also moves the stack pointer in ways that have no bound here.
    pub allocates_dynamically: bool,
    /// It calls or jumps to an address that it did not compute itself.
    pub calls_indirectly: bool,
    pub called: BTreeSet<usize>,
    /// Addresses that it stores or passes on.
    pub escaped: BTreeSet<usize>,
    /// Functions that it calls with a small constant as the third argument, and that constant.
    pub third_arguments: BTreeSet<(usize, u32)>,
}

/// What a function's code cannot say about the rest of its image.
pub trait Surroundings {
    /// The address that the loader puts in this slot of the global offset table.
    fn offset_table_entry(&self, slot: usize) -> Option<usize>;
    fn may_return(&self, function: usize) -> bool;
}

/// Whether the code has an instruction that could return to a caller.
pub fn may_return(generation: Generation, code: &[u8]) -> bool {
    let is_jump = |&word: &[u8; 4]| {
        let word = u32::from_le_bytes(word);
        let decoded = (word >> 23 == 0x17d).then(|| decode(generation, [word, 0]));
        matches!(decoded.flatten(), Some(found) if matches!(found.operation, Operation::Jump { .. }))
    };
    code.as_chunks().0.iter().rev().any(is_jump)
}

/// Scans the function at `address`.
pub fn scan(
    generation: Generation,
    code: &[u8],
    address: usize,
    image: &impl Surroundings,
) -> Scan {
    let mut result = Scan::default();
    let (steps, is_complete) = read_steps(generation, code, address);
    measure_frame(&steps, &mut result);
    if !(follow_addresses(&steps, image, &mut result) && is_complete) {
        result.calls_indirectly = true;
        result.allocates_dynamically = true;
    }
    // Code that no path has led to may still run, after a computed `goto`.
    for &(_, step) in &steps {
        if let Step::Address { value, .. } = step {
            let value = image.offset_table_entry(value).unwrap_or(value);
            if !result.called.contains(&value) {
                result.escaped.insert(value);
            }
        }
    }
    result
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Puts an address of the image in a register.
    Address {
        to: u32,
        value: usize,
    },
    Branch {
        target: usize,
        conditional: bool,
    },
    Plain(Operation),
}

/// Each instruction that concerns us, with its address, and whether that was all of the code.
fn read_steps(generation: Generation, code: &[u8], start: usize) -> (Vec<(usize, Step)>, bool) {
    let words = code.as_chunks().0;
    let word = |index: usize| words.get(index).map_or(0, |&word| u32::from_le_bytes(word));
    let function = start..start + code.len();
    let (mut steps, mut index) = (Vec::new(), 0);
    while index < words.len() {
        let Some(instruction) = decode(generation, [word(index), word(index + 1)]) else {
            return (steps, false);
        };
        let address = start + 4 * index;
        index += instruction.words;
        let step = match (steps.last(), instruction.operation) {
            // `s_getpc_b64` yields the address of the instruction after it.
            (
                Some(&(before, Step::Plain(Operation::GetPc { to: pc }))),
                Operation::AddConstant { to, from, amount },
            ) if from == pc => Step::Address {
                to,
                value: (before + 4).wrapping_add_signed(amount as isize),
            },
            (
                _,
                Operation::Branch {
                    distance,
                    conditional,
                },
            ) => Step::Branch {
                target: (address + 4).wrapping_add_signed(4 * isize::from(distance)),
                conditional,
            },
            (_, Operation::Jump { target }) => {
                let far = take_far_branch(&mut steps, target, &function);
                far.unwrap_or(Step::Plain(instruction.operation))
            }
            (
                _,
                Operation::Other {
                    reads: 0,
                    writes: 0,
                },
            ) => continue,
            (_, operation) => Step::Plain(operation),
        };
        if matches!(step, Step::Branch { target, .. } if !function.contains(&target)) {
            return (steps, false);
        }
        steps.push((address, step));
    }
    (steps, true)
}

/// A far branch computes its target, adds the carry, may restore a flag, and jumps to the register `at`.
/// Its target is no pointer, so it is taken out of the steps before the jump.
fn take_far_branch(before: &mut [(usize, Step)], at: u32, function: &Range<usize>) -> Option<Step> {
    let take = |(_, step): &mut (usize, Step)| match *step {
        Step::Address { to, value } if to == at && function.contains(&value) => {
            *step = Step::Plain(Operation::GetPc { to });
            Some(Step::Branch {
                target: value,
                conditional: false,
            })
        }
        _ => None,
    };
    before.iter_mut().rev().take(3).find_map(take)
}

impl Step {
    fn writes(self) -> Registers {
        match self {
            Self::Address { to, .. }
            | Self::Plain(
                Operation::GetPc { to }
                | Operation::AddConstant { to, .. }
                | Operation::Move { to, .. }
                | Operation::Set { to, .. }
                | Operation::LoadPointer { to, .. },
            ) => register(to),
            Self::Plain(Operation::Other { writes, .. }) => writes,
            _ => 0,
        }
    }
}

/// The prologue makes the frame. Any later growth is an `alloca`, which may be in a loop.
fn measure_frame(steps: &[(usize, Step)], result: &mut Scan) {
    let mut in_prologue = true;
    for &(_, step) in steps {
        in_prologue &= !matches!(step, Step::Branch { .. });
        if step.writes() & register(STACK_POINTER) == 0 {
            continue;
        }
        match step {
            Step::Plain(Operation::AddConstant {
                from: STACK_POINTER | FRAME_POINTER,
                amount,
                ..
            }) => {
                let growth = usize::try_from(amount).unwrap_or(0);
                result.frame += growth;
                result.allocates_dynamically |= growth > 0 && !in_prologue;
            }
            Step::Plain(Operation::Move {
                from: FRAME_POINTER,
                ..
            }) => {}
            _ => result.allocates_dynamically = true,
        }
        in_prologue = false;
    }
}

/// What the registers may hold at one place, over all paths to it.
#[derive(Clone)]
struct Contents {
    /// Registers with addresses that this function computed.
    addresses: Vec<(u32, usize)>,
    /// The registers that may hold something else.
    unknown: Registers,
}

impl Contents {
    const UNKNOWN: Self = Self {
        addresses: Vec::new(),
        unknown: Registers::MAX,
    };

    fn held_in(&self, set: Registers) -> impl Iterator<Item = usize> {
        let held = self.addresses.iter();
        held.filter_map(move |&(at, value)| (register(at) & set != 0).then_some(value))
    }

    fn may_be_unknown(&self, at: u32) -> bool {
        register(at) & !self.unknown == 0
    }

    fn forget(&mut self, set: Registers) {
        self.addresses.retain(|&(at, _)| register(at) & set == 0);
        self.unknown |= set;
    }

    /// `None` among the values stands for an unknown one.
    fn assign(&mut self, at: u32, values: &[Option<usize>]) {
        self.forget(register(at));
        let known = values.iter().flatten();
        self.addresses.extend(known.map(|&value| (at, value)));
        if !values.contains(&None) {
            self.unknown &= !register(at);
        }
    }

    fn copy(&mut self, to: u32, from: u32, change: impl Fn(usize) -> Option<usize>) {
        let mut values: Vec<_> = self.held_in(register(from)).map(change).collect();
        if values.is_empty() {
            return self.forget(register(to));
        }
        values.extend(self.may_be_unknown(from).then_some(None));
        self.assign(to, &values);
    }

    /// Adds the paths of `other`, and says whether that changed anything.
    fn merge(&mut self, other: &Self) -> bool {
        let before = (self.addresses.len(), self.unknown);
        self.addresses.extend(&other.addresses);
        self.addresses.sort_unstable();
        self.addresses.dedup();
        self.unknown |= other.unknown;
        before != (self.addresses.len(), self.unknown)
    }

    /// Returns whether the next instruction can follow.
    fn apply(&mut self, step: Step, image: &impl Surroundings, result: &mut Scan) -> bool {
        let operation = match step {
            Step::Address { to, value } => {
                self.assign(to, &[Some(value)]);
                return true;
            }
            Step::Branch { conditional, .. } => return conditional,
            Step::Plain(operation) => operation,
        };
        let reads = match operation {
            Operation::Move { to, from } if to % 2 == 0 => {
                self.copy(to, from, Some);
                return true;
            }
            Operation::LoadPointer { to, base } => {
                self.copy(to, base, |slot| image.offset_table_entry(slot));
                return true;
            }
            Operation::Call { target } => {
                let is_unknown = self.may_be_unknown(target);
                let callee = register(target);
                let returns = is_unknown || self.held_in(callee).any(|f| image.may_return(f));
                result.calls_indirectly |= is_unknown;
                result.called.extend(self.held_in(callee));
                // A function that is called through an argument register may be an argument too.
                result.escaped.extend(self.held_in(ARGUMENTS));
                // The compiler reads no other register after a call unless the callee keeps it.
                self.forget(ARGUMENTS | register(LINK_REGISTER));
                return returns;
            }
            Operation::Jump { target } => {
                result.calls_indirectly |= target != LINK_REGISTER;
                let leaving = ARGUMENTS | register(target);
                result.escaped.extend(self.held_in(leaving));
                return false;
            }
            Operation::End => return false,
            Operation::Move { from, .. } | Operation::AddConstant { from, .. } => register(from),
            Operation::Other { reads, .. } => reads,
            _ => 0,
        };
        if !self.addresses.is_empty() {
            result.escaped.extend(self.held_in(reads));
            self.forget(step.writes());
        }
        true
    }
}

/// The constant that straight code leaves in a register, if it is plain to see.
fn constant_in(steps: &[(usize, Step)], mut at: u32) -> Option<u32> {
    for &(_, step) in steps.iter().rev() {
        match step {
            Step::Plain(Operation::Set { to, value }) if to == at => return Some(value),
            Step::Plain(Operation::Move { to, from }) if to == at => at = from,
            Step::Plain(Operation::Call { .. }) => return None,
            _ if step.writes() & register(at & !1) != 0 => return None,
            _ => {}
        }
    }
    None
}

/// Finds the calls. Returns false if some paths could not be followed.
fn follow_addresses(steps: &[(usize, Step)], image: &impl Surroundings, result: &mut Scan) -> bool {
    let place_of = |target| steps.partition_point(|&(address, _)| address < target);
    // The places where paths meet, with what reaches each and whether that is news.
    let mut joins = BTreeMap::from([(0, (Some(Contents::UNKNOWN), true))]);
    for &(_, step) in steps {
        if let Step::Branch { target, .. } = step {
            joins.entry(place_of(target)).or_insert((None, false));
        }
    }
    let starts: Vec<usize> = joins.keys().copied().chain([steps.len()]).collect();
    for _ in 0..MOST_PASSES {
        let mut has_settled = true;
        for block in starts.windows(2) {
            let Some((Some(entry), is_news @ true)) = joins.get_mut(&block[0]) else {
                continue;
            };
            (*is_news, has_settled) = (false, false);
            let mut contents = entry.clone();
            let mut reach = |place, contents: &Contents| match joins.get_mut(&place) {
                Some((Some(old), is_news)) => *is_news |= old.merge(contents),
                Some(unreached) => *unreached = (Some(contents.clone()), true),
                None => {}
            };
            let steps = &steps[block[0]..block[1]];
            let falls_through = steps.iter().enumerate().all(|(index, &(_, step))| {
                if let Step::Branch { target, .. } = step {
                    reach(place_of(target), &contents);
                }
                if let Step::Plain(Operation::Call { target }) = step
                    && let Some(value) = constant_in(&steps[..index], THIRD_ARGUMENT)
                {
                    let callees = contents.held_in(register(target));
                    (result.third_arguments).extend(callees.map(|callee| (callee, value)));
                }
                contents.apply(step, image, result)
            });
            if falls_through {
                reach(block[1], &contents);
            }
        }
        if has_settled {
            return true;
        }
    }
    false
}
