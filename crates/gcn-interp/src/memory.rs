//! What the interpreter needs from the machine around it.

use std::fmt;
use std::ops::Range;

use crate::integer::set_bits;
use crate::{Lent, WAVE_SIZE, Window};

/// The kind of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A load.
    Read,
    /// A store or an atomic operation.
    Write,
    /// An instruction fetch.
    Execute,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "instruction fetch",
        })
    }
}

/// An access that the device may not make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("memory fault on {access} at {address:#x}")]
pub struct Fault {
    /// The first byte that could not be accessed.
    pub address: u64,
    /// What was tried.
    pub access: Access,
}

/// The bits by which a memory instruction asks for coherence or streaming.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CachePolicy {
    /// `sc0` on CDNA 3. On an atomic it asks for the old value instead.
    pub glc: bool,
    /// `nt` on CDNA 3.
    pub slc: bool,
    /// Only RDNA has this.
    pub dlc: bool,
    /// `sc1` on CDNA 3. Before that, only CDNA 2 has it.
    pub scc: bool,
}

/// Where an access comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The address of the instruction.
    pub pc: u64,
    /// The wave's number within its work-group.
    pub wave: usize,
    /// The lane, unless the instruction is a scalar one.
    pub lane: Option<usize>,
    /// The instruction's cache bits.
    pub cache: CachePolicy,
}

/// The addresses of one instruction's lanes.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    /// What every offset is added to.
    pub base: u64,
    /// One for each lane. Those of inactive lanes can be anything.
    pub offsets: &'a [u32; WAVE_SIZE],
    /// The active lanes.
    pub mask: u64,
}

impl Lanes<'_> {
    /// Each active lane and its address, lowest first.
    #[inline(always)]
    pub fn active(self) -> impl Iterator<Item = (usize, u64)> {
        set_bits(self.mask)
            .map(move |lane| (lane, self.base.wrapping_add(self.offsets[lane].into())))
    }
}

/// Visits each active lane's address and its share of `length` bytes.
#[inline(always)]
fn for_each_share(
    lanes: Lanes<'_>,
    length: usize,
    mut visit: impl FnMut(u64, Range<usize>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    // With a constant size, a lane's copy is one move and not a call.
    macro_rules! with_size {
        ($size:expr) => {
            (lanes.active()).try_for_each(|(lane, at)| visit(at, lane * $size..(lane + 1) * $size))
        };
    }
    match length / WAVE_SIZE {
        1 => with_size!(1),
        2 => with_size!(2),
        4 => with_size!(4),
        8 => with_size!(8),
        16 => with_size!(16),
        size => with_size!(size),
    }
}

/// The device's view of global memory. LDS never reaches it; scratch does.
///
/// Addresses come straight from the program, so they can be anything, and an address plus a
/// length can overflow.
///
/// Lanes with consecutive addresses arrive as one `read` or `write` of up to 1 KiB, which may
/// span adjacent mappings. Other threads run other work-groups, so an access of 4 or 8 bytes
/// that is aligned to its size must not tear, nor may the aligned 4-byte words of a longer one.
/// Reads must have acquire ordering and writes release ordering.
pub trait Memory {
    /// Fills `bytes` from `address`.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault>;

    /// Stores `bytes` at `address`.
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault>;

    /// Does a [`read`](Self::read) for each active lane, lowest first, up to the first fault.
    /// `bytes` has an equal share for every lane of the wave: 1, 2, 4, 8 or 16.
    fn gather(&mut self, lanes: Lanes<'_>, bytes: &mut [u8]) -> Result<(), Fault> {
        for_each_share(lanes, bytes.len(), |at, share| {
            self.read(at, &mut bytes[share])
        })
    }

    /// As [`Self::gather`], with a [`write`](Self::write) for each lane.
    fn scatter(&mut self, lanes: Lanes<'_>, bytes: &[u8]) -> Result<(), Fault> {
        for_each_share(lanes, bytes.len(), |at, share| {
            self.write(at, &bytes[share])
        })
    }

    /// A shortcut for [`Self::gather`] or [`Self::scatter`]: memory around `address`, all of which
    /// allows the `access`. That call follows if there is none, or if a lane lies outside it.
    fn window(&mut self, _address: u64, _access: Access) -> Option<Window<'_>> {
        None
    }

    /// A shortcut for a [`read`](Self::read) or [`write`](Self::write) by a full wave: exactly the
    /// `length` bytes at `address`, if they allow the `access`. Otherwise that call follows.
    fn lend(&mut self, _address: u64, _length: usize, _access: Access) -> Option<Lent<'_>> {
        None
    }

    /// Atomically stores `new` if the word at `address` equals `expected`, and returns the value
    /// found. It must not fail spuriously. `address` is a multiple of 4.
    fn compare_exchange_u32(&mut self, address: u64, expected: u32, new: u32)
    -> Result<u32, Fault>;

    /// As [`Self::compare_exchange_u32`]; `address` is a multiple of 8.
    fn compare_exchange_u64(&mut self, address: u64, expected: u64, new: u64)
    -> Result<u64, Fault>;

    /// Returns the instruction word at `address`, a multiple of 4.
    ///
    /// Decoding runs ahead of execution, so a fault here need not stop the program and must
    /// have no side effect.
    fn fetch(&mut self, address: u64) -> Result<u32, Fault>;

    /// The constant-rate counter that `s_memrealtime` and `s_memtime` read, in ticks.
    fn clock(&mut self) -> u64;

    /// Interrupts the host, with the number of an event.
    fn interrupt(&mut self, _event: u32) {}

    /// Gives the origin of the data accesses that follow, if the dispatch
    /// [announces them](crate::Dispatch::announces_accesses). Each lane then has its own accesses.
    fn announce(&mut self, _origin: Origin) {}
}
