//! Finds device code in a host program.

use goblin::elf::Elf;
use goblin::elf::header::{ELFMAG, EM_AMDGPU};
use memchr::memmem;

/// The AMDGPU ELF files inside `bytes`. `mkoffload` embeds each as an array with no lasting name.
pub fn code_objects(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    memmem::find_iter(bytes, ELFMAG).filter_map(|start| {
        let rest = &bytes[start..];
        let header = Elf::parse_header(rest).ok()?;
        // The linker puts the section headers last.
        let table = u64::from(header.e_shnum) * u64::from(header.e_shentsize);
        let size = usize::try_from(header.e_shoff.saturating_add(table)).ok()?;
        (header.e_machine == EM_AMDGPU).then(|| rest.get(..size).unwrap_or(rest))
    })
}
