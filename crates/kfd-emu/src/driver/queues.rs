//! Requests about queues.

use super::{Driver, abi};
use crate::device::{QueueKind, QueueLayout, doorbell_offset};
use crate::memory::Bus;
use crate::os::{Errno, PAGE};

const TYPE_SDMA: u32 = 1;
const TYPE_AQL: u32 = 2;
const TYPE_SDMA_XGMI: u32 = 3;
const TYPE_SDMA_ON_ENGINE: u32 = 4;

const SMALLEST_RING: u64 = 1024;

impl Driver {
    pub(super) fn create_queue(&'static self, queue: &mut abi::CreateQueue) -> Result<(), Errno> {
        let gpu = self.gpu(queue.gpu_id)?;
        let kind = match queue.queue_type {
            TYPE_AQL => QueueKind::Aql,
            TYPE_SDMA | TYPE_SDMA_XGMI | TYPE_SDMA_ON_ENGINE => QueueKind::Sdma,
            _ => return Err(Errno::INVALID),
        };
        let layout = QueueLayout {
            ring: queue.ring_base_address,
            ring_size: queue.ring_size.into(),
            read_pointer: queue.read_pointer_address,
            write_pointer: queue.write_pointer_address,
            save_area: queue.ctx_save_restore_address,
        };
        if !layout.ring_size.is_power_of_two() || layout.ring_size < SMALLEST_RING {
            return Err(Errno::INVALID);
        }
        let is_mapped = self.device.memory.read(|space| {
            let bus = Bus::new(space, gpu);
            [layout.ring, layout.read_pointer, layout.write_pointer]
                .into_iter()
                .chain(Some(layout.save_area).filter(|&address| address != 0))
                .all(|address| address >= PAGE && bus.place_of(address).is_some())
        });
        if !is_mapped {
            return Err(Errno::BAD_ADDRESS);
        }
        queue.queue_id = self.device.create_queue(gpu, kind, layout)?;
        queue.doorbell_offset = doorbell_offset(gpu, queue.queue_id);
        Ok(())
    }

    pub(super) fn update_queue(&self, queue: &mut abi::UpdateQueue) -> Result<(), Errno> {
        // The higher bits choose a partition of the GPU.
        let percentage = queue.queue_percentage & 0xff;
        self.device.pause_queue(queue.queue_id, percentage == 0)
    }
}
