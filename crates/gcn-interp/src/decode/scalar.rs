//! The five scalar ALU encodings.

use super::operand::Fields;
use super::{Decoded, Decoder};
use crate::instruction::AluEncoding::{Scalar, ScalarImmediate};
use crate::instruction::AluForm;
use crate::integer::field;
use crate::table::sop::{SOP1, SOP2, SOPC, SOPK, SOPP};
use crate::table::{Alu, Table};

impl Decoder {
    pub(super) fn sop2(&mut self) -> Decoded<AluForm> {
        self.with_sources(SOP2, field(self.first, 23, 7))
    }

    pub(super) fn sop1(&mut self) -> Decoded<AluForm> {
        self.with_sources(SOP1, field(self.first, 8, 8))
    }

    pub(super) fn sopc(&mut self) -> Decoded<AluForm> {
        self.with_sources(SOPC, field(self.first, 16, 7))
    }

    pub(super) fn sopk(&mut self) -> Decoded<AluForm> {
        self.with_immediate(SOPK, field(self.first, 23, 5))
    }

    pub(super) fn sopp(&mut self) -> Decoded<AluForm> {
        self.with_immediate(SOPP, field(self.first, 16, 7))
    }

    fn with_sources(&mut self, table: Table<Alu>, opcode: u32) -> Decoded<AluForm> {
        let word = self.first;
        let row = self.find(&[table], opcode)?;
        self.bind(
            row,
            &Fields::new(
                Scalar,
                field(word, 16, 7),
                field(word, 0, 8),
                field(word, 8, 8),
            ),
        )
    }

    fn with_immediate(&mut self, table: Table<Alu>, opcode: u32) -> Decoded<AluForm> {
        let word = self.first;
        let row = self.find(&[table], opcode)?;
        self.bind(
            row,
            &Fields::new(ScalarImmediate, field(word, 16, 7), field(word, 0, 16), 0),
        )
    }
}
