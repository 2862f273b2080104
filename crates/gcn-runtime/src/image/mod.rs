//! A GCN code object, checked and analysed on the host.

mod call_graph;
mod descriptor;
mod file;
mod own_stack;
mod scan;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use goblin::elf::header::EI_ABIVERSION;
use goblin::elf::section_header::{SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_PREINIT_ARRAY};

use crate::Isa;
use crate::address::host_size;
use call_graph::CallGraph;
pub use call_graph::CodeProfile;
pub(crate) use descriptor::Descriptor;
use file::File;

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
    writable_segments: Vec<Range<usize>>,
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
            writable_segments: file.writable_segments(),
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

    /// Where its variables lie, relative to its start. Loading it again restores all the rest.
    pub fn writable_segments(&self) -> &[Range<usize>] {
        &self.writable_segments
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
