//! Memory as waves see it: the interpreter's hot path.

use std::sync::atomic::Ordering::SeqCst;

use gcn_interp::{Access, Fault, Memory};

use super::space::Extent;
use super::span::Span;
use super::{Bus, PageFault, Place, Vram};
use crate::counters::COUNTERS;
use crate::os::{self, PAGE, to_usize};

const CACHED_PAGES: usize = 256;
/// No page has this address.
const NO_PAGE: u64 = 1;

#[derive(Clone, Copy)]
struct CachedPage<'a> {
    /// The page's address if it may be read, else [`NO_PAGE`].
    readable: u64,
    /// The page's address if it may be written, else [`NO_PAGE`].
    writable: u64,
    span: Span<'a>,
    in_vram: bool,
}

/// A translation cache for one time slice. The borrow keeps its pages from being unmapped.
pub struct KernelMemory<'a> {
    bus: Bus<'a>,
    pages: [CachedPage<'a>; CACHED_PAGES],
    /// The VRAM buffers last translated for reading and for writing, with their addresses. A
    /// buffer has one set of permissions, so its other pages need no walk of the page table.
    last_buffers: [Option<(u64, &'a Vram)>; 2],
    /// Data accesses to host memory and to VRAM.
    accesses: [u64; 2],
    has_written: bool,
    clock_megahertz: u64,
    /// The events that waves have raised, for the caller to pass on.
    pub interrupts: Vec<u32>,
}

impl<'a> KernelMemory<'a> {
    pub fn new(bus: Bus<'a>, clock_megahertz: u64) -> Self {
        let empty = CachedPage {
            readable: NO_PAGE,
            writable: NO_PAGE,
            span: Span::EMPTY,
            in_vram: false,
        };
        Self {
            bus,
            pages: [empty; CACHED_PAGES],
            last_buffers: [None; 2],
            accesses: [0; 2],
            has_written: false,
            clock_megahertz,
            interrupts: Vec::new(),
        }
    }

    /// Whether anything was stored. Waves that store nothing are probably waiting.
    pub fn has_written(&self) -> bool {
        self.has_written
    }

    /// Why an access failed, in the terms of the page table.
    pub fn explain(&self, fault: Fault) -> PageFault {
        let retried = (self.bus).translate(fault.address, 1, fault.access == Access::Write);
        retried
            .err()
            .unwrap_or(PageFault::not_present(fault.address))
    }

    /// The page that holds `address`, and the offset in it.
    #[inline(always)]
    fn page(&mut self, address: u64, access: Access) -> Result<(Span<'a>, usize), Fault> {
        let page = address & !(PAGE - 1);
        // Waves' stacks lie a power of two apart, so higher bits must take part.
        let slot = to_usize((address >> 12) ^ (address >> 20)) % CACHED_PAGES;
        let cached = match access {
            Access::Write => self.pages[slot].writable,
            Access::Read | Access::Execute => self.pages[slot].readable,
        };
        if cached != page {
            self.load(slot, page, access == Access::Write)
                .map_err(|()| Fault { address, access })?;
        }
        let entry = &self.pages[slot];
        self.accesses[usize::from(entry.in_vram)] += u64::from(access != Access::Execute);
        Ok((entry.span, to_usize(address - page)))
    }

    #[cold]
    fn load(&mut self, slot: usize, page: u64, write: bool) -> Result<(), ()> {
        let last_buffer = &mut self.last_buffers[usize::from(write)];
        let known = last_buffer.and_then(|(start, vram)| vram.page(page.wrapping_sub(start)));
        let (span, in_vram) = match known {
            Some(span) => (span, true),
            None => {
                let extent = self.bus.translate(page, PAGE, write).map_err(drop)?;
                if let Extent::Vram(_, vram, range) = &extent {
                    *last_buffer = Some((page - range.start as u64, vram));
                }
                (extent.span(), extent.place() != Place::Host)
            }
        };
        self.has_written |= write;
        self.pages[slot] = CachedPage {
            readable: page,
            writable: if write { page } else { NO_PAGE },
            span,
            in_vram,
        };
        Ok(())
    }

    #[inline(never)]
    fn read_across_pages(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        let (first, rest) = bytes.split_at_mut(room_in_page(address));
        self.read(address, first)?;
        self.read(address + first.len() as u64, rest)
    }

    #[inline(never)]
    fn write_across_pages(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let (first, rest) = bytes.split_at(room_in_page(address));
        self.write(address, first)?;
        self.write(address + first.len() as u64, rest)
    }
}

fn room_in_page(address: u64) -> usize {
    to_usize(PAGE - address % PAGE)
}

// `read` and `write` are inlined into the loops of `gather` and `scatter`.
impl Memory for KernelMemory<'_> {
    #[inline(always)]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        if bytes.len() > room_in_page(address) {
            return self.read_across_pages(address, bytes);
        }
        let (span, offset) = self.page(address, Access::Read)?;
        span.read(offset, bytes);
        Ok(())
    }

    #[inline(always)]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        if bytes.len() > room_in_page(address) {
            return self.write_across_pages(address, bytes);
        }
        let (span, offset) = self.page(address, Access::Write)?;
        span.write(offset, bytes);
        Ok(())
    }

    fn compare_exchange_u32(&mut self, address: u64, old: u32, new: u32) -> Result<u32, Fault> {
        let access = Access::Write;
        let (span, offset) = self.page(address, access)?;
        let word = span.atomic_u32(offset).ok_or(Fault { address, access })?;
        let (Ok(found) | Err(found)) = word.compare_exchange(old, new, SeqCst, SeqCst);
        Ok(found)
    }

    fn compare_exchange_u64(&mut self, address: u64, old: u64, new: u64) -> Result<u64, Fault> {
        let access = Access::Write;
        let (span, offset) = self.page(address, access)?;
        let word = span.atomic_u64(offset).ok_or(Fault { address, access })?;
        let (Ok(found) | Err(found)) = word.compare_exchange(old, new, SeqCst, SeqCst);
        Ok(found)
    }

    fn fetch(&mut self, address: u64) -> Result<u32, Fault> {
        let (span, offset) = self.page(address, Access::Execute)?;
        let mut word = [0; 4];
        span.read(offset, &mut word);
        Ok(u32::from_le_bytes(word))
    }

    fn clock(&mut self) -> u64 {
        let now = os::now();
        now / 1000 * self.clock_megahertz + now % 1000 * self.clock_megahertz / 1000
    }

    fn interrupt(&mut self, event: u32) {
        self.interrupts.push(event);
    }
}

impl Drop for KernelMemory<'_> {
    fn drop(&mut self) {
        let [host, vram] = self.accesses;
        COUNTERS.kernel_host_accesses.add(host);
        COUNTERS.kernel_vram_accesses.add(vram);
    }
}

#[cfg(test)]
mod tests {
    use gcn_interp::WAVE_SIZE;

    use super::*;
    use crate::gpu::{Gpu, GpuSet};
    use crate::memory::{AddressSpace, Backing, Buffer};

    const WRITABLE: u64 = 0x10_0000;
    const READ_ONLY: u64 = WRITABLE + 2 * PAGE;
    const NOT_MAPPED: u64 = READ_ONLY + 2 * PAGE;

    /// Runs `test` on three neighbouring buffers of two pages each.
    fn with_memory(test: impl FnOnce(&mut KernelMemory<'_>)) {
        let (mut space, gpu) = (AddressSpace::default(), Gpu::first(1).next().unwrap());
        for address in [WRITABLE, READ_ONLY, NOT_MAPPED] {
            let mut mapped = GpuSet::default();
            mapped.set(gpu, address != NOT_MAPPED);
            let buffer = Buffer {
                address,
                size: 2 * PAGE,
                owner: gpu,
                writable: address != READ_ONLY,
                mapped,
                backing: Backing::Vram(Vram::new(2 * PAGE, false).unwrap()),
            };
            space.insert(buffer).unwrap();
        }
        test(&mut KernelMemory::new(Bus::new(&space, gpu), 27));
    }

    fn fault(address: u64, access: Access) -> Result<(), Fault> {
        Err(Fault { address, access })
    }

    #[test]
    fn a_remembered_buffer_opens_no_other_page_and_no_other_kind_of_access() {
        with_memory(|memory| {
            let mut word = [0; 4];
            memory.write(WRITABLE + PAGE, &word).unwrap();
            for address in [WRITABLE - 4, READ_ONLY] {
                assert_eq!(memory.write(address, &word), fault(address, Access::Write));
            }
            for address in [READ_ONLY, READ_ONLY + PAGE] {
                memory.read(address, &mut word).unwrap();
                assert_eq!(word, [0xcd; 4]);
                assert_eq!(memory.write(address, &word), fault(address, Access::Write));
            }
            let straddling = memory.read(NOT_MAPPED - 2, &mut word);
            assert_eq!(straddling, fault(NOT_MAPPED, Access::Read));
        });
    }

    #[test]
    fn scattered_lanes_cross_pages_and_stop_at_the_first_fault() {
        with_memory(|memory| {
            let mut addresses = [0; WAVE_SIZE];
            addresses[1..4].copy_from_slice(&[WRITABLE + PAGE - 3, READ_ONLY, WRITABLE]);
            let (mut lanes, mut found) = ([[0; 8]; WAVE_SIZE], [[0; 8]; WAVE_SIZE]);
            lanes[1] = *b"straddle";
            let stored = memory.scatter(&addresses, 0b1110, lanes.as_flattened());
            assert_eq!(stored, fault(READ_ONLY, Access::Write));
            let loaded = memory.gather(&addresses, 0b1010, found.as_flattened_mut());
            assert_eq!(loaded, Ok(()));
            assert_eq!(found[..4], [[0; 8], *b"straddle", [0; 8], [0xcd; 8]]);
        });
    }
}
