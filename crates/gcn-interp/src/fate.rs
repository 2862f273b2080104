//! What the code after a load does with the value.
//!
//! Compilers load bytes that a program never means to read: padding along with its structure, the
//! neighbours of a bit-field, or the elements that a strided loop skips. Such a value is moved,
//! masked or shuffled, but never computed with.

use std::collections::HashSet;

use crate::instruction::{Address, AluForm, Form, Instruction, MAX_WORDS, Operand, Place};
use crate::{Arch, WaveSize, decode_for};

/// The most instructions that are looked at, on all paths together.
const REACH: usize = 400;

/// Instructions that pass a value on whole. The lane and the like are not values.
const MOVES: [&str; 6] = [
    "v_mov_",
    "s_mov_",
    "v_readlane_",
    "v_readfirstlane_",
    "v_writelane_",
    "v_accvgpr_",
];
/// Those that join it with other bits, or choose among values. What follows is not about it alone.
const MERGES: [&str; 8] = [
    "_or_", "_or3", "_xor", "_bfi_", "_perm", "_align", "_cndmask", "_cselect",
];
/// Those that take some or all of its bits, as to extend the sign of a byte.
const MASKS: [&str; 8] = [
    "_and", "_not_", "_lshl_b", "_lshlrev", "_lshr", "_ashr", "_bfe_", "_sext_",
];

/// The most telling thing that happens to a loaded value on any path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fate {
    /// Nothing is seen to happen to it.
    Dropped,
    /// It is stored, or is still in a register at a call or a return.
    Copied,
    /// Only a part of it may matter.
    Masked,
    /// Lanes exchange it, so some lanes' may not matter.
    Shuffled,
    /// It is an operand of arithmetic or of a comparison, or an address.
    Used,
}

/// The registers that hold the value, or part of it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Holders(Vec<Place>);

impl Holders {
    fn holds(&self, operand: Option<Operand>) -> bool {
        registers(operand).any(|place| self.0.contains(&place))
    }

    fn set(&mut self, operand: Option<Operand>, holds: bool) {
        for place in registers(operand) {
            self.0.retain(|&held| held != place);
            self.0.extend(holds.then_some(place));
        }
    }

    /// Takes whatever is computed from the value to hold it too.
    fn spread(&mut self, form: &AluForm) {
        let reads = form.sources.iter().any(|&source| self.holds(source));
        self.set(form.dest, reads);
    }

    fn follow(&mut self, form: &AluForm) -> Fate {
        let is_among = |names: &[&str]| names.iter().any(|it| form.name.contains(it));
        let reads = form.sources.iter().any(|&source| self.holds(source));
        // A short shift to the left is how compilers multiply.
        let is_short = |source: &Operand| matches!(source.place, Place::Inline { bits: 1..8, .. });
        let multiplies = form.name.contains("_lshl") && form.sources.iter().flatten().any(is_short);
        let is_sign = |source: &Operand| {
            matches!(
                source.place,
                Place::Literal {
                    bits: 0x8000_0000,
                    ..
                }
            )
        };
        let negates = form.name.contains("_xor_b32") && form.sources.iter().flatten().any(is_sign);
        let (fate, is_held) = match () {
            () if !reads => (Fate::Dropped, false),
            () if is_among(&MOVES) => (Fate::Dropped, true),
            () if is_among(&MERGES) && !negates => (Fate::Masked, false),
            () if is_among(&MASKS) && !multiplies => (Fate::Masked, true),
            () => (Fate::Used, false),
        };
        self.set(form.dest, is_held);
        self.set(form.flag_out, false);
        fate
    }
}

fn registers(operand: Option<Operand>) -> impl Iterator<Item = Place> {
    operand.into_iter().flat_map(|Operand { place, dwords }| {
        (0..u32::from(dwords)).filter_map(move |step| match place {
            Place::Scalar(first) => Some(Place::Scalar(first + step)),
            Place::Vector(first) => Some(Place::Vector(first + step)),
            Place::Accumulator(first) => Some(Place::Accumulator(first + step)),
            _ => None,
        })
    })
}

/// The code around a load. Its function gives the word at an address.
pub struct Code<F>(pub Arch, pub WaveSize, pub F);

impl<F: Fn(u64) -> Option<u32>> Code<F> {
    /// Also returns the address of the next instruction.
    fn decode(&self, pc: u64) -> Option<(Instruction, u64)> {
        let Self(arch, wave_size, fetch) = self;
        let words = (0..MAX_WORDS as u64).map_while(|word| fetch(pc.wrapping_add(4 * word)));
        let instruction = decode_for(*arch, *wave_size, &Vec::from_iter(words)).ok()?;
        let next = pc.wrapping_add(4 * instruction.length as u64);
        Some((instruction, next))
    }

    /// Where the load at `pc` goes on, and where it has put its value.
    fn after_load(&self, pc: u64) -> Option<(u64, Holders)> {
        let (instruction, next) = self.decode(pc)?;
        let Form::Memory(load) = instruction.form else {
            return None;
        };
        let mut holders = Holders::default();
        holders.set(load.dest, true);
        Some((next, holders))
    }

    pub fn fate_of_load(&self, pc: u64) -> Fate {
        let mut paths = Vec::from_iter(self.after_load(pc));
        let (mut fate, mut seen) = (Fate::Dropped, HashSet::new());
        while let Some((pc, mut holders)) = paths.pop() {
            if holders.0.is_empty() || seen.len() >= REACH || !seen.insert(pc) {
                continue;
            }
            if let Some((instruction, next)) = self.decode(pc) {
                fate = fate.max(step(&instruction, &mut holders));
                paths.extend(successors(&instruction, next).map(|pc| (pc, holders.clone())));
            }
        }
        fate
    }

    /// Whether what the instruction at `store` writes is computed from the load at `pc`.
    pub fn feeds(&self, pc: u64, store: u64) -> bool {
        let (mut paths, mut seen) = (Vec::from_iter(self.after_load(pc)), HashSet::new());
        while let Some((pc, mut holders)) = paths.pop() {
            if holders.0.is_empty() || seen.len() >= REACH || !seen.insert(pc) {
                continue;
            }
            let Some((instruction, next)) = self.decode(pc) else {
                continue;
            };
            match &instruction.form {
                Form::Memory(form) if pc == store && holders.holds(form.data[0]) => return true,
                Form::Memory(form) => holders.set(form.dest, false),
                Form::Alu(form) => holders.spread(form),
                Form::Dual(forms) => forms.iter().for_each(|it| holders.spread(it)),
                Form::Image(_) | Form::Matrix(_) => {}
            }
            paths.extend(successors(&instruction, next).map(|pc| (pc, holders.clone())));
        }
        false
    }

    /// Whether the load at `pc` may have been moved out of a loop that only sometimes changes the
    /// variable. Its value then has one path straight to a store, and one on which it is dropped.
    pub fn is_hoisted(&self, pc: u64) -> bool {
        let mut paths = Vec::from_iter(self.after_load(pc));
        let (mut ends, mut seen) = (HashSet::new(), HashSet::new());
        while let Some((pc, mut holders)) = paths.pop() {
            if seen.len() >= 10 * REACH || !seen.insert((pc, holders.clone())) {
                continue;
            }
            let Some((instruction, next)) = self.decode(pc) else {
                continue;
            };
            let end = match name(&instruction) {
                "s_swappc_b64" => {
                    paths.push((next, holders));
                    continue;
                }
                "s_setpc_b64" | "s_endpgm" => Fate::Dropped,
                _ => match step(&instruction, &mut holders) {
                    Fate::Dropped if !holders.0.is_empty() => {
                        paths
                            .extend(successors(&instruction, next).map(|pc| (pc, holders.clone())));
                        continue;
                    }
                    end => end,
                },
            };
            ends.insert(end);
        }
        ends.contains(&Fate::Dropped) && ends.contains(&Fate::Copied)
    }
}

fn name(instruction: &Instruction) -> &'static str {
    match &instruction.form {
        Form::Alu(form) => form.name,
        _ => "",
    }
}

fn step(instruction: &Instruction, holders: &mut Holders) -> Fate {
    match &instruction.form {
        Form::Alu(form) if matches!(form.name, "s_swappc_b64" | "s_setpc_b64") => Fate::Copied,
        Form::Alu(form) => holders.follow(form),
        Form::Dual(forms) => holders.follow(&forms[0]).max(holders.follow(&forms[1])),
        Form::Memory(form) => {
            let address = match form.address {
                Address::Flat(vector) | Address::Lds(vector) => [Some(vector), None],
                Address::Global { vector, base } => [Some(vector), base],
                Address::Scalar { base, offset } => [Some(base), offset],
                _ => [None; 2],
            };
            let fate = match [address, form.data].map(|it| it.iter().any(|&it| holders.holds(it))) {
                [true, _] => Fate::Used,
                [_, true] if form.name.contains("permute") => Fate::Shuffled,
                [_, true] => Fate::Copied,
                _ => Fate::Dropped,
            };
            holders.set(form.dest, false);
            fate
        }
        Form::Image(_) | Form::Matrix(_) => Fate::Dropped,
    }
}

fn successors(instruction: &Instruction, next: u64) -> impl Iterator<Item = u64> + use<> {
    let target = next.wrapping_add_signed(4 * i64::from(instruction.words[0] as i16));
    let name = name(instruction);
    let both = match name {
        "s_endpgm" | "s_setpc_b64" | "s_swappc_b64" => [None, None],
        "s_branch" => [Some(target), None],
        _ if name.starts_with("s_cbranch") => [Some(target), Some(next)],
        _ => [Some(next), None],
    };
    both.into_iter().flatten()
}
