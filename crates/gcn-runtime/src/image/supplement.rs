//! The segment that we append to an image: the guard kernel, and entries for GCC 12's kernels.

use goblin::elf::program_header::program_header64::SIZEOF_PHDR;
use goblin::elf::program_header::{PF_R, PF_X, PT_GNU_STACK, PT_LOAD};

use super::{Descriptor, File, KernelCode, guard_kernel, own_stack};
use crate::PAGE;
use crate::address::host_size;
use crate::isa::Generation;

/// Entry points are aligned to this. Each addition is a descriptor and its code, one step each.
const STEP: usize = 256;
/// gfx10 and gfx11 fetch up to 384 bytes beyond the running instruction.
const PREFETCH_ROOM: usize = 2 * STEP;

pub struct Supplement {
    address: usize,
    bytes: Vec<u8>,
    /// The offsets of the guard kernel's descriptor, and of each kernel's second descriptor.
    guard_kernel: usize,
    own_stack_entries: Vec<Option<usize>>,
}

impl Supplement {
    /// What belongs at `address` in an image with these kernels.
    fn build(address: usize, generation: Generation, kernels: &[KernelCode]) -> Self {
        let mut supplement = Self {
            address,
            bytes: Vec::new(),
            guard_kernel: address,
            own_stack_entries: Vec::new(),
        };
        supplement.add(
            Descriptor::minimal(generation),
            &guard_kernel::code(generation),
        );
        for kernel in kernels {
            let needs_one =
                generation == Generation::Gfx9 && kernel.descriptor.has_gcc_12_entry_registers();
            let code = own_stack::code(
                address + supplement.bytes.len() + STEP,
                kernel.descriptor.entry(kernel.descriptor_offset),
            );
            let code = code.filter(|_| needs_one);
            let entry = code.map(|code| supplement.add(kernel.descriptor.without_scratch(), &code));
            supplement.own_stack_entries.push(entry);
        }
        supplement.bytes.extend([0; PREFETCH_ROOM]);
        supplement
    }

    /// Gives the descriptor's offset in the image.
    fn add(&mut self, descriptor: Descriptor, code: &[u32]) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(descriptor.with_entry_after(STEP));
        self.bytes.resize(start + STEP, 0);
        self.bytes.extend(code.iter().flat_map(|w| w.to_le_bytes()));
        self.bytes.resize(start + 2 * STEP, 0);
        self.address + start
    }

    /// The supplement that `file` has already.
    pub fn find(file: &File<'_>, generation: Generation, kernels: &[KernelCode]) -> Option<Self> {
        let address = file.loaded_segments().last()?.vm_range().start;
        let expected = Self::build(address, generation, kernels);
        (file.loaded_bytes(address)? == expected.bytes).then_some(expected)
    }

    /// A new supplement and the file with it, if that has a program header to spare.
    pub fn append(
        file: &File<'_>,
        generation: Generation,
        kernels: &[KernelCode],
    ) -> Option<(Self, Vec<u8>)> {
        // The loader ignores PT_GNU_STACK, so that header can describe the new segment.
        let headers = &file.elf.program_headers;
        let spare = headers
            .iter()
            .rposition(|header| matches!(header.p_type, PT_GNU_STACK | PT_LOAD));
        let spare = spare.filter(|&index| headers[index].p_type == PT_GNU_STACK)?;
        let address = file.memory_size().next_multiple_of(PAGE);
        let supplement = Self::build(address, generation, kernels);

        let (offset, size) = (
            file.bytes.len().next_multiple_of(PAGE),
            supplement.bytes.len(),
        );
        let mut extended = Vec::with_capacity(offset + size);
        extended.extend(file.bytes);
        extended.resize(offset, 0);
        extended.extend(&supplement.bytes);
        let kind = [PT_LOAD, PF_R | PF_X].map(u32::to_le_bytes);
        let extent = [offset, address, address, size, size, PAGE].map(usize::to_le_bytes);
        let header = host_size(file.elf.header.e_phoff) + spare * SIZEOF_PHDR;
        extended[header..][..SIZEOF_PHDR]
            .copy_from_slice(&[kind.as_flattened(), extent.as_flattened()].concat());
        Some((supplement, extended))
    }

    /// Where the image now ends.
    pub fn end(&self) -> usize {
        self.address + self.bytes.len()
    }

    /// Tells the kernels that it was built for what it holds for them.
    pub fn announce(&self, kernels: &mut [KernelCode]) {
        for (kernel, &entry) in kernels.iter_mut().zip(&self.own_stack_entries) {
            kernel.guard_kernel_offset = Some(self.guard_kernel);
            kernel.own_stack_descriptor_offset = entry;
        }
    }
}
