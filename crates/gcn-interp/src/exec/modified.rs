//! Vector ALU instructions with SDWA, DPP, packed halves, output modifiers or denormal flushing.
//! These are rare enough to be done lane by lane.

use super::vector::{LaneFunctions, Values};
use super::{Flow, Op, Wave};
use crate::WAVE_SIZE;
use crate::integer::{bit, set_bits};
use crate::modifiers::{Modifiers, SourceModifiers};
use crate::operation::Type;

pub struct Modified {
    lanes: &'static LaneFunctions,
    modifiers: Modifiers,
    /// For each source and then the result: its exponent's bits if denormals are flushed.
    flushed_exponents: [Option<u64>; 4],
}

impl Modified {
    pub fn new(lanes: &'static LaneFunctions, modifiers: Modifiers, denormal_modes: u32) -> Self {
        let flushed = |ty: Option<Type>, is_result: bool| {
            let (exponent, mode) = match ty? {
                Type::F32 => (0xff << 23, 0),
                Type::F16 => (0x1f << 10, 2),
                Type::F64 => (0x7ff << 52, 2),
                _ => return None,
            };
            (!bit(denormal_modes, mode + u32::from(is_result))).then_some(exponent)
        };
        let [a, b, c] =
            [0, 1, 2].map(|position| flushed(lanes.signature.source_type(position), false));
        Self {
            lanes,
            modifiers,
            flushed_exponents: [a, b, c, flushed(lanes.signature.result, true)],
        }
    }

    /// Whether there is nothing to do but `abs` and `neg`, which need no help from here.
    pub fn only_signs(&self) -> bool {
        self.modifiers.only_signs() && self.flushed_exponents == [None; 4]
    }

    fn is_wide(&self, ty: Type) -> bool {
        ty.bits()
            == if self.modifiers.packed.is_some() {
                32
            } else {
                64
            }
    }

    fn read(&self, wave: &Wave, op: &Op, position: usize, lane: usize) -> u64 {
        match self.lanes.signature.source_type(position) {
            Some(ty) if self.is_wide(ty) => op.sources[position].wide(wave.registers, lane),
            _ => op.sources[position].narrow(wave.registers, lane).into(),
        }
    }

    fn flush(&self, operand: usize, bits: u64, ty: Type) -> u64 {
        match self.flushed_exponents[operand] {
            Some(exponent) if bits & exponent == 0 => bits & ty.sign_bit(),
            _ => bits,
        }
    }

    /// Computes one lane, or one half of a packed one.
    #[inline]
    fn compute(&self, raw: &Values, modifiers: &[SourceModifiers; 3]) -> (u64, bool) {
        let signature = &self.lanes.signature;
        let sources = std::array::from_fn(|position| {
            let Some(ty) = signature.source_type(position) else {
                return 0;
            };
            self.flush(
                position,
                modifiers[position].apply(raw.sources[position], ty),
                ty,
            )
        });
        let (bits, flag) = (self.lanes.one)(&Values { sources, ..*raw });
        (
            signature.result.map_or(0, |ty| {
                self.flush(3, self.modifiers.adjust_result(bits, ty), ty)
            }),
            flag,
        )
    }

    fn run_lane(&self, wave: &mut Wave, op: &Op, lane: usize, first_source: u64) -> bool {
        let raw = Values {
            sources: [
                first_source,
                self.read(wave, op, 1, lane),
                self.read(wave, op, 2, lane),
            ],
            flag: wave.pair(op.flag_in.into()) >> lane & 1 != 0,
            lane,
        };
        let (mut bits, flag) = self.compute(&raw, &self.modifiers.sources);
        let Some(ty) = self.lanes.signature.result else {
            return flag;
        };
        if let Some(packed) = &self.modifiers.packed {
            let high = if packed.is_move {
                self.modifiers.sources[1].apply(raw.sources[1], ty)
            } else {
                self.compute(&raw, &packed.sources).0
            };
            bits |= high << ty.bits();
        }
        if self.is_wide(ty) {
            wave.set_lane(op.dest.into(), lane, 2, bits);
        } else {
            let register = &mut wave.registers[usize::from(op.dest) + lane];
            *register = self.modifiers.place_result(bits as u32, *register);
        }
        flag
    }
}

pub fn execute(wave: &mut Wave, op: &Op) -> Flow {
    let modified = op
        .modified
        .as_deref()
        .expect("lowering pairs this handler with modifiers");
    let exec = wave.exec();
    let mut flags = 0;
    if let Some(dpp) = modified.modifiers.dpp {
        // Every lane reads before any writes.
        let before: [u64; WAVE_SIZE] = std::array::from_fn(|lane| modified.read(wave, op, 0, lane));
        for lane in set_bits(exec & dpp.enabled_lanes()) {
            let source = dpp
                .pattern
                .source(lane)
                .filter(|source| exec >> source & 1 != 0);
            if let Some(value) = source
                .map(|source| before[source])
                .or(dpp.bound_control.then_some(0))
            {
                flags |= u64::from(modified.run_lane(wave, op, lane, value)) << lane;
            }
        }
    } else {
        for lane in set_bits(exec) {
            let value = modified.read(wave, op, 0, lane);
            flags |= u64::from(modified.run_lane(wave, op, lane, value)) << lane;
        }
    }
    if modified.lanes.signature.sets_flag {
        wave.set_pair(op.flag_out.into(), flags);
    }
    Flow::Next
}
