//! Everything that one launch needs for itself, kept for the next.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::guard::Guards;
use super::mailbox::Mailbox;
use super::stacks::Stacks;
use crate::{Block, DeviceAddress, Gpu, Purpose, Result};

const MOST_IDLE: usize = 128;
/// Idle workspaces keep at most this share of the device's memory, apart from the last one used.
const IDLE_MEMORY_DIVISOR: usize = 8;

/// What a launch has in host memory.
pub struct HostResources {
    pub mailbox: Arc<Mailbox>,
    pub guards: Option<Guards>,
}

/// What a launch has in device memory. Each launch of a chain hands it on to the next.
#[derive(Default)]
pub struct Workspace {
    stacks: Option<Block>,
    arenas: Option<Block>,
    /// The last launch's stacks, if it has guards. The process ends unless it leaves them intact.
    pub painted: Option<Stacks>,
}

impl Workspace {
    pub fn stacks_size(&self) -> usize {
        self.stacks.as_ref().map_or(0, Block::size)
    }

    pub fn arenas_size(&self) -> usize {
        self.arenas.as_ref().map_or(0, Block::size)
    }

    pub fn stacks(&mut self, gpu: &Gpu, size: usize) -> Result<DeviceAddress> {
        if self.stacks_size() < size {
            self.painted = None;
        }
        grow(&mut self.stacks, gpu, size, Purpose::Stacks)
    }

    pub fn arenas(&mut self, gpu: &Gpu, size: usize) -> Result<DeviceAddress> {
        grow(&mut self.arenas, gpu, size, Purpose::Arenas)
    }

    fn size(&self) -> usize {
        self.stacks_size() + self.arenas_size()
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

/// In both lists, the most recently used is last.
#[derive(Default)]
struct Idle {
    host: Vec<HostResources>,
    workspaces: VecDeque<Workspace>,
    device_bytes: usize,
    returned: u64,
    /// A launch has found no memory since one was last returned.
    is_wanted: bool,
}

impl ResourcePool {
    /// How often a launch has given its workspace back.
    pub fn returned(&self) -> u64 {
        self.0.lock().returned
    }

    pub fn note_shortage(&self) {
        self.0.lock().is_wanted = true;
    }

    /// Whether chains should end, and give their workspaces back.
    pub fn is_wanted(&self) -> bool {
        self.0.lock().is_wanted
    }
}

impl Idle {
    fn take(
        &mut self,
        end: fn(&mut VecDeque<Workspace>) -> Option<Workspace>,
    ) -> Option<Workspace> {
        end(&mut self.workspaces).inspect(|workspace| self.device_bytes -= workspace.size())
    }
}

impl Gpu {
    /// The stacks and arenas that no launch is using.
    pub fn idle_launch_bytes(&self) -> usize {
        self.dispatcher.resources.0.lock().device_bytes
    }

    pub(super) fn take_host_resources(&self) -> Result<HostResources> {
        if let Some(resources) = self.dispatcher.resources.0.lock().host.pop() {
            return Ok(resources);
        }
        Ok(HostResources {
            mailbox: Arc::new(Mailbox::new(self)?),
            guards: None,
        })
    }

    pub(super) fn take_workspace(&self) -> Workspace {
        let mut idle = self.dispatcher.resources.0.lock();
        idle.take(VecDeque::pop_back).unwrap_or_default()
    }

    pub(super) fn return_resources(
        &self,
        host: Option<HostResources>,
        workspace: Option<Workspace>,
    ) {
        let limit = self.info().memory_size / IDLE_MEMORY_DIVISOR;
        // Freeing what is left over takes the driver's time, so these outlive the lock.
        let (mut host, mut surplus) = (host, Vec::new());
        let mut idle = self.dispatcher.resources.0.lock();
        if idle.host.len() < MOST_IDLE {
            idle.host.extend(host.take());
        }
        if let Some(workspace) = workspace {
            while idle.workspaces.len() >= MOST_IDLE || idle.device_bytes > limit {
                surplus.extend(idle.take(VecDeque::pop_front));
            }
            idle.device_bytes += workspace.size();
            idle.workspaces.push_back(workspace);
            (idle.returned, idle.is_wanted) = (idle.returned + 1, false);
        }
    }

    pub(crate) fn release_idle_resources(&self) {
        let mut idle = self.dispatcher.resources.0.lock();
        let _freed = (
            std::mem::take(&mut idle.host),
            std::mem::take(&mut idle.workspaces),
        );
        idle.device_bytes = 0;
        drop(idle);
    }
}
