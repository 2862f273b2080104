//! Finds a function that the executable has but does not export.
//!
//! A linker exports `ompt_start_tool` only if the OpenMP library mentions it, which libgomp does
//! not. So a tool that is linked into the program shows only in the symbol table of its file.

use std::ffi::{CStr, c_void};

use goblin::elf64::sym::{self, STB_LOCAL, STT_FUNC};

use crate::libgomp::symbols::{EXECUTABLE, SymbolTable};

pub fn function(name: &CStr) -> Option<*mut c_void> {
    let table = SymbolTable::read(EXECUTABLE.as_ref())?;
    let (symbol, _) = table.iter().find(|&(symbol, found)| {
        sym::st_type(symbol.st_info) == STT_FUNC
            && sym::st_bind(symbol.st_info) != STB_LOCAL
            && symbol.st_shndx != 0
            && found == name.to_bytes()
    })?;

    // SAFETY: `getauxval` has no preconditions.
    let load_bias = unsafe { libc::getauxval(libc::AT_ENTRY) }.wrapping_sub(table.entry);
    let address = load_bias.wrapping_add(symbol.st_value).try_into().ok()?;
    Some(std::ptr::with_exposed_provenance_mut(address))
}
