//! From machine words to [`Instruction`]s.

mod extension;
mod image;
mod matrix;
mod memory;
mod operand;
mod scalar;
mod vector;

use crate::instruction::{Form, Instruction, MAX_WORDS};
use crate::opcodes::{self, Map, Opcodes, Row};
use crate::{Arch, Family, Features, WaveSize};

/// Why words are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The instruction goes on past the words given.
    #[error("the instruction is cut short")]
    Truncated,
    /// This GPU has no such instruction, or the interpreter does not know it.
    #[error("{problem}")]
    Illegal {
        /// How many words were read: 1 to 3.
        length: usize,
        /// What is wrong with them.
        problem: &'static str,
    },
}

/// Decodes the instruction at the start of `words`, for a wave of 64 lanes.
pub fn decode(arch: Arch, words: &[u32]) -> Result<Instruction, DecodeError> {
    decode_for(arch, WaveSize::Wave64, words)
}

/// Decodes the instruction at the start of `words`. The wave's size decides that of its masks.
pub fn decode_for(
    arch: Arch,
    wave_size: WaveSize,
    words: &[u32],
) -> Result<Instruction, DecodeError> {
    let features = arch.features();
    let mut decoder = Decoder {
        features,
        opcodes: Opcodes::of(features.family),
        wave_size,
        words,
        first: *words.first().ok_or(DecodeError::Truncated)?,
        fixed_length: 1,
        length: 1,
    };
    let form = decoder.form()?;
    let (mut own, length) = ([0; MAX_WORDS], decoder.length);
    own[..length].copy_from_slice(&words[..length]);
    Ok(Instruction {
        words: own,
        length,
        form,
    })
}

struct Decoder<'a> {
    features: &'static Features,
    opcodes: &'static Opcodes,
    wave_size: WaveSize,
    words: &'a [u32],
    first: u32,
    /// The words of the encoding itself, without a literal or an extension.
    fixed_length: usize,
    length: usize,
}

type Decoded<T> = Result<T, DecodeError>;

const LACKING: &str = "this GPU model lacks the instruction";

impl Decoder<'_> {
    fn form(&mut self) -> Decoded<Form> {
        use Family::{Gfx9, Gfx10, Gfx11};
        // The encoding is named by a prefix of at most nine bits.
        match (self.first >> 23, self.features.family) {
            (0x000..=0x0f7, _) => self.vop2().map(Form::Alu),
            (0x0f8..=0x0fb, _) => self.vopc().map(Form::Alu),
            (0x0fc..=0x0ff, _) => self.vop1().map(Form::Alu),
            (0x100..=0x15f, _) => self.sop2().map(Form::Alu),
            (0x160..=0x17c, _) => self.sopk().map(Form::Alu),
            (0x17d, _) => self.sop1().map(Form::Alu),
            (0x17e, _) => self.sopc().map(Form::Alu),
            (0x17f, _) => self.sopp().map(Form::Alu),
            (0x180..=0x187, Gfx9) | (0x1e8..=0x1ef, Gfx10 | Gfx11) => self.smem().map(Form::Memory),
            (0x190..=0x197, Gfx11) => self.vopd(),
            (0x1a0..=0x1a6, Gfx9) | (0x1a8..=0x1af, Gfx10 | Gfx11) => self.vop3().map(Form::Alu),
            (0x1a7, Gfx9) | (0x198, Gfx10 | Gfx11) => self.vop3p(),
            (0x1b0..=0x1b7, _) => self.ds().map(Form::Memory),
            (0x1b8..=0x1bf, _) => self.flat().map(Form::Memory),
            (0x1c0..=0x1c7, _) => self.mubuf().map(Form::Memory),
            (0x1e0..=0x1e7, _) => self.mimg().map(Form::Image),
            (0x188..=0x18f, Gfx9) | (0x1f0..=0x1f7, Gfx10 | Gfx11) | (0x1d0..=0x1d7, _) => {
                self.second()?;
                Err(self.illegal("exports and typed buffers are not supported"))
            }
            _ => Err(self.illegal("unknown encoding")),
        }
    }

    /// Takes the second word of a 64-bit encoding.
    fn second(&mut self) -> Decoded<u32> {
        self.fixed_length = 2;
        self.word(1)
    }

    /// Takes the word after the encoding: a literal, the controls of SDWA or DPP, or addresses.
    fn trailing(&mut self) -> Decoded<u32> {
        self.word(self.fixed_length)
    }

    fn word(&mut self, index: usize) -> Decoded<u32> {
        self.length = self.length.max(index + 1);
        self.words.get(index).copied().ok_or(DecodeError::Truncated)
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

    fn find<A>(&self, maps: &[Map<A>], opcode: u32) -> Decoded<&'static Row<A>> {
        let mut problem = "unknown or unsupported opcode";
        for row in maps.iter().flat_map(|&map| opcodes::rows(map, opcode)) {
            if (row.exists)(self.features) {
                return Ok(row);
            }
            problem = LACKING;
        }
        Err(self.illegal(problem))
    }
}
