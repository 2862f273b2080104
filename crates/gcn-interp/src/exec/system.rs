//! Hardware registers and messages.

use super::{Flow, Op, Wave};
use crate::integer::{field, ones};
use crate::registers::{FLAT_SCRATCH, M0, MODE, PRIVATE_BASE, SHARED_BASE};
use crate::{Family, StopReason};

const HW_MODE: u32 = 1;
const HW_TRAP_STATUS: u32 = 3;
const HW_MEMORY_BASES: u32 = 15;
// Only on RDNA.
const HW_FLAT_SCRATCH_LOW: u32 = 20;
const HW_FLAT_SCRATCH_HIGH: u32 = 21;
const HW_SHADER_CYCLES: u32 = 29;

const MESSAGE_INTERRUPT: u32 = 1;
/// From gfx11 on.
const MESSAGE_FREE_VGPRS: u32 = 3;
const MESSAGE_REAL_TIME: u32 = 131;

/// The bits of a hardware register that an instruction names.
struct Bits {
    register: u32,
    offset: u32,
    /// In place.
    mask: u32,
}

impl Bits {
    fn of(wave: &Wave, op: &Op) -> Self {
        let immediate = op.sources[0].narrow(wave.registers, 0);
        let offset = field(immediate, 6, 5);
        Self {
            register: field(immediate, 0, 6),
            offset,
            mask: (ones(field(immediate, 11, 5) + 1) << offset) as u32,
        }
    }

    /// Where the wave keeps the register, if it is one that the program can change.
    fn place(&self, wave: &Wave) -> Option<usize> {
        match (self.register, wave.features.is_rdna()) {
            (HW_MODE, _) => Some(MODE),
            (HW_FLAT_SCRATCH_LOW, true) => Some(FLAT_SCRATCH),
            (HW_FLAT_SCRATCH_HIGH, true) => Some(FLAT_SCRATCH + 1),
            _ => None,
        }
    }
}

/// The registers that tell of a wave's place and status read as zero.
pub fn get_register(wave: &mut Wave, op: &Op) -> Flow {
    let bits = Bits::of(wave, op);
    let top_of = |base: usize| wave.registers[base + 1] >> 16;
    let value = match (bits.place(wave), bits.register) {
        (Some(place), _) => wave.registers[place],
        (_, HW_MEMORY_BASES) => top_of(SHARED_BASE) << 16 | top_of(PRIVATE_BASE),
        (_, HW_SHADER_CYCLES) => field(wave.memory.clock() as u32, 0, 20),
        _ => 0,
    };
    wave.registers[usize::from(op.dest)] = (value & bits.mask) >> bits.offset;
    Flow::Next
}

pub fn set_register(wave: &mut Wave, op: &Op) -> Flow {
    let value = op.sources[1].narrow(wave.registers, 0);
    write(wave, &Bits::of(wave, op), value)
}

/// `s_round_mode` and `s_denorm_mode`, which set the four bits of MODE from `OFFSET` on.
pub fn set_mode<const OFFSET: u32>(wave: &mut Wave, op: &Op) -> Flow {
    let bits = Bits {
        register: HW_MODE,
        offset: OFFSET,
        mask: 15 << OFFSET,
    };
    write(wave, &bits, op.sources[0].narrow(wave.registers, 0))
}

fn write(wave: &mut Wave, bits: &Bits, value: u32) -> Flow {
    match bits.place(wave) {
        Some(place) => {
            let register = &mut wave.registers[place];
            *register = *register & !bits.mask | value << bits.offset & bits.mask;
        }
        None if bits.register == HW_TRAP_STATUS => {}
        None => return wave.stop(StopReason::Unsupported("writing this hardware register")),
    }
    if field(wave.registers[MODE], 0, 4) != 0 {
        return wave.stop(StopReason::Unsupported(
            "a rounding mode other than to nearest",
        ));
    }
    Flow::ChangeMode
}

pub fn send_message(wave: &mut Wave, op: &Op) -> Flow {
    match (
        op.sources[0].narrow(wave.registers, 0),
        wave.features.family,
    ) {
        (MESSAGE_INTERRUPT, _) => wave.memory.interrupt(field(wave.registers[M0], 0, 24)),
        (MESSAGE_FREE_VGPRS, Family::Gfx11) => {}
        _ => return wave.stop(StopReason::Unsupported("this message")),
    }
    Flow::Next
}

/// `s_sendmsg_rtn`: a message with an answer.
pub fn ask<const DWORDS: u8>(wave: &mut Wave, op: &Op) -> Flow {
    if op.sources[0].narrow(wave.registers, 0) != MESSAGE_REAL_TIME {
        return wave.stop(StopReason::Unsupported("this message"));
    }
    let ticks = wave.memory.clock();
    wave.set_scalar(op.dest, DWORDS, ticks);
    Flow::Next
}
