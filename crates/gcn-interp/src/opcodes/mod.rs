//! Which operation an opcode means: one file of maps for each family.
//!
//! A line of a map is an opcode, then the mnemonics of that opcode and those after it. `(feature)`
//! and `(!feature)` limit a mnemonic to the models with and without one of the [`Features`].
//! `= name` gives its operation, if that goes by another name.

use crate::table::{Alu, ImageAccess, Matrix, Transfer};
use crate::{Family, Features};

macro_rules! map {
    ($($first:literal: $($name:ident $(($($needs:tt)+))? $(= $operation:ident)?),+;)*) => {
        &[$(($first, &[$($crate::opcodes::Row {
            name: stringify!($name),
            exists: |_features| has!(_features $(, $($needs)+)?),
            action: action!($name $($operation)?),
        }),+])),*]
    };
}

macro_rules! has {
    ($features:ident) => { true };
    ($features:ident, $name:ident $($rest:tt)*) => { $features.$name && has!($features $($rest)*) };
    ($features:ident, !$name:ident $($rest:tt)*) => { !$features.$name && has!($features $($rest)*) };
}

macro_rules! action {
    ($name:ident) => {
        &$crate::table::named::$name
    };
    ($name:ident $operation:ident) => {
        action!($operation)
    };
}

mod gfx10;
mod gfx11;
mod gfx9;

pub struct Row<A: 'static> {
    pub name: &'static str,
    pub exists: fn(&Features) -> bool,
    pub action: &'static A,
}

/// Runs of rows with consecutive opcodes, each with its first opcode.
pub type Map<A> = &'static [(u32, &'static [Row<A>])];

/// The rows that have `opcode` on some model.
pub fn rows<A>(map: Map<A>, opcode: u32) -> impl Iterator<Item = &'static Row<A>> {
    (map.iter()).filter_map(move |(first, run)| run.get(opcode.checked_sub(*first)? as usize))
}

/// The maps of one family.
pub struct Opcodes {
    pub sop1: Map<Alu>,
    pub sop2: Map<Alu>,
    pub sopc: Map<Alu>,
    pub sopk: Map<Alu>,
    pub sopp: Map<Alu>,
    pub vop1: Map<Alu>,
    pub vop2: Map<Alu>,
    pub vopc: Map<Alu>,
    /// The bit of a comparison's opcode that turns `v_cmp_` into `v_cmpx_`.
    pub writes_exec_bit: fn(u32) -> u32,
    /// What has only the VOP3 encoding.
    pub vop3: Map<Alu>,
    /// Where the opcodes of VOP1 start among those of VOP3.
    pub vop1_in_vop3: u32,
    /// VOP3P, for operations on each half of their operands.
    pub packed: Map<Alu>,
    /// VOP3P, for operations on `f32` whose sources may be `f16`.
    pub mixed: Map<Alu>,
    /// VOP3P, for operations on whole registers.
    pub unpacked: Map<Alu>,
    pub matrix: Map<Matrix>,
    /// VOPD.
    pub dual: Map<Alu>,
    /// Each load and store also has an `s_buffer_` form, whose opcode is 8 more.
    pub smem: Map<Transfer>,
    pub ds: Map<Transfer>,
    /// The loads and stores of FLAT, GLOBAL, SCRATCH and MUBUF.
    pub transfers: Map<Transfer>,
    /// The atomics of FLAT, GLOBAL and MUBUF, and on gfx9 of SMEM at other opcodes.
    pub atomics: Map<Transfer>,
    /// The other atomics of FLAT.
    pub flat: Map<Transfer>,
    /// The other atomics of GLOBAL and MUBUF.
    pub global: Map<Transfer>,
    /// MUBUF's control of the caches.
    pub caches: Map<Transfer>,
    /// MIMG. Images have one level, so a sample need not choose one.
    pub images: Map<ImageAccess>,
}

impl Opcodes {
    pub fn of(family: Family) -> &'static Self {
        match family {
            Family::Gfx9 => &gfx9::OPCODES,
            Family::Gfx10 => &gfx10::OPCODES,
            Family::Gfx11 => &gfx11::OPCODES,
        }
    }
}
