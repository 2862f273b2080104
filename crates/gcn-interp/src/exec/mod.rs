//! Executing instructions: each becomes an [`Op`], which names the function that runs it.

pub mod address;
pub mod addressed;
mod bulk;
pub mod counting;
pub mod cross_lane;
pub mod dense;
pub mod dpp;
mod full_wave;
pub mod host;
pub mod image;
pub mod indexed;
pub mod inspection;
mod location;
pub mod loop_end;
pub mod matrix;
pub mod moves;
pub mod scalar;
pub mod scalar_memory;
mod scattered;
pub mod spread;
pub mod stack;
pub mod staging;
pub mod system;
pub mod transfer;
pub mod vector;
pub mod wide_add;
pub mod wide_shift;

use std::hint::select_unpredictable;

use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};

use crate::instruction::MatrixControls;
use crate::integer::{halves, ones};
use crate::operation::Operands;
use crate::registers::{EXEC, Row, SCC, Source, VCC, ZERO, scalar_index, scalars, scalars_mut};
use crate::table::{Matrix, Transfer};
use crate::{CachePolicy, Features, Inspector, Memory, Origin, StopReason, WAVE_SIZE, WaveSize};

pub type Handler = fn(&mut Wave, &Op) -> Flow;

/// The functions that can run an op.
#[derive(Clone, Copy)]
pub struct Handlers {
    /// Right for any EXEC.
    pub general: Handler,
    /// Runs when all 64 lanes are active, and when the `general` of an ALU op finds many.
    pub dense: Handler,
}

impl Handlers {
    pub fn only(handler: Handler) -> Self {
        Self {
            general: handler,
            dense: handler,
        }
    }
}

/// An instruction, a step of one or a few joined ones, with its operands resolved.
///
/// Registers are indices into [`Wave::registers`], and were checked against its size.
pub struct Op {
    pub handlers: Handlers,
    /// What EXEC becomes before the op runs, if the op has taken in a move to it.
    pub exec: Option<Source>,
    pub sources: [Source; 3],
    pub dest: u16,
    pub flag_in: u16,
    pub flag_out: u16,
    /// The instruction's size in bytes.
    pub size: u8,
    /// How many instructions of its trace have run when it has.
    pub retired: u8,
    /// The address of the next instruction.
    pub next_pc: u64,
    pub memory: MemoryOperands,
    pub detail: Option<Box<Detail>>,
}

/// What a few handlers need besides registers.
#[expect(
    clippy::large_enum_variant,
    reason = "an op has its detail in a box already"
)]
pub enum Detail {
    Permutation(dpp::Permutation),
    LaneControl(u8),
    Image(image::ImageOperands),
    Spreading(spread::Spreading),
    HighWords(wide_add::HighWords),
    Addressed(addressed::Addressed),
    Moves(Vec<moves::Move>),
    Matrix(&'static Matrix, MatrixControls),
    /// The handlers that make the access.
    Inspected(Handlers),
}

pub struct MemoryOperands {
    pub transfer: &'static Transfer,
    pub offset: i32,
    pub data: [u16; 2],
    /// A buffer's descriptor.
    pub resource: u16,
    /// Whether an atomic writes the old value to its destination.
    pub returns: bool,
    pub cache: CachePolicy,
}

impl Op {
    pub fn new(handlers: Handlers, next_pc: u64, size: u8, retired: u8) -> Self {
        let unused = ZERO as u16;
        Self {
            handlers,
            exec: None,
            sources: [Source::constant(0); 3],
            dest: unused,
            flag_in: unused,
            flag_out: unused,
            size,
            retired,
            next_pc,
            memory: MemoryOperands {
                transfer: &Transfer::Fence,
                offset: 0,
                data: [unused; 2],
                resource: unused,
                returns: false,
                cache: CachePolicy::default(),
            },
            detail: None,
        }
    }

    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) -> Flow {
        let mut exec = wave.exec();
        if let Some(mask) = &self.exec {
            exec = mask.scalar_pair(scalars(wave.registers));
            wave.set_pair(EXEC, exec);
        }
        let Handlers { general, dense } = &self.handlers;
        select_unpredictable(exec == u64::MAX, dense, general)(wave, self)
    }

    pub fn pc(&self) -> u64 {
        self.next_pc.wrapping_sub(self.size.into())
    }
}

/// What a wave does after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// It goes to [`Wave::pc`].
    Jump,
    /// It goes there too, but only after the other waves have had a turn.
    Yield,
    Sleep,
    Barrier,
    End,
    InvalidateCode,
    /// It has written its MODE register, so the same code may now mean something else.
    ChangeMode,
    /// It failed, for the reason in [`Wave::failure`].
    Stop,
}

/// The running wave, and all that it can reach.
pub struct Wave<'a> {
    pub registers: &'a mut [u32],
    /// Its number within its work-group.
    pub index: usize,
    pub features: &'static Features,
    pub size: WaveSize,
    pub lds: &'a mut [u8],
    pub memory: &'a mut dyn Memory,
    pub inspector: Option<&'a mut dyn Inspector>,
    pub staging: &'a mut staging::Staging,
    pub pc: u64,
    pub failure: Option<StopReason>,
}

impl Wave<'_> {
    #[inline(always)]
    pub fn pair(&self, index: usize) -> u64 {
        let index = scalar_index(index as u16);
        pod_read_unaligned(cast_slice(&scalars(self.registers)[index..index + 2]))
    }

    /// One store, since the host stalls if it loads a mask that it has just stored in halves.
    #[inline(always)]
    pub fn set_pair(&mut self, index: usize, value: u64) {
        let index = scalar_index(index as u16);
        cast_slice_mut(&mut scalars_mut(self.registers)[index..index + 2])
            .copy_from_slice(&value.to_le_bytes());
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.pair(EXEC)
    }

    #[inline(always)]
    pub fn vcc(&self) -> u64 {
        self.pair(VCC) & self.all_lanes()
    }

    #[inline(always)]
    fn all_lanes(&self) -> u64 {
        ones(self.size.lanes() as u32)
    }

    fn announce(&mut self, op: &Op, lane: Option<usize>) {
        self.memory.announce(Origin {
            pc: op.pc(),
            wave: self.index,
            lane,
            cache: op.memory.cache,
        });
    }

    /// Writes one or two scalar registers.
    #[inline(always)]
    fn set_scalar(&mut self, index: u16, dwords: u8, value: u64) {
        match dwords {
            0 => {}
            1 => scalars_mut(self.registers)[scalar_index(index)] = value as u32,
            _ => self.set_pair(index.into(), value),
        }
    }

    #[inline(always)]
    pub fn scc(&self) -> bool {
        scalars(self.registers)[SCC] != 0
    }

    /// Writes one lane of a vector register, or of a pair of them.
    #[inline(always)]
    fn set_lane(&mut self, index: usize, lane: usize, dwords: u8, value: u64) {
        let [low, high] = halves(value);
        self.registers[index + lane] = low;
        if dwords == 2 {
            self.registers[index + WAVE_SIZE + lane] = high;
        }
    }

    #[inline(always)]
    fn operands<'a>(&'a self, op: &'a Op, lane: usize, flag: bool) -> LaneOperands<'a> {
        LaneOperands {
            registers: self.registers,
            sources: &op.sources,
            lane,
            flag,
        }
    }

    #[cold]
    pub fn stop(&mut self, reason: impl Into<StopReason>) -> Flow {
        self.failure = Some(reason.into());
        Flow::Stop
    }

    #[inline(always)]
    fn proceed(&mut self, result: Result<(), impl Into<StopReason>>) -> Flow {
        match result {
            Ok(()) => Flow::Next,
            Err(reason) => self.stop(reason),
        }
    }
}

#[inline(always)]
fn row(registers: &[u32], index: usize) -> &Row {
    &registers[index..index + WAVE_SIZE].as_chunks().0[0]
}

#[inline(always)]
fn row_mut(registers: &mut [u32], index: usize) -> &mut Row {
    &mut registers[index..index + WAVE_SIZE].as_chunks_mut().0[0]
}

/// `N` consecutive vector registers.
#[inline(always)]
fn rows<const N: usize>(registers: &[u32], index: usize) -> &[Row; N] {
    let rows = registers[index..index + N * WAVE_SIZE].as_chunks().0;
    &rows.as_chunks().0[0]
}

#[inline(always)]
fn rows_mut<const N: usize>(registers: &mut [u32], index: usize) -> &mut [Row; N] {
    let rows = registers[index..index + N * WAVE_SIZE].as_chunks_mut().0;
    &mut rows.as_chunks_mut().0[0]
}

/// One lane's operands, read from the registers on demand.
struct LaneOperands<'a> {
    registers: &'a [u32],
    sources: &'a [Source; 3],
    lane: usize,
    flag: bool,
}

impl Operands for LaneOperands<'_> {
    #[inline(always)]
    fn narrow(&self, position: usize) -> u32 {
        self.sources[position].narrow(self.registers, self.lane)
    }

    #[inline(always)]
    fn wide(&self, position: usize) -> u64 {
        self.sources[position].wide(self.registers, self.lane)
    }

    #[inline(always)]
    fn flag(&self) -> bool {
        self.flag
    }

    #[inline(always)]
    fn lane(&self) -> u32 {
        self.lane as u32
    }
}
