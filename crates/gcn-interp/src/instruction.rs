//! A decoded instruction, in the terms of the assembly language.

use crate::CachePolicy;
use crate::image::Shape;
use crate::modifiers::Modifiers;
use crate::table::{Alu, ImageAccess, Matrix, Transfer};

/// The most words in an instruction.
pub const MAX_WORDS: usize = 3;

/// One instruction, from [`decode`](crate::decode()). It prints in LLVM's assembly syntax, less
/// the cache-policy bits.
pub struct Instruction {
    pub(crate) words: [u32; MAX_WORDS],
    pub(crate) length: usize,
    pub(crate) form: Form,
}

impl Instruction {
    /// Its one to three words.
    pub fn words(&self) -> &[u32] {
        &self.words[..self.length]
    }
}

pub enum Form {
    Alu(AluForm),
    /// Two instructions that both read their sources before either writes.
    Dual(Box<[AluForm; 2]>),
    Image(ImageForm),
    Matrix(MatrixForm),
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
    /// Half of a VOPD.
    Dual,
}

pub struct AluForm {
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

pub struct ImageForm {
    pub name: &'static str,
    pub controls: ImageControls,
    pub data: Operand,
    /// One run of registers, or one register for each coordinate. gfx9 names only the first.
    pub address: [Option<Operand>; 3],
    pub resource: Operand,
    pub sampler: Option<Operand>,
}

#[derive(Clone, Copy)]
pub struct ImageControls {
    pub access: ImageAccess,
    /// A bit for each component that has a register.
    pub components: u8,
    /// `None` on gfx9, where the descriptor decides, and `takes_layer` says if a layer is given.
    pub shape: Option<Shape>,
    pub takes_layer: bool,
    pub unorm: bool,
}

pub struct MatrixForm {
    pub name: &'static str,
    pub matrix: &'static Matrix,
    pub dest: Operand,
    /// The two factors and the addend.
    pub sources: [Operand; 3],
    pub controls: MatrixControls,
}

/// Where a matrix multiplication finds its factors.
#[derive(Clone, Copy)]
pub struct MatrixControls {
    /// Each group of `1 << cbsz` blocks shares one first factor: that of its block `abid`.
    pub cbsz: u8,
    pub abid: u8,
    /// A pattern for the lanes of the second factor.
    pub blgp: u8,
    /// A bit for each source that is negated.
    pub neg: u8,
}

pub struct MemoryForm {
    /// The mnemonic's two parts.
    pub prefix: &'static str,
    pub name: &'static str,
    pub transfer: &'static Transfer,
    pub address: Address,
    pub offset: i32,
    pub cache: CachePolicy,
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// An SGPR or a special register, by its [`code`].
    Scalar(u32),
    /// It reads as zero, and what is written to it is lost.
    Null,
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

/// Operand codes with a meaning of their own. Where the families disagree, these are RDNA 2's.
pub mod code {
    pub const VCC: u32 = 106;
    pub const M0: u32 = 124;
    pub const NULL: u32 = 125;
    pub const EXEC: u32 = 126;
    pub const ZERO: u32 = 128;
    pub const DPP8: u32 = 233;
    pub const DPP8_FETCHING_INACTIVE: u32 = 234;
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
    // Only gfx9 can name these, by codes that RDNA has for SGPRs.
    pub const FLAT_SCRATCH: u32 = 512;
    pub const XNACK_MASK: u32 = 514;
}
