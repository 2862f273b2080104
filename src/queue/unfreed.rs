//! The large blocks of `nowait` regions, which libgomp frees only at a task scheduling point.

use std::time::{Duration, Instant};

use gcn_runtime::{DeviceAddress, Gpu};
use parking_lot::Mutex;

use super::construct::ConstructBlock;

/// A team may have no other thread to free blocks, so the wait for that has a limit.
const FREE_LIMIT: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct UnfreedBlocks(Mutex<State>);

#[derive(Default)]
struct State {
    /// Those that may still be allocated, and their bytes.
    blocks: Vec<DeviceAddress>,
    held: usize,
    /// None has been freed since a wait for that ran out.
    is_unattended: bool,
}

impl State {
    fn forget_freed(&mut self, gpu: &Gpu, newest: DeviceAddress) {
        let count = self.blocks.len();
        // An address that has been used again is listed again.
        self.blocks.sort_unstable();
        self.blocks.dedup();
        self.held = 0;
        self.blocks.retain(|&start| {
            let live = gpu.live_block_at(start).filter(|_| start != newest);
            live.inspect(|live| self.held += live.size).is_some()
        });
        self.is_unattended &= self.blocks.len() == count;
    }
}

impl UnfreedBlocks {
    /// A region's block is freed by whichever of the team's threads comes by after it has ended.
    /// While the blocks that are left hold more than is free, this gives those threads time.
    pub fn add(&self, gpu: &Gpu, block: ConstructBlock) {
        let start = Instant::now();
        loop {
            let (mut state, free) = (self.0.lock(), gpu.surely_free_memory());
            if state.held + block.size > free {
                state.forget_freed(gpu, block.start);
            }
            state.is_unattended |= start.elapsed() >= FREE_LIMIT;
            if state.held == 0 || state.is_unattended || state.held + block.size <= free {
                state.blocks.push(block.start);
                state.held += block.size;
                return;
            }
            drop(state);
            std::thread::sleep(POLL);
        }
    }
}
