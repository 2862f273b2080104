//! A code object as ROCr has loaded it. Its headers and dynamic symbols lie in GPU memory too.

use std::collections::HashMap;
use std::ops::Range;

use gcn_interp::KernelDescriptor;

use super::bytes::{u16_at, u32_at, u64_at};
use crate::memory::Bus;
use crate::os::PAGE;

/// The magic number, 64 bits, little-endian.
const ELF_START: &[u8] = b"\x7fELF\x02\x01";
const EM_AMDGPU: u16 = 224;
const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const SYMBOL_SIZE: usize = 24;

/// The kernels of one loaded code object.
pub struct Image {
    pub range: Range<u64>,
    /// Their names, by the address of their first instruction.
    pub kernels: HashMap<u64, String>,
}

impl Image {
    /// The image that `address` lies in, if any.
    pub fn around(bus: Bus<'_>, address: u64) -> Option<Self> {
        let pages = bus.start_of_buffer(address)? / PAGE..=address / PAGE;
        let mut images = pages.rev().filter_map(|page| Self::at(bus, page * PAGE));
        images.next().filter(|it| it.range.contains(&address))
    }

    fn at(bus: Bus<'_>, base: u64) -> Option<Self> {
        let header = bus.read::<64>(base).ok()?;
        if !header.starts_with(ELF_START) || u16_at(&header, 18) != EM_AMDGPU {
            return None;
        }
        let (mut size, mut dynamic) = (0, 0..0);
        for index in 0..u64::from(u16_at(&header, 56)) {
            let offset = u64_at(&header, 32).checked_add(56 * index)?;
            let segment = bus.read::<56>(base.checked_add(offset)?).ok()?;
            let start = u64_at(&segment, 16);
            let end = start.checked_add(u64_at(&segment, 40))?;
            match u32_at(&segment, 0) {
                PT_LOAD => size = size.max(end),
                PT_DYNAMIC => dynamic = base.checked_add(start)?..base.checked_add(end)?,
                _ => {}
            }
        }
        Some(Self {
            range: base..base.checked_add(size)?,
            kernels: kernels(bus, base, dynamic)?,
        })
    }
}

fn kernels(bus: Bus<'_>, base: u64, dynamic: Range<u64>) -> Option<HashMap<u64, String>> {
    let mut tables = HashMap::new();
    for address in dynamic.step_by(16) {
        let entry = bus.read::<16>(address).ok()?;
        tables.insert(u64_at(&entry, 0), base.wrapping_add(u64_at(&entry, 8)));
    }
    let (&symbols, &names) = (tables.get(&DT_SYMTAB)?, tables.get(&DT_STRTAB)?);
    // Nothing states the symbols' number, but one of these tables follows them.
    let others = [DT_VERSYM, DT_GNU_HASH, DT_HASH, DT_STRTAB].iter();
    let others = others.filter_map(|tag| tables.get(tag).copied());
    let end = others.filter(|&table| table > symbols).min()?;

    let mut kernels = HashMap::new();
    for address in (symbols..end).step_by(SYMBOL_SIZE) {
        let symbol = bus.read::<SYMBOL_SIZE>(address).ok()?;
        if u64_at(&symbol, 16) != KernelDescriptor::SIZE as u64 {
            continue;
        }
        let name = string_at(bus, names.wrapping_add(u32_at(&symbol, 0).into()));
        if let Some(name) = name.strip_suffix(".kd") {
            let place = base.wrapping_add(u64_at(&symbol, 8));
            let descriptor = KernelDescriptor::parse(&bus.read(place).ok()?);
            kernels.insert(descriptor.entry(place), name.to_owned());
        }
    }
    Some(kernels)
}

fn string_at(bus: Bus<'_>, start: u64) -> String {
    let byte_at = |address| bus.read(address).ok().map(|[byte]| byte);
    let bytes = (start..u64::MAX).map_while(byte_at);
    let bytes: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
