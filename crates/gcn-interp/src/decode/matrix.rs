//! The matrix cores' form of VOP3P.

use super::{Decoded, Decoder};
use crate::instruction::{MatrixControls, MatrixForm, Place, code};
use crate::integer::{bit, field};
use crate::opcodes::Row;
use crate::operation::Type;
use crate::table::Matrix;

impl Decoder<'_> {
    pub(super) fn matrix(&mut self, row: &'static Row<Matrix>) -> Decoded<MatrixForm> {
        let (first, second, matrix) = (self.first, self.second()?, row.action);
        let product = matrix.product;
        let ty = if product.result_dwords == 2 {
            Type::F64
        } else {
            Type::F32
        };
        let source = |index: u32, dwords: u8, accumulator: bool| {
            let code = field(second, 9 * index, 9);
            if let Some(number) = code.checked_sub(code::FIRST_VGPR) {
                return self.vector_registers(number, dwords, accumulator);
            }
            self.require(index == 2, "a factor must be in vector registers")?;
            let constant = self.scalar_source(code, ty, product.result_dwords)?;
            let is_inline = matches!(constant.place, Place::Inline { .. });
            self.require(is_inline, "a matrix cannot be in scalar registers")?;
            Ok(constant)
        };
        let result_dwords = matrix.elements() as u8 * product.result_dwords;
        let accumulates = !self.features.cdna2 || bit(first, 15);
        let mut controls = MatrixControls {
            cbsz: field(first, 8, 3) as u8,
            abid: field(first, 11, 4) as u8,
            blgp: field(second, 29, 3) as u8,
            neg: 0,
        };
        if ty == Type::F64 {
            let neg = if self.features.cdna3 {
                controls.blgp
            } else {
                0
            };
            controls = MatrixControls {
                cbsz: 0,
                abid: 0,
                blgp: 0,
                neg,
            };
        }
        let group = 1 << controls.cbsz;
        self.require(
            group <= matrix.blocks && usize::from(controls.abid) < group,
            "there is no such block to broadcast",
        )?;
        Ok(MatrixForm {
            name: row.name,
            matrix,
            dest: self.vector_registers(field(first, 0, 8), result_dwords, accumulates)?,
            sources: [
                source(0, product.factor_dwords, bit(second, 27))?,
                source(1, product.factor_dwords, bit(second, 28))?,
                source(2, result_dwords, accumulates)?,
            ],
            controls,
        })
    }
}
