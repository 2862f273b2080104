//! The checks that make an ELF file safe to read and to hand to the runtime's loader.

use std::ops::Range;

use goblin::elf::header::{ELFMAG, EM_AMDGPU, ET_DYN, machine_to_str};
use goblin::elf::program_header::PT_LOAD;
use goblin::elf::section_header::SHT_NOBITS;
use goblin::elf::{Elf, ProgramHeader, Sym};

use super::ImageError;

/// A linked AMDGPU ELF file whose segments and sections lie within it.
pub struct File<'a> {
    pub bytes: &'a [u8],
    pub elf: Elf<'a>,
}

impl<'a> File<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ImageError> {
        const ADDRESS_LIMIT: u64 = 1 << 48;
        let damaged = |error: goblin::error::Error| ImageError::Damaged(error.to_string());
        if bytes.is_empty() {
            return Err(ImageError::Empty);
        }
        if !bytes.starts_with(ELFMAG) {
            return Err(ImageError::NotElf);
        }
        let header = Elf::parse_header(bytes).map_err(damaged)?;
        if header.e_machine != EM_AMDGPU {
            return Err(ImageError::WrongMachine(machine_to_str(header.e_machine)));
        }
        if header.e_type != ET_DYN {
            return Err(ImageError::NotLinked);
        }
        let elf = Elf::parse(bytes).map_err(damaged)?;
        let in_file = |start: u64, size: u64| start.saturating_add(size) <= bytes.len() as u64;
        let segments_fit = elf.program_headers.iter().all(|segment| {
            in_file(segment.p_offset, segment.p_filesz)
                && segment.p_vaddr.saturating_add(segment.p_memsz) < ADDRESS_LIMIT
                && (segment.p_type != PT_LOAD || segment.p_filesz <= segment.p_memsz)
        });
        let sections_fit = elf.section_headers.iter().all(|section| {
            section.sh_type == SHT_NOBITS || in_file(section.sh_offset, section.sh_size)
        });
        if !(segments_fit && sections_fit && elf.is_64 && elf.little_endian) {
            return Err(ImageError::Damaged(
                "its headers do not match its contents".into(),
            ));
        }
        Ok(Self { bytes, elf })
    }

    /// Defined symbols. Global ones come last, so they win over local ones of the same name.
    pub fn symbols(&self) -> impl Iterator<Item = (&'a str, Sym)> {
        let all = self
            .elf
            .syms
            .iter()
            .map(|symbol| (&self.elf.strtab, symbol));
        let exported = self
            .elf
            .dynsyms
            .iter()
            .map(|symbol| (&self.elf.dynstrtab, symbol));
        all.chain(exported)
            .filter(|(_, symbol)| symbol.st_shndx != 0)
            .filter_map(|(names, symbol)| Some((names.get_at(symbol.st_name)?, symbol)))
    }

    fn loaded_segments(&self) -> impl Iterator<Item = &ProgramHeader> {
        let segments = self.elf.program_headers.iter();
        segments.filter(|segment| segment.p_type == PT_LOAD)
    }

    pub fn memory_size(&self) -> usize {
        let ends = self.loaded_segments().map(|segment| segment.vm_range().end);
        ends.max().unwrap_or(0)
    }

    pub fn writable_segments(&self) -> Vec<Range<usize>> {
        let writable = self.loaded_segments().filter(|segment| segment.is_write());
        writable.map(ProgramHeader::vm_range).collect()
    }

    /// What the file puts in memory from `address` to the end of its segment.
    pub fn loaded_bytes(&self, address: usize) -> Option<&'a [u8]> {
        let mut segments = self.loaded_segments();
        let segment = segments.find(|segment| segment.vm_range().contains(&address))?;
        self.bytes
            .get(segment.file_range())?
            .get(address - segment.vm_range().start..)
    }
}
