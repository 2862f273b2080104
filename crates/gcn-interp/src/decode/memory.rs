//! The memory encodings: SMEM, DS, FLAT (with GLOBAL and SCRATCH) and MUBUF.

use super::{Decoded, Decoder, LACKING};
use crate::CachePolicy;
use crate::Family::{Gfx9, Gfx10, Gfx11};
use crate::instruction::{Address, MemoryForm, Operand};
use crate::integer::{bit, field, join, sign_extend};
use crate::opcodes::Row;
use crate::operation::Type;
use crate::table::Transfer;

/// In the `saddr` field: there is no scalar address. RDNA can say so with `null` too.
const OFF: u32 = 0x7f;

/// Where an encoding has `glc`, `slc`, `dlc` and `scc`, among the bits of both its words.
type CacheBits = [Option<u32>; 4];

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
        transfer: row.action,
        address: Address::None,
        offset: 0,
        cache: CachePolicy::default(),
        dest: None,
        data: [None; 2],
    }
}

impl Decoder<'_> {
    pub(super) fn smem(&mut self) -> Decoded<MemoryForm> {
        let (first, second, maps) = (self.first, self.second()?, self.opcodes);
        let (row, is_buffer) = match (field(first, 18, 8), self.features.family) {
            (opcode @ ..0x1c, _) => (self.find(&[maps.smem], opcode & !8)?, opcode & 8 != 0),
            (opcode @ 0x40..0x80, Gfx9) => (self.find(&[maps.atomics], opcode)?, true),
            (opcode @ 0x80.., Gfx9) => (self.find(&[maps.atomics], opcode - 0x40)?, false),
            (opcode, _) => (self.find(&[maps.smem], opcode)?, false),
        };
        let mut form = bare_form(if is_buffer { "s_buffer_" } else { "s_" }, row);
        form.cache = self.cache_policy(match self.features.family {
            Gfx9 => [Some(16), None, None, None],
            Gfx10 => [Some(16), None, Some(14), None],
            Gfx11 => [Some(14), None, Some(13), None],
        })?;
        let (written, [read, also_read]) = register_counts(*row.action, form.cache.glc);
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
        let has_immediate = self.features.is_rdna() || bit(first, 17);
        let offset_register = if self.features.is_rdna() {
            Some(field(second, 25, 7)).filter(|&code| code != self.null_field())
        } else if bit(first, 14) {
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
        let gds_bit = if self.features.is_rdna() { 17 } else { 16 };
        let row = self.find(&[self.opcodes.ds], field(first, gds_bit + 1, 8))?;
        self.require(
            !bit(first, gds_bit),
            "the global data share is not supported",
        )?;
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
        let accumulator = self.features.cdna2 && bit(first, 25);
        let (written, read) = register_counts(*row.action, row.name.contains("_rtn_"));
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
        let (first, second, maps) = (self.first, self.second()?, self.opcodes);
        let (family, opcode, saddr) = (
            self.features.family,
            field(first, 18, 7),
            field(second, 16, 7),
        );
        let (offset_bits, segment, cache_bits) = match family {
            Gfx9 => (
                13,
                field(first, 14, 2),
                [Some(16), Some(17), None, Some(25)],
            ),
            Gfx10 => (
                12,
                field(first, 14, 2),
                [Some(16), Some(17), Some(12), None],
            ),
            Gfx11 => (
                13,
                field(first, 16, 2),
                [Some(14), Some(15), Some(13), None],
            ),
        };
        let cache = self.cache_policy(cache_bits)?;
        let has_scalar = saddr != OFF && !(self.features.is_rdna() && saddr == self.null_field());
        let vaddr = |dwords: u8| self.vector_registers(field(second, 0, 8), dwords, false);
        let scalar = |dwords: u8| {
            has_scalar
                .then(|| self.scalar_registers(saddr, dwords))
                .transpose()
        };
        let mut offset = sign_extend(first, offset_bits);
        // From gfx942 and gfx11 on, one of these two says whether SCRATCH has a vector address.
        let (mut to_lds, mut accumulator) = (family != Gfx11 && bit(first, 13), bit(second, 23));
        let (prefix, row, address) = match segment {
            0 => {
                offset = field(first, 0, offset_bits - 1) as i32;
                let row = self.find(&[maps.transfers, maps.atomics, maps.flat], opcode)?;
                ("flat_", row, Address::Flat(vaddr(2)?))
            }
            1 => {
                let has_vector = match family {
                    Gfx9 if self.features.cdna3 => std::mem::take(&mut to_lds),
                    Gfx9 => !has_scalar,
                    Gfx10 => saddr == self.null_field(),
                    Gfx11 => std::mem::take(&mut accumulator),
                };
                let address = Address::Scratch {
                    vector: has_vector.then(|| vaddr(1)).transpose()?,
                    scalar: scalar(1)?,
                };
                ("scratch_", self.find(&[maps.transfers], opcode)?, address)
            }
            2 => {
                let address = Address::Global {
                    vector: vaddr(if has_scalar { 1 } else { 2 })?,
                    base: scalar(2)?,
                };
                let row = self.find(&[maps.transfers, maps.atomics, maps.global], opcode)?;
                ("global_", row, address)
            }
            _ => return Err(self.illegal("reserved flat segment")),
        };
        self.require(!to_lds, "loading straight into LDS is not supported")?;
        let form = MemoryForm {
            address,
            offset,
            cache,
            ..bare_form(prefix, row)
        };
        self.with_vector_data(form, field(second, 24, 8), accumulator)
    }

    pub(super) fn mubuf(&mut self) -> Decoded<MemoryForm> {
        let (first, second, maps) = (self.first, self.second()?, self.opcodes);
        let row = self.find(
            &[maps.transfers, maps.atomics, maps.global, maps.caches],
            field(first, 18, if self.features.is_rdna() { 8 } else { 7 }),
        )?;
        let mut form = bare_form("buffer_", row);
        form.cache = self.cache_policy(match self.features.family {
            Gfx9 => [Some(14), Some(17), None, Some(15)],
            Gfx10 => [Some(14), Some(54), Some(15), None],
            Gfx11 => [Some(14), Some(12), Some(13), None],
        })?;
        if matches!(row.action, Transfer::Fence) {
            return Ok(form);
        }
        let [has_offset, has_index, to_lds, accumulator] = match self.features.family {
            Gfx9 | Gfx10 => [
                bit(first, 12),
                bit(first, 13),
                bit(first, 16),
                bit(second, 23),
            ],
            Gfx11 => [bit(second, 22), bit(second, 23), false, bit(second, 21)],
        };
        self.require(!to_lds, "loading straight into LDS is not supported")?;
        let vaddr = field(second, 0, 8);
        form.offset = field(first, 0, 12) as i32;
        form.address = Address::Buffer {
            resource: self.scalar_registers(4 * field(second, 16, 5), 4)?,
            index: self.data_registers(vaddr, has_index.into(), false)?,
            vector: self.data_registers(vaddr + u32::from(has_index), has_offset.into(), false)?,
            scalar: self.scalar_source(field(second, 24, 8), Type::U32, 1)?,
        };
        self.with_vector_data(form, field(second, 8, 8), accumulator)
    }

    fn cache_policy(&mut self, positions: CacheBits) -> Decoded<CachePolicy> {
        let bits = join(self.first, self.second()?);
        let [glc, slc, dlc, scc] = positions.map(|at| at.is_some_and(|at| bits >> at & 1 != 0));
        let scc = scc && self.features.cdna2;
        Ok(CachePolicy { glc, slc, dlc, scc })
    }

    /// Adds the destination and the data of a FLAT or MUBUF instruction. Other GPUs than CDNA 2
    /// and 3 have another use for the `accumulator` bit.
    fn with_vector_data(
        &mut self,
        mut form: MemoryForm,
        dest: u32,
        accumulator: bool,
    ) -> Decoded<MemoryForm> {
        let (second, returns) = (self.second()?, form.cache.glc);
        self.require(
            !accumulator || self.features.cdna2,
            "the nv and tfe bits are not supported",
        )?;
        let is_float_atomic =
            matches!(form.transfer, Transfer::Atomic { .. }) && form.name.ends_with("_f32");
        let is_cdna1 = self.features.matrix_cores && !self.features.cdna2;
        self.require(!(returns && is_float_atomic && is_cdna1), LACKING)?;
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
