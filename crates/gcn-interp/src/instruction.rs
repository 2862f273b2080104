//! A decoded instruction, in the terms of the assembly language.

use crate::modifiers::Modifiers;
use crate::table::{Alu, Transfer};

/// One instruction, from [`decode`](crate::decode()). It prints in LLVM's assembly syntax, less
/// the cache-policy bits.
pub struct Instruction {
    pub(crate) words: [u32; 2],
    pub(crate) length: usize,
    pub(crate) form: Form,
}

impl Instruction {
    /// Its one or two words.
    pub fn words(&self) -> &[u32] {
        &self.words[..self.length]
    }
}

pub enum Form {
    Alu(AluForm),
    Memory(MemoryForm),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AluEncoding {
    /// SOP1, SOP2 and SOPC.
    Scalar,
    /// SOPK and SOPP.
    ScalarImmediate,
    /// VOP1, VOP2 and VOPC.
    Short,
    /// One of those as VOP3.
    Promoted,
    Sdwa,
    Dpp,
    /// VOP3 and VOP3P.
    Long,
}

pub struct AluForm {
    /// The mnemonic, or for a vector comparison its predicate and type.
    pub name: &'static str,
    pub action: &'static Alu,
    pub encoding: AluEncoding,
    pub dest: Option<Operand>,
    /// In the order of the action's parameters.
    pub sources: [Option<Operand>; 3],
    /// The masks of a vector instruction.
    pub flag_in: Option<Operand>,
    pub flag_out: Option<Operand>,
    pub writes_exec: bool,
    pub modifiers: Modifiers,
}

pub struct MemoryForm {
    /// The mnemonic's two parts.
    pub prefix: &'static str,
    pub name: &'static str,
    pub transfer: &'static Transfer,
    pub address: Address,
    pub offset: i32,
    pub dest: Option<Operand>,
    /// What is stored, or an atomic's operands: apart for LDS, otherwise both in the first.
    pub data: [Option<Operand>; 2],
}

/// The operands that give a memory instruction its address, besides the immediate offset.
#[derive(Clone, Copy)]
pub enum Address {
    None,
    Scalar {
        base: Operand,
        offset: Option<Operand>,
    },
    Flat(Operand),
    /// With a `base`, `vector` is a 32-bit offset from it.
    Global {
        vector: Operand,
        base: Option<Operand>,
    },
    Scratch {
        vector: Option<Operand>,
        scalar: Option<Operand>,
    },
    Lds(Operand),
    Buffer {
        resource: Operand,
        index: Option<Operand>,
        vector: Option<Operand>,
        scalar: Operand,
    },
}

/// A constant, or a run of registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    pub dwords: u8,
}

impl Operand {
    pub fn covers_sgpr(self, number: u32) -> bool {
        let count = u32::from(self.dwords);
        matches!(self.place, Place::Scalar(first) if (first..first + count).contains(&number))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// An SGPR or a special register, by its operand code.
    Scalar(u32),
    Vector(u32),
    Accumulator(u32),
    /// A constant that the operand code stands for.
    Inline {
        code: u32,
        bits: u64,
    },
    /// A constant that the instruction spells out.
    Literal {
        word: u32,
        bits: u64,
    },
}

/// Operand codes with a meaning of their own.
pub mod code {
    pub const FLAT_SCRATCH: u32 = 102;
    pub const VCC: u32 = 106;
    pub const M0: u32 = 124;
    pub const EXEC: u32 = 126;
    pub const ZERO: u32 = 128;
    pub const SHARED_BASE: u32 = 235;
    pub const PRIVATE_LIMIT: u32 = 238;
    pub const FIRST_FLOAT: u32 = 240;
    pub const SDWA: u32 = 249;
    pub const DPP: u32 = 250;
    pub const VCCZ: u32 = 251;
    pub const EXECZ: u32 = 252;
    pub const SCC: u32 = 253;
    pub const LITERAL: u32 = 255;
    pub const FIRST_VGPR: u32 = 256;
}
