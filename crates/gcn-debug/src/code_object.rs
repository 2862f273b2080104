//! An AMDGPU ELF file, and the search for one inside a host program.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use addr2line::Context;
use gimli::{Dwarf, EndianArcSlice, LittleEndian, Reader as _, SectionId};
use goblin::elf::header::{ELFMAG, EM_AMDGPU};
use goblin::elf::sym::STT_OBJECT;
use goblin::elf::{Elf, SectionHeader, Sym};
use memchr::memmem;
use parking_lot::Mutex;

use crate::names::{name_of, printable};

pub(crate) type Reader = EndianArcSlice<LittleEndian>;

pub struct CodeObject {
    text: (u64, Reader),
    /// By their first instruction.
    functions: BTreeMap<u64, Function>,
    /// The writable variables, by their first byte, each with its end.
    variables: BTreeMap<u64, (u64, String)>,
    pub(crate) lines: Option<Mutex<Context<Reader>>>,
    pub(crate) call_frames: Reader,
    dwarf: Option<Arc<Dwarf<Reader>>>,
    program: OnceLock<Option<String>>,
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

/// Each AMDGPU file within `file`.
fn embedded(file: &[u8]) -> impl Iterator<Item = (Elf<'_>, &[u8])> {
    memmem::find_iter(file, ELFMAG).filter_map(|start| {
        let rest = &file[start..];
        let header = Elf::parse_header(rest).ok();
        let header = header.filter(|header| header.e_machine == EM_AMDGPU)?;
        // The linker puts the section headers last.
        let table = u64::from(header.e_shnum) * u64::from(header.e_shentsize);
        let bytes = rest.get(..usize::try_from(header.e_shoff.checked_add(table)?).ok()?)?;
        Some((Elf::parse(bytes).ok()?, bytes))
    })
}

/// The `EF_AMDGPU_MACH` number of the first code of GCC's in `file`.
pub fn gccs_machine(file: &[u8]) -> Option<u8> {
    let is_gccs = |elf: &Elf<'_>| {
        let mut symbols = elf.dynsyms.iter();
        symbols.any(|it| elf.dynstrtab.get_at(it.st_name) == Some("_init_array.kd"))
    };
    let (elf, _) = embedded(file).find(|(elf, _)| is_gccs(elf))?;
    Some(elf.header.e_flags.to_le_bytes()[0])
}

impl CodeObject {
    /// The first in `file` of which `is_loaded` accepts the address and the bytes of the code.
    pub fn find(file: &[u8], is_loaded: impl Fn(u64, &[u8]) -> bool) -> Option<Self> {
        embedded(file).find_map(|(elf, bytes)| {
            let text = section(&elf, ".text")?;
            is_loaded(text.sh_addr, bytes.get(text.file_range()?)?)
                .then(|| Self::read(&elf, bytes, text.sh_addr))
        })
    }

    /// A file of the host's, and what to add to an offset in its code to get the address.
    pub(crate) fn of_host(file: &[u8]) -> Option<(Self, u64)> {
        let elf = Elf::parse(file).ok()?;
        let text = section(&elf, ".text")?;
        Some((
            Self::read(&elf, file, text.sh_addr),
            text.sh_addr.wrapping_sub(text.sh_offset),
        ))
    }

    fn read(elf: &Elf<'_>, bytes: &[u8], text_address: u64) -> Self {
        let whole = Reader::new(Arc::from(bytes), LittleEndian);
        let contents = |name| {
            let range = section(elf, name).and_then(SectionHeader::file_range);
            let is_inside = |range: &Range<usize>| bytes.get(range.clone()).is_some();
            whole.range(range.filter(is_inside).unwrap_or_default())
        };
        let dwarf = Dwarf::load(|id: SectionId| Ok::<_, gimli::Error>(contents(id.name())));
        let dwarf = dwarf.ok().map(Arc::new);
        let lines = dwarf
            .clone()
            .and_then(|it| Context::from_arc_dwarf(it).ok());
        Self {
            text: (text_address, contents(".text")),
            functions: functions(elf),
            variables: variables(elf),
            lines: lines.map(Mutex::new),
            call_frames: contents(".debug_frame"),
            dwarf,
            program: OnceLock::new(),
        }
    }

    /// What Fortran's `program` statement calls the function whose symbol is `MAIN__`.
    pub(crate) fn fortran_program(&self) -> Option<&str> {
        let in_unit = |dwarf: &Dwarf<Reader>, header| {
            let unit = dwarf.unit(header).ok()?;
            let mut entries = unit.entries();
            while !(entries.next_dfs().ok()??).has_attr(gimli::DW_AT_main_subprogram) {}
            let name = entries.current()?.attr_value(gimli::DW_AT_name)?;
            let name = dwarf.attr_string(&unit, name).ok()?;
            Some(printable(&name.to_string_lossy().ok()?))
        };
        let find = || {
            let dwarf = self.dwarf.as_deref()?;
            let mut headers = dwarf.units();
            std::iter::from_fn(|| headers.next().ok()?).find_map(|it| in_unit(dwarf, it))
        };
        self.program.get_or_init(find).as_deref()
    }

    /// The address and the bytes of its code.
    pub fn text(&self) -> (u64, &[u8]) {
        (self.text.0, &self.text.1)
    }

    /// The addresses and the symbol of each function, in order.
    pub fn functions(&self) -> impl Iterator<Item = (Range<u64>, &str)> {
        (self.functions.iter()).map(|(&start, it)| (start..it.end, it.symbol.as_str()))
    }

    /// From the first writable variable to the end of the last.
    pub fn data(&self) -> Option<Range<u64>> {
        let end = self.variables.values().map(|(end, _)| *end).max()?;
        Some(*self.variables.first_key_value()?.0..end)
    }

    /// The addresses and the name of the writable variable at `address`.
    pub fn variable_at(&self, address: u64) -> Option<(Range<u64>, String)> {
        let (&start, (end, symbol)) = self.variables.range(..=address).next_back()?;
        (address < *end).then(|| (start..*end, name_of(symbol)))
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

fn variables(elf: &Elf<'_>) -> BTreeMap<u64, (u64, String)> {
    let is_variable = |symbol: &Sym| {
        let section = elf.section_headers.get(symbol.st_shndx);
        symbol.st_type() == STT_OBJECT && section.is_some_and(SectionHeader::is_writable)
    };
    let describe = |symbol: Sym| {
        let end = symbol.st_value.checked_add(symbol.st_size)?;
        let name = elf.strtab.get_at(symbol.st_name)?;
        (symbol.st_size > 0).then(|| (symbol.st_value, (end, name.to_owned())))
    };
    let variables = elf.syms.iter().filter(is_variable);
    variables.filter_map(describe).collect()
}
