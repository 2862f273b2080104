//! Everything that one launch needs for itself, kept for the next.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Launch;
use super::guard::{GuardLayout, GuardedStacks};
use super::mailbox::Mailbox;
use crate::{Block, DeviceAddress, Gpu, Purpose, Result};

const MOST_IDLE: usize = 128;
/// Idle sets keep at most this share of the device's memory, apart from the last one used.
const IDLE_MEMORY_DIVISOR: usize = 8;

pub struct LaunchResources {
    pub mailbox: Arc<Mailbox>,
    stacks: Option<Block>,
    arenas: Option<Block>,
    pub guarded: Option<GuardedStacks>,
}

impl LaunchResources {
    pub fn stacks(&mut self, gpu: &Gpu, size: usize) -> Result<DeviceAddress> {
        grow(&mut self.stacks, gpu, size, Purpose::Stacks)
    }

    pub fn arenas(&mut self, gpu: &Gpu, size: usize) -> Result<DeviceAddress> {
        grow(&mut self.arenas, gpu, size, Purpose::Arenas)
    }

    /// Stacks that offer at least `wanted`. They only grow, so kernels can take turns on them.
    pub fn guarded_stacks(
        &mut self,
        launch: &Launch,
        wanted: GuardLayout,
    ) -> Result<&mut GuardedStacks> {
        let gpu = launch.kernel.gpu();
        let union = self.guarded.as_ref().map(|old| old.layout().union(wanted));
        let layout = union
            .filter(|&union| launch.can_afford(union))
            .unwrap_or(wanted);
        if let Some(mut old) = self.guarded.take_if(|old| old.layout() != layout) {
            old.check(gpu)?;
        }
        let stacks = self
            .guarded
            .take()
            .map_or_else(|| GuardedStacks::new(gpu, layout), Ok)?;
        Ok(self.guarded.insert(stacks))
    }

    fn device_bytes(&self) -> usize {
        let blocks = [&self.stacks, &self.arenas]
            .into_iter()
            .flatten()
            .map(Block::size);
        blocks
            .chain(self.guarded.iter().map(|stacks| stacks.layout().total()))
            .sum()
    }

    fn release(mut self, gpu: &Gpu) -> Result<()> {
        self.guarded
            .as_mut()
            .map_or(Ok(()), |stacks| stacks.check(gpu))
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
}

impl Idle {
    fn take(
        &mut self,
        end: fn(&mut VecDeque<LaunchResources>) -> Option<LaunchResources>,
    ) -> Option<LaunchResources> {
        end(&mut self.sets).inspect(|resources| self.device_bytes -= resources.device_bytes())
    }

    fn put(&mut self, resources: LaunchResources) {
        self.device_bytes += resources.device_bytes();
        self.sets.push_back(resources);
    }
}

impl Gpu {
    pub(super) fn take_resources(&self) -> Result<LaunchResources> {
        if let Some(resources) = self.dispatcher.resources.0.lock().take(VecDeque::pop_back) {
            return Ok(resources);
        }
        Ok(LaunchResources {
            mailbox: Arc::new(Mailbox::new(self)?),
            stacks: None,
            arenas: None,
            guarded: None,
        })
    }

    pub(super) fn return_resources(&self, resources: LaunchResources) -> Result<()> {
        let limit = self.info().memory_size / IDLE_MEMORY_DIVISOR;
        let mut idle = self.dispatcher.resources.0.lock();
        let mut surplus = Vec::new();
        while idle.sets.len() >= MOST_IDLE || idle.device_bytes > limit {
            surplus.extend(idle.take(VecDeque::pop_front));
        }
        idle.put(resources);
        drop(idle);
        surplus
            .into_iter()
            .try_for_each(|resources| resources.release(self))
    }

    /// An error is a stack overflow that had not been noticed yet.
    pub(crate) fn release_idle_resources(&self) -> Result<()> {
        let idle = std::mem::take(&mut *self.dispatcher.resources.0.lock());
        idle.sets
            .into_iter()
            .try_for_each(|resources| resources.release(self))
    }
}
