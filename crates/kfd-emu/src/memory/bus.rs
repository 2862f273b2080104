//! Memory as one GPU's command processor and copy engines see it.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::space::Extent;
use super::span::Span;
use super::vram::JUNK;
use super::{AddressSpace, Backing, Buffer, PageFault, Place};
use crate::counters::COUNTERS;
use crate::gpu::Gpu;
use crate::os::PAGE;

/// When a GPU's caches keep memory coherent, and how the host reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// At all times.
    Fine,
    /// Only at fences. The host cannot reach it.
    Coarse,
    /// Only at fences. It is VRAM that the host has mapped.
    CoarseInBar,
    /// Only at fences. It is the host's own memory.
    CoarseInHost,
}

/// One GPU's way into the address space. Every access is translated afresh.
#[derive(Clone, Copy)]
pub struct Bus<'a> {
    space: &'a AddressSpace,
    gpu: Gpu,
}

impl<'a> Bus<'a> {
    pub fn new(space: &'a AddressSpace, gpu: Gpu) -> Self {
        Self { space, gpu }
    }

    pub(super) fn translate(
        self,
        address: u64,
        length: u64,
        write: bool,
    ) -> Result<Extent<'a>, PageFault> {
        self.space.translate(self.gpu, address, length, write)
    }

    /// The memory that `address` leads to, if this GPU can read it.
    pub fn place_of(self, address: u64) -> Option<Place> {
        Some(self.translate(address, 1, false).ok()?.place())
    }

    /// The addresses around `address` that are of one grain, and that grain.
    pub fn grain_at(self, address: u64) -> (Range<u64>, Grain) {
        let Some(buffer) = self.space.buffer_at(address) else {
            return (page_around(address), Grain::Fine);
        };
        let grain = match &buffer.backing {
            _ if buffer.fine_grained => Grain::Fine,
            Backing::Vram(vram) if vram.is_public() => Grain::CoarseInBar,
            Backing::Vram(_) => Grain::Coarse,
            _ => Grain::CoarseInHost,
        };
        (buffer.addresses(), grain)
    }

    /// The allocation or else the page that holds `address`.
    pub fn readable_around(self, address: u64) -> Range<u64> {
        (self.space.buffer_at(address)).map_or(page_around(address), Buffer::addresses)
    }

    /// Where the allocation that holds `address` starts.
    pub fn start_of_buffer(self, address: u64) -> Option<u64> {
        Some(self.space.buffer_at(address)?.address)
    }

    /// Calls `visit` with each contiguous piece of a range, and the piece's offset in the range.
    fn for_each_span(
        self,
        address: u64,
        length: usize,
        write: bool,
        mut visit: impl FnMut(Span<'a>, usize),
    ) -> Result<(), PageFault> {
        let mut done = 0;
        while done < length {
            let rest = (length - done) as u64;
            let span = self.translate(address + done as u64, rest, write)?.span();
            visit(span, done);
            done += span.len();
        }
        Ok(())
    }

    pub fn read<const N: usize>(self, address: u64) -> Result<[u8; N], PageFault> {
        let mut bytes = [0; N];
        self.read_into(address, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_into(self, address: u64, bytes: &mut [u8]) -> Result<(), PageFault> {
        self.for_each_span(address, bytes.len(), false, |span, offset| {
            span.read(0, &mut bytes[offset..][..span.len()]);
        })
    }

    pub fn read_u32(self, address: u64) -> Result<u32, PageFault> {
        self.read(address).map(u32::from_le_bytes)
    }

    pub fn read_u64(self, address: u64) -> Result<u64, PageFault> {
        self.read(address).map(u64::from_le_bytes)
    }

    pub fn write(self, address: u64, bytes: &[u8]) -> Result<(), PageFault> {
        self.for_each_span(address, bytes.len(), true, |span, offset| {
            span.write(0, &bytes[offset..][..span.len()]);
        })
    }

    /// The word at `address`. Like hardware, this ignores the low three bits.
    pub fn atomic_u64(self, address: u64) -> Result<&'a AtomicU64, PageFault> {
        let span = self.translate(address & !7, 8, true)?.span();
        span.atomic_u64(0).ok_or(PageFault::not_present(address))
    }

    /// Copies the first part of a range that is not empty, and returns how long that was.
    pub fn copy_some(self, target: u64, source: u64, length: u64) -> Result<u64, PageFault> {
        let source = self.translate(source, length, false)?;
        let target = self.translate(target, source.len() as u64, true)?;
        if source.is_untouched() {
            target.overwrite().fill(JUNK);
        } else {
            // The source comes first, since the two may share a page.
            let source = source.span();
            target.overwrite().copy_from(source);
        }
        let counter = match (source.place(), target.place()) {
            (Place::Host, Place::Host) => &COUNTERS.bytes_within_host,
            (Place::Host, Place::Vram(_)) => &COUNTERS.bytes_host_to_device,
            (Place::Vram(_), Place::Host) => &COUNTERS.bytes_device_to_host,
            (from, to) if from == to => &COUNTERS.bytes_within_device,
            _ => &COUNTERS.bytes_between_devices,
        };
        counter.add(target.len() as u64);
        Ok(target.len() as u64)
    }

    /// Fills the first part of a range of words, and returns how many bytes that was.
    pub fn fill_some(self, target: u64, value: u32, length: u64) -> Result<u64, PageFault> {
        let target = self.translate(target, length, true)?;
        target.overwrite().fill(value.to_le_bytes());
        Ok(target.len() as u64)
    }
}

fn page_around(address: u64) -> Range<u64> {
    address & !(PAGE - 1)..(address | (PAGE - 1)).saturating_add(1)
}
