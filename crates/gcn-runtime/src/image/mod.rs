//! A GCN code object, checked and analysed on the host.

mod call_graph;
mod decode;
mod descriptor;
mod embedded;
mod file;
mod guard_kernel;
mod occupancy;
mod own_stack;
mod scan;
mod supplement;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use goblin::elf::header::EI_ABIVERSION;
use goblin::elf::section_header::{SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_PREINIT_ARRAY};

use crate::Isa;
use crate::address::host_size;
use crate::source::{DebugInfo, KernelName};
pub(crate) use call_graph::Allocation;
pub use call_graph::{CodeProfile, StackGrowth};
pub(crate) use descriptor::Descriptor;
pub use embedded::code_objects;
use file::File;
pub(crate) use guard_kernel::{GUARD_GRANULE, GuardArguments};
pub use occupancy::{Occupancy, Resource};
pub(crate) use own_stack::PACKET_COPY;
use supplement::Supplement;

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
    /// The descriptor of the kernel that paints and checks guards.
    pub guard_kernel_offset: Option<usize>,
    pub profile: CodeProfile,
}

pub struct Image {
    /// A copy, since queued kernels can outlive the shared library that held the original.
    elf: Arc<[u8]>,
    debug_info: Arc<DebugInfo>,
    isa: Isa,
    memory_size: usize,
    writable_segments: Vec<Range<usize>>,
    symbols: HashMap<Box<str>, Symbol>,
    kernels: HashMap<Box<str>, KernelCode>,
    has_constructors: bool,
    has_destructors: bool,
    has_low_latency_heap: bool,
    gcc_release: Option<u32>,
}

impl Image {
    /// Checks what the runtime's loader takes on trust, and reads the symbols and kernels.
    pub fn parse(bytes: &[u8]) -> Result<Self, ImageError> {
        Self::read(bytes, true)
    }

    /// The release of GCC that built it, if it says.
    pub fn gcc_release(&self) -> Option<u32> {
        self.gcc_release
    }

    /// Reads back what [`Self::elf`] gave, in any release of ours, with the layout that it had.
    pub fn parse_as_loaded(bytes: &[u8]) -> Result<Self, ImageError> {
        Self::read(bytes, false)
    }

    fn read(bytes: &[u8], may_extend: bool) -> Result<Self, ImageError> {
        let file = File::parse(bytes)?;
        let symbols: HashMap<Box<str>, Symbol> = file
            .symbols()
            .map(|(name, symbol)| {
                let (offset, size) = (host_size(symbol.st_value), host_size(symbol.st_size));
                (name.into(), Symbol { offset, size })
            })
            .collect();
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
        let (names, mut kernels) = read_kernels(&file, isa, &symbols)?;

        let (mut memory_size, mut elf) = (file.memory_size(), Cow::Borrowed(bytes));
        if let Some(generation) = isa.generation() {
            if let Some(supplement) = Supplement::find(&file, generation, &kernels) {
                supplement.announce(&mut kernels);
            } else if may_extend
                && let Some((supplement, extended)) =
                    Supplement::append(&file, generation, &kernels)
            {
                supplement.announce(&mut kernels);
                (memory_size, elf) = (supplement.end(), extended.into());
            }
        }
        let elf: Arc<[u8]> = elf.into();
        Ok(Self {
            debug_info: Arc::new(DebugInfo::new(Arc::clone(&elf))),
            elf,
            isa,
            memory_size,
            writable_segments: file.writable_segments(),
            has_low_latency_heap: symbols.contains_key("__gcn_lowlat_init"),
            symbols,
            kernels: names.into_iter().zip(kernels).collect(),
            gcc_release: file.gcc_release(),
            has_constructors,
            has_destructors,
        })
    }

    /// The ELF file that is loaded.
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

    /// The kernels' symbols, in no particular order.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels.keys().map(|name| &**name)
    }

    /// What the user calls the kernel with this symbol.
    pub fn name_of(&self, symbol: &str) -> KernelName {
        let kernel = self.kernel(symbol);
        let entry = kernel.map(|code| code.descriptor.entry(code.descriptor_offset));
        KernelName::new(symbol, entry.map(|it| (Arc::clone(&self.debug_info), it)))
    }

    pub fn has_kernel(&self, name: &str) -> bool {
        self.kernels.contains_key(name)
    }

    pub fn profile(&self, kernel: &str) -> Option<CodeProfile> {
        self.kernel(kernel).map(|code| code.profile)
    }

    pub fn occupancy(&self, kernel: &str) -> Option<Occupancy> {
        Occupancy::of(&self.kernel(kernel)?.descriptor, self.isa)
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

    /// From GCC 15 on, each work-group runs team after team until all that were demanded have run.
    pub fn loops_over_teams(&self) -> bool {
        self.gcc_release >= Some(15)
    }

    /// Newlib's `sbrk` is the only reader of the heap pointer.
    pub fn needs_heap(&self) -> bool {
        self.symbols.contains_key("sbrk")
    }
}

/// The kernels' names and code, in the order of their descriptors.
fn read_kernels(
    file: &File<'_>,
    isa: Isa,
    symbols: &HashMap<Box<str>, Symbol>,
) -> Result<(Vec<Box<str>>, Vec<KernelCode>), ImageError> {
    let mut found = Vec::new();
    for (symbol_name, symbol) in symbols {
        if let Some(name) = symbol_name.strip_suffix(".kd") {
            let descriptor = file.loaded_bytes(symbol.offset).and_then(Descriptor::read);
            let missing = || ImageError::Damaged(format!("{symbol_name} lies outside the file"));
            found.push((name, descriptor.ok_or_else(missing)?, symbol.offset));
        }
    }
    found.sort_unstable_by_key(|&(name, _, offset)| (offset, name));
    let entries: Vec<_> = found
        .iter()
        .map(|(_, descriptor, offset)| descriptor.entry(*offset))
        .collect();
    let profiles = match isa.generation() {
        Some(generation) => call_graph::profile_kernels(file, generation, &entries),
        None => vec![CodeProfile::UNREAD; entries.len()],
    };
    let code = |((name, descriptor, descriptor_offset), profile): ((&str, _, _), _)| {
        let code = KernelCode {
            descriptor,
            descriptor_offset,
            own_stack_descriptor_offset: None,
            guard_kernel_offset: None,
            profile,
        };
        (name.into(), code)
    };
    Ok(found.into_iter().zip(profiles).map(code).unzip())
}
