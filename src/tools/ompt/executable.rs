//! Finds a function that the executable has but does not export.
//!
//! A linker exports `ompt_start_tool` only if the OpenMP library mentions it, which libgomp does
//! not. So a tool that is linked into the program shows only in the symbol table of its file.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::os::unix::fs::FileExt;

use goblin::elf64::header::Header;
use goblin::elf64::section_header::{SHT_SYMTAB, SectionHeader};
use goblin::elf64::sym::{self, STB_LOCAL, STT_FUNC, Sym};

/// Only the two tables are read, since an executable can be huge.
pub fn function(name: &CStr) -> Option<*mut c_void> {
    let mut file = File::open("/proc/self/exe").ok()?;
    let (length, header) = (
        file.metadata().ok()?.len(),
        Header::from_fd(&mut file).ok()?,
    );
    let sections = SectionHeader::from_fd(&mut file, header.e_shoff, header.e_shnum.into()).ok()?;
    let symbol_table = sections.iter().find(|found| found.sh_type == SHT_SYMTAB)?;
    let name_table = sections.get(symbol_table.sh_link as usize)?;
    let size = |table: &SectionHeader| usize::try_from(table.sh_size.min(length)).ok();

    let mut names = vec![0; size(name_table)?];
    file.read_exact_at(&mut names, name_table.sh_offset).ok()?;
    let (start, count) = (
        symbol_table.sh_offset,
        size(symbol_table)? / size_of::<Sym>(),
    );
    let symbols = sym::from_fd(&mut file, start.try_into().ok()?, count).ok()?;
    let symbol = symbols.iter().find(|symbol| {
        let rest = names.get(symbol.st_name as usize..).unwrap_or_default();
        sym::st_type(symbol.st_info) == STT_FUNC
            && sym::st_bind(symbol.st_info) != STB_LOCAL
            && symbol.st_shndx != 0
            && rest.starts_with(name.to_bytes_with_nul())
    })?;

    // SAFETY: `getauxval` has no preconditions.
    let load_bias = unsafe { libc::getauxval(libc::AT_ENTRY) }.wrapping_sub(header.e_entry);
    let address = load_bias.wrapping_add(symbol.st_value).try_into().ok()?;
    Some(std::ptr::with_exposed_provenance_mut(address))
}
