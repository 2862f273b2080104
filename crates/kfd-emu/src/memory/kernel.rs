//! Memory as waves see it: the interpreter's hot path.

use std::sync::atomic::Ordering::SeqCst;

use gcn_interp::{Access, Fault, Memory};

use super::span::Span;
use super::{Bus, PageFault, Place};
use crate::counters::COUNTERS;
use crate::os::{self, PAGE, to_usize};

const CACHED_PAGES: usize = 256;
/// No page has this address.
const NO_PAGE: u64 = 1;

/// The rate of `s_memrealtime` on a discrete gfx9 GPU.
const CLOCK_MEGAHERTZ: u64 = 27;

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
    /// Data accesses to host memory and to VRAM.
    accesses: [u64; 2],
    has_written: bool,
}

impl<'a> KernelMemory<'a> {
    pub fn new(bus: Bus<'a>) -> Self {
        let empty = CachedPage {
            readable: NO_PAGE,
            writable: NO_PAGE,
            span: Span::EMPTY,
            in_vram: false,
        };
        Self {
            bus,
            pages: [empty; CACHED_PAGES],
            accesses: [0; 2],
            has_written: false,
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
        let extent = self.bus.translate(page, PAGE, write).map_err(drop)?;
        self.has_written |= write;
        self.pages[slot] = CachedPage {
            readable: page,
            writable: if write { page } else { NO_PAGE },
            span: extent.span(),
            in_vram: extent.place() != Place::Host,
        };
        Ok(())
    }
}

impl Memory for KernelMemory<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        let (span, offset) = self.page(address, Access::Read)?;
        let room = span.len() - offset;
        if bytes.len() <= room {
            span.read(offset, bytes);
            return Ok(());
        }
        let (first, rest) = bytes.split_at_mut(room);
        span.read(offset, first);
        self.read(address + room as u64, rest)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let (span, offset) = self.page(address, Access::Write)?;
        let room = span.len() - offset;
        if bytes.len() <= room {
            span.write(offset, bytes);
            return Ok(());
        }
        let (first, rest) = bytes.split_at(room);
        span.write(offset, first);
        self.write(address + room as u64, rest)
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
        now / 1000 * CLOCK_MEGAHERTZ + now % 1000 * CLOCK_MEGAHERTZ / 1000
    }
}

impl Drop for KernelMemory<'_> {
    fn drop(&mut self) {
        let [host, vram] = self.accesses;
        COUNTERS.kernel_host_accesses.add(host);
        COUNTERS.kernel_vram_accesses.add(vram);
    }
}
