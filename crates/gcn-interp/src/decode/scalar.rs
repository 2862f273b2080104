//! The five scalar ALU encodings.

use super::operand::Fields;
use super::{Decoded, Decoder};
use crate::instruction::AluEncoding::{Scalar, ScalarImmediate};
use crate::instruction::AluForm;
use crate::integer::field;
use crate::opcodes::Map;
use crate::table::Alu;

impl Decoder<'_> {
    pub(super) fn sop2(&mut self) -> Decoded<AluForm> {
        self.with_sources(self.opcodes.sop2, field(self.first, 23, 7))
    }

    pub(super) fn sop1(&mut self) -> Decoded<AluForm> {
        self.with_sources(self.opcodes.sop1, field(self.first, 8, 8))
    }

    pub(super) fn sopc(&mut self) -> Decoded<AluForm> {
        self.with_sources(self.opcodes.sopc, field(self.first, 16, 7))
    }

    pub(super) fn sopk(&mut self) -> Decoded<AluForm> {
        self.with_immediate(self.opcodes.sopk, field(self.first, 23, 5))
    }

    pub(super) fn sopp(&mut self) -> Decoded<AluForm> {
        self.with_immediate(self.opcodes.sopp, field(self.first, 16, 7))
    }

    fn with_sources(&mut self, map: Map<Alu>, opcode: u32) -> Decoded<AluForm> {
        let word = self.first;
        let row = self.find(&[map], opcode)?;
        self.bind(
            row.name,
            row.action,
            &Fields::new(
                Scalar,
                field(word, 16, 7),
                field(word, 0, 8),
                field(word, 8, 8),
            ),
        )
    }

    fn with_immediate(&mut self, map: Map<Alu>, opcode: u32) -> Decoded<AluForm> {
        let word = self.first;
        let row = self.find(&[map], opcode)?;
        self.bind(
            row.name,
            row.action,
            &Fields::new(ScalarImmediate, field(word, 16, 7), field(word, 0, 16), 0),
        )
    }
}
