//! Reads a device's images and memory into a recording.

use std::collections::HashMap;
use std::sync::Arc;

use gcn_recording::{
    Address, Content, ContentBuilder, Image, MemoryKind, MemoryRange, Variable, Writer,
};
use gcn_runtime::{Block, DeviceAddress, Gpu, Launch, Module, Purpose};

use super::recording::SaveError;
use crate::device::{Device, LoadedImage};

/// How much is read from the device at a time.
const PIECE: usize = 1 << 20;

/// A kernel's new heap blocks keep old bytes wherever it does not write, and a replay should find
/// the same ones. So this much of the unused heap is saved too, while that takes little space.
const HEAP_MARGIN: usize = 16 << 20;
const HEAP_MARGIN_COST: u64 = 512 << 10;

/// The top bit of a variable's size marks `declare target link`.
const LINK_FLAG: usize = 1 << 63;

/// All memory that a kernel can reach, apart from scratch. Nothing may be freed while this lives.
pub struct Snapshot {
    gpu: Arc<Gpu>,
    /// The kernel's own comes first. Holding them keeps them loaded.
    modules: Vec<Arc<Module>>,
    loaded: Vec<Arc<LoadedImage>>,
    arguments: DeviceAddress,
}

impl Snapshot {
    pub fn new(device: &Device, launch: &Launch) -> Self {
        let (own, loaded) = (launch.kernel.module(), device.images());
        let all = loaded.iter().map(|image| &image.module);
        let others = all.filter(|module| !Arc::ptr_eq(module, own));
        Self {
            gpu: Arc::clone(device.gpu()),
            modules: [own].into_iter().chain(others).cloned().collect(),
            loaded,
            arguments: DeviceAddress(launch.arguments[0]),
        }
    }

    pub fn save_images(&self, writer: &mut Writer) -> Result<Vec<Image>, SaveError> {
        let save = |module: &Arc<Module>| {
            Ok(Image {
                address: Address(module.range().start.0),
                size: module.image().memory_size(),
                elf: writer.store(module.image().elf())?,
                heap: module.heap_address().map(|heap| Address(heap.0)),
                variables: self.variables(module),
            })
        };
        self.modules.iter().map(save).collect()
    }

    pub fn save_before(&self, writer: &mut Writer) -> Result<Vec<MemoryRange>, SaveError> {
        let image_data = self.modules.iter().flat_map(|module| {
            let segments = module.image().writable_segments().iter();
            segments.map(|segment| {
                let start = module.range().start.offset(segment.start);
                (MemoryKind::ImageData, start, segment.len())
            })
        });
        let blocks = self.gpu.live_blocks().into_iter().filter_map(|block| {
            let kind = self.kind_of(block.purpose, block.address)?;
            Some((kind, block.address, block.size))
        });
        let save = |(kind, start, size): (_, DeviceAddress, usize)| {
            let used = self.used_size(start, size)?;
            let spare = HEAP_MARGIN.min(size - used);
            Ok(MemoryRange {
                kind,
                address: Address(start.0),
                size,
                before: self.save(writer, start, used, spare)?,
                after: None,
            })
        };
        blocks.chain(image_data).map(save).collect()
    }

    pub fn save_after(
        &self,
        writer: &mut Writer,
        regions: &mut [MemoryRange],
    ) -> Result<(), SaveError> {
        for region in regions {
            let start = DeviceAddress(region.address.0);
            let used = self.used_size(start, region.size)?;
            region.after = Some(self.save(writer, start, used, 0)?);
        }
        Ok(())
    }

    /// Other launches' tables, and images that are still being loaded, are nothing to this kernel.
    fn kind_of(&self, purpose: Purpose, start: DeviceAddress) -> Option<MemoryKind> {
        let mut tables = self.loaded.iter().flat_map(|image| &image.indirect_table);
        match purpose {
            Purpose::Data => Some(MemoryKind::Allocation),
            Purpose::Heap => self.heap_owner(start).map(|_| MemoryKind::Heap),
            Purpose::Table => (start == self.arguments
                || tables.any(|table: &Block| table.address() == start))
            .then_some(MemoryKind::Table),
            Purpose::Stacks | Purpose::Arenas => None,
        }
    }

    fn heap_owner(&self, start: DeviceAddress) -> Option<&Arc<Module>> {
        let mut modules = self.modules.iter();
        modules.find(|module| module.heap_address() == Some(start))
    }

    /// Only a heap is ever used in part.
    fn used_size(&self, start: DeviceAddress, size: usize) -> Result<usize, SaveError> {
        let owner = self.heap_owner(start);
        Ok(owner.map_or(Ok(size), |module| module.heap_in_use())?)
    }

    /// Saves `size` bytes, and as many of the `spare` ones after them as come cheaply.
    fn save(
        &self,
        writer: &mut Writer,
        start: DeviceAddress,
        size: usize,
        spare: usize,
    ) -> Result<Content, SaveError> {
        let mut content = ContentBuilder::default();
        let mut buffer = vec![0; PIECE.min(size + spare)];
        let mut copy = |writer: &mut Writer, offset: usize, length: usize| {
            let piece = &mut buffer[..length];
            self.gpu.download(&mut *piece, start.offset(offset))?;
            Ok::<_, SaveError>(content.push(writer, piece)?)
        };
        for offset in (0..size).step_by(PIECE) {
            copy(writer, offset, PIECE.min(size - offset))?;
        }
        let (limit, step) = (writer.stored_bytes() + HEAP_MARGIN_COST, PIECE / 4);
        for offset in (0..spare).step_by(step) {
            if writer.stored_bytes() < limit {
                copy(writer, size + offset, step.min(spare - offset))?;
            }
        }
        Ok(content.finish(writer)?)
    }

    /// The `declare target` variables that can change.
    fn variables(&self, module: &Arc<Module>) -> Vec<Variable> {
        let (image, base) = (module.image(), module.range().start.0);
        let segments = image.writable_segments();
        let names: HashMap<_, _> = image
            .symbols()
            .filter(|(name, symbol)| symbol.size > 0 && !name.is_empty())
            .map(|(name, symbol)| (symbol.offset, name))
            .collect();
        let describe = |range: &std::ops::Range<usize>| {
            let size = range.end.wrapping_sub(range.start);
            // For a linked variable, the image holds only a pointer.
            let size = if size & LINK_FLAG == 0 { size } else { 8 };
            let offset = range.start.checked_sub(base)?;
            segments
                .iter()
                .find(|segment| segment.contains(&offset) && size <= segment.end - offset)?;
            let name = names.get(&offset).map(|name| name.to_string());
            Some(Variable {
                name: name.unwrap_or_else(|| format!("unnamed.{offset:x}")),
                address: Address(range.start),
                size,
            })
        };
        self.loaded
            .iter()
            .filter(|loaded| Arc::ptr_eq(&loaded.module, module))
            .flat_map(|loaded| &loaded.variables)
            .filter_map(describe)
            .collect()
    }
}
