//! Finds a function that the executable has but does not export.
//!
//! A linker exports `ompt_start_tool` only if the OpenMP library mentions it, which libgomp does
//! not. So a tool that is linked into the program shows only in the symbol table of its file.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::unix::fs::FileExt;

use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};

const SYMBOL_TABLE: u32 = 2;
/// `st_info` of a global function and of a weak one.
const VISIBLE_FUNCTIONS: [u8; 2] = [0x12, 0x22];

/// A type that any bytes are valid for.
trait Plain: Copy {}
impl Plain for u8 {}
impl Plain for Elf64_Ehdr {}
impl Plain for Elf64_Shdr {}
impl Plain for Elf64_Sym {}

fn read<T: Plain>(file: &File, offset: u64, size: u64) -> Option<Vec<T>> {
    if offset.checked_add(size)? > file.metadata().ok()?.len() {
        return None;
    }
    let count = usize::try_from(size).ok()? / size_of::<T>();
    // SAFETY: any bytes are valid for `T`, which has no padding, and the slice is the vector's.
    unsafe {
        let mut items = vec![MaybeUninit::<T>::zeroed().assume_init(); count];
        let bytes =
            std::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), count * size_of::<T>());
        file.read_exact_at(bytes, offset).ok()?;
        Some(items)
    }
}

pub fn function(name: &CStr) -> Option<*mut c_void> {
    let file = File::open("/proc/self/exe").ok()?;
    let header: Elf64_Ehdr = read(&file, 0, size_of::<Elf64_Ehdr>() as u64)?.pop()?;
    let size = u64::from(header.e_shnum) * size_of::<Elf64_Shdr>() as u64;
    let sections: Vec<Elf64_Shdr> = read(&file, header.e_shoff, size)?;
    let symbols = sections
        .iter()
        .find(|section| section.sh_type == SYMBOL_TABLE)?;
    let names = sections.get(symbols.sh_link as usize)?;
    let names: Vec<u8> = read(&file, names.sh_offset, names.sh_size)?;

    let is_wanted = |symbol: &Elf64_Sym| {
        let rest = names.get(symbol.st_name as usize..).unwrap_or_default();
        VISIBLE_FUNCTIONS.contains(&symbol.st_info)
            && symbol.st_shndx != 0
            && rest.starts_with(name.to_bytes_with_nul())
    };
    let symbol = read(&file, symbols.sh_offset, symbols.sh_size)?
        .into_iter()
        .find(is_wanted)?;
    // SAFETY: `getauxval` has no preconditions.
    let load_bias = unsafe { libc::getauxval(libc::AT_ENTRY) }.wrapping_sub(header.e_entry);
    let address = load_bias.wrapping_add(symbol.st_value).try_into().ok()?;
    Some(std::ptr::with_exposed_provenance_mut(address))
}
