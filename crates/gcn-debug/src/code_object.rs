//! An AMDGPU ELF file, and the search for one inside a host program.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use addr2line::Context;
use gimli::{Dwarf, EndianArcSlice, LittleEndian, SectionId};
use goblin::elf::header::{ELFMAG, EM_AMDGPU};
use goblin::elf::{Elf, SectionHeader, Sym};
use memchr::memmem;
use parking_lot::Mutex;

pub(crate) type Reader = EndianArcSlice<LittleEndian>;

pub struct CodeObject {
    text: (u64, Reader),
    /// By their first instruction.
    functions: BTreeMap<u64, Function>,
    pub(crate) lines: Option<Mutex<Context<Reader>>>,
    pub(crate) call_frames: Reader,
}

pub(crate) struct Function {
    pub symbol: String,
    end: u64,
    pub is_kernel: bool,
}

fn section<'a>(elf: &'a Elf<'_>, name: &str) -> Option<&'a SectionHeader> {
    let mut sections = elf.section_headers.iter();
    sections.find(|section| elf.shdr_strtab.get_at(section.sh_name) == Some(name))
}

impl CodeObject {
    /// The first in `file` of which `is_loaded` accepts the address and the bytes of the code.
    pub fn find(file: &[u8], is_loaded: impl Fn(u64, &[u8]) -> bool) -> Option<Self> {
        memmem::find_iter(file, ELFMAG).find_map(|start| {
            let rest = &file[start..];
            let header = Elf::parse_header(rest).ok();
            let header = header.filter(|header| header.e_machine == EM_AMDGPU)?;
            // The linker puts the section headers last.
            let table = u64::from(header.e_shnum) * u64::from(header.e_shentsize);
            let bytes = rest.get(..usize::try_from(header.e_shoff.checked_add(table)?).ok()?)?;
            let elf = Elf::parse(bytes).ok()?;
            let text = section(&elf, ".text")?;
            is_loaded(text.sh_addr, bytes.get(text.file_range()?)?)
                .then(|| Self::read(&elf, bytes, text.sh_addr))
        })
    }

    fn read(elf: &Elf<'_>, bytes: &[u8], text_address: u64) -> Self {
        let whole = Reader::new(Arc::from(bytes), LittleEndian);
        let contents = |name| {
            let range = section(elf, name).and_then(SectionHeader::file_range);
            let is_inside = |range: &Range<usize>| bytes.get(range.clone()).is_some();
            whole.range(range.filter(is_inside).unwrap_or_default())
        };
        let dwarf = Dwarf::load(|id: SectionId| Ok::<_, gimli::Error>(contents(id.name())));
        Self {
            text: (text_address, contents(".text")),
            functions: functions(elf),
            lines: dwarf.and_then(Context::from_dwarf).ok().map(Mutex::new),
            call_frames: contents(".debug_frame"),
        }
    }

    /// The address and the bytes of its code.
    pub fn text(&self) -> (u64, &[u8]) {
        (self.text.0, &self.text.1)
    }

    pub(crate) fn function_at(&self, address: u64) -> Option<&Function> {
        let (_, function) = self.functions.range(..=address).next_back()?;
        (address < function.end).then_some(function)
    }
}

fn functions(elf: &Elf<'_>) -> BTreeMap<u64, Function> {
    let symbols = elf.syms.iter();
    let named = Vec::from_iter(symbols.filter_map(|it| Some((elf.strtab.get_at(it.st_name)?, it))));
    let kernels = named
        .iter()
        .filter_map(|(name, _)| name.strip_suffix(".kd"));
    let kernels = HashSet::<&str>::from_iter(kernels);
    let functions = named.iter().filter(|(_, symbol)| symbol.is_function());
    let describe = |&(name, symbol): &(&str, Sym)| {
        let function = Function {
            symbol: name.to_owned(),
            end: symbol.st_value.saturating_add(symbol.st_size),
            is_kernel: kernels.contains(name),
        };
        (symbol.st_value, function)
    };
    functions.map(describe).collect()
}
