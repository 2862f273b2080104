//! Following a work-group's accesses, calls and barriers, one instruction at a time.

use crate::WAVE_SIZE;
use crate::integer::{join, set_bits};
use crate::registers::{FIRST_VGPR, VCC};

/// Hears what the waves of one work-group do, if the dispatch
/// [is inspected](crate::Dispatch::is_inspected).
///
/// It sees flat and global accesses, and those to LDS that synchronise. That is all that GCC's code
/// uses for a program's data.
pub trait Inspector {
    /// An access is about to be made. Returns the lanes to leave out, which then load zeros.
    fn access(&mut self, wave: WaveState<'_>, access: &VectorAccess<'_>) -> u64;

    /// The access that was last announced has been made, and it
    /// [synchronises](VectorAccess::synchronises).
    fn synchronised(&mut self, wave: WaveState<'_>, access: &VectorAccess<'_>);

    /// A function is about to be called, which will return to `link`.
    fn call(&mut self, wave: WaveState<'_>, target: u64, link: u64);

    /// A jump through a register is about to be made, as a return is. Returns whether the wave's
    /// turn is to end with it.
    fn jump(&mut self, wave: WaveState<'_>, target: u64) -> bool;

    /// Every unfinished wave has reached a barrier, which now opens.
    fn barrier(&mut self);
}

/// A wave at one of its instructions.
#[derive(Clone, Copy)]
pub struct WaveState<'a> {
    /// Its number within its work-group.
    pub index: usize,
    /// The address of the instruction.
    pub pc: u64,
    pub(crate) registers: &'a [u32],
}

impl WaveState<'_> {
    /// The SGPR of this number and the next, as one value.
    pub fn scalar_pair(&self, number: usize) -> u64 {
        let scalars = &self.registers[..VCC];
        join(scalars[number], scalars[number + 1])
    }

    /// As [`Self::scalar_pair`] for the first lane of two VGPRs, if the kernel has them.
    pub fn vector_pair(&self, number: usize) -> Option<u64> {
        let word = |number| self.registers.get(FIRST_VGPR + number * WAVE_SIZE);
        Some(join(*word(number)?, *word(number + 1)?))
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Load,
    Store,
    /// An atomic operation, which does both.
    Update,
}

/// Where the lanes of an access go.
#[derive(Clone, Copy)]
pub enum Addresses<'a> {
    /// To an array that is indexed by the lane's number. Its first element is here.
    Array(u64),
    /// Each to its own. Those of inactive lanes can be anything.
    Each(&'a [u64; WAVE_SIZE]),
}

/// One memory instruction, with all its lanes.
#[derive(Clone, Copy)]
pub struct VectorAccess<'a> {
    pub effect: Effect,
    /// The bytes of each lane.
    pub size: u8,
    /// Whether it is atomic or bypasses the first cache, as an atomic load or store does.
    pub synchronises: bool,
    /// Whether the addresses are offsets in LDS.
    pub is_in_lds: bool,
    /// The active lanes, of which there is at least one.
    pub lanes: u64,
    pub addresses: Addresses<'a>,
    /// What a store writes: a row of lanes for each word.
    pub data: &'a [[u32; WAVE_SIZE]],
}

impl VectorAccess<'_> {
    #[inline]
    pub fn address(&self, lane: usize) -> u64 {
        match self.addresses {
            Addresses::Array(start) => start.wrapping_add(lane as u64 * u64::from(self.size)),
            Addresses::Each(addresses) => addresses[lane],
        }
    }

    /// The numbers of the active lanes, lowest first.
    #[inline]
    pub fn active(&self) -> impl Iterator<Item = usize> + use<> {
        set_bits(self.lanes)
    }
}
