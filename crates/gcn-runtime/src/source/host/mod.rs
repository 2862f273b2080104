//! What the file of a host executable or library says of its lines and variables.
//!
//! Addresses here are the file's own, before it was loaded, unless they come with a [`HostFrame`].

mod entry;
mod frame;
mod parts;
mod scopes;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use gimli::UnitSectionOffset;
use goblin::elf::{Elf, sym};
use parking_lot::Mutex;

use super::{DebugInfo, SourceLine, function, printable};
pub use frame::HostFrame;
pub use parts::{Parts, data_under};
use scopes::Scopes;

pub struct HostFile {
    debug_info: DebugInfo,
    /// Sorted by address.
    symbols: Vec<HostSymbol>,
    scopes: Mutex<BTreeMap<UnitSectionOffset, Scopes>>,
}

struct HostSymbol {
    start: usize,
    size: usize,
    name: Box<str>,
}

impl HostFile {
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = Arc::<[u8]>::from(std::fs::read(path).ok()?);
        let elf = Elf::parse(&bytes).ok()?;
        let tables = [(&elf.syms, &elf.strtab), (&elf.dynsyms, &elf.dynstrtab)];
        let named = tables.into_iter().flat_map(|(symbols, names)| {
            let is_wanted = |it: &sym::Sym| matches!(it.st_type(), sym::STT_FUNC | sym::STT_OBJECT);
            symbols.iter().filter(is_wanted).filter_map(|symbol| {
                Some(HostSymbol {
                    start: symbol.st_value.try_into().ok()?,
                    size: symbol.st_size.try_into().ok().filter(|&size| size > 0)?,
                    name: names.get_at(symbol.st_name)?.into(),
                })
            })
        });
        let mut symbols = Vec::from_iter(named);
        symbols.sort_by_key(|symbol| symbol.start);
        Some(Self {
            debug_info: DebugInfo::new(Arc::clone(&bytes)),
            symbols,
            scopes: Mutex::default(),
        })
    }

    pub fn line(&self, address: usize) -> Option<SourceLine> {
        self.debug_info.line(address)
    }

    /// The function or static variable that holds `address`, and how far into it that lies.
    pub fn symbol(&self, address: usize) -> Option<(String, usize)> {
        let before = &self.symbols[..self.symbols.partition_point(|it| it.start <= address)];
        let symbol = before.last().filter(|it| address - it.start < it.size)?;
        let in_module = symbol.name.contains("_MOD_");
        let fortran = in_module.then(|| function::fortran(&symbol.name, || None));
        let name = fortran.flatten();
        let name = name.unwrap_or_else(|| function::c_family(&symbol.name));
        Some((printable(&name), address - symbol.start))
    }

    /// All that can be reached from the variables that `frame` has in scope.
    pub fn parts_in(&self, frame: &HostFrame<'_>) -> Parts {
        let is_fortran = self.line(frame.code).is_some_and(|it| it.is_fortran());
        let found = self.debug_info.in_unit(frame.code, |unit| {
            let (mut known, mut parts) = (self.scopes.lock(), Parts::new(is_fortran));
            let scopes = known.entry(unit.header.offset());
            let scopes = scopes.or_insert_with(|| Scopes::of(unit));
            for variable in scopes.variables_at(unit, frame.code) {
                parts.add_variable(&variable, frame);
            }
            Some(parts)
        });
        found.unwrap_or_else(|| Parts::new(false))
    }
}
