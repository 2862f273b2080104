//! The memory encodings: SMEM, DS, FLAT (with GLOBAL and SCRATCH) and MUBUF.

use super::{Decoded, Decoder};
use crate::Arch;
use crate::instruction::{Address, MemoryForm, Operand};
use crate::integer::{bit, field, sign_extend};
use crate::operation::Type;
use crate::table::ds::{DS, RETURNS};
use crate::table::memory::{
    ATOMIC, BUFFER_CACHE, FLAT_FLOAT_ATOMIC, GLOBAL_FLOAT_ATOMIC, SCALAR, VECTOR,
};
use crate::table::{Row, Transfer};

/// In the `saddr` field: there is no scalar address.
const OFF: u32 = 0x7f;

/// How many registers an instruction writes, and how many it reads as each data operand.
fn register_counts(transfer: Transfer, returns: bool) -> (u8, [u8; 2]) {
    match transfer {
        Transfer::Load { bytes, .. } => (bytes.div_ceil(4), [0, 0]),
        Transfer::Store { bytes, .. } => (0, [bytes.div_ceil(4), 0]),
        Transfer::Atomic {
            bytes, operands, ..
        } => (
            u8::from(returns) * bytes / 4,
            [bytes / 4, (operands - 1) * bytes / 4],
        ),
        Transfer::LoadPair { bytes, .. } => (bytes / 2, [0, 0]),
        Transfer::StorePair { bytes, .. } => (0, [bytes / 4; 2]),
        Transfer::CrossLane { has_data, .. } => (1, [has_data.into(), 0]),
        Transfer::Clock => (2, [0, 0]),
        Transfer::Fence => (0, [0, 0]),
    }
}

fn bare_form(prefix: &'static str, row: &'static Row<Transfer>) -> MemoryForm {
    MemoryForm {
        prefix,
        name: row.name,
        transfer: &row.action,
        address: Address::None,
        offset: 0,
        dest: None,
        data: [None; 2],
    }
}

impl Decoder {
    pub(super) fn smem(&mut self) -> Decoded<MemoryForm> {
        let (first, second) = (self.first, self.second()?);
        let (row, is_buffer) = match field(first, 18, 8) {
            opcode @ ..0x20 => (self.find(&[SCALAR], opcode & !8)?, opcode & 8 != 0),
            opcode @ 0x20..0x40 => (self.find(&[SCALAR], opcode)?, false),
            opcode @ 0x40..0x80 => (self.find(&[ATOMIC], opcode)?, true),
            opcode => (self.find(&[ATOMIC], opcode - 0x40)?, false),
        };
        let mut form = bare_form(if is_buffer { "s_buffer_" } else { "s_" }, row);
        let (written, [read, also_read]) = register_counts(row.action, bit(first, 16));
        let registers = |dwords: u8| {
            (dwords > 0)
                .then(|| self.scalar_registers(field(first, 6, 7), dwords))
                .transpose()
        };
        form.dest = registers(written)?;
        form.data[0] = registers(read + also_read)?;
        if matches!(row.action, Transfer::Clock | Transfer::Fence) {
            return Ok(form);
        }
        let has_immediate = bit(first, 17);
        let offset_register = if bit(first, 14) {
            Some(field(second, 25, 7))
        } else {
            (!has_immediate).then_some(field(second, 0, 7))
        };
        form.address = Address::Scalar {
            base: self.scalar_registers(2 * field(first, 0, 6), if is_buffer { 4 } else { 2 })?,
            offset: offset_register
                .map(|code| self.scalar_registers(code, 1))
                .transpose()?,
        };
        if has_immediate {
            form.offset = sign_extend(second, 21);
        }
        Ok(form)
    }

    pub(super) fn ds(&mut self) -> Decoded<MemoryForm> {
        let (first, second) = (self.first, self.second()?);
        let row = self.find(&[DS], field(first, 17, 8))?;
        self.require(!bit(first, 16), "the global data share is not supported")?;
        let is_swizzle = matches!(
            row.action,
            Transfer::CrossLane {
                has_data: false,
                ..
            }
        );
        self.require(
            !is_swizzle || field(first, 14, 2) != 3,
            "rotating and FFT swizzles are not supported",
        )?;
        let accumulator = self.arch >= Arch::Gfx90a && bit(first, 25);
        let (written, read) = register_counts(row.action, row.opcode & RETURNS != 0);
        Ok(MemoryForm {
            address: Address::Lds(self.vector_registers(field(second, 0, 8), 1, false)?),
            offset: field(first, 0, 16) as i32,
            dest: self.data_registers(field(second, 24, 8), written, accumulator)?,
            data: [
                self.data_registers(field(second, 8, 8), read[0], accumulator)?,
                self.data_registers(field(second, 16, 8), read[1], accumulator)?,
            ],
            ..bare_form("", row)
        })
    }

    pub(super) fn flat(&mut self) -> Decoded<MemoryForm> {
        let (first, second) = (self.first, self.second()?);
        let (opcode, saddr) = (field(first, 18, 7), field(second, 16, 7));
        let vaddr = |dwords: u8| self.vector_registers(field(second, 0, 8), dwords, false);
        let scalar = |dwords: u8| {
            (saddr != OFF)
                .then(|| self.scalar_registers(saddr, dwords))
                .transpose()
        };
        let mut offset = sign_extend(first, 13);
        // gfx942 gave the bit that sends data to LDS a new meaning for SCRATCH.
        let mut to_lds = bit(first, 13);
        let (prefix, row, address) = match field(first, 14, 2) {
            0 => {
                offset &= 0xfff;
                (
                    "flat_",
                    self.find(&[VECTOR, ATOMIC, FLAT_FLOAT_ATOMIC], opcode)?,
                    Address::Flat(vaddr(2)?),
                )
            }
            1 => {
                let has_vector = if self.arch >= Arch::Gfx942 {
                    std::mem::take(&mut to_lds)
                } else {
                    saddr == OFF
                };
                let address = Address::Scratch {
                    vector: has_vector.then(|| vaddr(1)).transpose()?,
                    scalar: scalar(1)?,
                };
                ("scratch_", self.find(&[VECTOR], opcode)?, address)
            }
            2 => {
                let address = Address::Global {
                    vector: vaddr(if saddr == OFF { 2 } else { 1 })?,
                    base: scalar(2)?,
                };
                (
                    "global_",
                    self.find(&[VECTOR, ATOMIC, GLOBAL_FLOAT_ATOMIC], opcode)?,
                    address,
                )
            }
            _ => return Err(self.illegal("reserved flat segment")),
        };
        self.require(!to_lds, "loading straight into LDS is not supported")?;
        let form = MemoryForm {
            address,
            offset,
            ..bare_form(prefix, row)
        };
        self.with_vector_data(form, field(second, 24, 8), bit(first, 16))
    }

    pub(super) fn mubuf(&mut self) -> Decoded<MemoryForm> {
        let (first, second) = (self.first, self.second()?);
        let row = self.find(
            &[VECTOR, ATOMIC, GLOBAL_FLOAT_ATOMIC, BUFFER_CACHE],
            field(first, 18, 7),
        )?;
        let mut form = bare_form("buffer_", row);
        if matches!(row.action, Transfer::Fence) {
            return Ok(form);
        }
        self.require(
            !bit(first, 16),
            "loading straight into LDS is not supported",
        )?;
        let (has_offset, has_index, vaddr) = (bit(first, 12), bit(first, 13), field(second, 0, 8));
        form.offset = field(first, 0, 12) as i32;
        form.address = Address::Buffer {
            resource: self.scalar_registers(4 * field(second, 16, 5), 4)?,
            index: self.data_registers(vaddr, has_index.into(), false)?,
            vector: self.data_registers(vaddr + u32::from(has_index), has_offset.into(), false)?,
            scalar: self.scalar_source(field(second, 24, 8), Type::U32, 1)?,
        };
        self.with_vector_data(form, field(second, 8, 8), bit(first, 14))
    }

    /// Adds the destination and the data of a FLAT or MUBUF instruction.
    fn with_vector_data(
        &mut self,
        mut form: MemoryForm,
        dest: u32,
        returns: bool,
    ) -> Decoded<MemoryForm> {
        let second = self.second()?;
        let accumulator = bit(second, 23);
        self.require(
            !accumulator || self.arch >= Arch::Gfx90a,
            "the nv and tfe bits are not supported",
        )?;
        let is_atomic = matches!(form.transfer, Transfer::Atomic { .. });
        let is_float_atomic = is_atomic && form.name.ends_with("_f32");
        self.require(
            !(returns && is_float_atomic) || self.arch >= Arch::Gfx90a,
            "this GPU model lacks the instruction",
        )?;
        let (written, [read, also_read]) = register_counts(*form.transfer, returns);
        form.dest = self.data_registers(dest, written, accumulator)?;
        form.data[0] = self.data_registers(field(second, 8, 8), read + also_read, accumulator)?;
        Ok(form)
    }

    fn data_registers(
        &self,
        number: u32,
        dwords: u8,
        accumulator: bool,
    ) -> Decoded<Option<Operand>> {
        (dwords > 0)
            .then(|| self.vector_registers(number, dwords, accumulator))
            .transpose()
    }
}
