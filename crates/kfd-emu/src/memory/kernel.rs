//! Memory as waves see it: the interpreter's hot path.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::fence;

use gcn_interp::{Access, Fault, Lanes, Memory, WAVE_SIZE};

use super::space::Extent;
use super::span::{Pairs, Span};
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
struct Window<'a> {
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
    windows: Vec<Window<'a>>,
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

    /// As [`Self::page`], unless [`Pairs`] from `address` on would reach the next one or fault.
    #[inline(always)]
    fn page_of_pairs(&mut self, address: u64, access: Access) -> Option<(Span<'a>, usize)> {
        let fits = size_of::<Pairs>() <= room_in_page(address);
        fits.then(|| self.page(address, access).ok())?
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

    /// A window that holds the first lane, and where the lanes' base lies in it.
    #[inline(always)]
    fn window(&mut self, lanes: Lanes<'_>, write: bool) -> Option<(Span<'a>, usize)> {
        let (_, address) = lanes.active().next()?;
        let serves = |it: &&Window<'_>| {
            address.wrapping_sub(it.address) < it.span.len() as u64 && (it.writable || !write)
        };
        let window = match self.windows.iter().rev().find(serves) {
            Some(&window) => window,
            None if self.windows.len() < MAX_WINDOWS => self.open_window(address, write)?,
            None => return None,
        };
        Some((
            window.span,
            to_usize(lanes.base.wrapping_sub(window.address)),
        ))
    }

    #[cold]
    fn open_window(&mut self, address: u64, writable: bool) -> Option<Window<'a>> {
        // Host pages can go away at any time, so they get an empty window that uses up a search.
        let (address, span) = match self.bus.translate(address, 1, writable).ok()? {
            Extent::Host(_) => (address, Span::EMPTY),
            Extent::Vram(_, vram, range) => {
                let (start, span) = vram.ready_around(range.start);
                (address - (range.start - start) as u64, span)
            }
        };
        self.has_written |= writable;
        self.windows.push(Window {
            address,
            span,
            writable,
        });
        self.windows.last().copied()
    }

    #[inline(always)]
    fn gather_each<const N: usize>(
        &mut self,
        lanes: Lanes<'_>,
        bytes: &mut [u8],
    ) -> Result<(), Fault> {
        let data = &mut bytes.as_chunks_mut::<N>().0[..WAVE_SIZE];
        let left = self.through_window(lanes, false, |span, offset, lane| {
            data[lane] = span.get(offset)?;
            Some(())
        });
        fence(Acquire);
        left.active()
            .try_for_each(|(lane, address)| self.read(address, &mut data[lane]))
    }

    #[inline(always)]
    fn scatter_each<const N: usize>(
        &mut self,
        lanes: Lanes<'_>,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        let data = &bytes.as_chunks::<N>().0[..WAVE_SIZE];
        fence(Release);
        let left = self.through_window(lanes, true, |span, offset, lane| {
            span.set(offset, data[lane])
        });
        left.active()
            .try_for_each(|(lane, address)| self.write(address, &data[lane]))
    }

    /// Serves lanes in order for as long as `access` finds them in one window. Returns the others.
    #[inline(always)]
    fn through_window<'b>(
        &mut self,
        lanes: Lanes<'b>,
        write: bool,
        mut access: impl FnMut(Span<'a>, usize, usize) -> Option<()>,
    ) -> Lanes<'b> {
        let Some((span, base)) = self.window(lanes, write) else {
            return lanes;
        };
        let mut misses = |&lane: &usize| {
            access(span, base.wrapping_add(lanes.offsets[lane] as usize), lane).is_none()
        };
        let missed = match lanes.mask {
            u64::MAX => (0..WAVE_SIZE).find(&mut misses),
            _ => lanes.active().map(|(lane, _)| lane).find(&mut misses),
        };
        let mask = missed.map_or(0, |lane| lanes.mask >> lane << lane);
        self.accesses[1] += u64::from((lanes.mask ^ mask).count_ones());
        Lanes { mask, ..lanes }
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

    fn gather(&mut self, lanes: Lanes<'_>, bytes: &mut [u8]) -> Result<(), Fault> {
        match bytes.len() / WAVE_SIZE {
            1 => self.gather_each::<1>(lanes, bytes),
            2 => self.gather_each::<2>(lanes, bytes),
            4 => self.gather_each::<4>(lanes, bytes),
            8 => self.gather_each::<8>(lanes, bytes),
            16 => self.gather_each::<16>(lanes, bytes),
            size => unreachable!("no lane gathers {size} bytes"),
        }
    }

    fn scatter(&mut self, lanes: Lanes<'_>, bytes: &[u8]) -> Result<(), Fault> {
        match bytes.len() / WAVE_SIZE {
            1 => self.scatter_each::<1>(lanes, bytes),
            2 => self.scatter_each::<2>(lanes, bytes),
            4 => self.scatter_each::<4>(lanes, bytes),
            8 => self.scatter_each::<8>(lanes, bytes),
            16 => self.scatter_each::<16>(lanes, bytes),
            size => unreachable!("no lane scatters {size} bytes"),
        }
    }

    fn read_pairs(&mut self, address: u64, words: &mut Pairs) -> bool {
        let found = self.page_of_pairs(address, Access::Read);
        found
            .map(|(span, offset)| span.read_pairs(offset, words))
            .is_some()
    }

    fn write_pairs(&mut self, address: u64, words: &Pairs) -> bool {
        let found = self.page_of_pairs(address, Access::Write);
        found
            .map(|(span, offset)| span.write_pairs(offset, words))
            .is_some()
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
    fn pairs_move_as_their_bytes_do_or_not_at_all() {
        with_memory(|memory| {
            let bytes: [u8; 512] = std::array::from_fn(|index| (index % 251).try_into().unwrap());
            let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
            let pairs = [0, 1].map(|half| std::array::from_fn(|lane| word(2 * lane + half)));
            for (from, to) in [(0, PAGE), (PAGE - 512, PAGE + 1), (3, 2 * PAGE - 512)] {
                let (mut found_pairs, mut found_bytes) = ([[0; _]; _], [0; 512]);
                memory.write(WRITABLE + from, &bytes).unwrap();
                assert!(memory.read_pairs(WRITABLE + from, &mut found_pairs));
                assert!(memory.write_pairs(WRITABLE + to, &pairs));
                memory.read(WRITABLE + to, &mut found_bytes).unwrap();
                assert_eq!((found_pairs, found_bytes), (pairs, bytes));
            }
            assert_eq!(memory.accesses, [0, 12]);
            let mut found = pairs;
            for address in [WRITABLE + PAGE - 511, NOT_MAPPED, u64::MAX] {
                assert!(!memory.read_pairs(address, &mut found) && found == pairs);
                assert!(!memory.write_pairs(address, &pairs));
            }
            assert!(!memory.write_pairs(READ_ONLY, &pairs));
            assert_eq!(memory.accesses, [0, 12]);
            assert!(memory.read_pairs(READ_ONLY, &mut found));
            assert_eq!(found, [[0xcdcd_cdcd; _]; _]);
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
            // The second round finds the pages ready, and so goes through a window.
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
            let (base, offsets) = (READ_ONLY, &offsets(&[0, PAGE - 2, PAGE + 8]));
            let lanes = Lanes {
                base,
                offsets,
                mask: u64::MAX,
            };
            let mut found = [[0; 4]; WAVE_SIZE];
            memory.read(READ_ONLY, &mut found[0]).unwrap();
            memory.gather(lanes, found.as_flattened_mut()).unwrap();
            assert_eq!(found, [[0xcd; 4]; WAVE_SIZE]);
            let stored = memory.scatter(lanes, found.as_flattened());
            assert_eq!(stored, fault(READ_ONLY, Access::Write));
        });
    }
}
