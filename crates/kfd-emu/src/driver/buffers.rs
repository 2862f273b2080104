//! Requests that allocate, map and free memory.

use std::sync::atomic::Ordering::Relaxed;

use super::{Driver, FILE_SIZE, abi};
use crate::counters::COUNTERS;
use crate::gpu::GpuSet;
use crate::memory::{self, Backing, Buffer, Place, Vram};
use crate::os::{Errno, Mapping, PAGE};

const KIND: u32 = 0x1f;
const KIND_VRAM: u32 = 1;
const KIND_GTT: u32 = 2;
const KIND_USER: u32 = 4;
const KIND_DOORBELL: u32 = 8;
const KIND_REGISTERS: u32 = 16;

/// Coherent across the system, uncached, or coherent.
const FLAGS_FINE_GRAINED: u32 = 7 << 24;
const FLAG_HOST_ACCESS: u32 = 1 << 29;
const FLAG_WRITABLE: u32 = 1 << 31;

impl Driver {
    pub(super) fn alloc_memory(&self, request: &mut abi::AllocMemory) -> Result<(), Errno> {
        COUNTERS.alloc_ioctls.add(1);
        let config = self.device.config;
        let owner = self.gpu(request.gpu_id)?;
        let size = request.size.checked_next_multiple_of(PAGE);
        let size = size.filter(|&size| size > 0).ok_or(Errno::INVALID)?;
        let is_public = request.flags & FLAG_HOST_ACCESS != 0;
        let backing = match request.flags & KIND {
            KIND_VRAM if is_public && !config.large_bar => return Err(Errno::INVALID),
            KIND_VRAM if size > config.vram(owner) => return Err(Errno::NO_MEMORY),
            KIND_VRAM if is_public => {
                request.mmap_offset = self.reserve_offset(size)?;
                let pages = Mapping::shared(&self.file, request.mmap_offset, size)?;
                Backing::Vram(Vram::public(pages, size))
            }
            KIND_VRAM => {
                // ROCr maps this offset without access. Beyond the file's end, the host gets
                // nothing from it even if it changes the protection.
                request.mmap_offset = FILE_SIZE;
                Backing::Vram(Vram::new(size, config.zero_vram)?)
            }
            KIND_GTT | KIND_REGISTERS => {
                let offset = self.reserve_offset(size)?;
                request.mmap_offset = offset;
                Backing::Shared(Mapping::shared(&self.file, offset, size)?)
            }
            KIND_USER if !request.mmap_offset.is_multiple_of(PAGE) => return Err(Errno::INVALID),
            KIND_USER => {
                memory::pin(request.mmap_offset, size)?;
                Backing::User(request.mmap_offset)
            }
            KIND_DOORBELL => Backing::Doorbells,
            _ => return Err(Errno::INVALID),
        };
        let buffer = Buffer {
            address: request.va_addr,
            size,
            owner,
            writable: request.flags & FLAG_WRITABLE != 0,
            fine_grained: request.flags & FLAGS_FINE_GRAINED != 0,
            mapped: GpuSet::default(),
            backing,
        };
        request.handle = self.device.memory.write(|space| {
            if buffer.place() != Place::Host && size > config.vram(owner) - space.vram_used(owner) {
                return Err(Errno::NO_MEMORY);
            }
            space.insert(buffer)
        })?;
        Ok(())
    }

    fn reserve_offset(&self, size: u64) -> Result<u64, Errno> {
        let after = |offset: u64| offset.checked_add(size).filter(|&end| end <= FILE_SIZE);
        let reserved = self.next_offset.fetch_update(Relaxed, Relaxed, after);
        reserved.map_err(|_| Errno::NO_MEMORY)
    }

    pub(super) fn free_memory(&self, request: &mut abi::FreeMemory) -> Result<(), Errno> {
        COUNTERS.free_ioctls.add(1);
        let buffer = (self.device.memory).write(|space| {
            let buffer = space.remove(request.handle);
            buffer.inspect(|it| self.device.note_free(it.addresses()))
        })?;
        if let Backing::Doorbells = buffer.backing {
            self.device.doorbells(buffer.owner).abandon();
        }
        Ok(())
    }

    /// Maps a buffer to each of the listed GPUs that is still to do, or unmaps it.
    pub(super) fn set_mapped(
        &self,
        request: &mut abi::MapMemory,
        gpu_ids: &[u32],
        mapped: bool,
    ) -> Result<(), Errno> {
        match mapped {
            true => COUNTERS.map_ioctls.add(1),
            false => COUNTERS.unmap_ioctls.add(1),
        };
        let config = self.device.config;
        let remaining = gpu_ids.get(request.n_success as usize..);
        let remaining = remaining.filter(|_| !gpu_ids.is_empty());
        self.device.memory.write(|space| {
            let buffer = space.buffer_mut(request.handle)?;
            for &id in remaining.ok_or(Errno::INVALID)? {
                let gpu = self.gpu(id)?;
                let is_peers = buffer.place() != Place::Host && gpu != buffer.owner;
                if mapped && is_peers && !config.peer_access {
                    return Err(Errno::INVALID);
                }
                buffer.mapped.set(gpu, mapped);
                request.n_success += 1;
            }
            // By now ROCr has mapped the page for the host.
            if mapped && matches!(buffer.backing, Backing::Doorbells) {
                let page = self.device.doorbells(buffer.owner);
                page.adopt(buffer.address, config.trap_doorbells);
            }
            Ok(())
        })
    }

    pub(super) fn available_memory(&self, query: &mut abi::AvailableMemory) -> Result<(), Errno> {
        let gpu = self.gpu(query.gpu_id)?;
        let used = self.device.memory.read(|space| space.vram_used(gpu));
        query.available = self.device.config.vram(gpu) - used;
        Ok(())
    }
}
