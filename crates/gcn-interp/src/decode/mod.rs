//! From machine words to [`Instruction`]s.

mod memory;
mod operand;
mod scalar;
mod vector;

use crate::Arch;
use crate::instruction::{Form, Instruction};
use crate::table::{Row, Table};

/// Why words are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The instruction goes on past the words given.
    #[error("the instruction is cut short")]
    Truncated,
    /// This GPU has no such instruction, or the interpreter does not know it.
    #[error("{problem}")]
    Illegal {
        /// How many words were read: 1 or 2.
        length: usize,
        /// What is wrong with them.
        problem: &'static str,
    },
}

/// Decodes the instruction at the start of `words`.
pub fn decode(arch: Arch, words: &[u32]) -> Result<Instruction, DecodeError> {
    let &first = words.first().ok_or(DecodeError::Truncated)?;
    let mut decoder = Decoder {
        arch,
        first,
        following: words.get(1).copied(),
        length: 1,
    };
    let form = decoder.form()?;
    let second = if decoder.length == 2 {
        decoder.second()?
    } else {
        0
    };
    Ok(Instruction {
        words: [first, second],
        length: decoder.length,
        form,
    })
}

struct Decoder {
    arch: Arch,
    first: u32,
    following: Option<u32>,
    length: usize,
}

type Decoded<T> = Result<T, DecodeError>;

impl Decoder {
    fn form(&mut self) -> Decoded<Form> {
        // The encoding is named by a prefix of at most nine bits.
        match self.first >> 23 {
            0x000..=0x0f7 => self.vop2().map(Form::Alu),
            0x0f8..=0x0fb => self.vopc().map(Form::Alu),
            0x0fc..=0x0ff => self.vop1().map(Form::Alu),
            0x100..=0x15f => self.sop2().map(Form::Alu),
            0x160..=0x17c => self.sopk().map(Form::Alu),
            0x17d => self.sop1().map(Form::Alu),
            0x17e => self.sopc().map(Form::Alu),
            0x17f => self.sopp().map(Form::Alu),
            0x180..=0x187 => self.smem().map(Form::Memory),
            0x1a0..=0x1a6 => self.vop3().map(Form::Alu),
            0x1a7 => self.vop3p().map(Form::Alu),
            0x1b0..=0x1b7 => self.ds().map(Form::Memory),
            0x1b8..=0x1bf => self.flat().map(Form::Memory),
            0x1c0..=0x1c7 => self.mubuf().map(Form::Memory),
            0x188..=0x18f | 0x1d0..=0x1d7 | 0x1e0..=0x1e7 => {
                self.second()?;
                Err(self.illegal("exports, images and typed buffers are not supported"))
            }
            _ => Err(self.illegal("unknown encoding")),
        }
    }

    /// Takes the second word as part of the instruction.
    fn second(&mut self) -> Decoded<u32> {
        self.length = 2;
        self.following.ok_or(DecodeError::Truncated)
    }

    fn illegal(&self, problem: &'static str) -> DecodeError {
        DecodeError::Illegal {
            length: self.length,
            problem,
        }
    }

    fn require(&self, condition: bool, problem: &'static str) -> Decoded<()> {
        if condition {
            Ok(())
        } else {
            Err(self.illegal(problem))
        }
    }

    fn find<A>(&self, tables: &[Table<A>], opcode: u32) -> Decoded<&'static Row<A>> {
        let mut problem = "unknown or unsupported opcode";
        for row in tables
            .iter()
            .copied()
            .flatten()
            .filter(|row| row.opcode == opcode)
        {
            if row.targets.contains(self.arch) {
                return Ok(row);
            }
            problem = "this GPU model lacks the instruction";
        }
        Err(self.illegal(problem))
    }
}
