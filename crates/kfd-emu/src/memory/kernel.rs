//! Memory as waves see it: the interpreter's hot path.

use std::sync::atomic::Ordering::SeqCst;

use gcn_interp::{Access, Fault, Lent, Memory, WAVE_SIZE, Window};

use super::space::Extent;
use super::span::Span;
use super::{Bus, PageFault, Place, Vram};
use crate::counters::COUNTERS;
use crate::os::{self, PAGE, to_usize};

const CACHED_PAGES: usize = 256;
/// Enough for the arrays of one loop, its stack and its constants.
const KNOWN_BUFFERS: usize = 16;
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

/// A run of VRAM pages that are ready for use. Lanes scattered over it need no translation.
#[derive(Clone, Copy)]
struct Run<'a> {
    address: u64,
    span: Span<'a>,
    writable: bool,
}

/// The most windows that are opened in a time slice, since each takes a search.
const MAX_WINDOWS: usize = 16;

/// A translation cache for one time slice. The borrow keeps its pages from being unmapped.
pub struct KernelMemory<'a> {
    bus: Bus<'a>,
    pages: [CachedPage<'a>; CACHED_PAGES],
    /// The VRAM buffers last translated for reading and for writing, with their addresses. A
    /// buffer has one set of permissions, so its other pages need no walk of the page table.
    buffers: [Vec<(u64, &'a Vram)>; 2],
    windows: Vec<Run<'a>>,
    /// Data accesses to host memory and to VRAM.
    accesses: [u64; 2],
    has_written: bool,
    clock_megahertz: u64,
    /// The events that waves have raised, for the caller to pass on.
    pub interrupts: Vec<u32>,
    /// Whether an atomic operation on host memory only reads.
    pub drops_host_atomics: bool,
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
            buffers: Default::default(),
            windows: Vec::new(),
            accesses: [0; 2],
            has_written: false,
            clock_megahertz,
            interrupts: Vec::new(),
            drops_host_atomics: false,
        }
    }

    fn drops_atomics_at(&self, address: u64) -> bool {
        self.drops_host_atomics && self.bus.place_of(address) == Some(Place::Host)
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
        loop {
            if let Some(found) = self.cached(address, 1, access) {
                return Ok(found);
            }
            self.load(address & !(PAGE - 1), access == Access::Write)
                .map_err(|()| Fault { address, access })?;
        }
    }

    /// As [`Self::page`], if one page holds all `length` bytes and is in the cache.
    #[inline(always)]
    fn cached(&mut self, address: u64, length: usize, access: Access) -> Option<(Span<'a>, usize)> {
        let (page, entry) = (address & !(PAGE - 1), &self.pages[slot_of(address)]);
        let cached = match access {
            Access::Write => entry.writable,
            Access::Read | Access::Execute => entry.readable,
        };
        if cached != page || length > room_in_page(address) {
            return None;
        }
        self.accesses[usize::from(entry.in_vram)] += u64::from(access != Access::Execute);
        Some((entry.span, to_usize(address - page)))
    }

    #[cold]
    fn load(&mut self, page: u64, write: bool) -> Result<(), ()> {
        let buffers = &mut self.buffers[usize::from(write)];
        let known = (buffers.iter()).find_map(|&(start, vram)| vram.page(page.wrapping_sub(start)));
        let (span, in_vram) = match known {
            Some(span) => (span, true),
            None => {
                let extent = self.bus.translate(page, PAGE, write).map_err(drop)?;
                if let Extent::Vram(_, vram, range) = &extent {
                    buffers.truncate(KNOWN_BUFFERS - 1);
                    buffers.insert(0, (page - range.start as u64, vram));
                }
                (extent.span(), extent.place() != Place::Host)
            }
        };
        self.has_written |= write;
        self.pages[slot_of(page)] = CachedPage {
            readable: page,
            writable: if write { page } else { NO_PAGE },
            span,
            in_vram,
        };
        Ok(())
    }

    #[cold]
    fn open_window(&mut self, address: u64, writable: bool) -> Option<Run<'a>> {
        // Host pages can go away at any time, so they get an empty window that uses up a search.
        let (address, span) = match self.bus.translate(address, 1, writable).ok()? {
            Extent::Host(_) => (address, Span::EMPTY),
            Extent::Vram(_, vram, range) => {
                let (start, span) = vram.ready_around(range.start);
                (address - (range.start - start) as u64, span)
            }
        };
        self.has_written |= writable;
        self.windows.push(Run {
            address,
            span,
            writable,
        });
        self.windows.last().copied()
    }

    #[cold]
    fn lend_new_page(&mut self, address: u64, length: usize, access: Access) -> Option<Lent<'_>> {
        if length > room_in_page(address) {
            return None;
        }
        (self.load(address & !(PAGE - 1), access == Access::Write)).ok()?;
        self.lend(address, length, access)
    }

    #[inline(never)]
    fn read_by_pages(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        let (first, rest) = bytes.split_at_mut(room_in_page(address).min(bytes.len()));
        let (span, offset) = self.page(address, Access::Read)?;
        span.read(offset, first);
        match rest {
            [] => Ok(()),
            _ => self.read(address + first.len() as u64, rest),
        }
    }

    #[inline(never)]
    fn write_by_pages(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let (first, rest) = bytes.split_at(room_in_page(address).min(bytes.len()));
        let (span, offset) = self.page(address, Access::Write)?;
        span.write(offset, first);
        match rest {
            [] => Ok(()),
            _ => self.write(address + first.len() as u64, rest),
        }
    }
}

fn slot_of(address: u64) -> usize {
    // Waves' stacks lie a power of two apart, so higher bits must take part.
    to_usize((address >> 12) ^ (address >> 20)) % CACHED_PAGES
}

fn room_in_page(address: u64) -> usize {
    to_usize(PAGE - address % PAGE)
}

// `read` and `write` are inlined into the loops of `gather` and `scatter`.
impl Memory for KernelMemory<'_> {
    #[inline(always)]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        let Some((span, offset)) = self.cached(address, bytes.len(), Access::Read) else {
            return self.read_by_pages(address, bytes);
        };
        span.read(offset, bytes);
        Ok(())
    }

    #[inline(always)]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let Some((span, offset)) = self.cached(address, bytes.len(), Access::Write) else {
            return self.write_by_pages(address, bytes);
        };
        span.write(offset, bytes);
        Ok(())
    }

    fn window(&mut self, address: u64, access: Access) -> Option<Window<'_>> {
        let write = access == Access::Write;
        let serves = |it: &&Run<'_>| {
            address.wrapping_sub(it.address) < it.span.len() as u64 && (it.writable || !write)
        };
        let run = match self.windows.iter().rev().find(serves) {
            Some(&run) => run,
            None if self.windows.len() < MAX_WINDOWS => self.open_window(address, write)?,
            None => return None,
        };
        Some(Window {
            address: run.address,
            bytes: run.span.lend()?,
            accesses: &mut self.accesses[1],
        })
    }

    fn lend(&mut self, address: u64, length: usize, access: Access) -> Option<Lent<'_>> {
        let Some((page, offset)) = self.cached(address, length, access) else {
            return self.lend_new_page(address, length, access);
        };
        let span = page.part(offset, length);
        if access == Access::Read && length == 4 * WAVE_SIZE {
            span.prefetch_ahead();
        }
        span.lend()
    }

    fn compare_exchange_u32(&mut self, address: u64, old: u32, new: u32) -> Result<u32, Fault> {
        let access = Access::Write;
        let (span, offset) = self.page(address, access)?;
        let word = span.atomic_u32(offset).ok_or(Fault { address, access })?;
        let new = if self.drops_atomics_at(address) {
            old
        } else {
            new
        };
        let (Ok(found) | Err(found)) = word.compare_exchange(old, new, SeqCst, SeqCst);
        Ok(found)
    }

    fn compare_exchange_u64(&mut self, address: u64, old: u64, new: u64) -> Result<u64, Fault> {
        let access = Access::Write;
        let (span, offset) = self.page(address, access)?;
        let word = span.atomic_u64(offset).ok_or(Fault { address, access })?;
        let new = if self.drops_atomics_at(address) {
            old
        } else {
            new
        };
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
    use gcn_interp::Lanes;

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
                fine_grained: false,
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
    fn bytes_are_lent_from_one_page_that_allows_the_access() {
        with_memory(|memory| {
            let mut lends = |address, access| memory.lend(address, 512, access).is_some();
            for address in [WRITABLE, WRITABLE + PAGE + 3, READ_ONLY - 512] {
                assert!(lends(address, Access::Read) && lends(address, Access::Write));
            }
            for address in [WRITABLE + PAGE - 511, NOT_MAPPED, u64::MAX] {
                assert!(!lends(address, Access::Read) && !lends(address, Access::Write));
            }
            assert!(lends(READ_ONLY, Access::Read) && !lends(READ_ONLY, Access::Write));
            assert_eq!(memory.accesses, [0, 7]);
        });
    }

    /// Lanes from 0 on, at these distances from [`WRITABLE`].
    fn offsets(distances: &[u64]) -> [u32; WAVE_SIZE] {
        std::array::from_fn(|lane| distances.get(lane).map_or(0, |&it| it.try_into().unwrap()))
    }

    #[test]
    fn scattered_lanes_cross_pages_and_stop_at_the_first_fault() {
        with_memory(|memory| {
            let (base, offsets) = (WRITABLE, &offsets(&[0, PAGE - 3, 2 * PAGE, 0]));
            let lanes = |mask| Lanes {
                base,
                offsets,
                mask,
            };
            let (mut data, mut found) = ([[0; 8]; WAVE_SIZE], [[0; 8]; WAVE_SIZE]);
            data[1] = *b"straddle";
            // The second round finds the pages in the cache.
            for _ in 0..2 {
                let stored = memory.scatter(lanes(0b1110), data.as_flattened());
                assert_eq!(stored, fault(READ_ONLY, Access::Write));
                assert_eq!(
                    memory.gather(lanes(0b1010), found.as_flattened_mut()),
                    Ok(())
                );
                assert_eq!(found[..4], [[0; 8], *b"straddle", [0; 8], [0xcd; 8]]);
            }
        });
    }

    #[test]
    fn a_window_opens_no_unready_page_and_no_other_kind_of_access() {
        with_memory(|memory| {
            memory.read(READ_ONLY + PAGE, &mut [0; 4]).unwrap();
            let mut extent = |address, access| {
                let window = memory.window(address, access)?;
                Some((window.address, window.bytes.len() as u64))
            };
            let ready = Some((READ_ONLY + PAGE, PAGE));
            assert_eq!(extent(READ_ONLY + PAGE + 8, Access::Read), ready);
            assert_eq!(extent(READ_ONLY + PAGE + 8, Access::Write), None);
            assert_eq!(extent(NOT_MAPPED, Access::Read), None);
        });
    }
}
