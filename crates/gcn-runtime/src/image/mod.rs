//! A GCN code object, checked and analysed on the host.

mod call_graph;
mod descriptor;
mod own_stack;
mod scan;
mod segments;

use std::collections::HashMap;
use std::sync::Arc;

use goblin::elf::header::{EI_ABIVERSION, ELFMAG, EM_AMDGPU, ET_DYN, machine_to_str};
use goblin::elf::program_header::PT_LOAD;
use goblin::elf::section_header::{SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, SHT_PREINIT_ARRAY};
use goblin::elf::{Elf, Sym};

use crate::Isa;
use crate::address::host_size;
use call_graph::CallGraph;
pub use call_graph::CodeProfile;
pub(crate) use descriptor::Descriptor;

/// Why some bytes are not a usable code object.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("the file is empty")]
    Empty,
    #[error("not an ELF file, so not a GCN executable")]
    NotElf,
    #[error("this is host code, for {0}, not for an AMD GPU")]
    WrongMachine(&'static str),
    #[error("this GCN object has not been linked")]
    NotLinked,
    #[error("the GCN code object is truncated or damaged: {0}")]
    Damaged(String),
}

/// A symbol, relative to the start of the loaded image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub offset: usize,
    pub size: usize,
}

/// What the code object says of one kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KernelCode {
    pub descriptor: Descriptor,
    pub descriptor_offset: usize,
    /// A second descriptor, through which a GCC 12 kernel takes its stacks from us.
    pub own_stack_descriptor_offset: Option<usize>,
    pub profile: CodeProfile,
}

pub struct Image {
    /// A copy, since queued kernels can outlive the shared library that held the original.
    elf: Arc<[u8]>,
    isa: Isa,
    memory_size: usize,
    symbols: HashMap<Box<str>, Symbol>,
    kernels: HashMap<Box<str>, KernelCode>,
    has_constructors: bool,
    has_destructors: bool,
    has_low_latency_heap: bool,
}

impl Image {
    /// Checks what the runtime's loader takes on trust, and reads the symbols and kernels.
    pub fn parse(bytes: &[u8]) -> Result<Self, ImageError> {
        let file = File::parse(bytes)?;
        let symbols: HashMap<Box<str>, Symbol> = file
            .symbols()
            .map(|(name, symbol)| {
                let (offset, size) = (host_size(symbol.st_value), host_size(symbol.st_size));
                (name.into(), Symbol { offset, size })
            })
            .collect();
        let mut kernels = read_kernels(&file, &symbols)?;
        let has_section = |kind| {
            file.elf
                .section_headers
                .iter()
                .any(|s| s.sh_type == kind && s.sh_size > 0)
        };
        let has_constructors = has_section(SHT_INIT_ARRAY) || has_section(SHT_PREINIT_ARRAY);
        let has_destructors = has_section(SHT_FINI_ARRAY) || symbols.contains_key("__cxa_atexit");
        let header = &file.elf.header;
        let isa = Isa::from_elf_header(header.e_flags, header.e_ident[EI_ABIVERSION]);
        let (memory_size, elf) = match own_stack::add_entries(&file, &mut kernels) {
            Some((memory_size, extended)) => (memory_size, extended.into()),
            None => (file.memory_size(), bytes.into()),
        };
        Ok(Self {
            elf,
            isa,
            memory_size,
            has_low_latency_heap: symbols.contains_key("__gcn_lowlat_init"),
            symbols,
            kernels,
            has_constructors,
            has_destructors,
        })
    }

    /// The ELF file that is loaded. Parsing it again gives an image of the same layout.
    pub fn elf(&self) -> &Arc<[u8]> {
        &self.elf
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The bytes that the image occupies on a device.
    pub fn memory_size(&self) -> usize {
        self.memory_size
    }

    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        self.symbols.get(name).copied()
    }

    /// Every named symbol, in no particular order.
    pub fn symbols(&self) -> impl Iterator<Item = (&str, Symbol)> {
        self.symbols.iter().map(|(name, &symbol)| (&**name, symbol))
    }

    /// The kernels' names, in no particular order.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels.keys().map(|name| &**name)
    }

    pub fn has_kernel(&self, name: &str) -> bool {
        self.kernels.contains_key(name)
    }

    pub(crate) fn kernel(&self, name: &str) -> Option<KernelCode> {
        self.kernels.get(name).copied()
    }

    /// The kernel that runs the constructors, if there are any to run.
    pub fn constructor_kernel(&self) -> Option<&'static str> {
        Some("_init_array").filter(|name| self.has_constructors && self.has_kernel(name))
    }

    /// The kernel that runs the destructors, if there can be any to run.
    pub fn destructor_kernel(&self) -> Option<&'static str> {
        Some("_fini_array").filter(|name| self.has_destructors && self.has_kernel(name))
    }

    pub(crate) fn has_low_latency_heap(&self) -> bool {
        self.has_low_latency_heap
    }

    /// Newlib's `sbrk` is the only reader of the heap pointer.
    pub fn needs_heap(&self) -> bool {
        self.symbols.contains_key("sbrk")
    }
}

fn read_kernels(
    file: &File<'_>,
    symbols: &HashMap<Box<str>, Symbol>,
) -> Result<HashMap<Box<str>, KernelCode>, ImageError> {
    let mut found = Vec::new();
    for (symbol_name, symbol) in symbols {
        if let Some(name) = symbol_name.strip_suffix(".kd") {
            let descriptor = file.loaded_bytes(symbol.offset).and_then(Descriptor::read);
            let missing = || ImageError::Damaged(format!("{symbol_name} lies outside the file"));
            found.push((name, descriptor.ok_or_else(missing)?, symbol.offset));
        }
    }
    let entries: Vec<_> = found
        .iter()
        .map(|(_, descriptor, offset)| descriptor.entry(*offset))
        .collect();
    let graph = CallGraph::read(file, &entries);
    let code = |((name, descriptor, descriptor_offset), entry): ((&str, _, _), _)| {
        let code = KernelCode {
            descriptor,
            descriptor_offset,
            own_stack_descriptor_offset: None,
            profile: graph.profile(entry),
        };
        (name.into(), code)
    };
    Ok(found.into_iter().zip(entries).map(code).collect())
}

/// A linked AMDGPU ELF file whose segments and sections lie within it.
struct File<'a> {
    bytes: &'a [u8],
    elf: Elf<'a>,
}

impl<'a> File<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self, ImageError> {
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
    fn symbols(&self) -> impl Iterator<Item = (&'a str, Sym)> {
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

    fn memory_size(&self) -> usize {
        let segments = self
            .elf
            .program_headers
            .iter()
            .filter(|segment| segment.p_type == PT_LOAD);
        segments
            .map(|segment| segment.vm_range().end)
            .max()
            .unwrap_or(0)
    }

    /// What the file puts in memory from `address` to the end of its segment.
    fn loaded_bytes(&self, address: usize) -> Option<&'a [u8]> {
        let mut segments = self.elf.program_headers.iter();
        let segment = segments.find(|s| s.p_type == PT_LOAD && s.vm_range().contains(&address))?;
        self.bytes
            .get(segment.file_range())?
            .get(address - segment.vm_range().start..)
    }
}
