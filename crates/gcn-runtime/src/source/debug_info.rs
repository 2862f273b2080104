//! The DWARF data of an image or a host file. Whatever is missing or damaged there gives `None`.

use std::fmt;
use std::mem::offset_of;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use addr2line::Context;
use gimli::{Dwarf, EndianArcSlice, LittleEndian, Reader as _, SectionId, UnitRef};
use goblin::elf::Elf;
use goblin::elf::compression_header::compression_header64::CompressionHeader;
use goblin::elf::section_header::SHF_COMPRESSED;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use parking_lot::Mutex;

pub(super) type Reader = EndianArcSlice<LittleEndian>;

/// It is shown with the file's name alone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    /// Where the file was when it was compiled.
    pub path: String,
    pub number: u32,
}

impl SourceLine {
    pub(super) fn is_fortran(&self) -> bool {
        let extension = Path::new(&self.path).extension().unwrap_or_default();
        matches!(extension.as_encoded_bytes(), [b'f' | b'F', ..])
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.path.rsplit('/').next().unwrap_or_default();
        write!(f, "{file}:{}", self.number)
    }
}

/// Nothing is read until something is asked.
pub struct DebugInfo {
    elf: Arc<[u8]>,
    parsed: OnceLock<Option<Parsed>>,
}

struct Parsed {
    dwarf: Arc<Dwarf<Reader>>,
    lines: Mutex<Context<Reader>>,
}

/// The contents of a section that `-gz` has compressed.
fn inflate(section: &[u8]) -> Option<Vec<u8>> {
    let (header, stream) = section.split_first_chunk::<{ size_of::<CompressionHeader>() }>()?;
    let size =
        usize::from_le_bytes(*header[offset_of!(CompressionHeader, ch_size)..].first_chunk()?);
    decompress_to_vec_zlib_with_limit(stream, size).ok()
}

impl DebugInfo {
    pub(crate) fn new(elf: Arc<[u8]>) -> Self {
        let parsed = OnceLock::new();
        Self { elf, parsed }
    }

    pub(super) fn file_size(&self) -> usize {
        self.elf.len()
    }

    fn parsed(&self) -> Option<&Parsed> {
        let parse = || {
            let elf = Elf::parse(&self.elf).ok()?;
            let whole = Reader::new(Arc::clone(&self.elf), LittleEndian);
            let section = |id: SectionId| {
                let mut sections = elf.section_headers.iter();
                let found = sections.find(|s| elf.shdr_strtab.get_at(s.sh_name) == Some(id.name()));
                let range = found.and_then(|section| section.file_range());
                let range = range.filter(|range| whole.get(range.clone()).is_some());
                let stored = whole.range(range.unwrap_or_default());
                let flags = found.map_or(0, |section| section.sh_flags);
                Ok::<_, gimli::Error>(match flags & u64::from(SHF_COMPRESSED) {
                    0 => stored,
                    _ => Reader::new(inflate(&stored).unwrap_or_default().into(), LittleEndian),
                })
            };
            let dwarf = Arc::new(Dwarf::load(section).ok()?);
            let lines = Mutex::new(Context::from_arc_dwarf(Arc::clone(&dwarf)).ok()?);
            Some(Parsed { dwarf, lines })
        };
        self.parsed.get_or_init(parse).as_ref()
    }

    /// The line of the instruction at `offset` in the loaded image.
    pub(super) fn line(&self, offset: usize) -> Option<SourceLine> {
        let lines = self.parsed()?.lines.lock();
        let location = lines.find_location(offset as u64).ok()??;
        Some(SourceLine {
            path: location.file?.to_owned(),
            number: location.line?,
        })
    }

    /// Asks `question` of the compilation unit that has code at `offset`.
    pub(super) fn in_unit<T>(
        &self,
        offset: usize,
        question: impl FnOnce(UnitRef<'_, Reader>) -> Option<T>,
    ) -> Option<T> {
        let lines = self.parsed()?.lines.lock();
        question(lines.find_dwarf_and_unit(offset as u64).skip_all_loads()?)
    }

    /// The name in the `program` statement, which no symbol has.
    pub(super) fn fortran_program(&self) -> Option<String> {
        let dwarf = &self.parsed()?.dwarf;
        let mut headers = dwarf.units();
        loop {
            let unit = dwarf.unit(headers.next().ok()??).ok()?;
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs().ok()? {
                if entry.has_attr(gimli::DW_AT_main_subprogram) {
                    let name = dwarf.attr_string(&unit, entry.attr_value(gimli::DW_AT_name)?);
                    return Some(name.ok()?.to_string_lossy().ok()?.into_owned());
                }
            }
        }
    }
}
