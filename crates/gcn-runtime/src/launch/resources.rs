//! Everything that one launch needs for itself, kept for the next.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::guard::Guards;
use super::mailbox::Mailbox;
use super::stacks::Stacks;
use crate::{Block, DeviceAddress, Gpu, Purpose, Result};

const MOST_IDLE: usize = 128;
/// Idle sets keep at most this share of the device's memory, apart from the last one used.
const IDLE_MEMORY_DIVISOR: usize = 8;

pub struct LaunchResources {
    pub mailbox: Arc<Mailbox>,
    stacks: Option<Block>,
    arenas: Option<Block>,
    pub guards: Option<Guards>,
    /// The last launch's stacks, if it left their guards intact.
    pub painted: Option<Stacks>,
}

impl LaunchResources {
    /// The bytes that are held for stacks.
    pub fn stacks_size(&self) -> usize {
        self.stacks.as_ref().map_or(0, Block::size)
    }

    /// Gives their address, and whether their guards are painted already.
    pub fn stacks(&mut self, gpu: &Gpu, stacks: Stacks) -> Result<(DeviceAddress, bool)> {
        let is_painted = self.painted.take() == Some(stacks);
        let address = grow(&mut self.stacks, gpu, stacks.total(), Purpose::Stacks)?;
        Ok((address, is_painted))
    }

    pub fn arenas(&mut self, gpu: &Gpu, size: usize) -> Result<DeviceAddress> {
        grow(&mut self.arenas, gpu, size, Purpose::Arenas)
    }

    fn device_bytes(&self) -> usize {
        let blocks = [&self.stacks, &self.arenas].into_iter().flatten();
        blocks.map(Block::size).sum()
    }
}

fn grow(
    block: &mut Option<Block>,
    gpu: &Gpu,
    size: usize,
    purpose: Purpose,
) -> Result<DeviceAddress> {
    if block.as_ref().map_or(0, Block::size) < size {
        // The old block goes first, as there may not be room for both.
        *block = None;
        *block = Some(gpu.allocate_block(size, purpose)?);
    }
    Ok(block.as_ref().map(Block::address).unwrap_or_default())
}

#[derive(Default)]
pub struct ResourcePool(Mutex<Idle>);

#[derive(Default)]
struct Idle {
    /// The most recently used is last.
    sets: VecDeque<LaunchResources>,
    device_bytes: usize,
    returned: u64,
}

impl ResourcePool {
    /// How often a launch has given its resources back.
    pub fn returned(&self) -> u64 {
        self.0.lock().returned
    }
}

impl Idle {
    fn take(
        &mut self,
        end: fn(&mut VecDeque<LaunchResources>) -> Option<LaunchResources>,
    ) -> Option<LaunchResources> {
        end(&mut self.sets).inspect(|resources| self.device_bytes -= resources.device_bytes())
    }

    fn take_all(&mut self) -> VecDeque<LaunchResources> {
        self.device_bytes = 0;
        std::mem::take(&mut self.sets)
    }

    fn put(&mut self, resources: LaunchResources) {
        self.device_bytes += resources.device_bytes();
        self.sets.push_back(resources);
        self.returned += 1;
    }
}

impl Gpu {
    /// The stacks and arenas that no launch is using.
    pub fn idle_launch_bytes(&self) -> usize {
        self.dispatcher.resources.0.lock().device_bytes
    }

    pub(super) fn take_resources(&self) -> Result<LaunchResources> {
        if let Some(resources) = self.dispatcher.resources.0.lock().take(VecDeque::pop_back) {
            return Ok(resources);
        }
        Ok(LaunchResources {
            mailbox: Arc::new(Mailbox::new(self)?),
            stacks: None,
            arenas: None,
            guards: None,
            painted: None,
        })
    }

    pub(super) fn return_resources(&self, resources: LaunchResources) {
        let limit = self.info().memory_size / IDLE_MEMORY_DIVISOR;
        let mut idle = self.dispatcher.resources.0.lock();
        let mut surplus = Vec::new();
        while idle.sets.len() >= MOST_IDLE || idle.device_bytes > limit {
            surplus.extend(idle.take(VecDeque::pop_front));
        }
        idle.put(resources);
        // Freeing the surplus takes the driver's time, so it is done without the lock.
        drop(idle);
    }

    pub(crate) fn release_idle_resources(&self) {
        let _idle = self.dispatcher.resources.0.lock().take_all();
    }
}
