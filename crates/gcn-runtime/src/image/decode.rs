//! Splits machine code into instructions, and says what each does to the scalar registers.
//!
//! That is all that the stack analysis needs: GCC keeps the stack pointer and the addresses of
//! functions in scalar registers. The encodings are those of AMD's ISA manuals.

use crate::isa::Generation;

/// Operand codes below this name scalar registers.
const REGISTERS: u32 = 106;
const LITERAL: u32 = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `s_getpc_b64`
    GetPc { to: u32 },
    /// `s_add_u32` or `s_sub_u32` of a register and a constant.
    AddConstant { to: u32, from: u32, amount: i32 },
    /// `s_mov_b32` or `s_mov_b64` from a register.
    Move { to: u32, from: u32 },
    /// The same from a number up to 64.
    Set { to: u32, value: u32 },
    /// `s_load_dwordx2`
    LoadPointer { to: u32, base: u32 },
    /// `s_swappc_b64`
    Call { target: u32 },
    /// `s_setpc_b64`
    Jump { target: u32 },
    /// `distance` counts words from the next instruction.
    Branch { distance: i16, conditional: bool },
    /// `s_endpgm`
    End,
    /// Any other. The sets may hold more than they have to.
    Other { reads: Registers, writes: Registers },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub operation: Operation,
    pub words: usize,
}

/// A set of even scalar registers, one bit each. An address takes an aligned pair, so the odd ones
/// hold only high halves, which we need not follow.
pub type Registers = u64;

/// The set of just this operand, which is empty unless that is an even register.
pub fn register(operand: u32) -> Registers {
    u64::from(operand < REGISTERS && operand.is_multiple_of(2)) << (operand / 2 % 64)
}

fn set_of(operands: impl IntoIterator<Item = u32>) -> Registers {
    operands.into_iter().fold(0, |all, one| all | register(one))
}

fn other(reads: &[u32], writes: &[u32]) -> Operation {
    Operation::Other {
        // A source that is not used reads as s0, where GCC keeps no address of the image.
        reads: set_of(reads.iter().copied()) & !register(0),
        writes: set_of(writes.iter().copied()),
    }
}

/// Decodes the instruction that starts with these two words, if GCC could have written it.
pub fn decode(generation: Generation, [first, second]: [u32; 2]) -> Option<Instruction> {
    let (operation, words) = match (first >> 26, generation) {
        (0x00..=0x1f, _) => short_vector(generation, first, second),
        (0x20..=0x2f, _) => scalar(generation, first, second),
        (0x30, Generation::Gfx9) | (0x3d, Generation::Gfx10 | Generation::Gfx11) => {
            (scalar_memory(first), 2)
        }
        (0x34, Generation::Gfx9) | (0x33 | 0x35, Generation::Gfx10 | Generation::Gfx11) => {
            long_vector(generation, first, second)
        }
        // LDS, flat and buffer accesses take only addresses of data from scalar registers.
        (0x36..=0x38 | 0x3a, _) => (other(&[], &[]), 2),
        _ => return None,
    };
    Some(Instruction { operation, words })
}

fn scalar(generation: Generation, word: u32, literal: u32) -> (Operation, usize) {
    let (to, right, left) = (word >> 16 & 0x7f, word >> 8 & 0xff, word & 0xff);
    let words = |sources: &[u32]| 1 + usize::from(sources.contains(&LITERAL));
    match word >> 23 {
        0x17f => (program_control(generation, word), 1),
        0x17e => (other(&[], &[]), words(&[left, right])),
        0x17d => (scalar_unary(generation, right, to, left), words(&[left])),
        0x160..=0x17c => {
            let opcode = word >> 23 & 0x1f;
            let (compares, set_register_to_literal) = match generation {
                Generation::Gfx9 => (2..=13, 20),
                Generation::Gfx10 => (3..=14, 21),
                Generation::Gfx11 => (3..=14, 19),
            };
            match opcode {
                _ if compares.contains(&opcode) => (other(&[], &[]), 1),
                _ if opcode == set_register_to_literal => (other(&[], &[]), 2),
                // `s_call_b64`, whose target is in no register.
                _ if opcode == set_register_to_literal + 1 => {
                    (Operation::Call { target: LITERAL }, 1)
                }
                _ => (other(&[], &[to]), 1),
            }
        }
        opcode => {
            let constant = match right {
                128..=192 => Some(right.cast_signed() - 128),
                193..=208 => Some(192 - right.cast_signed()),
                LITERAL => Some(literal.cast_signed()),
                _ => None,
            };
            let amount = match opcode {
                0x100 => constant,
                0x101 => constant.map(i32::wrapping_neg),
                _ => None,
            };
            let operation = match amount {
                Some(amount) if left < REGISTERS => Operation::AddConstant {
                    to,
                    from: left,
                    amount,
                },
                _ => other(&[left, right], &[to]),
            };
            (operation, words(&[left, right]))
        }
    }
}

fn program_control(generation: Generation, word: u32) -> Operation {
    let (end, branch, conditional) = match generation {
        Generation::Gfx9 | Generation::Gfx10 => (1, 2, 4..=9),
        Generation::Gfx11 => (0x30, 0x20, 0x21..=0x26),
    };
    let [low, high, ..] = word.to_le_bytes();
    match word >> 16 & 0x7f {
        opcode if opcode == end => Operation::End,
        opcode if opcode == branch || conditional.contains(&opcode) => Operation::Branch {
            distance: i16::from_le_bytes([low, high]),
            conditional: opcode != branch,
        },
        _ => other(&[], &[]),
    }
}

fn scalar_unary(generation: Generation, opcode: u32, to: u32, from: u32) -> Operation {
    // `s_mov_b64` follows `s_mov_b32`; `s_setpc_b64` and `s_swappc_b64` follow `s_getpc_b64`.
    let (mov, get_pc) = match generation {
        Generation::Gfx9 => (0, 0x1c),
        Generation::Gfx10 => (3, 0x1f),
        Generation::Gfx11 => (0, 0x47),
    };
    match (opcode.wrapping_sub(mov), opcode.wrapping_sub(get_pc)) {
        (0 | 1, _) if from < REGISTERS => Operation::Move { to, from },
        (0 | 1, _) if (128..=192).contains(&from) => Operation::Set {
            to,
            value: from - 128,
        },
        (_, 0) => Operation::GetPc { to },
        (_, 1) => Operation::Jump { target: from },
        (_, 2) => Operation::Call { target: from },
        _ => other(&[from], &[to]),
    }
}

fn scalar_memory(word: u32) -> Operation {
    let (opcode, data, base) = (word >> 18 & 0xff, word >> 6 & 0x7f, (word & 0x3f) * 2);
    match opcode {
        1 => Operation::LoadPointer { to: data, base },
        0..=15 => Operation::Other {
            reads: 0,
            writes: set_of(data..data + (1 << (opcode & 7).min(4))),
        },
        // Stores, atomics, clocks and cache control.
        _ => Operation::Other {
            reads: set_of(data..data + 4),
            writes: set_of(data..data + 4),
        },
    }
}

/// Whether this first source says that another word follows: a literal, SDWA or DPP.
fn extends(generation: Generation, source: u32) -> bool {
    matches!(source, 249 | 250 | LITERAL)
        || generation != Generation::Gfx9 && matches!(source, 233 | 234)
}

/// VOP1, VOP2 and VOPC.
fn short_vector(generation: Generation, word: u32, extension: u32) -> (Operation, usize) {
    const SDWA: u32 = 249;
    let (opcode, source) = (word >> 25, word & 0x1ff);
    // Multiply-adds with a constant in the next word.
    let has_constant = match generation {
        Generation::Gfx9 => matches!(opcode, 0x17 | 0x18 | 0x24 | 0x25),
        Generation::Gfx10 => matches!(opcode, 0x20 | 0x21 | 0x2c | 0x2d | 0x37 | 0x38),
        Generation::Gfx11 => matches!(opcode, 0x2c | 0x2d | 0x37 | 0x38),
    };
    let operation = match opcode {
        // `v_readfirstlane_b32`
        0x3f if word >> 9 & 0xff == 2 => other(&[], &[word >> 17 & 0xff]),
        0x3e if source == SDWA && extension >> 15 & 1 == 1 => other(&[], &[extension >> 8 & 0x7f]),
        _ => other(&[source], &[]),
    };
    let words = 1 + usize::from(has_constant || extends(generation, source));
    (operation, words)
}

/// VOP3 and VOP3P.
fn long_vector(generation: Generation, word: u32, second: u32) -> (Operation, usize) {
    let sources = [0, 9, 18].map(|shift| second >> shift & 0x1ff);
    let (opcode, is_packed) = (word >> 16 & 0x3ff, word >> 26 == 0x33);
    let (reads_lane, has_carry) = match generation {
        Generation::Gfx9 => (
            matches!(opcode, 0x142 | 0x289),
            matches!(opcode, 0x119..=0x11e | 0x1e0 | 0x1e1 | 0x1e8 | 0x1e9),
        ),
        Generation::Gfx10 => (
            matches!(opcode, 0x182 | 0x360),
            matches!(opcode, 0x128..=0x12a | 0x16d | 0x16e | 0x176 | 0x177)
                || matches!(opcode, 0x30f | 0x310 | 0x319),
        ),
        Generation::Gfx11 => (
            matches!(opcode, 0x182 | 0x360),
            matches!(opcode, 0x120..=0x122 | 0x2fc..=0x302),
        ),
    };
    let is_comparison = opcode < 0x100 && !is_packed;
    let operation = match () {
        () if is_comparison || reads_lane => other(&sources, &[word & 0xff]),
        () if has_carry => other(&sources, &[word >> 8 & 0x7f]),
        () => other(&sources, &[]),
    };
    let extended = sources.contains(&LITERAL) || extends(generation, sources[0]);
    let words = 2 + usize::from(generation != Generation::Gfx9 && extended);
    (operation, words)
}
