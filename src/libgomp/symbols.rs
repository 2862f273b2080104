//! The symbol table in the file of an executable or library, which lists more than it exports.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use goblin::elf64::header::Header;
use goblin::elf64::section_header::{SHT_SYMTAB, SectionHeader};
use goblin::elf64::sym::{self, Sym};

pub const EXECUTABLE: &str = "/proc/self/exe";

pub struct SymbolTable {
    /// The address of the entry point, as it was linked.
    pub entry: u64,
    symbols: Vec<Sym>,
    names: Vec<u8>,
}

impl SymbolTable {
    /// `None` if the file is stripped, or cannot be read. Only the two tables are read, since an
    /// executable can be huge.
    pub fn read(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let length = file.metadata().ok()?.len();
        let header = Header::from_fd(&mut file).ok()?;
        let sections =
            SectionHeader::from_fd(&mut file, header.e_shoff, header.e_shnum.into()).ok()?;
        let symbol_table = sections.iter().find(|found| found.sh_type == SHT_SYMTAB)?;
        let name_table = sections.get(symbol_table.sh_link as usize)?;
        let size = |table: &SectionHeader| usize::try_from(table.sh_size.min(length)).ok();

        let mut names = vec![0; size(name_table)?];
        file.read_exact_at(&mut names, name_table.sh_offset).ok()?;
        let start = symbol_table.sh_offset.try_into().ok()?;
        let count = size(symbol_table)? / size_of::<Sym>();
        Some(Self {
            entry: header.e_entry,
            symbols: sym::from_fd(&mut file, start, count).ok()?,
            names,
        })
    }

    /// Each symbol with its name, in the order of the table.
    pub fn iter(&self) -> impl Iterator<Item = (&Sym, &[u8])> {
        self.symbols.iter().map(|symbol| {
            let rest = self
                .names
                .get(symbol.st_name as usize..)
                .unwrap_or_default();
            (symbol, rest.split(|&byte| byte == 0).next().unwrap_or(rest))
        })
    }
}
