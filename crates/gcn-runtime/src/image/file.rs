//! The checks that make an ELF file safe to read and to hand to the runtime's loader.

use std::ops::Range;

use goblin::elf::header::{ELFMAG, EM_AMDGPU, ET_DYN, machine_to_str};
use goblin::elf::program_header::PT_LOAD;
use goblin::elf::section_header::SHT_NOBITS;
use goblin::elf::{Elf, ProgramHeader, Sym};

use super::ImageError;
use crate::address::host_size;

pub struct StoredAddress {
    pub place: usize,
    pub value: usize,
    pub is_in_offset_table: bool,
}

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

    /// Every address that the loader stores in the image's data.
    pub fn stored_addresses(&self) -> impl Iterator<Item = StoredAddress> {
        let elf = &self.elf;
        let mut sections = elf.section_headers.iter();
        let table = sections.find(|s| elf.shdr_strtab.get_at(s.sh_name) == Some(".got"));
        let table = table.map_or(0..0, |s| s.sh_addr..s.sh_addr.saturating_add(s.sh_size));
        elf.dynrelas.iter().map(move |relocation| {
            let symbol = elf.dynsyms.get(relocation.r_sym);
            let base = symbol.map_or(0, |symbol| symbol.st_value);
            StoredAddress {
                place: host_size(relocation.r_offset),
                value: host_size(base.wrapping_add_signed(relocation.r_addend.unwrap_or(0))),
                is_in_offset_table: table.contains(&relocation.r_offset),
            }
        })
    }

    /// The newest release of GCC that has signed the file.
    pub fn gcc_release(&self) -> Option<u32> {
        let mut sections = self.elf.section_headers.iter();
        let notes =
            sections.find(|s| self.elf.shdr_strtab.get_at(s.sh_name) == Some(".comment"))?;
        let notes = String::from_utf8_lossy(self.bytes.get(notes.file_range()?)?);
        let release = |note: &str| {
            let (_, version) = note.strip_prefix("GCC: ")?.split_once(") ")?;
            version.split('.').next()?.parse().ok()
        };
        notes.split('\0').filter_map(release).max()
    }

    pub fn loaded_segments(&self) -> impl Iterator<Item = &ProgramHeader> {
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
